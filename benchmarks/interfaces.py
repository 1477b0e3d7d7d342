"""Each feature's time on a small and a large input: from Python, the command line, the daemon and HTTP."""

import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

sys.path.insert(0, str(Path(__file__).parents[1]))

from support import peers
from support.cases import Case, tanks
from support.measure import NETMON, in_parts, least_seconds, process_seconds, run, table, timed

import netmon
from tests.support.daemon import Daemon, Gateway
from tests.support.mosquitto import Mosquitto
from tests.support.waiting import wait_for

LEARN = 3000
SMALL, MEDIUM, LARGE = 8, 16, 134  # tanks, which give 12, 24 and 201 signals
PAPER_METHODS = ("sseh-thesis", "fir", "oe", "aic")  # these take at most 25 signals
WINDOW, STEP = 1000, 100


def least(measure: Callable[[], float], repeats: int = 3) -> float:
    """A quick measurement is repeated, which also leaves out what a first call imports."""
    first = measure()
    return min(first, *(measure() for _ in range(repeats - 1))) if first < 2 else first


def command_seconds(*command: object, repeats: int = 3) -> float:
    return least(lambda: run(*command)[1].cpu, repeats)


def startup(_: Path) -> None:
    commands = {"import numpy": (sys.executable, "-c", "import numpy")}
    commands["import netmon"] = sys.executable, "-c", "import netmon"
    commands |= {f"netmon {words}": (*NETMON, *words.split()) for words in ("--help", "detect --help")}
    spent = {name: command_seconds(*command, repeats=10) for name, command in commands.items()}
    rows = [[name, f"{1000 * each:.0f}", each / spent["import numpy"]] for name, each in spent.items()]
    table("Start-up", ["", "CPU ms", "Over importing numpy"], rows)


def features(case: Case, folder: Path) -> dict[str, tuple[Callable[[], object] | None, Sequence[object]]]:
    """Each as a call from Python and as a command's arguments, where it has them. Both start from the file."""
    file, report = case.save(folder / f"{len(case.names)}.csv"), ("--report", folder / "report.html")
    parquet = case.save(file.with_suffix(".parquet"))
    source, target = min(link for link in case.links if link[0] in case.inputs)
    detect, replay = ("detect", file), ("replay", file, "--learn", LEARN)
    return {
        "read CSV": (partial(netmon.read, file), ()),
        "read Parquet": (partial(netmon.read, parquet), ()),
        "detect": (partial(netmon.detect, file), detect),
        "detect --json": (None, (*detect, "--json")),
        "detect --report": (None, (*detect, *report)),
        "module": (
            partial(netmon.identify_module, file, source=source, target=target),
            ("module", file, "--source", source, "--target", target),
        ),
        "replay": (partial(netmon.replay, file, learn=LEARN), replay),
        "replay --report": (None, (*replay, *report)),
        **{name: (partial(netmon.detect, file, method=name), (*detect, "--method", name)) for name in PAPER_METHODS},
    }


def compare(names: Sequence[str], cases: Sequence[Case], folder: Path) -> None:
    ways = [features(case, folder) for case in cases]

    def measure(name: str) -> Iterator[object]:
        yield name
        for call, arguments in (each[name] for each in ways):
            yield least(lambda call=call: timed(call)[1]) if call else ""
            yield command_seconds(*NETMON, *arguments, repeats=2) if arguments else ""

    sizes = ["{1} signals × {0} rows".format(*case.values.shape) for case in cases]
    table(
        "CPU seconds", ["", *(f"{size}: {way}" for size in sizes for way in ("Python", "command"))], map(measure, names)
    )


def files(folder: Path) -> None:
    cases = [tanks(0, 4000, SMALL), tanks(0, 6000, LARGE)]
    compare([name for name in features(cases[0], folder) if name not in PAPER_METHODS], cases, folder)


def methods(folder: Path) -> None:
    compare(["detect", *PAPER_METHODS], [tanks(0, 1000, 4), tanks(0, 3000, SMALL)], folder)


def replay(_: Path) -> None:
    """The peer repeats the same work on each window, so it is timed on five of them."""

    def measure(count: int) -> list[object]:
        case = tanks(0, 20_000, count)
        own = least_seconds(partial(netmon.replay, case.values, case.names, case.inputs, LEARN), repeats=2)
        starts = range(LEARN - WINDOW, len(case.values) - WINDOW, STEP)
        windows = [replace(case, values=case.values[start : start + WINDOW]) for start in starts[:: len(starts) // 5]]
        answers = peers.ask(peers.granger, [window.question() for window in windows])
        peer = len(starts) * statistics.mean(seconds for _, seconds in answers)
        return [len(case.names), own, peer, f"{peer / own:.0f}"]

    title = f"Replay of 20,000 rows, and Granger tests on {WINDOW} rows moved by {STEP}: CPU seconds"
    table(title, ["Signals", "netmon.replay", "statsmodels", "Ratio"], map(measure, (SMALL, MEDIUM)))


def serve(case: Case, folder: Path) -> dict[str, str]:
    """The daemon's CPU time over each stage of its life, then the wall time of its answers."""
    source, target = (f"plant/{name}" for name in min(case.links))
    routes = {
        "the page": "/",
        "a scrape": "/metrics",
        "status": "/api/v1/status",
        "graph": "/api/v1/graph",
        "link": "/api/v1/link?" + urlencode({"source": source, "target": target}),
        "signal": "/api/v1/signal?" + urlencode({"name": source}),
    }
    with (
        Mosquitto(folder) as broker,
        Daemon(folder, broker.url, "--period", "1s", "--learn", LEARN, "--workers", 1) as running,
        Gateway(broker.port, case.names) as gateway,
    ):

        def feed(first: int, last: int) -> float:
            for start in range(first, last, 500):
                gateway.feed(running, case.values[start : start + 500])
                wait_for(lambda: running.metric("rows_total") > gateway.row - 100, 600)
            wait_for(lambda: running.metric("watching"), 600)
            return process_seconds(running.process.pid)

        def answer(route: str) -> float:
            began = time.perf_counter()
            status, text = running.request(route)
            assert status == 200, text
            return 1000 * (time.perf_counter() - began)

        started = process_seconds(running.process.pid)
        learned, watched = feed(0, LEARN + 500), feed(LEARN + 500, len(case.values))
        found = {
            "start, CPU s": f"{started:.2f}",
            f"read and learn {LEARN} rows, CPU s": f"{learned - started:.2f}",
            "watch, CPU ms a row": f"{1000 * (watched - learned) / (len(case.values) - LEARN - 500):.2f}",
        }
        for name, route in routes.items():
            found[f"{name}, ms"] = f"{answer(route):.1f} ({statistics.median(answer(route) for _ in range(20)):.1f})"
        return found


def daemon(folder: Path) -> None:
    cases = [tanks(0, 2 * LEARN + 500, count) for count in (SMALL, LARGE)]
    columns = [serve(case, folder) for case in cases]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    title = "The daemon with its worker; over HTTP, the first answer, and in brackets the later ones"
    table(title, ["", *(f"{len(case.names)} signals" for case in cases)], rows)


if __name__ == "__main__":
    in_parts(__doc__, [startup, files, methods, replay, daemon])
