"""Messages and readings per CPU second: the running daemon against a bare aiomqtt loop, and against mqtt-exporter.

The daemon is measured twice, with its workers. While it is learning, it reads, decodes, aligns, saves its state and
is scraped: that is the cost of intake. While it is watching, it also runs the link tests and the scheduled fits, on
thousands of the plant's seconds in each real one.
mqtt-exporter pins its own paho: install it in another environment, and give its program as --exporter.
"""

import argparse
import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.measure import process_seconds

from netmon_sim import Simulation, random_plant
from tests.support.daemon import Daemon
from tests.support.mosquitto import Mosquitto
from tests.support.payloads import metric, sparkplug
from tests.support.waiting import HOST, free_port, wait_for

LEARN, WARM_UP, ROWS = 1000, 1200, 11_200
PLANT = Simulation(random_plant(40, 0), 0)
SIGNALS = len(PLANT.names)
BARE_LOOP = """
import asyncio, signal, sys, aiomqtt
async def main():
    count = 0
    signal.signal(signal.SIGUSR1, lambda *_: print(count, flush=True))
    async with aiomqtt.Client(sys.argv[1], int(sys.argv[2])) as client:
        await client.subscribe("#")
        print(flush=True)
        async for _ in client.messages:
            count += 1
asyncio.run(main())
"""

Row = dict[str, float]
Messages = list[tuple[str, str | bytes]]
Listener = tuple[int, Callable[[], float]]  # its process id, and how much it has taken in


def single(row: Row, ms: int, _number: int) -> Messages:
    return [(f"plant/{name}", json.dumps({"value": value, "timestamp": ms})) for name, value in row.items()]


def plain(row: Row, ms: int, _number: int) -> Messages:
    return [("plant", json.dumps({"timestamp": ms} | row))]


def kepware(row: Row, ms: int, _number: int) -> Messages:
    values = [{"id": name, "v": value, "q": True, "t": ms} for name, value in row.items()]
    return [("iotgateway", json.dumps({"timestamp": ms, "values": values}))]


def influx(row: Row, ms: int, _number: int) -> Messages:
    return [("influx", f"plant,host=edge {','.join(f'{name}={value}' for name, value in row.items())} {ms}000000")]


def opc_ua(row: Row, ms: int, _number: int) -> Messages:
    stamp = datetime.fromtimestamp(ms / 1000, UTC).isoformat()
    fields = {name: {"UaType": 11, "Value": value, "SourceTimestamp": stamp} for name, value in row.items()}
    return [("ua", json.dumps({"MessageType": "ua-data", "Messages": [{"DataSetWriterId": 1, "Payload": fields}]}))]


def sparkplug_b(row: Row, ms: int, number: int) -> Messages:
    metrics = [
        metric(None if number else name, alias=alias, time=ms, type=10, double=value)
        for alias, (name, value) in enumerate(row.items())
    ]
    return [(f"spBv1.0/plant/{'NDATA' if number else 'NBIRTH'}/edge", sparkplug(*metrics, seq=number % 256, time=ms))]


BATCHED = {"JSON": plain, "Kepware": kepware, "Influx": influx, "OPC UA": opc_ua, "Sparkplug B": sparkplug_b}


def packet(kind: int, body: bytes) -> bytes:
    length, rest = b"", len(body)
    while rest > 127:
        length, rest = length + bytes([rest & 127 | 128]), rest >> 7
    return bytes([kind]) + length + bytes([rest]) + body


def encode(rows: list[Row], form: Callable[[Row, int, int], Messages]) -> list[bytes]:
    """Each row as ready MQTT packets, so that publishing takes next to no CPU from what is measured."""
    start = int(time.time()) - len(rows)
    return [
        b"".join(
            packet(0x30, len(topic).to_bytes(2) + topic.encode() + (body.encode() if isinstance(body, str) else body))
            for topic, body in form(row, 1000 * (start + number), number)
        )
        for number, row in enumerate(rows)
    ]


