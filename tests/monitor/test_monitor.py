"""Events depend on the rows alone, and the state goes out and comes back whole."""

import pickle
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from netmon.model.errors import NetmonError
from netmon.model.knowledge import Knowledge
from netmon.model.recording import Recording
from netmon.monitor import monitor as monitor_module
from netmon.monitor.config import Gate, MonitorConfig, parse_budget
from netmon.monitor.fits import run_fit
from netmon.monitor.monitor import Monitor
from tests.support.watching import CHANGE, LEARN, LINKS, NAMES, Rig, causes, during, story, works

ROWS, LINK = 4000, ("flow", "level")
VALUES = works(ROWS, gains={LINK: during(ROWS, CHANGE, 3300)})
VALUES[np.random.default_rng(0).random(VALUES.shape) < 0.01] = np.nan
VALUES[3500:3700, 5] = 50.1


@pytest.fixture(scope="module")
def expected():
    events = Rig().feed(VALUES, block=ROWS)
    assert len(events) == 4
    return events


def block(start, stop, at=None):
    return Recording(NAMES, VALUES[start:stop], 1.0, start if at is None else at)


@pytest.mark.parametrize("size", [1, 37])
def test_the_size_of_the_blocks_does_not_matter(expected, size):
    assert Rig().feed(VALUES, block=size) == expected


def test_an_alert_needs_no_later_row(expected):
    assert Rig().feed(VALUES, int(expected[0].time) + 1) == expected[:1]


def test_rows_are_held_for_a_late_fit_that_has_failed_once(expected):
    monitor = Monitor(MonitorConfig(learn=LEARN))
    assert monitor.feed(block(0, ROWS)) == []
    (request,) = monitor.take_requests()
    assert (monitor.take_requests(), request.purpose, monitor.held) == ([], "baseline", ROWS - LEARN - 8)
    monitor.fail(request.id, "the worker died")
    (request,) = monitor.take_requests()
    assert monitor.deliver(pickle.loads(pickle.dumps(run_fit(pickle.loads(pickle.dumps(request)))))) == expected
    assert (monitor.snapshot().failed_fits, monitor.held) == (1, 0)


def test_past_a_bound_rows_are_no_longer_held_and_that_is_counted(monkeypatch):
    monkeypatch.setattr(monitor_module, "_HELD_READINGS", 0)
    monitor = Monitor(MonitorConfig(learn=LEARN))
    monitor.feed(Recording(NAMES, works(9000)))
    assert monitor.held <= 4096 < 4096 + monitor.snapshot().overload_rows
    monitor.deliver(run_fit(*monitor.take_requests()))
    assert monitor.watching


def test_scheduled_fits_that_fall_behind_skip_to_the_newest_window():
    rig = Rig(every=100, window=500)
    rig.feed(VALUES, LEARN + 16)
    rig.monitor.feed(block(LEARN + 16, 2216))
    (slow,) = rig.monitor.take_requests()
    rig.monitor.feed(block(2216, 2616))
    assert rig.monitor.take_requests() == []
    rig.monitor.deliver(run_fit(slow))
    (newest,) = rig.monitor.take_requests()
    assert (newest.recording.start, rig.monitor.snapshot().skipped_fits) == (2116, 4)


def test_restarts_change_no_event(expected):
    rig = Rig()
    while rig.row < ROWS:
        rig.feed(VALUES, min(ROWS, rig.row + 173))
        rig.restart()
    assert rig.events == expected


def test_a_save_holds_only_what_is_new():
    rig = Rig()
    rig.feed(VALUES, 2400)
    rig.save()
    rig.feed(VALUES, 2410)
    saved = rig.save()
    assert (list(saved.parts), len(saved.rows.values)) == (["head"], 10)
    assert len(saved.parts["head"]) < 2000


def test_the_window_keeps_a_fixed_length():
    rig = Rig(window=500)
    rig.feed(works(30_000), block=5000)
    assert len(rig.monitor.save(whole=True).rows.values) < 4000


@pytest.mark.parametrize("jump", [40, 10**9, -5000], ids=["outage", "long outage", "clock set back"])
def test_a_jump_in_time_is_a_gap(jump):
    rig = Rig()
    rig.feed(VALUES, 2300)
    events = rig.monitor.feed(block(2340, 3200, at=2300 + jump))
    assert story(events) == [("link_lost", "firing", *LINK)]
    assert 0 < events[0].time - (CHANGE - 40 + jump) < 300


