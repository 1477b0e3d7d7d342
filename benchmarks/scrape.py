"""CPU time of writing /metrics, against prometheus_client writing the same metrics afresh."""

import statistics
from dataclasses import replace

import numpy as np
from prometheus_client import generate_latest
from support.measure import table, timed

from netmon.model.snapshot import LinkStatus, SignalStatus, Snapshot
from netmon.model.status import Status
from netmon.model.topology import Link, Response, Topology
from netmon.publish.metrics import Metrics, families

ROUNDS = 20
rng = np.random.default_rng(0)


def after_a_fit(signals: int) -> Snapshot:
    names = tuple(f"site/area{number // 50}/tank{number}/level" for number in range(signals))
    pairs = [(names[at - back], name) for at, name in enumerate(names) for back in (1, 2)]
    response = Response(*np.zeros((3, 1)))
    links = tuple(Link(*pair, *rng.random(4).tolist(), response, response) for pair in pairs)
    return Snapshot(
        topology=Topology(names, links, fit={name: rng.random() for name in names}),
        signals=tuple(SignalStatus(name, "ok") for name in names),
        links=tuple(LinkStatus(*pair, "present", rng.random(), 60.0) for pair in pairs),
    )


def after_a_row(snapshot: Snapshot) -> Snapshot:
    return replace(snapshot, links=tuple(replace(link, evidence=rng.random()) for link in snapshot.links))


def milliseconds(write, snapshots: list[Snapshot]) -> float:
    return 1000 * statistics.median(timed(write, snapshot, Status())[1] for snapshot in snapshots)


def afresh(snapshot: Snapshot, status: Status) -> bytes:
    return b"".join(map(generate_latest, families(snapshot, status)))


def measure(signals: int) -> list[object]:
    fits = [after_a_fit(signals) for _ in range(ROUNDS)]
    series = sum(not line.startswith(b"#") for line in afresh(fits[0], Status()).splitlines())
    between = milliseconds(Metrics().render, [after_a_row(fits[0]) for _ in range(ROUNDS)])
    return [signals, series, between, milliseconds(Metrics().render, fits), milliseconds(afresh, fits)]


if __name__ == "__main__":
    table("CPU ms", ["Signals", "Series", "Between fits", "After a fit", "Afresh"], map(measure, (20, 1000, 5000)), 1)
