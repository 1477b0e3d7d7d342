import json
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netmon.model.reading import Reading
from netmon.monitor.align import Aligner, aligner, choose_period, clocks, typical_interval
from tests.support.feeds import START, Feed, aligned, beyond_deadband, joined, run

same = np.testing.assert_array_equal


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def values(rng):
    return rng.normal(size=(900, 4)).cumsum(axis=0)


@pytest.fixture
def feed(values):
    return Feed.of(values)


@pytest.mark.parametrize("period", [0.01, 1.0, 60.0, 3600.0])
@pytest.mark.parametrize("told", [True, False])
def test_clean_readings_come_back_as_their_rows(values, period, told):
    recording, used = aligned(Feed.of(values, period=period), period if told else None)
    same(recording.values, values)
    assert (recording.period, recording.start) == (period, pytest.approx(START, abs=1e-5))
    assert not used.dropped


def test_rows_finish_within_three_periods(feed):
    assert len(joined(run(Aligner(1.0), feed.messages(), flush=False)).values) >= 897


@pytest.mark.parametrize("phase", [0, 0.25, 0.5, 0.75])
def test_jitter_loses_no_reading_wherever_in_the_second_they_fall(feed, values, rng, phase):
    feed.stamps += phase + rng.uniform(-0.3, 0.3, values.shape)
    same(aligned(feed)[0].values, values)


def test_signals_that_drift_together_stay_in_the_same_rows(values, rng):
    feed = Feed.of(np.tile(values[:, :1], 4), period=1.002)
    feed.stamps += rng.uniform(-0.1, 0.1, values.shape)
    rows = aligned(feed)[0].values
    assert np.mean(np.ptp(rows, axis=1) == 0) > 0.99


def test_a_fast_signal_gives_its_nearest_reading_and_a_slow_one_only_its_own(rng):
    fine = rng.normal(size=(3000, 3))
    feed = Feed.of(fine, period=0.2)
    feed.sent[:, 1:] = False
    feed.sent[::5, 1] = feed.sent[::20, 2] = True
    same(aligned(feed)[0].values[100:600], np.where(feed.sent, fine, np.nan)[500::5])


def test_repeats_are_counted_and_change_nothing(feed, values):
    messages, used = feed.messages(), Aligner(1.0)
    again = [(arrival + delay, reading) for delay in (0, 1.5) for arrival, reading in messages[400:800]]
    same(joined(run(used, sorted(messages + again, key=lambda message: message[0]))).values, values)
    assert used.dropped.total() == 800
    assert used.dropped["repeated"] > 790


def test_readings_out_of_order_find_their_rows(feed, values, rng):
    feed.arrivals += rng.uniform(0, 8, values.shape)
    same(aligned(feed)[0].values, values)


def test_a_gateway_may_send_a_minute_at_a_time(feed, values):
    feed.arrivals[100:, 0] = np.ceil(feed.arrivals[100:, 0] / 60) * 60
    recording, used = aligned(feed)
    same(recording.values, values)
    assert not used.offsets


def test_a_backlog_fills_a_short_outage_and_is_counted_after_a_long_one(feed, values):
    feed.arrivals[100:200, 0] = feed.arrivals[200, 0]
    feed.arrivals[300:800, 1] = feed.arrivals[800, 1]
    recording, used = aligned(feed)
    lost = np.isnan(recording.values)
    same(recording.values[~lost], values[~lost])
    assert lost.sum() == lost[300:800, 1].sum() == used.dropped["late"] > 400
    assert not used.offsets


def test_after_a_plant_wide_outage_every_backlog_is_used(feed, values):
    feed.arrivals[200:700] = START + 699 + 0.2 * np.arange(4)
    same(aligned(feed)[0].values, values)


@pytest.mark.parametrize("back", [(0, 10, 45, 100), (60, 0, 0, 0)])
def test_after_a_plant_wide_outage_devices_may_come_back_one_by_one(feed, values, back):
    feed.arrivals[200:] = np.maximum(feed.arrivals[200:], START + 600 + np.array(back))
    recording, used = aligned(feed)
    same(recording.values, values)
    assert not used.dropped
    assert not used.offsets


