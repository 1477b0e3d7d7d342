"""Routine switching is a state of the plant. A valve that does not do as it reads is an alert."""

import numpy as np
import pytest

from netmon.model.signal import SignalInfo
from netmon.monitor.config import Gate
from netmon_sim import Simulation, preset
from tests.support.watching import NAMES, Rig, causes, during, story, works

DAY = 1440
FIRST, SECOND = ("flow", "level"), ("steam", "heat")


def shut_daily(rows, start, length, first_day=0):
    time = np.arange(rows)
    return 1.0 - ((time % DAY >= start) & (time % DAY < start + length) & (time >= first_day * DAY))


@pytest.mark.parametrize(
    ("given", "first_day"), [(True, 0), (False, 0), (False, 2)], ids=["given", "learned", "met later"]
)
def test_weeks_of_staggered_switching_raise_nothing_and_a_stuck_valve_is_named(given, first_day):
    rows, stuck = 15 * DAY, 14 * DAY + 500
    valves = {FIRST: shut_daily(rows, 200, 300, first_day), SECOND: shut_daily(rows, 700, 600, first_day)}
    actual = valves | {FIRST: valves[FIRST] * during(rows, stuck)}
    gates = (Gate("v1", (FIRST,)), Gate("v2", (SECOND,))) if given else ()
    rig, values = (
        Rig([*NAMES, "v1", "v2"], gates=gates, period=60.0),
        np.c_[works(rows, gains=actual), *valves.values()],
    )
    assert story(rig.feed(values, 13 * DAY + 400, block=5000)) == []
    assert (rig.links[FIRST].state, rig.links[SECOND].state) == ("switched_off", "present")
    assert story(rig.feed(values)) == [("link_lost", "firing", *FIRST)]
    assert stuck * 60 < rig.events[0].time < (stuck + 600) * 60


def test_an_area_is_not_judged_while_its_run_signal_is_off():
    values, running = works(5000), during(5000, 2600, 3600)
    values[2600:3600, 4:] = np.random.default_rng(0).normal(20, 0.1, (1000, 2))
    areas = dict.fromkeys(SECOND, SignalInfo(area="boiler"))
    rig = Rig([*NAMES, "run"], signals=areas, gates=(Gate("run", area="boiler"),))
    assert story(rig.feed(np.c_[values, running], 3500)) == []
    assert rig.links[SECOND].state == "switched_off"
    assert story(rig.feed(np.c_[values, running])) == []
    assert rig.links[SECOND].state == "present"


def test_a_backwashed_filter_moves_its_neighbours_but_raises_nothing():
    simulation, rows = Simulation(preset("waterworks"), 0), []
    for row, reads_open in enumerate(shut_daily(7 * DAY, 600, 200)):
        simulation.switch("filter_inlet", bool(reads_open) and row < 6 * DAY + 700)
        rows.append([*simulation.step(), reads_open])
    rig, values = Rig([*simulation.names, "filter_inlet"], simulation.inputs, learn=3000), np.array(rows)
    assert story(rig.feed(values, 6 * DAY + 700, block=5000)) == []
    ends = ("treatment/clarifier", "treatment/filter")
    assert causes(rig.feed(values)) == {("link_lost", *ends), ("link_lost", *ends[::-1])}
