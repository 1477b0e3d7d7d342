"""A baseline from a historian's compressed, interpolated export must not raise alerts on the live feed."""

import subprocess
import sys
from contextlib import closing

import numpy as np
import polars as pl

from netmon_sim import Scenario, Simulation, preset
from tests.support.daemon import LEARN, TANKS, Daemon, Gateway
from tests.support.waiting import wait_for


def exported(values, every, deviation=0.1):
    """As a historian gives them back: compressed by the swinging door, and then interpolated every few rows."""
    columns = []
    for signal in values.T:
        kept, low, high, width = [0], -np.inf, np.inf, deviation * signal.std()
        for row in range(1, len(signal)):
            if not low <= (signal[row] - signal[kept[-1]]) / (row - kept[-1]) <= high:
                kept, low, high = [*kept, row - 1], -np.inf, np.inf
            rise, run = signal[row] - signal[kept[-1]], row - kept[-1]
            low, high = max(low, (rise - width) / run), min(high, (rise + width) / run)
        kept.append(len(signal) - 1)
        columns.append(np.interp(np.arange(0, len(signal), every), kept, signal[kept]))
    return np.column_stack(columns)


def test_the_live_feed_raises_no_alert_until_a_valve_closes(mosquitto, tmp_path):
    history, quiet = 6000, 3 * LEARN
    simulation = Simulation(preset("three_tanks"), 0, [Scenario("valve_closes", history + quiet)])
    names, before = [f"plant/{name}" for name in simulation.names], set(simulation.links())
    export = pl.DataFrame(exported(simulation.run(history), every=5), schema=names)
    export.with_columns(time=1_700_000_000 + 5 * pl.int_range(pl.len())).write_csv(tmp_path / "export.csv")

    with closing(Daemon(tmp_path, mosquitto.url, *TANKS)) as daemon, Gateway(mosquitto.port, simulation.names) as plant:
        (tmp_path / "learn.toml").write_text(f"learn = {LEARN}\ninputs = ['plant/pump1', 'plant/pump2']")
        learn = ["learn", tmp_path / "export.csv", "--period", "1s", "--config", tmp_path / "learn.toml"]
        command = [sys.executable, "-m", "netmon", *learn, "--state", daemon.state]
        subprocess.run(command, check=True, capture_output=True)
        assert daemon.start().metric("watching")
        plant.feed(daemon, simulation.run(quiet))
        plant.feed(daemon, simulation.run(600))
        wait_for(lambda: plant.heard(kind="link_lost"))

    first = plant.heard()[0]
    lost = {(f"plant/{source}", f"plant/{target}") for source, target in before - set(simulation.links())}
    assert (first["source"], first["target"]) in lost
    assert first["time"] > plant.start + quiet