def test_no_fit_counts_as_skipped_in_an_outage():
    rig = Rig(every=500)
    rig.feed(VALUES, 2300, block=100)
    rig.monitor.feed(block(2300, 2400, at=10**6))
    rig.fit()
    assert rig.monitor.snapshot().skipped_fits == 0


def test_live_rows_after_a_baseline_without_dates_give_no_alert_from_1970():
    rig, now = Rig(), 1.8e9
    rig.feed(VALUES, 2300)
    (event,) = rig.monitor.feed(Recording(NAMES[:-1], VALUES[1800:2200, :-1], 1.0, now))
    assert (event.kind, event.since) == ("signal_stale", now)
    assert "2027" in event.message


def test_a_signal_that_comes_under_a_longer_name_is_pointed_out():
    rig = Rig()
    rig.feed(VALUES, 2300)
    (event,) = rig.monitor.feed(Recording((*NAMES[:-1], f"site/{NAMES[-1]}"), VALUES[1800:2200], 1.0, 2400))
    assert f"If it now comes as site/{NAMES[-1]}" in event.message


def test_newer_or_damaged_state_is_refused():
    rig = Rig()
    rig.feed(VALUES, 2100)
    rig.save()
    for parts, words in [
        (rig.parts | {"head": msgspec.msgpack.encode((99, {}))}, "newer netmon"),
        (rig.parts | {"profile/flow": rig.parts["profile/flow"][:-9]}, "damaged"),
        ({"head": rig.parts["head"]}, "damaged"),
    ]:
        with pytest.raises(NetmonError, match=words):
            Monitor.restore(rig.config, parts, rig.stored_rows)


@pytest.mark.parametrize(
    ("change", "notes", "links"),
    [
        ({"budget": 1e5, "window": 1000}, [], LINKS),
        (
            {"knowledge": Knowledge(frozenset({"heat"}))},
            ["learning heat again, because the inputs have changed"],
            LINKS - {("steam", "heat")},
        ),
        (
            {"knowledge": Knowledge(forbidden=frozenset({("level", "spill")}))},
            ["learning spill again, because the required or forbidden links have changed"],
            None,
        ),
        (
            {"gates": (Gate("feed", (("steam", "heat"),), threshold=0),)},
            ["learning steam, heat again, because the gates have changed"],
            LINKS,
        ),
    ],
)
def test_a_changed_configuration_keeps_what_still_applies(change, notes, links):
    rig = Rig()
    rig.feed(VALUES, 2300)
    rig.restart(replace(rig.config, **change))
    assert rig.monitor.notes == notes
    assert causes(rig.feed(VALUES, 3200)) == {("link_lost", *LINK)}
    assert set(rig.links) == links if links else ("level", "spill") not in rig.links


def test_a_changed_period_starts_again_and_ends_the_alerts():
    rig = Rig()
    (alert,) = rig.feed(VALUES, 3200)
    rig.restart(replace(rig.config, period=5.0, learn=500))
    assert "the period has changed from 1 s to 5 s" in rig.monitor.notes[0]
    assert [(event.id, event.state) for event in rig.feed(works(3300))] == [(alert.id, "resolved")]
    rig.restart()
    rig.feed(works(3800))
    assert set(rig.links) == LINKS


def test_wild_readings_stop_nothing():
    values, rng = VALUES.copy(), np.random.default_rng(1)
    for wild in (np.inf, -1e308, 3.4e38, 1e-320, 0.0):
        for start in rng.integers(LEARN, ROWS, 4):
            values[start : start + rng.integers(1, 60), rng.integers(4)] = wild
    rig = Rig()
    assert {event.target for event in rig.feed(values) if event.kind == "signal_stuck"} >= {"heat"}
    assert all(np.isfinite(event.step_after).all() for event in rig.events)


@pytest.mark.parametrize(
    ("budget", "rows"), [("one a month", 43_200), ("2 a year", 262_800), ("1/week", 10_080), ("3d", 4320), ("1e6", 1e6)]
)
def test_a_budget_is_given_in_samples_or_in_words(budget, rows):
    assert parse_budget(budget, period=60) == rows


@pytest.mark.parametrize("budget", ["seldom", "0 a day", "", "-3d"])
def test_a_budget_that_makes_no_sense_is_refused(budget):
    with pytest.raises(NetmonError, match="one a month"):
        parse_budget(budget, period=1)
