"""How soon netmon names a change, and how often it is wrong, beside Granger tests on a sliding window.

changes:  each kind of change at the default budget
budgets:  the measured rate of false alerts at several budgets
tradeoff: delay against false alerts for netmon and for the peer, drawn in results/alerts.png
"""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from support.measure import in_parts, result_file, table

import netmon
from netmon_sim import Scenario, Simulation, random_plant
from netmon_sim.networks import lag_and_dead_time, random_network, second_order

LEARN, CHANGE, ROWS = 3000, 4000, 6000
SEEDS = range(20)
BUDGETS = (1e3, 1e4, 1e5, 1e6)
STEADY_SEEDS, STEADY_ROWS = range(100, 116), 53_000
WINDOW, STEP, LAGS = 1000, 100, 10
BURST = 100  # alerts within this many rows disturb an operator once


class Stream(NamedTuple):
    values: np.ndarray
    names: list[str]
    inputs: list[str]
    changed: set[tuple[str, str]]


@cache
def network(seed: int, before: float = 1, after: float = 1, rows: int = ROWS) -> Stream:
    """Ten nodes, fast for odd seeds and slow for even ones. The gain of one link moves."""
    plant = random_network(seed, 10, second_order if seed % 2 else lag_and_dead_time)
    link = sorted(plant.links)[seed % len(plant.links)]
    gains = {link: np.where(np.arange(rows) < CHANGE, before, after)} if before != after else None
    run = plant.simulate(rows, seed, gains=gains)
    return Stream(run.values, run.names, [], set(gains or ()))


def tanks(seed: int, scenario: str) -> Stream:
    simulation = Simulation(random_plant(8, seed), seed, [Scenario(scenario, CHANGE)])
    before = simulation.links()
    values = simulation.run(ROWS)
    return Stream(values, list(simulation.names), list(simulation.inputs), set(before ^ simulation.links()))


def alerts(stream: Stream, **options: float) -> list:
    events = netmon.replay(stream.values, stream.names, stream.inputs, LEARN, **options)
    return [event for event in events if event.state == "firing" and not event.knock_on]


def bursts(times: Iterable[float]) -> int:
    starts = [-np.inf]
    for time in sorted(times):
        starts += [time] if time >= starts[-1] + BURST else []
    return len(starts) - 1


def delay(stream: Stream, raised: list, kind: str) -> float:
    named = [e.time for e in raised if e.kind == kind and (e.source, e.target) in stream.changed and e.time >= CHANGE]
    return min(named, default=np.inf) - CHANGE


def changes(_: Path) -> None:
    kinds = {
        "A link is lost": (partial(network, after=0), "link_lost"),
        "A link appears": (partial(network, before=0), "link_appeared"),
        "A gain halves": (partial(network, after=0.5), "link_changed"),
        "A valve closes": (partial(tanks, scenario="valve_closes"), "link_lost"),
        "A bypass opens": (partial(tanks, scenario="bypass_opens"), "link_appeared"),
        "A pump fails": (partial(tanks, scenario="pump_fails"), "link_lost"),
    }

    def measure(name: str) -> tuple:
        make, kind = kinds[name]
        delays, wrong = [], 0
        for stream in map(make, SEEDS):
            raised = alerts(stream)
            delays.append(delay(stream, raised, kind))
            wrong += bursts(e.time for e in raised if e.time < CHANGE or (e.source, e.target) not in stream.changed)
        return name, int(np.isfinite(delays).sum()), f"{np.median(delays):.0f}".replace("inf", "longer"), wrong

    title = f"{len(SEEDS)} streams of each kind, watched for {ROWS - CHANGE} rows after the change"
    table(title, ["Change", "Named", "Median delay, rows", "Wrong alerts"], map(measure, kinds))