def test_a_device_that_never_comes_back_from_an_outage_is_given_up(feed):
    feed.arrivals[200:600], feed.sent[200:, 0] = START + 599, False
    assert len(joined(run(Aligner(1.0), feed.messages(), flush=False)).values) >= 897


def test_silence_means_unchanged_while_the_device_lives(feed, values):
    feed.devices = ["a", "a", "b", "b"]
    feed.sent = beyond_deadband(values, 1.0)
    feed.sent[1:, 1] = False  # a setpoint
    feed.sent[500:, :2] = False
    rows = aligned(feed)[0].values
    assert np.abs(rows[:500, 0] - values[:500, 0]).max() <= 1
    assert np.abs(rows[:, 2:] - values[: len(rows), 2:]).max() <= 1
    same(rows[:500, 1], values[0, 1])
    assert np.isnan(rows[560:, :2]).all()


def test_a_setpoint_on_its_own_topic_may_rest_after_a_few_changes(feed, values):
    feed.sent[:, 0] = np.isin(np.arange(900), [0, 3, 4, 9, 20, 22, 30, 31, 45, 50, 58, 60])
    same(aligned(feed)[0].values[60:, 0], values[60, 0])


def test_a_narrow_deadband_is_told_from_lost_readings(feed, values, rng):
    feed.sent = np.c_[beyond_deadband(values[:, :2], 0.15), rng.random((900, 2)) > 0.08]
    rows = aligned(feed)[0].values[260:890]
    assert np.isnan(rows[:, :2]).mean() < 0.02
    same(np.isnan(rows[:, 2:]), ~feed.sent[260:890, 2:])


def test_an_announced_death_ends_a_value_until_the_rebirth(feed):
    feed.on_change = True
    feed.sent[101:, 0], feed.sent[600, 0] = False, True
    death = (START + 110.5, Reading("s0", math.nan, START + 110.5, stamped=False, device="s0", on_change=True))
    alive = joined(run(Aligner(1.0), feed.messages())).values[:, 0]
    died = joined(run(Aligner(1.0), sorted([*feed.messages(), death], key=lambda message: message[0]))).values[:, 0]
    same(alive[100:600], feed.values[100, 0])
    same(died[100:], np.r_[feed.values[100, 0], np.full(499, np.nan), np.full(300, feed.values[600, 0])])


def test_a_retained_setpoint_from_last_week_holds(feed, values):
    feed.stamps[0, 0] -= 7 * 86_400
    feed.sent[1:, 0] = False
    recording = aligned(feed)[0]
    assert recording.start == START
    same(recording.values[130:, 0], values[0, 0])


@pytest.mark.parametrize("offset", [-1.79e9, -415.7, -40, 40, 200.4, 3600])
@pytest.mark.parametrize("since", [0, 300])
@pytest.mark.parametrize(("column", "speed"), [(0, 1), (3, 300)])
def test_a_wrong_clock_is_measured_and_corrected(feed, values, offset, since, column, speed):
    feed.stamps[since:, column] += offset
    recording, used = aligned(feed.hurried(speed))
    same(recording.values, values)
    assert recording.start == pytest.approx(START, abs=0.01)
    assert used.offsets == {f"s{column}": pytest.approx(offset, abs=0.01)}


def test_a_corrected_clock_is_followed_as_it_drifts_and_once_it_is_set_right(rng):
    values = rng.normal(size=(3000, 3))
    feed = Feed.of(values)
    feed.stamps[:2500, 1] += 100 + 1e-3 * np.arange(2500)
    recording, used = aligned(feed)
    same(recording.values, values)
    assert not used.offsets


def test_the_plant_keeps_the_time_of_most_devices_even_if_the_odd_one_spoke_first(feed):
    feed.stamps[:, 0] -= 1.7e9
    feed.sent[:100, 1:] = False
    used = Aligner(1.0)
    last = run(used, feed.messages())[-1]
    assert last.time_of(len(last.values) - 1) == pytest.approx(START + 899, abs=0.1)
    same(last.values[-1], feed.values[-1])
    assert list(used.offsets) == ["s0"]


def test_a_device_whose_clock_races_does_not_shut_out_the_others(feed, values):
    feed.stamps[100:, 0] += 10 * np.arange(800)
    last = joined(run(Aligner(1.0), feed.messages()), feed.names).values[-600:]
    same(last[:, 1:], values[-600:, 1:])


