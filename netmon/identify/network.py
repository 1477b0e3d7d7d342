"""A fit in progress: each signal's candidates and the selection among them, which the later passes improve."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from netmon.identify.basis import LagBasis
from netmon.identify.design import Design
from netmon.identify.discovery import Target, Window, discover
from netmon.identify.kernels import dictionary
from netmon.identify.predictor import Predictor
from netmon.identify.priors import Edge, LinkPrior
from netmon.identify.screening import unit_energy, whiten
from netmon.identify.search import Selection, Task, select
from netmon.identify.signals import Signals, at_a_limit, find_copies
from netmon.identify.trends import shared_trends
from netmon.model.arrays import Bools, Floats
from netmon.model.knowledge import Knowledge

# With fewer moves than this, a signal can show what it drives, but not what drives it.
FEWEST_MOVES_OF_A_TARGET = 12
_TARGETS_A_JOB = 128
_TASKS_A_JOB = 32

Progress = Callable[[float, float], None]  # called with the work done and its total


class Kind(Enum):
    PAST = auto()  # the signal itself
    PRESENT = auto()  # the signal one row on, so that its first lag is the target's own row
    NOISE = auto()  # its innovations


class Channel(NamedTuple):
    signal: int
    kind: Kind


class Trial(NamedTuple):
    """A search to run."""

    target: int
    candidates: Iterable[int]  # channels
    start: Mapping[int, Floats]
    rows: Bools | None = None  # if not the target's usual ones


class Network:
    """Signal k's past is channel k."""

    def __init__(
        self,
        signals: Signals,
        knowledge: Knowledge,
        executor: Executor | None,
        progress: Progress | None,
        earlier: Mapping[str, Predictor],
    ) -> None:
        count, rows = signals.series.shape
        self.signals, self.executor = signals, executor
        basis = LagBasis.for_rows(rows)
        self.design = Design(basis, signals.series, signals.missing, shared_trends(signals.series))
        for k, values in enumerate(signals.series):  # a saturated signal still drives others, but follows nothing
            self.design.missing[k] = signals.missing[k] | at_a_limit(values)
        self.channels = [Channel(k, Kind.PAST) for k in range(count)]
        self.own = list(range(count))
        for k, added in signals.excitations.items():
            rest = np.nan_to_num(signals.series[k] - added)
            self.own[k] = self.add_channel(k, Kind.PAST, rest, signals.missing[k] | np.isnan(added))

        number = {name: k for k, name in enumerate(signals.names)}
        required, self.forbidden = (
            frozenset((number[source], number[target]) for source, target in pairs if {source, target} <= number.keys())
            for pairs in (knowledge.required, knowledge.forbidden)
        )
        steps = np.diff(signals.series)
        self.moves = np.count_nonzero(steps, axis=1)
        self.still = frozenset(np.flatnonzero(self.moves < FEWEST_MOVES_OF_A_TARGET).tolist()) - {
            j for _, j in required
        }
        self.inputs = self.still | {number[name] for name in knowledge.inputs if name in number}
        # A duplicated tag takes no part: the first of its kind acts for it, unless the engineer has named it.
        named = self.inputs.union(*required)
        self.copies = {copy: first for copy, first in find_copies(signals.series).items() if copy not in named}
        read = [int(self.design.usable_rows([k]).sum()) for k in range(count)]
        held = [float(np.mean(signals.missing[k] & ~self.design.unreliable[k])) for k in range(count)]
        # A random walk's squared steps add up to some tens of times its variance, however long it is.
        wandering = frozenset(np.flatnonzero(np.vecdot(steps, steps) < 30).tolist())
        self.links = LinkPrior(count, read, held, self.inputs, required, wandering)
        self.book = dictionary(basis)
        self.found, residuals = self._discover([self._start(earlier.get(name), number) for name in number], progress)
        self.noise_scale = np.sqrt([found.noise_variance for found in self.found])
        self.innovations = unit_energy(residuals)
        self.innovations[list(self.copies)] = 0

    def add_channel(self, signal: int, kind: Kind, series: Floats, missing: Bools) -> int:
        self.channels.append(Channel(signal, kind))
        return self.design.add(series[None], missing[None])[0]

    def may_drive(self, source: int, target: int) -> bool:
        if source in self.copies or target in self.copies:
            return False
        return source != target and target not in self.inputs and (source, target) not in self.forbidden

    def log_odds(self, channel: int, target: int) -> float:
        signal, kind = self.channels[channel]
        # A pair of correlated disturbances is one fact, and each end pays half of it.
        return self.links.one_way / 2 if kind is Kind.NOISE else self.links.log_odds(signal, target)

    def posterior_odds(self, channel: int, target: int) -> float:
        return self.found[target].log_bayes_factors[channel] + self.log_odds(channel, target)

    def score(self, target: int, selection: Selection) -> float:
        """Log evidence plus log prior, by which two selections for one target compare."""
        return selection.log_evidence + sum(min(self.log_odds(channel, target), 5.0) for channel in selection.sources)

    def edges(self) -> dict[Edge, float]:
        """The strength of each link chosen so far."""
        return {
            (self.channels[channel].signal, target): strength
            for target, found in enumerate(self.found)
            for channel, strength in found.strengths.items()
            if self.channels[channel].kind is not Kind.NOISE
        }

    def update(self, trials: Sequence[Trial]) -> None:
        for trial, found in zip(trials, self.run(trials), strict=True):
            self.found[trial.target] = found

    def adopt(self, better: Mapping[int, Selection]) -> None:
        """Go on from selections made among a few candidates, with each target's other candidates back in."""
        self.update(
            [Trial(j, [*self.found[j].log_bayes_factors, *new.sources], new.priors) for j, new in better.items()]
        )

    def run(self, trials: Sequence[Trial]) -> list[Selection]:
        tasks = [
            Task(
                self.own[j],
                {channel: self.log_odds(channel, j) for channel in candidates},
                self.found[j].usable if rows is None else rows,
                start,
            )
            for j, candidates, start, rows in trials
        ]
        if self.executor is None or self.design.shared or len(tasks) <= _TASKS_A_JOB:
            return select(self.design, self.book, tasks)
        jobs = []
        for first in range(0, len(tasks), _TASKS_A_JOB):
            some = tasks[first : first + _TASKS_A_JOB]
            part = self.design.part(channel for task in some for channel in (task.own, *task.log_odds))
            jobs.append(self.executor.submit(select, part, self.book, some))
        return [selection for job in jobs for selection in job.result()]

    def _start(self, earlier: Predictor | None, number: Mapping[str, int]) -> dict[int, Floats]:
        """An earlier predictor's priors, in this window's units."""
        if earlier is None or len(earlier.terms[0].weights) != self.design.basis.size:
            return {}
        lagged = {number[term.source]: term for term in earlier.terms if term.source in number and not term.same_row}
        return {k: term.prior * self.signals.scale[k] ** 2 / earlier.noise_variance for k, term in lagged.items()}

    def _discover(
        self, starts: Sequence[Mapping[int, Floats]], progress: Progress | None
    ) -> tuple[list[Selection], Floats]:
        count = len(self.own)
        barred, required = [{j, *self.copies} for j in range(count)], [set[int]() for _ in range(count)]
        for edges, sources in ((self.forbidden, barred), (self.links.required, required)):
            for source, target in edges:
                sources[target].add(source)
        targets = [
            Target(
                own,
                None if j in self.inputs or j in self.copies else frozenset(barred[j]),
                frozenset(required[j] - {j}),
                starts[j],
            )
            for j, own in enumerate(self.own)
        ]
        series = np.array(list(self.design.series.values()))
        whitened = None if self.design.shared else unit_energy(whiten(series)).astype(np.float32)
        window = Window(self.design, self.book, count, self.links.one_way, whitened)
        shares = [targets[first : first + _TARGETS_A_JOB] for first in range(0, count, _TARGETS_A_JOB)]
        if self.executor is None or len(shares) == 1:
            finished = (discover(window, share) for share in shares)
        else:
            # An executor that can hold data on its workers gets the window once, and not with each job.
            held = self.executor.share(window) if hasattr(self.executor, "share") else window
            finished = (job.result() for job in [self.executor.submit(discover, held, share) for share in shares])
        results = []
        for some in finished:
            results += some
            if progress:
                progress(len(results), 1.15 * count)  # the later passes take about a seventh of the time
        return [found for found, _ in results], np.array([residuals for _, residuals in results])
