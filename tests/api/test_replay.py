import pandas as pd
import pytest

import netmon
from tests.support.watching import CHANGE, LEARN, NAMES, during, story, works

LINK = ("flow", "level")
VALUES = works(3200, gains={LINK: during(3200, CHANGE)})


def test_a_frame_is_replayed_on_its_own_clock():
    frame = pd.DataFrame(VALUES, pd.date_range("2026-03-01", periods=3200, freq="10s", tz="UTC"), NAMES)
    (by_row,), (by_time,) = netmon.replay(VALUES, NAMES, learn=LEARN), netmon.replay(frame, learn="20000s")
    assert by_time.time == frame.index[int(by_row.time)].timestamp()
    assert f"since about {frame.index[int(by_row.since)]:%Y-%m-%d %H:%M:%S} UTC" in by_time.message


def test_a_larger_budget_of_false_alerts_buys_an_earlier_alert():
    strict, lax = (netmon.replay(VALUES, NAMES, learn=LEARN, budget=budget) for budget in ("one a year", 3e4))
    assert story(strict) == story(lax) == [("link_lost", "firing", *LINK)]
    assert lax[0].time < strict[0].time


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"learn": 5000}, "5000 rows of the 3200"),
        ({"learn": 20}, "at least 100"),
        ({"window": "1m"}, "window comes to 60 samples"),
        ({"inputs": ["fed"]}, "no signal named 'fed'"),
        ({"budget": "never"}, "not a budget"),
    ],
)
def test_a_mistake_is_named(options, words):
    with pytest.raises(netmon.NetmonError, match=words):
        netmon.replay(VALUES, NAMES, **options)


def test_a_recording_that_teaches_nothing_does_not_pass_for_a_quiet_one():
    with pytest.raises(netmon.NetmonError, match="ends before learning does"):
        netmon.replay(VALUES * 0, NAMES, learn=LEARN)