@pytest.mark.parametrize(("stamp", "reason"), [(0, "late"), (4.07e9, "future"), (math.nan, "clock"), (1e300, "clock")])
@pytest.mark.parametrize("cells", [np.s_[400, 1], np.s_[400]])
def test_one_wild_stamp_moves_nothing(feed, values, stamp, reason, cells):
    feed.stamps[cells], values[cells] = stamp, np.nan
    recording, used = aligned(feed)
    same(recording.values, values)
    assert used.dropped == {reason: np.isnan(values).sum()}


@pytest.mark.parametrize("stamp", [0, 4.07e9])
def test_a_wild_first_stamp_does_not_set_the_clock(feed, values, stamp):
    feed.stamps[0, 0] = stamp
    recording = aligned(feed)[0]
    assert recording.start == START
    same(recording.values[1:], values[1:])


@pytest.mark.parametrize("jump", [-3600, 3600])
@pytest.mark.parametrize("unstamped", [0, 1, 4])
def test_a_jump_of_the_system_clock_loses_no_reading(feed, values, jump, unstamped):
    feed.stamped[:unstamped] = False
    feed.stamps[400:, :unstamped] += jump
    messages = [(arrival + jump * (arrival >= START + 400), reading) for arrival, reading in feed.messages()]
    blocks = run(Aligner(1.0), messages)
    same(np.vstack([block.values for block in blocks]), values)
    assert blocks[-1].time_of(len(blocks[-1].values)) == pytest.approx(START + 900 + jump * (unstamped == 4))


@pytest.mark.parametrize("seconds", [10, 100, 30 * 86_400])
def test_an_outage_is_a_gap_that_costs_few_rows(feed, values, seconds):
    feed.stamps[400:] += seconds
    feed.arrivals[400:] += seconds
    blocks = run(Aligner(1.0), feed.messages())
    rows = np.vstack([block.values for block in blocks])
    same(rows[np.isfinite(rows[:, 0])], values)
    assert len(rows) == 900 + (seconds if seconds < 600 else 0)
    assert blocks[-1].time_of(len(blocks[-1].values)) == START + 900 + seconds


def test_rows_do_not_depend_on_speed_batching_or_ticks(feed, values, rng):
    feed.stamps += rng.uniform(-0.4, 0.4, values.shape)
    feed.arrivals += rng.uniform(0, 3, values.shape)
    feed.sent[:, :2] = beyond_deadband(values[:, :2], 0.5)
    feed.sent[300:600, 3] = False
    expected = joined(run(Aligner(1.0), feed.messages(), take_every=7), feed.names)
    used, blocks, readings = Aligner(1.0), [], [reading for _, reading in feed.messages()]
    for wall, first in enumerate(range(0, len(readings), 700)):
        used.add(readings[first : first + 700], START + 86_400 + 4 * wall)
        used.tick(START + 86_400 + 4 * wall + 3)
        blocks += used.take()
    hurried = joined(blocks + used.flush(), feed.names)
    same(hurried.values, expected.values)
    assert hurried.start == expected.start


def test_ticks_tell_of_total_silence_and_make_no_rows(feed):
    used = Aligner(1.0)
    run(used, feed.messages(), flush=False)
    assert used.tick(START + 960) == 0
    assert used.tick(START + 1499) == pytest.approx(600, abs=1)
    assert sum(len(block.values) for block in used.take()) <= 3
    used.add([Reading("s0", 1.0, START + 1500)], START + 1500)
    assert used.tick(START + 1501) == 0


def test_ticks_release_the_rows_that_waited_for_a_dead_signal(feed):
    feed.sent[100:, 0] = False
    used = Aligner(1.0)
    messages = feed.hurried(1e5).messages()
    blocks = run(used, messages, flush=False)
    for wait in (3, 6):
        used.tick(messages[-1][0] + wait)
    assert len(joined(blocks + used.take()).values) > 770


