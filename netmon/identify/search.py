"""Choose a target's sources: add the best candidate, retest the chosen, and repeat."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netmon.identify.design import Design
from netmon.identify.evidence import Posterior, Verdicts, identity, invert, posterior, weigh
from netmon.identify.kernels import Dictionary
from netmon.model.arrays import Bools, Floats

MOST_SOURCES = 8
# A prior fitted to the data flatters the evidence by about this many nats.
_TUNING_COST = 2.0
# Of what its own past leaves of a signal, this share counts as noise even where a formula gives it exactly.
_LEAST_NOISE = 1e-3
# Covers what is lost in inverting the posterior of a signal that is all but deterministic.
_ROUNDING = 1e-7
_SEARCHES_AT_ONCE = 16


class Task(NamedTuple):
    own: int  # the target's channel
    log_odds: Mapping[int, float]  # of each candidate channel before the data; infinite where it must be chosen
    usable: Bools  # rows
    start: Mapping[int, Floats]  # the channels to start with, and their weights' priors; may be empty


@dataclass(frozen=True, eq=False)
class Selection:
    """The chosen channels, and the predictor that they make."""

    priors: Mapping[int, Floats]  # own channel first: the weights' prior covariance over the noise variance
    posterior: Posterior
    noise_variance: float
    usable: Bools
    log_evidence: float  # up to a constant of the target and its rows
    log_bayes_factors: Mapping[int, float]  # of every candidate, given the other chosen ones
    strengths: Mapping[int, float]  # of the sources
    verdicts: Verdicts  # on the sources

    @property
    def channels(self) -> list[int]:
        return list(self.priors)

    @property
    def sources(self) -> list[int]:
        return list(self.strengths)

    @property
    def weights(self) -> Floats:
        return self.posterior.mean.reshape(len(self.priors), -1)


class SingularError(ArithmeticError):
    """Rounding has spoiled a regression. The argument is its target's channel."""


def select(design: Design, book: Dictionary, tasks: Sequence[Task]) -> list[Selection]:
    try:
        return _side_by_side(design, book, tasks)
    except np.linalg.LinAlgError:
        if len(tasks) == 1:
            raise SingularError(tasks[0].own) from None
        return [select(design, book, [task])[0] for task in tasks]


def _side_by_side(design: Design, book: Dictionary, tasks: Sequence[Task]) -> list[Selection]:
    """The searches move in step, since the small matrices of one would cost more in calls than in arithmetic."""
    selections = []
    for first in range(0, len(tasks), _SEARCHES_AT_ONCE):
        searches = [_Search(design, book, task) for task in tasks[first : first + _SEARCHES_AT_ONCE]]
        while running := [search for search in searches if search.result is None]:
            counts = [len(search.channels) for search in running]
            starts = np.cumsum([0, *counts])
            own = np.zeros(starts[-1], bool)
            own[starts[:-1]] = True
            rows = np.repeat([float(search.rows) for search in running], counts)
            feedback = np.repeat([search.fitted.mean[: design.basis.size] for search in running], counts, axis=0)
            verdicts = weigh(np.concatenate([search.moments() for search in running]), rows, book, own, feedback)
            for search, start, end in zip(running, starts, starts[1:], strict=False):
                search.move(verdicts.part(slice(start, end)))
        selections += [search.result for search in searches if search.result]
    return selections


