"""The default method on plants whose links are known."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import netmon
from netmon.identify import search
from netmon.identify.sseh import fit_network
from netmon.model.knowledge import Knowledge
from netmon.model.recording import Recording
from netmon_sim import Simulation, preset, random_plant
from netmon_sim.networks import Filter, five_node, lag_and_dead_time, random_network
from tests.support import hard_plants as plants
from tests.support.hard_plants import Plant, couplings, directed, drifting, lag, of_network

SEEDS = range(3)


def tanks(seed, loops=0):
    simulation = Simulation(random_plant(6, seed, loops=loops), seed)
    signals = dict(zip(simulation.names, simulation.run(3000).T, strict=True))
    return Plant(signals, set(simulation.links()), list(simulation.inputs))


def dead_times(seed):
    return of_network(random_network(seed, 8, lag_and_dead_time, noise_poles=(0.5, 0.95)), 4000, seed)


@pytest.mark.parametrize(
    ("make", "errors_a_plant"),
    [
        (plants.ordinary, 0.5),
        (dead_times, 1),
        (tanks, 1),
        pytest.param(partial(tanks, loops=2), 1, id="loops"),
        (plants.very_slow, 2.5),
        (plants.fast_and_slow, 0.5),
        (plants.common_driver, 3.5),
        *(pytest.param(partial(plants.with_cycle, period=rows), 1, id=f"cycle{rows}") for rows in (24, 288, 1440)),
        (plants.with_drift, 1),
        (plants.heavy_tails, 1),
        (plants.spikes, 0.5),
        (plants.gaps, 1),
        (plants.mixed_rates, 2),
        (plants.coarse, 0.5),
        (plants.few_rows, 0.5),
        (plants.same_scan_control, 0),
        (plants.on_off_pump, 0.5),
        (plants.totaliser, 0.5),
        (plants.noise_free, 0.5),
        (plants.duplicated, 0.5),
    ],
)
def test_missed_and_false_links_are_few(make, errors_a_plant):
    assert np.mean([len(make(seed).errors()) for seed in SEEDS]) <= errors_a_plant


def test_a_long_record_of_a_large_plant_with_a_formula_in_it_gives_the_same_links_by_either_route(monkeypatch):
    plant = of_network(random_network(0, 62, lag_and_dead_time, noise_poles=(0.99, 0.9999)), 9000, 0)
    plant.signals["formula"] = lag(next(iter(plant.signals.values())), 50)
    by_transforms = plant.detect()
    monkeypatch.setattr("netmon.identify.design.LONG_RECORD", 10_000)
    assert directed(by_transforms) == directed(plant.detect())
    assert any(link.target == "formula" for link in by_transforms.links)


def test_a_slowly_read_tank_is_not_bypassed():
    bypasses = 0
    for seed in range(6):
        simulation = Simulation(random_plant(8, seed), seed)
        values, slow = simulation.run(4000), set(simulation.names[::3])
        values[np.arange(4000) % 5 > 0, ::3] = np.nan
        found = plants.directed(netmon.detect(values, simulation.names, simulation.inputs))
        bypasses += sum(slow.isdisjoint(link) for link in found - set(simulation.links()))
    assert bypasses <= 5


@pytest.mark.parametrize("seed", SEEDS)
def test_no_signal_stands_in_for_one_that_is_missing_for_long(seed):
    simulation = Simulation(preset("waterworks"), seed)
    values = simulation.run(3000)
    values[1000:2200, :4] = np.nan
    topology = netmon.detect(values, names=simulation.names, inputs=simulation.inputs)
    assert directed(topology) == set(simulation.links())


def test_wandering_signals_that_are_not_linked_get_no_links():
    rng = np.random.default_rng(0)
    found = [netmon.detect(rng.standard_t(5, (1000, 15)).cumsum(axis=0)).links for _ in range(5)]
    assert sum(map(len, found)) <= 1


@pytest.mark.parametrize("seed", SEEDS)
def test_a_saturating_valve_is_tied_to_its_own_loop_alone(seed):
    plant = plants.same_scan_control(seed, limits=(-1, 1))
    topology = plant.detect()
    assert directed(topology) | {("level", "valve")} == plant.links
    assert frozenset(("level", "valve")) in couplings(topology)


def test_couplings_faster_than_a_row_join_neighbours_only():
    plant = plants.river(0)
    topology = plant.detect()
    assert couplings(topology) == set(map(frozenset, plant.links))
    assert not topology.links


def test_a_duplicated_tag_is_coupled_to_its_original_with_their_ratio():
    (link,) = plants.duplicated(0).detect().instant_links
    assert (link.source, link.target, link.directed, link.gain) == ("w1", "copy", False, pytest.approx(1.8))


def test_unrecorded_drivers_raise_the_least_strength():
    assert plants.common_driver(5).detect().least_strength > 0.01
    assert plants.ordinary(5, 4000, 12).detect().least_strength == 0


def test_correlated_disturbances_are_noise_links_and_no_links():
    found, false, errors = 0, 0, 0
    for seed in range(10):
        network = random_network(seed, noise_pairs=3)
        plant = of_network(network, 1500, seed)
        topology = plant.detect()
        pairs = {frozenset((link.source, link.target)) for link in topology.noise_links}
        found, false = found + len(pairs & network.noise_pairs), false + len(pairs - network.noise_pairs)
        errors += len(plant.errors(topology))
    assert found >= 22
    assert false <= 1
    assert errors <= 20


def test_a_link_is_described_in_the_units_of_the_data():
    rng = np.random.default_rng(0)
    valve = drifting(rng, 4000, 0.5)
    level = lag(valve, 6, gain=2, dead_time=4) + 0.1 * drifting(rng, 4000)
    (link,) = netmon.detect(np.c_[50 + 10 * valve, 3 + 0.01 * level], names=["valve", "level"]).links
    assert (link.source, link.target, link.delay) == ("valve", "level", 4)
    assert link.probability > 0.999
    assert link.gain == pytest.approx(0.002, rel=0.08)
    true = 0.001 * lag(np.eye(1, len(link.impulse.mean))[0], 6, gain=2, dead_time=4)
    np.testing.assert_allclose(link.impulse.mean, true, atol=0.05 * true.max())


def test_the_band_covers_the_true_response():
    module, covered = Filter((0, 0.3, 0.2), (1, -0.7)), []
    for seed in range(20):
        source, noise = np.random.default_rng(seed).normal(size=(2, 1000))
        (link,) = netmon.detect(np.c_[source, module.apply(source) + noise], inputs="x1").links
        true, band = module.impulse(11)[1:], link.impulse
        covered += list((band.lower[1:11] <= true) & (true <= band.upper[1:11]))
    assert 0.88 < np.mean(covered) < 1


def test_of_the_links_given_middling_odds_about_as_many_are_real():
    stated, real = [], []
    for seed in range(60):
        plant = of_network(random_network(seed, 8, lag_and_dead_time, noise_poles=(0.5, 0.95)), 500, seed)
        for link in plant.detect().links:
            if link.probability < 0.99:
                stated.append(link.probability)
                real.append((link.source, link.target) in plant.links)
    assert len(stated) > 60
    assert np.mean(real) == pytest.approx(np.mean(stated), abs=0.1)


def test_excitations_are_no_nodes_and_reveal_weak_links():
    network = five_node(excitation=10)
    run = network.simulate(500)
    topology = netmon.detect(run.values, names=run.names, excitations=run.excitations)
    assert topology.signals == network.nodes
    assert directed(topology) == network.links


def test_what_the_engineer_states_is_obeyed():
    plant = plants.few_rows(0)
    assert directed(plant.detect(required=[("e", "a")], forbidden=[("d", "c")])) == {("a", "b"), ("b", "c"), ("e", "a")}
    plant.inputs = ["b"]
    assert directed(plant.detect()) == {("b", "c"), ("d", "c")}


def test_signals_that_cannot_be_judged_are_named_with_the_reason_and_stop_nothing():
    plant, rows = plants.few_rows(0), np.arange(200.0)
    plant.signals |= {
        "flat": np.full(200, 7.0),
        "dead": np.full(200, np.nan),
        "clock": 3 * rows,
        "standby": 1.0 * (rows > 150),
        "setpoint": rows // 40,
    }
    topology = plant.detect()
    assert topology.left_out == {
        "flat": "constant at 7",
        "dead": "no readings",
        "clock": "counts at a fixed rate, like a clock",
        "standby": "moved only once, too little to judge",
    }
    assert topology.cautions == {"setpoint": "moved only 4 times, too little to tell what drives it"}
    assert not plant.errors(topology)


@pytest.mark.parametrize(
    "odd",
    [
        lambda t: np.sin(t / 3),
        lambda t: t % 2,
        lambda t: t**2,
        lambda t: 1e-200 * np.sin(t**2),
        lambda t: np.where(t % 300 == 0, 3.4e38, np.sin(t**2)),
        lambda t: np.where(t % 500 < 20, -99999, np.sin(t**2)),
    ],
)
def test_one_odd_signal_leaves_the_other_links_alone(odd):
    plant = plants.ordinary(0)
    plant.signals["odd"] = odd(np.arange(2000.0))
    assert {link for link in directed(plant.detect()) if "odd" not in link} == plant.links


def test_a_signal_whose_regression_fails_is_left_out_alone(monkeypatch):
    working = search._side_by_side

    def failing(design, book, tasks):
        if len(design.series) == 5 and any(task.own == 4 for task in tasks):
            raise np.linalg.LinAlgError
        return working(design, book, tasks)

    monkeypatch.setattr(search, "_side_by_side", failing)
    plant = plants.few_rows(0)
    topology = plant.detect()
    assert list(topology.left_out) == ["e"]
    assert not plant.errors(topology)


@given(arrays(float, st.tuples(st.integers(1, 200), st.integers(1, 4))))
@pytest.mark.filterwarnings("error")
def test_any_numbers_give_a_finite_answer(values):
    topology = netmon.detect(values)
    assert len(topology.signals) == values.shape[1]
    assert all(np.isfinite([link.gain, *link.step.upper]).all() for link in topology.links)


def test_workers_do_not_change_the_answer():
    plant, done = plants.ordinary(0, 800, 160), []
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        spread = plant.detect(executor=pool, progress=lambda count, _: done.append(count))
    alone = plant.detect()
    assert [(link.source, link.target) for link in spread.links] == [(link.source, link.target) for link in alone.links]
    np.testing.assert_allclose([link.gain for link in spread.links], [link.gain for link in alone.links])
    assert len(plant.errors(alone)) < 0.12 * len(plant.links)
    assert done[-1] == 160


@pytest.mark.parametrize("signals", [10, 80], ids=["all pairs", "screened"])
def test_a_fit_that_starts_from_another_plants_takes_over_none_of_its_links(signals):
    before, now = (random_network(seed, signals).simulate(2000, seed) for seed in (0, 1))
    earlier = fit_network(Recording(tuple(before.names), 1e3 * before.values, 1.0), Knowledge()).predictors
    recording = Recording(tuple(now.names[:-1]), now.values[:, :-1], 1.0)
    cold, warm = (directed(fit_network(recording, Knowledge(), earlier=each).topology) for each in ({}, earlier))
    assert len(cold) > signals
    assert len(cold ^ warm) <= 0.03 * len(cold)
