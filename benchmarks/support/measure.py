"""What the benchmarks share: CPU time, tables, and the folder for results."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import psutil
from threadpoolctl import threadpool_limits

Result = TypeVar("Result")
NETMON = (sys.executable, "-m", "netmon")


class Cost(NamedTuple):
    cpu: float  # seconds
    wall: float


def in_parts(description: str, parts: Sequence[Callable[[Path], None]], on_request: Sequence[Callable] = ()) -> None:
    """A script's main function: runs the `parts`, or those that --only names, each with a scratch folder."""
    named = {part.__name__: part for part in (*parts, *on_request)}
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=named, default=[part.__name__ for part in parts])
    chosen = parser.parse_args().only
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # here and in child processes: idle threads would count as CPU time
    for name in chosen:
        with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
            named[name](Path(folder))


def timed(work: Callable[..., Result], *arguments: object, **options: object) -> tuple[Result, float]:
    """The call's result, and its CPU seconds."""
    began = time.process_time()
    return work(*arguments, **options), time.process_time() - began


def least_seconds(work: Callable[..., object], *arguments: object, repeats: int = 3) -> float:
    return min(timed(work, *arguments)[1] for _ in range(repeats))


def run(*command: object) -> tuple[str, Cost]:
    """A command's output, and what it cost with its own child processes."""
    began = time.monotonic()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, used = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(process.args)}")
    return output, Cost(used.ru_utime + used.ru_stime, time.monotonic() - began)


def process_seconds(pid: int) -> float:
    """The CPU seconds so far of a running process and all that it has started."""
    parent = psutil.Process(pid)
    return sum(sum(process.cpu_times()[:4]) for process in (parent, *parent.children(recursive=True)))


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]], digits: int = 2) -> None:
    """Prints Markdown, each row as it comes."""

    def show(row: Sequence[object]) -> None:
        cells = (f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("|", " | ".join(cells), "|", flush=True)

    print(f"\n{title}\n")
    show(header)
    show(["---"] * len(header))
    for row in rows:
        show(row)


def result_file(name: str) -> Path:
    folder = Path(__file__).parents[1] / "results"
    folder.mkdir(exist_ok=True)
    return folder / name
