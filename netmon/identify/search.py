"""Choose one target's sources: add the best candidate, retest the chosen, and repeat."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from netmon.identify.evidence import Posterior, posterior, weigh
from netmon.identify.kernels import Dictionary
from netmon.model.arrays import Floats, Ints

MOST_SOURCES = 10
# A candidate this far short, in nats, is not weighed again until the search has settled.
_HOPELESS = -2.0
# A prior fitted to the data flatters the evidence by about this many nats.
_TUNING_COST = 2.0


@dataclass(frozen=True, eq=False)
class Problem:
    """One target's regression. Each channel has a block of columns, and the target's own past is the first."""

    channels: tuple[int, ...]
    gram: Floats  # of all blocks, and last the target
    rows: float
    log_odds: Floats  # per channel, before the data; infinite for one that must be chosen


@dataclass(frozen=True, eq=False)
class Selection:
    """The chosen channels, the target's own past first, and the predictor that they make."""

    channels: tuple[int, ...]
    priors: Floats  # per channel: its weights' prior covariance over the noise variance
    posterior: Posterior
    noise_variance: float
    log_odds: Mapping[int, float]  # after the data, for the channels passed over too
    strengths: Mapping[int, float]
    score: float  # log evidence plus log prior, up to a constant of the target

    @property
    def sources(self) -> tuple[int, ...]:
        return self.channels[1:]

    @property
    def weights(self) -> Floats:
        return self.posterior.mean.reshape(len(self.channels), -1)


def select(problem: Problem, book: Dictionary, start: Selection | None = None, floor: float = 0.0) -> Selection:
    """Search from `start`, or from the target's own past alone. A source weaker than `floor` is passed over."""
    count, size = len(problem.channels), book.shapes.shape[1]
    columns = np.arange(count * size).reshape(count, size)
    bordered = np.c_[columns, np.full(count, count * size)]
    alone = problem.gram[bordered[:, :, None], bordered[:, None, :]]
    if start is None:
        priors = {0: weigh(alone[:1], problem.rows, book, np.array([True])).priors[0]}
    else:
        known = zip(start.channels, start.priors, strict=True)
        priors = {problem.channels.index(c): prior for c, prior in known if c in problem.channels}

    log_odds = np.zeros(count)
    # Evidence that a link at the floor would have: it is taken off, so that the odds are those of a link above it.
    handicap = -problem.rows / 2 * np.log1p(-floor)
    hopeful, dropped = np.ones(count, bool), np.zeros(count, int)
    while True:
        chosen = list(priors)
        fitted = _fit(problem, columns[chosen].ravel(), np.array(list(priors.values())))
        others = [slot for slot in np.flatnonzero(hopeful).tolist() if slot not in priors]
        slots = np.array(chosen + others)
        moments = np.concatenate(
            [
                _without_each(fitted, np.array(list(priors.values()))),
                _given(fitted, problem.gram, columns[chosen].ravel(), bordered[others], alone[others]),
            ]
        )
        verdicts = weigh(moments, problem.rows, book, slots == 0)
        log_odds[slots] = verdicts.log_bayes_factors + problem.log_odds[slots] - handicap
        priors = dict(zip(chosen, verdicts.priors, strict=False))

        weakest = min(chosen, key=log_odds.__getitem__)
        # Two drops end a channel's chances, so that the search cannot go round in circles.
        best = max((slot for slot in others if dropped[slot] < 2), key=log_odds.__getitem__, default=None)
        if log_odds[weakest] < 0:
            del priors[weakest]
            dropped[weakest] += 1
        elif best is not None and log_odds[best] > 0 and (len(chosen) <= MOST_SOURCES or log_odds[best] == np.inf):
            priors[best] = verdicts.priors[len(chosen) + others.index(best)]
        else:
            break

    prior_odds = problem.log_odds[chosen]
    tuned = np.array(list(priors.values()))
    strengths = 1 - fitted.residual / moments[: len(chosen), -1, -1]
    fitted = _fit(problem, columns[chosen].ravel(), tuned)
    log_det = fitted.log_determinant + np.linalg.slogdet(tuned).logabsdet.sum()
    channels = tuple(problem.channels[slot] for slot in chosen)
    return Selection(
        channels=channels,
        priors=tuned,
        posterior=fitted,
        noise_variance=fitted.residual / problem.rows,
        log_odds=dict(zip(problem.channels, log_odds.tolist(), strict=True)),
        strengths=dict(zip(channels, strengths.tolist(), strict=True)),
        score=-(log_det + problem.rows * np.log(fitted.residual)) / 2
        + (prior_odds[np.isfinite(prior_odds)] - _TUNING_COST - handicap).sum(),
    )


def _fit(problem: Problem, columns: Ints, priors: Floats) -> Posterior:
    count, size = priors.shape[:2]
    normal = problem.gram[columns[:, None], columns]
    each = np.arange(count)
    normal.reshape(count, size, count, size)[each, :, each] += np.linalg.inv(priors)
    return posterior(normal, problem.gram[columns, -1], problem.gram[-1, -1])


def _given(fitted: Posterior, gram: Floats, chosen: Ints, bordered: Ints, alone: Floats) -> Floats:
    """The candidates' moments once the chosen channels are accounted for: a Schur complement each."""
    explained = (gram[chosen].T @ fitted.root.T)[bordered]
    return alone - explained @ explained.transpose(0, 2, 1)


def _without_each(fitted: Posterior, priors: Floats) -> Floats:
    """Each chosen channel's moments given only the others: its posterior with its prior divided out."""
    count, size = priors.shape[:2]
    roots, means = fitted.root.T.reshape(count, size, -1), fitted.mean.reshape(count, size)
    precision = np.linalg.inv(roots @ roots.transpose(0, 2, 1))
    cross = (precision @ means[..., None])[..., 0]
    moments = np.empty((count, size + 1, size + 1))
    moments[:, :size, :size] = precision - np.linalg.inv(priors)
    moments[:, :size, size] = moments[:, size, :size] = cross
    moments[:, size, size] = fitted.residual + (cross * means).sum(axis=1)
    return moments
