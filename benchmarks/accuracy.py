"""netmon's links beside those of statsmodels' Granger tests, Tigramite's PCMCI and LiNGAM's VARLiNGAM.

It runs on seeded plants, or on the published recordings in a folder. docs/accuracy.md describes both.
LiNGAM needs an older scipy: install it in another environment, and give that one's python as --lingam.
"""

import argparse
import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import binomtest
from support import peers
from support.cases import FAMILIES, Case, directed
from support.measure import result_file, table, timed
from threadpoolctl import threadpool_limits

import netmon
from netmon.model.knowledge import Pair

Peers = dict[str, Callable[[Sequence[peers.Question]], list]]
PROBABILITY_EDGES = (0.7, 0.9, 0.99)
RATES = (1, 2, 5, 10)
FEWEST_ROWS = 500
RECORDING_LAGS = 5


def on_mixed_rates(seeds: int) -> None:
    def errors(make: Callable[[int], Case], every: int) -> float:
        counts = []
        for case in map(make, range(seeds)):
            case.values[np.arange(len(case.values)) % every > 0, ::3] = np.nan
            counts.append(len(directed(case.detect()) ^ case.links))
        return float(np.mean(counts))

    rows = ([name, *(errors(FAMILIES[name], every) for every in RATES)] for name in ("tanks", "process", "fast"))
    table("Link errors where every third signal is read once in so many rows", ["Family", *map(str, RATES)], rows, 1)


def on_plants(others: Peers, seeds: int, shared: int) -> None:
    """The peers are slow, and get only the first `shared` seeds."""
    error_rows, time_rows, stated = [], [], []
    FAMILIES["fast"](0).detect()  # the imports are not timed
    for family, make in FAMILIES.items():
        errors, seconds = [], []
        for case in map(make, range(seeds)):
            topology, spent = timed(case.detect)
            errors.append(len(directed(topology) ^ case.links))
            seconds.append(spent)
            stated += [(link.probability, (link.source, link.target) in case.links) for link in topology.links]
        error_rows.append([family, len(case.links), np.mean(errors), np.mean(errors[:shared])])
        time_rows.append([family, own := np.mean(seconds[:shared])])
        cases = [make(seed) for seed in range(shared)]
        for ask in others.values():
            found, spent = zip(*ask([case.question() for case in cases]), strict=True)
            wrong = [case.named(delayed) ^ case.links for case, (delayed, _) in zip(cases, found, strict=True)]
            error_rows[-1].append(np.mean(list(map(len, wrong))))
            time_rows[-1].append(f"{np.mean(spent):.2f} ({np.mean(spent) / own:.1f})")
    header = ["Family", "Links", f"netmon, {seeds} seeds", "netmon", *others]
    table(f"Missed plus false links for each plant, on {shared} seeds unless stated", header, error_rows)
    table("CPU seconds for each plant, and in brackets over netmon's", ["Family", "netmon", *others], time_rows, 3)
    reliability(*np.transpose(stated))


def reliability(probability: np.ndarray, real: np.ndarray) -> None:
    figure, rows = Figure((4.2, 3.6), layout="constrained"), []
    axes = figure.subplots()
    axes.axline((1, 1), slope=1, color="0.7", linewidth=1)
    bins = np.digitize(probability, PROBABILITY_EDGES)
    for within in (bins == each for each in np.unique(bins)):
        stated, count = probability[within], binomtest(int(real[within].sum()), int(within.sum()))
        low, high = count.proportion_ci()
        span, interval = f"{stated.min():.2f} to {stated.max():.2f}", f"{low:.3f} to {high:.3f}"
        rows.append([span, count.n, stated.mean(), count.statistic, interval])
        axes.plot([stated.mean()] * 3, [low, count.statistic, high], "o-", color="C0", markevery=[1])
    axes.set(xlabel="stated probability", ylabel="share that are real", xlim=(0.45, 1.02), ylim=(0.3, 1.02))
    figure.savefig(result_file("reliability.png"))
    table("Reliability", ["Stated probability", "Links", "Mean stated", "Share real", "95% interval"], rows, 3)


def recordings(folder: Path) -> Iterator[tuple[str, Case, bool]]:
    """Each recording's normal rows, and whether all its links are known. No detector is told the inputs."""
    for path in sorted(folder.glob("*/truth.json")):
        for truth in json.loads(path.read_text()):
            first, last = truth["normal_rows"]
            if truth["links"] and last - first >= FEWEST_ROWS:
                file = path.with_name(truth["file"])
                recording = netmon.read(file, time_column="none", exclude="time")
                values = recording.values[first:last]
                varying = np.ptp(values, axis=0) > 0  # a constant column stops the peers
                names = np.compress(varying, recording.names).tolist()
                links = {(source, target) for source, target in truth["links"] if {source, target} <= set(names)}
                yield f"{path.parent.name}/{file.stem}", Case(names, values[:, varying], links), truth["links_complete"]


def score(case: Case, complete: bool, delayed: set[Pair], same_row: set[Pair]) -> str:
    """A same-row link that is given both ways has no direction, and counts once."""

    def tally(undelayed: set[Pair]) -> tuple[int, int]:
        unseen = {frozenset(link) for link in undelayed} - {frozenset(link) for link in delayed}
        return len(case.links & (delayed | undelayed)), len(delayed) + len(unseen)

    if complete:
        return f"{max(2 * right / (shown + len(case.links)) for right, shown in map(tally, (same_row, set()))):.2f}"
    right, shown = tally(same_row)
    return f"{right / len(case.links):.0%} at {shown / len(case.names):.1f}"


def on_recording(name: str, case: Case, complete: bool, others: Peers) -> list[object]:
    topology = case.detect()
    same_row = {(link.source, link.target) for link in topology.instant_links}
    same_row |= {(link.target, link.source) for link in topology.instant_links if not link.directed}
    scores = [score(case, complete, {(link.source, link.target) for link in topology.links}, same_row)]
    for ask in others.values():
        ((found, _),) = ask([case.question(lags=RECORDING_LAGS, same_row=True)])
        scores.append(score(case, complete, *map(case.named, found)) if found else "fails")
    return [name, "{:,} × {}".format(*case.values.shape), len(case.links), *scores]


def on_recordings(others: Peers, folder: Path) -> None:
    if not (found := list(recordings(folder))):
        raise SystemExit(f"no folder in {folder} has a truth.json with known links")
    for title, complete in (("F1", True), ("Share of the known links found, at so many links per signal", False)):
        rows = (on_recording(*each, others) for each in found if each[2] == complete)
        table(title, ["Recording", "Rows × signals", "Known links", "netmon", *others], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=100, help="plants of each family")
    parser.add_argument("--peer-seeds", type=int, default=4, help="how many of those the peers get")
    parser.add_argument("--recordings", type=Path, metavar="FOLDER")
    parser.add_argument("--lingam", type=Path, metavar="PYTHON")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    others = {
        "Granger": partial(peers.ask, peers.granger_by_equation if options.recordings else peers.granger),
        "PCMCI": partial(peers.ask, peers.pcmci),
    }
    if options.lingam:
        others["VARLiNGAM"] = partial(peers.ask, peers.lingam, python=options.lingam)
    if options.no_peers:
        others.clear()
    with threadpool_limits(1):
        if options.recordings:
            on_recordings(others, options.recordings)
        else:
            on_plants(others, options.seeds, min(options.seeds, options.peer_seeds))
            on_mixed_rates(min(options.seeds, 30))


if __name__ == "__main__":
    main()
