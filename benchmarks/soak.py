"""Puts 30 days of a 20-signal plant, at one sample in 5 seconds, through the daemon as fast as it takes them.

A valve is shut for two hours of every day, so that there are alerts to store, deliver and prune. Exits 1 unless
memory, open files and the state's size level off: the last third's peak may pass the middle third's by 5%.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from netmon_sim import Simulation, random_plant
from tests.support.daemon import ALERT_TOPIC, Daemon, Gateway
from tests.support.mosquitto import Mosquitto
from tests.support.waiting import wait_for

SIGNALS, PERIOD = 20, 5
HOUR = 3600 // PERIOD


def measure(daemon):
    for path in ("status", "graph", "incidents"):  # as an open page would
        daemon.request(f"/api/v1/{path}")
    process = psutil.Process(daemon.process.pid)
    family = [process, *process.children(recursive=True)]
    memory = sum(member.memory_info().rss for member in family) / 2**20
    state = sum(path.stat().st_size for path in daemon.state.iterdir()) / 2**20
    return memory, sum(member.num_fds() for member in family), state


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=30)
    days = parser.parse_args().days
    plant = next(plant for tanks in range(2, SIGNALS) if len((plant := random_plant(tanks, 0)).names) >= SIGNALS)
    simulation, valve = Simulation(plant), plant.valves[0].name
    flags = ("--period", PERIOD, "--alert-topic", ALERT_TOPIC, "--inputs", ",".join(f"plant/{n}" for n in plant.inputs))
    samples = []
    with (
        tempfile.TemporaryDirectory() as folder,
        Mosquitto(Path(folder)) as broker,
        Daemon(Path(folder), broker.url, *flags, "--topic", "plant/#", config="keep_history = '5d'") as daemon,
        Gateway(broker.port, plant.names, PERIOD, start=time.time() // 60 * 60 - days * 86_400) as gateway,
    ):
        print(f"{len(plant.names)} signals\nday  memory MiB  open files  state MiB  events")
        for day in range(days):
            for hour in range(0, 24, 2):
                simulation.switch(valve, not (day and hour == 12))
                gateway.feed(daemon, simulation.run(2 * HOUR))
                wait_for(lambda: daemon.metric("rows_total") > gateway.row - HOUR, 300)
            samples.append(measure(daemon))
            print("{:3} {:11.1f} {:11} {:10.2f} {:7}".format(day + 1, *samples[-1], len(gateway.alerts)), flush=True)
        dropped, errors = daemon.metric("dropped_total"), daemon.logs(level="error")
        print(f"{daemon.metric('readings_total'):,.0f} readings, {dropped:.0f} dropped, {len(errors)} errors logged")
        print(f"{daemon.metric('fits_total'):.0f} fits, {daemon.metric('fits_skipped_total'):.0f} skipped")
    _, middle, last = (third.max(axis=0) for third in np.array_split(np.array(samples), 3))
    print("growth from the middle third to the last: {:+.1%}, {:+.1%}, {:+.1%}".format(*(last / middle - 1)))
    sys.exit(bool(dropped or errors or (last > 1.05 * middle).any()))


if __name__ == "__main__":
    main()
