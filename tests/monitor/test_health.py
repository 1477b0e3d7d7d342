"""A bad signal is one alert, and what cannot be watched is said."""

import numpy as np
import pytest

from tests.support.watching import CHANGE, LINKS, NAMES, Rig, causes, during, story, works

FLOW = NAMES.index("flow")


@pytest.mark.parametrize(
    ("kind", "fault"),
    [
        ("stuck", 50.3),
        ("saturated", 100.0),
        ("stale", np.nan),
        ("erratic", 50 + 20 * (-1) ** np.arange(600)),
    ],
)
def test_a_bad_signal_is_one_alert_and_no_lost_links(kind, fault):
    values, rig = works(4000), Rig()
    values[CHANGE:3200, FLOW] = fault
    rig.feed(values, 3200)
    assert rig.signals["flow"].health == kind
    rig.feed(values)
    assert causes(rig.events) == {(f"signal_{kind}", None, "flow")}
    assert abs(rig.events[0].since - CHANGE) <= 16
    assert rig.monitor.snapshot().alerts == ()
    assert [event.state for event in rig.events if kind != "erratic" or not event.knock_on] == ["firing", "resolved"]


def test_the_links_of_a_stuck_signal_are_not_counted_as_watched():
    values, rig = works(3000), Rig()
    values[CHANGE:, FLOW] = 50.3
    rig.feed(values)
    link = rig.links["flow", "level"]
    assert (link.noticed_within, link.unwatched_because) == (None, "flow is stuck")
    assert rig.monitor.snapshot().watched_share == 0.5


def test_signals_that_fall_silent_together_are_one_incident():
    values, rig = works(3000), Rig()
    values[CHANGE:, [1, 2, 5]] = np.nan
    events = rig.feed(values)
    assert [event.kind for event in events] == ["signal_stale"] * 3
    assert len({event.incident for event in events}) == len(causes(events)) == 1


def test_the_stated_time_to_notice_a_loss_is_about_right():
    ratios = []
    for seed, link in enumerate(sorted(LINKS) * 2):
        rig, values = Rig(), works(3400, seed, gains={link: during(3400, CHANGE)})
        rig.feed(values, CHANGE)
        stated = rig.links[link].noticed_within
        ratios.append((rig.feed(values)[0].time - CHANGE) / stated)
    assert 0.6 < np.median(ratios) < 1.5


def test_an_event_says_when_few_links_are_still_watched():
    quiet = during(7000, CHANGE, 5000, inside=0.01)
    rig, values = Rig(), works(7000, noise_levels=dict.fromkeys(["feed", "flow", "level", "steam"], quiet))
    rig.feed(values, 5000)
    assert rig.monitor.snapshot().watched_share < 0.5
    assert rig.links["steam", "heat"].unwatched_because.startswith("steam has hardly moved")
    rig.feed(values)
    assert story(rig.events) == [("coverage_low", "firing", None, None), ("coverage_low", "resolved", None, None)]
    assert rig.monitor.snapshot().watched_share == 1