def test_a_restart_keeps_the_grid_the_clocks_and_held_values(feed, values):
    feed.stamps[:, 1] += 300
    feed.sent[1:, 2], values[:, 2] = False, values[0, 2]
    first, second, messages = Aligner(1.0), Aligner(None), feed.messages()
    blocks = run(first, messages[:1200], flush=False)
    second.restore(json.loads(json.dumps(first.state(), allow_nan=False)))
    blocks += run(second, messages[1000:1100] + messages[1500:])
    rows = joined(blocks, feed.names).values
    assert 100 <= np.isnan(rows[:, 0]).sum() <= 103
    same(rows[:397], values[:397])
    same(rows[500:], values[500:])
    assert second.dropped == {"late": 100}


def test_state_of_another_period_is_not_used(feed):
    first, second = Aligner(1.0), Aligner(2.0)
    run(first, feed.messages())
    second.restore(first.state())
    assert (second.period, second.state()) == (2.0, {})


def test_new_signals_never_push_out_the_old(feed, values):
    used, messages = Aligner(1.0, max_signals=5), feed.messages()
    junk = [(arrival, Reading(f"junk{n}", 0.0, reading.time)) for n, (arrival, reading) in enumerate(messages[400:])]
    recording = joined(run(used, sorted(messages + junk, key=lambda message: message[0])))
    assert recording.names == (*feed.names, "junk0")
    same(recording.values[:, :4], values)
    assert used.dropped == {"too_many_signals": len(junk) - 1}


@pytest.mark.parametrize(("stamp", "reason"), [(START + 299, "overflow"), (4e9, "future")])
def test_a_flood_is_bounded_counted_and_survived(feed, values, monkeypatch, stamp, reason):
    monkeypatch.setattr(aligner, "MAX_WAITING", 1000)
    monkeypatch.setattr(clocks, "MAX_STRAYS", 1000)
    used, messages = Aligner(1.0), feed.messages()
    blocks = run(used, messages[:1200], take_every=20, flush=False)
    used.add([Reading("s0", 0.0, stamp + n * 1e-5) for n in range(1, 10_001)], START + 299.5)
    assert used.dropped[reason] >= 9000
    same(joined(blocks + run(used, messages[1200:], take_every=20)).values[320:], values[320:])


def test_the_period_is_round_and_suits_most_signals(rng):
    times = np.delete(5 * np.arange(200) + rng.uniform(-1, 1, 200), np.s_[50:90])
    assert choose_period([typical_interval(times), 1.0, 5.02, 60.0, 4.9]) == 5
    assert choose_period([7.3]) == 7.3
    assert math.isnan(typical_interval([3.0, 3.0]))


STEPS = st.one_of(st.floats(-3, 3), st.sampled_from([0, 1, 1, 1, 14, 20, -200, 200, 1e4, -1e9, 1e9]))
BURSTS = st.lists(
    st.tuples(
        st.sets(st.sampled_from("abcd"), min_size=1),
        st.integers(1, 40),  # readings of each
        STEPS,  # of the clock, before them
        st.sampled_from([0, 0.3, 1, 1, 1, 7, -1]),  # from one to the next
        st.one_of(st.just(0), STEPS, st.floats()),  # the stamps' error
        st.floats(),
        st.booleans(),
    ),
    max_size=12,
)


@given(BURSTS, st.sampled_from([None, 0.1, 1.0, 60.0]), st.sampled_from([0, 1e-3, 1]), st.integers(1, 50))
def test_any_readings_give_sound_rows_however_they_are_taken(bursts, period, pace, take_every):
    messages, time = [], START
    for signals, count, leap, step, error, value, stamped in bursts:
        time += leap
        for n in range(count):
            time += step
            for name in sorted(signals):
                reading = Reading(name, value * (-1) ** n, time + error, stamped, on_change=name == "d")
                messages.append((START + pace * len(messages), reading))
    often, once = Aligner(period), Aligner(period)
    blocks, whole = run(often, messages, take_every), run(once, messages, 10**9)
    assert not any(np.isinf(block.values).any() or not math.isfinite(block.start) for block in blocks)
    assert often.dropped == once.dropped
    assert often.dropped.total() <= len(messages)
    if blocks:
        names = "abcd"
        same(*(joined([replace(b, start=round(b.start, 3)) for b in each], names).values for each in (blocks, whole)))
    Aligner(period).restore(json.loads(json.dumps(often.state(), allow_nan=False)))
