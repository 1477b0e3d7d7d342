"""None of these is a change of topology."""

import numpy as np
import pytest
from msgspec.structs import replace

import netmon
from netmon_sim import Simulation, preset
from netmon_sim.networks import Filter
from tests.support.watching import CHANGE, LEARN, LINKS, NAMES, Rig, during, story, works

ROWS = 4500
TIME = np.arange(ROWS)
FLOW = NAMES.index("flow")


def with_sensor_error(seed, error):
    values = works(ROWS, seed)
    values[:, FLOW] += error
    return values


def spikes(seed):
    rng = np.random.default_rng(seed)
    return works(ROWS, seed) + (rng.random((ROWS, 6)) < 0.002) * rng.choice([-60, 25, 1e6], (ROWS, 6))


def gaps(seed):
    values = works(ROWS, seed)
    values[np.random.default_rng(seed).random(values.shape) < 0.03] = np.nan
    values[CHANGE : CHANGE + 50, FLOW] = values[3000:3700] = np.nan
    return values


def daily_cycle(seed):
    return works(ROWS, seed, loads={name: 4 * np.sin(2 * np.pi * TIME / 1440 + k) for k, name in enumerate(NAMES)})


NUISANCES = {
    "steady": lambda seed: works(ROWS, seed),
    "load step": lambda seed: works(ROWS, seed, loads={"flow": during(ROWS, CHANGE, inside=15.0, outside=0.0)}),
    "load pulse": lambda seed: works(ROWS, seed, loads={"flow": during(ROWS, CHANGE, 2750, inside=8.0, outside=0.0)}),
    "noisy source": lambda seed: works(ROWS, seed, noise_levels={"flow": during(ROWS, CHANGE, inside=3.0)}),
    "quiet source": lambda seed: works(ROWS, seed, noise_levels={"feed": during(ROWS, CHANGE, inside=0.03)}),
    "spikes": spikes,
    "gaps": gaps,
    "daily cycle": daily_cycle,
    "zero shift": lambda seed: with_sensor_error(seed, 12.0 * (TIME >= CHANGE)),
    "small zero shift": lambda seed: with_sensor_error(seed, 3.0 * (TIME >= CHANGE)),
    "zero drift": lambda seed: with_sensor_error(seed, 0.01 * np.maximum(TIME - CHANGE, 0)),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("nuisance", NUISANCES)
def test_it_raises_nothing(nuisance, seed):
    assert story(netmon.replay(NUISANCES[nuisance](seed), NAMES, learn=LEARN)) == []


def test_a_setpoint_that_has_never_moved_may_move():
    setpoint = 20 + np.repeat(np.random.default_rng(0).normal(0, 3, 60), 100) * (np.arange(6000) >= CHANGE)
    values = np.c_[works(6000, loads={"steam": Filter((0, 0.3), (1, -0.7)).apply(setpoint - 20)}), setpoint]
    rig = Rig([*NAMES, "setpoint"], ["setpoint"])
    rig.feed(values, CHANGE)
    assert (rig.signals["setpoint"].health, rig.signals["setpoint"].reason) == ("left_out", "constant at 20")
    assert rig.feed(values) == []
    assert set(rig.links) == LINKS | {("setpoint", "steam")}


def test_a_link_that_was_always_there_joins_the_baseline_without_an_alert():
    link = ("steam", "spill")
    levels = {"steam": during(ROWS, CHANGE, inside=1.0, outside=0.02)}  # too quiet to show while learning
    rig = Rig()
    values = works(ROWS, more={link: Filter((0, 0.3), (1, -0.5))}, noise_levels=levels)
    rig.feed(values, CHANGE)
    assert link not in rig.links
    assert [event for event in rig.feed(values) if event.kind.startswith("link_")] == []
    assert rig.links[link].state == "present"


def run_in_stages(*stages):
    """The waterworks, with its pumps' flows scaled by each stage's factors."""
    simulation, parts = Simulation(preset("waterworks"), 1), []
    scan = simulation._control.scan
    for rows, factors in stages:
        simulation._control.scan = lambda readings, factors=factors: scan(readings) * factors
        parts.append(simulation.run(rows))
    return netmon.replay(np.concatenate(parts), simulation.names, simulation.inputs, LEARN)


def test_a_new_throughput():
    assert story(run_in_stages((2300, 1), (2000, 1.5))) == []


def test_a_pump_that_is_switched_off():
    assert story(run_in_stages((2300, 1), (800, np.array([0, 1, 1, 1, 1])), (1200, 1))) == []


def test_a_shutdown_and_restart_of_the_whole_plant():
    running = Simulation(preset("waterworks"), 2)
    before = running.run(2300)
    still = replace(running.plant, warm_up=0)
    draining = before[-1] * np.exp(-np.arange(1, 701) / 40)[:, None]
    draining[:, len(still.tanks) :] = 0
    restarted = Simulation(still, 3)
    restarted._hydraulics.levels[:] = 0
    values = np.concatenate([before, draining.round(3), restarted.run(1500)])
    events = netmon.replay(values, running.names, running.inputs, LEARN)
    assert story(event for event in events if event.kind != "coverage_low") == []