@contextlib.contextmanager
def spawned(*command: object, **options: object) -> Iterator[subprocess.Popen]:
    with subprocess.Popen(list(map(str, command)), text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def bare_loop(broker: Mosquitto) -> Iterator[Listener]:
    with spawned(sys.executable, "-c", BARE_LOOP, HOST, broker.port, stdout=subprocess.PIPE) as process:
        process.stdout.readline()

        def count() -> float:
            process.send_signal(signal.SIGUSR1)
            return int(process.stdout.readline())

        yield process.pid, count


@contextlib.contextmanager
def exporter(broker: Mosquitto, program: Path) -> Iterator[Listener]:
    port = free_port()
    env = {
        "MQTT_ADDRESS": HOST,
        "MQTT_PORT": str(broker.port),
        "PROMETHEUS_ADDRESS": HOST,
        "PROMETHEUS_PORT": str(port),
    }
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def count() -> float:
        with opener.open(f"http://{HOST}:{port}/metrics") as reply:
            return sum(map(float, re.findall(r"(?m)^mqtt_message_total\S* (.+)", reply.read().decode())))

    with spawned(program, env=os.environ | env, stderr=subprocess.PIPE) as process:
        next(line for line in process.stderr if "subscribing" in line)
        wait_for(lambda: count() == 0)
        time.sleep(1)  # it does not say when the broker has granted the subscription
        yield process.pid, count


@contextlib.contextmanager
def daemon(broker: Mosquitto, watching: bool) -> Iterator[Listener]:
    learn = LEARN if watching else 2 * ROWS
    with Daemon(broker.config.parent, broker.url, "--period", "1s", "--learn", learn) as running:

        def count() -> float:
            readings = running.metric("readings_total")
            if watching and readings == WARM_UP * SIGNALS:
                wait_for(lambda: running.metric("watching"), 300)
            return readings

        yield running.process.pid, count
        dropped = {each.labels["reason"]: each.value for each in running.series("dropped_total") if each.value}
        assert not dropped, dropped


def rate(listen: Callable[..., contextlib.AbstractContextManager], rows: list[bytes], pause: float = 0) -> float:
    """Readings per CPU second after the warm-up, with `pause` seconds between rows."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Mosquitto(Path(folder)) as broker,
        listen(broker) as (pid, count),
        socket.create_connection((HOST, broker.port)) as publisher,
    ):
        publisher.sendall(packet(0x10, b"\0\x04MQTT\x04\x02\0\0\0\0"))

        def feed(first: int, last: int, pause: float) -> float:
            for start in range(first, last, 1000):
                stop = min(start + 1000, last)
                for row in rows[start:stop]:
                    publisher.sendall(row)
                    time.sleep(pause)
                while count() < stop * SIGNALS:
                    time.sleep(0.5)
            return process_seconds(pid)

        before = feed(0, WARM_UP, 0)
        return (len(rows) - WARM_UP) * SIGNALS / (feed(WARM_UP, len(rows), pause) - before)


def main() -> None:
    loads = ["flood", "paced", *BATCHED]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--exporter", type=Path, help="the mqtt-exporter program")
    parser.add_argument("--only", nargs="+", choices=loads, default=loads)
    options = parser.parse_args()

    data = [dict(zip(PLANT.names, row, strict=True)) for row in PLANT.run(ROWS).round(5).tolist()]
    singles = encode(data[: WARM_UP + 5000], single)
    bare = rate(bare_loop, singles)
    print(f"{SIGNALS} signals; readings per CPU second, and the ratio to the bare loop's messages")
    for load in options.only:
        pause = SIGNALS / 2000 if load == "paced" else 0  # 2,000 messages a second
        rows = encode(data, BATCHED[load]) if load in BATCHED else singles[: WARM_UP + 500] if pause else singles
        found = {"bare loop": rate(bare_loop, rows, pause) if pause else bare}
        if options.exporter and load not in BATCHED:
            found["mqtt-exporter"] = rate(partial(exporter, program=options.exporter), rows, pause)
        for phase in ("learning", "watching"):
            found[f"netmon, {phase}"] = rate(partial(daemon, watching=phase == "watching"), rows, pause)
        for name, each in found.items():
            print(f"{load:<13}{name:<18}{each:>10,.0f}{each / found['bare loop']:>7.2f}", flush=True)


if __name__ == "__main__":
    main()