@cache
def at_budget(budget: float) -> tuple[int, int, float]:
    """False alerts, the steady rows that they came in, and the median delay for a lost link."""
    steady = (alerts(network(seed, rows=STEADY_ROWS), budget=budget) for seed in STEADY_SEEDS)
    false = sum(bursts(event.time for event in raised) for raised in steady)
    delays = [
        delay(stream, alerts(stream, budget=budget), "link_lost") for stream in (network(s, after=0) for s in SEEDS)
    ]
    return false, len(STEADY_SEEDS) * (STEADY_ROWS - LEARN), float(np.median(delays))


def budgets(_: Path) -> None:
    def measure(budget: float) -> tuple:
        false, rows, late = at_budget(budget)
        return f"{budget:,.0f}", f"{rows / budget:g}", false, f"{late:.0f}"

    title = f"False alerts in {at_budget(BUDGETS[0])[1]:,} steady rows"
    table(title, ["Budget: one in", "Allowed", "Measured", "Median delay for a lost link, rows"], map(measure, BUDGETS))


def granger(values: np.ndarray) -> np.ndarray:
    """Sources × targets: statsmodels' p-values."""
    from statsmodels.tsa.api import VAR

    fitted, p_values = VAR(values).fit(LAGS), np.ones((values.shape[1],) * 2)
    for source, target in permutations(range(values.shape[1]), 2):
        p_values[source, target] = fitted.test_causality(target, source).pvalue
    return p_values


def sliding_granger(levels: Iterable[float]) -> Iterator[tuple[float, float, float]]:
    """For each level of significance, the false alerts in a row and the median delay.

    It alerts when a window's graph first differs from the one learned. A link is there below the level, and is taken to
    have gone only above 0.05, so that it does not flicker.
    """
    streams, ends = [network(seed, after=0) for seed in SEEDS], np.arange(LEARN + STEP, ROWS + 1, STEP)
    tests = [[granger(s.values[:LEARN]), *(granger(s.values[end - WINDOW : end]) for end in ends)] for s in streams]
    for level in levels:
        false, delays = 0, []
        for stream, (learned, *windows) in zip(streams, tests, strict=True):
            ((source, target),) = (map(stream.names.index, link) for link in stream.changed)
            there, times, late = learned < level, [], np.inf
            for end, p_values in zip(ends, windows, strict=True):
                now = np.where(there, p_values < 0.05, p_values < level)
                fresh = (now != there) & (now != (learned < level))
                if end > CHANGE and fresh[source, target] and not now[source, target]:
                    late, fresh[source, target] = min(late, end - CHANGE), False
                there, times = now, times + [end] * bool(fresh.any())
            false += bursts(times)
            delays.append(late)
        yield level, false / (len(streams) * (ROWS - LEARN)), float(np.median(delays))


def tradeoff(_: Path) -> None:
    from matplotlib.figure import Figure

    peer = list(sliding_granger([1e-2, 1e-3, 1e-4, 1e-6, 1e-9]))
    rows = [(f"{level:g}", f"{rate * 1e6:,.0f}", f"{late:.0f}") for level, rate, late in peer]
    table("Granger tests on a sliding window", ["Level", "False alerts in 1e6 rows", "Median delay, rows"], rows)
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    own = [(max(false, 1) / rows * 1e6, late, false) for false, rows, late in map(at_budget, BUDGETS)]
    axes.plot([rate * 1e6 for _, rate, _ in peer], [late for *_, late in peer], "s-", label="sliding Granger tests")
    (line,) = axes.plot(*np.array(own)[:, :2].T, "o-", label="netmon (hollow: none seen, drawn as one)")
    axes.plot(
        *np.array([point[:2] for point in own if not point[2]]).reshape(-1, 2).T, "o", c=line.get_color(), mfc="w"
    )
    axes.set(xscale="log", xlabel="False alerts in a million rows", ylabel="Median delay for a lost link, rows", ylim=0)
    axes.legend(frameon=False)
    figure.savefig(result_file("alerts.png"), dpi=110)


if __name__ == "__main__":
    in_parts(__doc__, [changes, budgets, tradeoff])
