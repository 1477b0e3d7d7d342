"""The daemon on a large plant in real time: its share of a core, its memory, and its scrapes during a fit.

The baseline is learned from a fast feed. Then each signal comes once a second in a message of its own, for as long
as it takes one scheduled detection to come round.
"""

import argparse
import json
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from netmon_sim import Simulation, random_plant
from tests.support.daemon import ALERT_TOPIC, Daemon, Gateway
from tests.support.mosquitto import Mosquitto
from tests.support.waiting import wait_for

LEARN = 3000


def usage(daemon):
    """CPU seconds of the daemon and of its workers, and the memory of them all."""
    process = psutil.Process(daemon.process.pid)
    workers, memory = 0.0, process.memory_info().rss
    for worker in process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            workers, memory = workers + sum(worker.cpu_times()[:4]), memory + worker.memory_info().rss
    return sum(process.cpu_times()[:2]), workers, memory


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--signals", type=int, default=1000)
    parser.add_argument("--seconds", type=int, default=500, help="also the rows between scheduled detections")
    options = parser.parse_args()
    sizes = range(options.signals * 2 // 3, options.signals, 5)
    plant = next(plant for tanks in sizes if len((plant := random_plant(tanks, 0)).names) >= options.signals)
    simulation, valve = Simulation(plant), plant.valves[0]
    inputs = json.dumps([f"plant/{name}" for name in plant.inputs])
    flags = ("--period", "1s", "--learn", LEARN, "--every", options.seconds, "--alert-topic", ALERT_TOPIC)
    with (
        tempfile.TemporaryDirectory() as folder,
        Mosquitto(Path(folder)) as broker,
        Daemon(Path(folder), broker.url, *flags, "--topic", "plant/#", config=f"inputs = {inputs}") as daemon,
        Gateway(broker.port, plant.names) as gateway,
    ):
        for _ in range(LEARN // 100 + 1):
            gateway.feed(daemon, simulation.run(100))
        wait_for(lambda: daemon.metric("watching"), 1800)
        while not daemon.metric("rows_total") > gateway.row - 10:
            gateway.feed(daemon, simulation.run(100))
            time.sleep(5)
        print(
            f"{len(plant.names)} signals, {daemon.metric('links'):.0f} links; learned in {usage(daemon)[1]:.0f} CPU s"
        )

        began, samples, scrapes = time.monotonic(), [usage(daemon)], []
        for second in range(options.seconds):
            simulation.switch(valve.name, second < options.seconds // 2)
            for name, value in zip(plant.names, simulation.step().tolist(), strict=True):
                payload = json.dumps({"value": value, "timestamp": gateway.start + gateway.row})
                sent = gateway.client.publish(f"plant/{name}", payload)
            sent.wait_for_publish()
            gateway.row += 1
            time.sleep(0.7 * (second * 0.618 % 1))  # Prometheus comes at any point of the second
            before = time.monotonic()
            daemon.request("/metrics")
            scrapes.append((second, time.monotonic() - before))
            time.sleep(max(0, began + second + 1 - time.monotonic()))
            samples.append(usage(daemon))

        own, workers, memory = np.array(samples).T
        share = (own[-1] - own[0], workers[-1] - workers[0]) / np.float64(time.monotonic() - began)
        print(f"share of one core: {share.sum():.2f} (daemon {share[0]:.2f}, fits {share[1]:.2f})")
        print(f"memory at most {memory.max() / 2**30:.2f} GiB; {daemon.metric('dropped_total'):.0f} readings dropped")
        fitting = np.diff(workers) > 0.05
        for name, wanted in (("during a fit", True), ("otherwise", False)):
            if times := [1000 * took for second, took in scrapes if fitting[second] == wanted]:
                print(f"{len(times)} scrapes {name}: median {np.median(times):.0f} ms, slowest {max(times):.0f} ms")
        print(f"closed: {valve.source} - {valve.target}")
        for alert in gateway.heard(state="firing"):
            print(f"alert: {alert['kind']} {alert['source']} -> {alert['target']}")


if __name__ == "__main__":
    main()
