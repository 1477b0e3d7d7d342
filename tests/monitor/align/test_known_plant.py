"""Alignment must neither invent nor hide links: each fault of time gives nearly the graph of the clean data."""

import numpy as np
import polars as pl
import pytest

import netmon
from netmon_sim import Simulation, preset
from tests.support.feeds import START, Feed, aligned, beyond_deadband

ROWS = 3000


def mixed_rates(feed, rng):
    feed.sent[1::2, ::4] = False
    feed.sent[np.arange(ROWS) % 3 > 0, 5] = False


def jitter(feed, rng):
    feed.stamps += rng.uniform(0.3, 0.7, len(feed.names)) + rng.uniform(-0.25, 0.25, feed.stamps.shape)


def lost_readings(feed, rng):
    feed.sent = rng.random(feed.sent.shape) > 0.05


def deadband(feed, rng):
    feed.sent = beyond_deadband(feed.values, np.diff(feed.values, axis=0).std(axis=0))


def deadband_and_a_dead_device(feed, rng):
    deadband(feed, rng)
    feed.devices[:3] = ["gateway"] * 3
    feed.sent[1000:1500, :3] = False


def late_repeated_and_out_of_order(feed, rng):
    feed.arrivals += rng.exponential(2, feed.sent.shape) + 40 * (rng.random(feed.sent.shape) < 0.02)
    again = np.r_[:ROWS, rng.integers(ROWS, size=300)]
    feed.values, feed.stamps, feed.arrivals, feed.sent = (
        a[again] for a in (feed.values, feed.stamps, feed.arrivals, feed.sent)
    )
    feed.arrivals[ROWS:] += 5


def store_and_forward(feed, rng):
    feed.arrivals[500:590, :4] = START + 590
    feed.arrivals[1000:1400, :4] = START + 1400
    feed.arrivals[2000:2500] = START + 2499 + 0.05 * np.arange(len(feed.names))


def clocks_minutes_off(feed, rng):
    feed.arrivals += rng.exponential(0.05, feed.sent.shape)
    feed.stamps[:, 0] += 200.4
    feed.stamps[1500:, 3] -= 415.7


def stamps_in_1970_and_2099(feed, rng):
    feed.stamps[0, 0] = feed.stamps[700, 1] = 0
    feed.stamps[1400, 2] = feed.stamps[2100] = 4.07e9


def system_clock_jump(feed, rng):
    feed.stamped[:4] = False
    feed.stamps[1500:, :4] += 3600
    feed.arrivals[1500:] += 3600


@pytest.fixture(scope="module")
def plant():
    simulation = Simulation(preset("waterworks"), seed=0)
    values = simulation.run(ROWS)

    def errors(data):
        links = netmon.detect(data, inputs=simulation.inputs).links
        return len({(link.source, link.target) for link in links} ^ set(simulation.links()))

    return values, list(simulation.names), errors, errors(pl.DataFrame(values, schema=list(simulation.names)))


@pytest.mark.parametrize(
    "spoil",
    [
        mixed_rates,
        jitter,
        lost_readings,
        deadband,
        deadband_and_a_dead_device,
        late_repeated_and_out_of_order,
        store_and_forward,
        clocks_minutes_off,
        stamps_in_1970_and_2099,
        system_clock_jump,
    ],
)
def test_live_readings_give_nearly_the_clean_graph(plant, spoil):
    values, names, errors, clean_errors = plant
    feed = Feed.of(values, names)
    spoil(feed, np.random.default_rng(0))
    assert errors(aligned(feed)[0]) <= clean_errors + 2


@pytest.mark.parametrize("spoil", [mixed_rates, jitter, deadband])
def test_a_long_file_gives_the_rows_that_its_readings_gave_live(plant, spoil, tmp_path):
    values, names, *_ = plant
    feed = Feed.of(values, names)
    spoil(feed, np.random.default_rng(0))
    readings = [(reading.time, reading.signal, reading.value) for _, reading in feed.messages()]
    pl.DataFrame(readings, schema=["time", "tag", "value"], orient="row").write_csv(tmp_path / "long.csv")
    recorded, live = netmon.read(tmp_path / "long.csv"), aligned(feed)[0]
    assert (recorded.names, recorded.period, recorded.start) == (live.names, live.period, live.start)
    np.testing.assert_array_equal(recorded.values, live.values)
