"""How detection grows with the signals and the rows, and what a second core and a Dask cluster give.

Two parts run only on request: `cores` compares wall times, and so needs an idle machine, and `dask` takes minutes.
"""

import asyncio
import multiprocessing
import os
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import polars as pl
from support import peers
from support.cases import Case, directed, process
from support.measure import NETMON, in_parts, least_seconds, process_seconds, run, table, timed

import netmon
from netmon.model.knowledge import Knowledge, Pair
from netmon.model.recording import Recording
from netmon.monitor.fits import FitRequest, run_fit
from netmon.publish.export import topology_json
from netmon.service.workers import Workers

ROWS = 5000
HOST = "127.0.0.1"
pool = partial(ProcessPoolExecutor, mp_context=multiprocessing.get_context("spawn"))


def detect(case: Case) -> set[Pair]:
    return directed(case.detect())


def replay(case: Case) -> None:
    netmon.replay(case.values, case.names, learn=3000)


def read(file: Path) -> None:
    netmon.read(file)


def alone(job: Callable, given: object, warm_up: object) -> tuple[object, float, float]:
    """The job's result, CPU seconds and peak GiB, in a process of its own that has first done it on `warm_up`."""
    with pool(1) as fresh:
        fresh.submit(job, warm_up).result()
        return fresh.submit(_measured, job, given).result()


def _measured(job: Callable, given: object) -> tuple[object, float, float]:
    result, seconds = timed(job, given)
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())  # getrusage would give the parent's
    if seconds < 3:
        seconds = min(seconds, least_seconds(job, given, repeats=2))
    return result, seconds, int(peak[1]) / 2**20


def tiny() -> Case:
    return process(0, 3100, 3)


def errors(found: set[Pair], case: Case) -> str:
    return f"{len(found ^ case.links) / len(case.links):.3f}"


def signals(_: Path) -> None:
    def measure(count: int) -> list[object]:
        case = process(0, ROWS, count)
        found, seconds, memory = alone(detect, case, tiny())
        return [count, seconds, memory, errors(found, case)]

    table(f"netmon, {ROWS} rows", ["Signals", "CPU s", "GiB", "Errors per true link"], map(measure, (30, 100, 1000)))


def peer(_: Path) -> None:
    """The Granger tests' cost depends on their order: AIC's choice, or the longest dead time."""
    case = process(0, ROWS, 30)
    own = alone(detect, case, tiny())[1]

    def measure(order: int | None) -> list[object]:
        question = case.question(order=order)
        (((found, _), seconds),) = peers.ask(peers.granger, [question])
        label = order or f"{peers.order_of(question)}, by AIC"
        return [label, seconds, errors(case.named(found), case), f"{seconds / own:.0f}"]

    header = ["Order", "CPU s", "Errors per true link", "Over netmon's time"]
    table(f"statsmodels, 30 signals of {ROWS} rows", header, map(measure, (None, 8)))


def rows(folder: Path) -> None:
    def measure(job: Callable, count: int) -> list[object]:
        cases = [tiny(), process(0, ROWS, count), process(0, 10 * ROWS, count)]
        if job is read:
            cases = [case.save(folder / f"{number}.csv") for number, case in enumerate(cases)]
        (_, short, little), (_, long, much) = (alone(job, case, cases[0]) for case in cases[1:])
        return [job.__name__, count, short, long, f"{long / short:.1f}", little, much]

    header = ["Job", "Signals", f"CPU s, {ROWS} rows", "Ten times the rows", "Ratio", "GiB", "Ten times the rows"]
    table("Growth", header, map(measure, (detect, detect, read, replay), (30, 100, 1000, 30)))


def cores(folder: Path) -> None:
    case = process(0, ROWS, 1000)
    file = case.save(folder / "plant.parquet")

    def from_python(workers: int) -> tuple[str, float]:
        began = time.monotonic()
        with ThreadPoolExecutor(workers) as executor:
            topology = case.detect(executor=executor if workers > 1 else None)
        spent = time.monotonic() - began
        return topology_json(topology), spent

    def from_command_line(workers: int) -> tuple[str, float]:
        output, cost = run(*NETMON, "detect", file, "--workers", workers)
        return output, cost.wall

    async def from_the_daemons_worker(workers: int) -> tuple[str, float]:
        with closing(Workers(workers, None, 600)) as worker:
            for each in tiny(), case:  # the first one starts the worker
                request = FitRequest(0, Recording(tuple(each.names), each.values, 1.0), Knowledge())
                began = time.monotonic()
                result = await worker.run(partial(run_fit, request))
                spent = time.monotonic() - began
        return topology_json(result.found.topology), spent

    def compare() -> Iterator[list[object]]:
        ways = {
            "Python": from_python,
            "command line": from_command_line,
            "daemon's worker": lambda workers: asyncio.run(from_the_daemons_worker(workers)),
        }
        for name, way in ways.items():
            (answer, one), (again, two) = way(1), way(2)
            yield [name, one, two, one / two, "yes" if answer == again else "NO"]

    title = f"1000 signals, wall seconds; the load was {os.getloadavg()[0]:.1f} before"
    table(title, ["From", "One core", "Two", "Ratio", "Same answer"], compare())


def dask(folder: Path) -> None:
    from distributed import LocalCluster

    case, listed = process(0, ROWS, 5000), folder / "links.csv"
    file = case.save(folder / "plant.parquet")
    local, seconds, memory = alone(detect, case, tiny())
    private = {"host": HOST, "dashboard_address": f"{HOST}:0", "worker_dashboard_address": f"{HOST}:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **private) as cluster:
        before = [process_seconds(worker.pid) for worker in cluster.workers.values()]
        _, client = run(*NETMON, "detect", file, "--dask", cluster.scheduler_address, "--csv", listed)
        workers = sum(process_seconds(worker.pid) for worker in cluster.workers.values()) - sum(before)
    remote = set(pl.read_csv(listed, infer_schema_length=None).filter("directed").select("source", "target").rows())
    header = ["One process, CPU s", "GiB", "Errors per true link", "On Dask: command", "2 workers", "Wall s", "Same"]
    row = [seconds, memory, errors(local, case), client.cpu, workers, client.wall, "yes" if remote == local else "NO"]
    table(f"5000 signals, {ROWS} rows, {len(local)} links", header, [row], 1)


if __name__ == "__main__":
    in_parts(__doc__, [signals, peer, rows], on_request=[cores, dask])
