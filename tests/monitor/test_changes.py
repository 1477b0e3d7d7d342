"""Real changes are named: soon, on the right link, and once."""

import re

import numpy as np
import pytest

import netmon
from netmon_sim import Scenario
from netmon_sim.networks import Filter
from tests.support.watching import CHANGE, LEARN, LINKS, NAMES, Rig, causes, during, story, tanks, works

ROWS = 4000
LINK = ("flow", "level")


def replay(values, **options):
    return netmon.replay(values, NAMES, learn=LEARN, **options)


@pytest.mark.parametrize("seed", range(3))
def test_a_lost_link_fires_once_and_resolves_when_it_is_back(seed):
    events = replay(works(ROWS, seed, gains={LINK: during(ROWS, CHANGE, 3400)}))
    assert story(events) == [("link_lost", "firing", *LINK), ("link_lost", "resolved", *LINK)]
    fired, resolved = events
    assert CHANGE < fired.time < CHANGE + 300
    assert 3400 < resolved.time < 3700
    assert (resolved.id, resolved.incident) == (fired.id, fired.incident)


def test_an_alert_says_what_changed_since_when_and_how_surely():
    (event,) = replay(works(ROWS, gains={LINK: during(ROWS, CHANGE)}))
    assert abs(event.since - CHANGE) < 50
    assert event.message.startswith(f"level has stopped following flow, since about row {event.since:.0f} (9")
    assert 0.9 < event.confidence < 1
    assert event.step_before[-1] == pytest.approx(1.2, rel=0.25)
    assert abs(event.step_after[-1]) < 0.15


def test_a_new_link_fires_and_resolves_when_it_has_gone():
    link = ("steam", "spill")
    gains = {link: during(5000, CHANGE, 3800, inside=1.0, outside=0.0)}
    events = replay(works(5000, more={link: Filter((0, 0, 0, 0.4), (1, -0.6))}, gains=gains))
    assert story(events) == [("link_appeared", "firing", *link), ("link_appeared", "resolved", *link)]
    assert events[0].time < CHANGE + 400 < 3800 < events[1].time


@pytest.mark.parametrize("gain", [0.5, 2.0])
def test_a_gain_that_moves_by_a_margin_is_a_lesser_alert(gain):
    (event,) = replay(works(ROWS, gains={LINK: during(ROWS, CHANGE, inside=gain)}))
    assert (event.kind, event.severity, (event.source, event.target)) == ("link_changed", "info", LINK)
    assert int(re.search(r"with (\d+)% of its usual gain", event.message)[1]) == pytest.approx(100 * gain, rel=0.3)


def test_a_response_that_slows_is_a_change():
    values, link = works(5000, 1), ("steam", "heat")
    values[CHANGE:, 5] = works(5000, 1, more={link: Filter((0, 0.144), (1, -0.88))})[CHANGE:, 5]
    (event,) = replay(values)
    assert event.message.startswith("heat follows steam more slowly")


def test_a_gain_that_moves_a_little_is_no_alert():
    assert replay(works(8000, gains={LINK: during(8000, CHANGE, inside=0.87)})) == []


def test_a_changed_link_that_then_goes_is_one_incident():
    gains = np.minimum(during(5000, CHANGE, inside=0.5), during(5000, 4000))
    events = replay(works(5000, gains={LINK: gains}))
    assert [event[:2] for event in story(events)] == [
        ("link_changed", "firing"),
        ("link_changed", "resolved"),
        ("link_lost", "firing"),
    ]
    assert len({event.incident for event in events}) == 1
    assert not events[-1].knock_on


def test_a_gain_that_halves_over_a_hundred_windows_never_becomes_normal():
    rows = LEARN + 100 * 400
    rig = Rig(window=400)
    events = rig.feed(works(rows, gains={LINK: np.interp(np.arange(rows), [LEARN, rows], [1, 0.5])}), block=8000)
    assert story(events) == [("link_changed", "firing", *LINK)]
    assert rig.links[LINK].state == "changed"


def test_two_faults_that_share_nothing_are_two_incidents():
    gone = during(ROWS, CHANGE)
    events = replay(works(ROWS, gains={LINK: gone, ("steam", "heat"): gone}))
    assert causes(events) == {("link_lost", *LINK), ("link_lost", "steam", "heat")}
    assert len({event.incident for event in events}) == 2