class _Search:
    """One target's search. A slot is a channel's place in the task; slot 0 is the target's own past."""

    def __init__(self, design: Design, book: Dictionary, task: Task) -> None:
        self.usable = task.usable
        self.channels, self.log_odds = [task.own, *task.log_odds], [np.inf, *task.log_odds.values()]
        moments = design.moments(self.channels, task.usable)
        self.gram, self.past, self.rows, self.target = moments.gram, moments.past, moments.rows, moments.present[0]
        self.bordered = np.concatenate([self.past, np.full((len(self.past), 1), self.target)], axis=1)
        self.alone = self.gram.take(self.bordered[:, :, None] * len(self.gram) + self.bordered[:, None, :])
        own_left = 1 / invert(self.alone[:1])[0, -1, -1]
        self.alone[:, -1, -1] += _LEAST_NOISE * own_left

        loose = (book.kernels[0] + 0.1 * book.kernels[-1]) * self.rows / own_left
        start = {task.own: loose, **task.start}
        self.chosen = [self.channels.index(channel) for channel in start if channel in self.channels]
        self.drops: Counter[int] = Counter()
        self.result: Selection | None = None
        self._fit(np.array([start[self.channels[slot]] for slot in self.chosen]))

    def moments(self) -> Floats:
        """For each chosen channel and then each other one, its moments given the rest of the chosen."""
        self.others = [slot for slot in range(len(self.channels)) if slot not in self.chosen]
        count, size = self.priors.shape[:2]
        moments = np.empty_like(self.alone)

        # A chosen channel's are its posterior with its prior divided out.
        roots, means = self.fitted.root.T.reshape(count, size, -1), self.fitted.mean.reshape(count, size, 1)
        precision = invert(roots @ roots.mT)
        cross = precision @ means
        self.left_without = self.fitted.residual + (cross * means).sum(axis=(1, 2))
        moments[:count, :size, :size] = precision * (1 + _ROUNDING * identity(size)) - self.precisions
        moments[:count, :size, size] = moments[:count, size, :size] = cross[..., 0]
        moments[:count, size, size] = self.left_without

        if not self.others:
            return moments
        # Another's are a Schur complement.
        bordered = self.bordered.take(self.others, axis=0)
        across = self.chosen_rows.take(bordered.ravel(), axis=1)
        explained = (across.T @ self.fitted.root.T).reshape(*bordered.shape, len(across))
        moments[count:] = self.alone.take(self.others, axis=0) - explained @ explained.transpose(0, 2, 1)
        return moments

    def move(self, verdicts: Verdicts) -> None:
        """Drop the weakest channel or add the best, as the evidence asks, and tune the priors of those kept."""
        slots, count = self.chosen + self.others, len(self.chosen)
        evidence = verdicts.log_bayes_factors.tolist()
        odds = [each + self.log_odds[slot] for each, slot in zip(evidence, slots, strict=True)]
        kept = list(range(count))
        weakest = min(kept, key=odds.__getitem__)
        # Two drops end a channel's chances, so that the search cannot go round in circles.
        open_to = [place for place in range(count, len(slots)) if self.drops[slots[place]] < 2]
        best = max(open_to, key=odds.__getitem__, default=None)
        if odds[weakest] < 0:
            kept.remove(weakest)
            self.drops[slots[weakest]] += 1
        elif best is not None and odds[best] > 0 and (count <= MOST_SOURCES or odds[best] == np.inf):
            kept.append(best)

        strengths = 1 - self.fitted.residual / self.left_without
        self.chosen = [slots[place] for place in kept]
        self._fit(verdicts.priors.take(kept, axis=0))
        if len(kept) == count:
            channels = [self.channels[slot] for slot in slots]
            self.result = Selection(
                priors=dict(zip(channels, self.priors, strict=False)),
                posterior=self.fitted,
                noise_variance=self.fitted.residual / self.rows,
                usable=self.usable,
                log_evidence=self._log_evidence() - _TUNING_COST * count,
                log_bayes_factors=dict(zip(channels[1:], evidence[1:], strict=True)),
                strengths=dict(zip(channels[1:], strengths[1:].tolist(), strict=False)),
                verdicts=Verdicts(*(each[1:count].copy() for each in verdicts)),
            )

    def _fit(self, priors: Floats) -> None:
        columns = self.past.take(self.chosen, axis=0).ravel()
        self.priors, self.precisions, self.chosen_rows = priors, invert(priors), self.gram.take(columns, axis=0)
        normal = self.chosen_rows.take(columns, axis=1)
        for place, precision in enumerate(self.precisions):
            block = slice(place * len(precision), (place + 1) * len(precision))
            normal[block, block] += precision
        self.fitted = posterior(normal, self.chosen_rows[:, self.target], self.alone[0, -1, -1])

    def _log_evidence(self) -> float:
        log_det = self.fitted.log_determinant + 2 * np.log(np.linalg.cholesky(self.priors).diagonal(0, 1, 2)).sum()
        return float(-(log_det + self.rows * np.log(self.fitted.residual)) / 2)