def test_two_valves_that_shut_together_are_two_incidents():
    scenarios = (Scenario("valve_closes", 2200, None, valve) for valve in ("mixer_outlet", "trunk_main"))
    simulation, values = tanks("waterworks", 2500, *scenarios)
    events = [
        event for event in netmon.replay(values, simulation.names, simulation.inputs, LEARN) if not event.knock_on
    ]
    assert (len(events), len({event.incident for event in events})) == (4, 2)


def test_a_lost_link_does_not_resolve_while_its_source_stands_still():
    rng = np.random.default_rng(0)
    running = np.repeat(rng.random(200) < 0.5, 20) * during(ROWS, 3000)
    level = Filter((0, 0.3), (1, -0.9)).apply(running * during(ROWS, CHANGE) + rng.normal(0, 0.3, ROWS))
    events = netmon.replay(np.c_[running, level], ["running", "level"], learn=LEARN)
    assert story(events) == [("link_lost", "firing", "running", "level")]


def test_a_fault_soon_after_a_repair_is_an_incident_of_its_own():
    scenarios = Scenario("valve_closes", 2200, 2350, "filter_inlet"), Scenario("valve_closes", 2550, None, "river_gate")
    simulation, values = tanks("waterworks", 2800, *scenarios)
    events = netmon.replay(values, simulation.names, simulation.inputs, LEARN)
    assert ("link_lost", "intake/river_tank", "treatment/mixer") in causes(events)


def test_a_coupling_within_one_sample_is_watched_like_a_link():
    values = works(ROWS)
    follower = (values[:, 5] - 50) * during(ROWS, CHANGE) + np.random.default_rng(0).normal(size=ROWS)
    events = netmon.replay(np.c_[values, follower], [*NAMES, "valve"], learn=LEARN)
    assert [(event.kind, {event.source, event.target}) for event in events] == [("link_lost", {"heat", "valve"})]


def test_a_copy_of_a_signal_does_not_hide_its_links():
    values = works(ROWS, gains={LINK: during(ROWS, CHANGE)})
    events = netmon.replay(np.c_[values, values[:, 2]], [*NAMES, "copy"], learn=LEARN)
    assert causes(events) == {("link_lost", *LINK)}


def test_the_published_topology_follows_a_change_and_the_baseline_does_not():
    rig = Rig(window=1000, every=500)
    values = works(4200, gains={LINK: during(4200, CHANGE)})
    rig.feed(values, CHANGE)
    assert {(link.source, link.target) for link in rig.monitor.snapshot().topology.links} == LINKS
    rig.feed(values, block=500)
    snapshot = rig.monitor.snapshot()
    assert {(link.source, link.target) for link in snapshot.topology.links} == LINKS - {LINK}
    assert {(link.source, link.target) for link in snapshot.baseline.links} == LINKS


FILTER, CLARIFIER, WELL = "treatment/filter", "treatment/clarifier", "supply/clear_well"


@pytest.mark.parametrize(
    ("plant", "kind", "outcome"),
    [
        ("waterworks", "valve_closes", {("link_lost", FILTER, CLARIFIER), ("link_lost", CLARIFIER, FILTER)}),
        ("waterworks", "bypass_opens", {("link_appeared", WELL, CLARIFIER), ("link_appeared", CLARIFIER, WELL)}),
        ("waterworks", "pump_fails", {("link_lost", "intake/river_pump", "intake/river_tank")}),
        ("waterworks", "sensor_sticks", {("signal_stuck", None, "intake/river_tank")}),
        ("waterworks", "load_steps", set()),
        ("level_control", "loop_manual", {("link_lost", "level1", "pump1")}),
    ],
)
def test_each_scenario_of_the_simulator_is_one_incident_that_ends_with_it(plant, kind, outcome):
    simulation, values = tanks(plant, 3900, Scenario(kind, 2300, 2900))
    rig = Rig(simulation.names, simulation.inputs)
    events = rig.feed(values, 2900)
    assert causes(events) == outcome
    assert len({event.incident for event in events}) == bool(outcome)
    assert all(not event.knock_on for event in events[:1])
    assert not causes(rig.feed(values))
    assert not causes(rig.monitor.snapshot().alerts)
