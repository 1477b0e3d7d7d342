"""What the plant's clear links say about its doubtful ones: empirical Bayes for the priors."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from netmon.identify.evidence import Verdicts
from netmon.identify.kernels import Dictionary
from netmon.model.arrays import Floats

Edge = tuple[int, int]  # (source, target), as signals' numbers

_USUAL_SOURCES = 1.5
_USUAL_LINKS = 4  # the usual forms count as this many links seen
_BEYOND_DOUBT = 10.0  # nats; with less, a link would vouch for itself by teaching its own form
# The priors are tuned on the data that they then judge. This many nats against each link restore the calibration.
_CAUTION = 0.4
# Sampling a chain k → m → j leaves a trace of k → j, of up to this share of the two links' strengths multiplied.
_TRACE = 0.17
# Its neighbours give away what a slowly read signal did meanwhile, and so seem to act up to this strongly in its place.
_BYPASS = 0.015
# An input that clearly drives one signal is this many nats less likely to drive another directly.
_SECOND_TARGET = 2.0
# Two random walks seem related more often than the likelihood allows for.
_BOTH_WANDER = 2.5


@dataclass
class LinkPrior:
    """The odds of a link before its own evidence."""

    signals: int
    rows: Sequence[int]  # at which each signal was read
    held: Sequence[float]  # the share of each signal's values that bridge short gaps
    inputs: frozenset[int]
    required: frozenset[Edge]
    wandering: frozenset[int]  # the signals that do not come back to a level within the record

    def __post_init__(self) -> None:
        self.sources: dict[int, dict[int, float]] = {}  # of the clear links: target -> source -> strength
        self.strongest: dict[int, float] = {}  # source -> its strongest clear link
        self._doubts: dict[Edge, float] = {}
        self.usual = _USUAL_SOURCES / max(self.signals - 1, 4)
        self.one_way = self.mutual = float(logit(self.usual))

    def log_odds(self, source: int, target: int) -> float:
        if (source, target) in self.required:
            return np.inf
        return (self.mutual if self._returns(source, target) else self.one_way) - self._doubt(source, target)

    def learn(self, clear: Mapping[Edge, float], log_bayes_factors: Mapping[Edge, float], pairs: int) -> None:
        """From the clear links' strengths, and the evidence on those of all possible `pairs` that were weighed.

        Pipes and walls couple both ways and signal paths do not, so a link's return gets odds of its own.
        """
        self._doubts.clear()
        self.sources, self.strongest = defaultdict(dict), {}
        for (source, target), strength in clear.items():
            self.sources[target][source] = strength
            self.strongest[source] = max(strength, self.strongest.get(source, 0.0))
        one_way: list[float] = []
        mutual: list[float] = []
        for edge, evidence in log_bayes_factors.items():
            (mutual if self._returns(*edge) else one_way).append(evidence - self._doubt(*edge))
        returns = sum(source not in self.inputs for source, _ in clear)
        share = _share(np.array(one_way), pairs - returns, self.usual, 0.5 / self.usual)
        self.one_way = float(logit(share)) - _CAUTION
        self.mutual = float(logit(_share(np.array(mutual), returns, share, 4))) - _CAUTION

    def _returns(self, source: int, target: int) -> bool:
        return target in self.sources.get(source, ())

    def _doubt(self, source: int, target: int) -> float:
        if (source, target) not in self._doubts:
            self._doubts[source, target] = self._weigh_doubt(source, target)
        return self._doubts[source, target]

    def _weigh_doubt(self, source: int, target: int) -> float:
        """The evidence that the link would get without being there."""
        beside = self.sources.get(target, {})
        trace = _BYPASS * self.held[target] * self._returns(source, target)
        for middle, strength in beside.items():
            through = self.sources.get(middle, {}).get(source, 0.0)
            trace = max(trace, _TRACE * strength * through)
            if self.held[middle] and (through or self._returns(source, middle)):
                trace = max(trace, _BYPASS * self.held[middle])
        second = source in self.inputs and self.strongest.get(source, 0.0) > 2 * beside.get(source, 0.0)
        traces = -self.rows[target] / 2 * math.log1p(-trace)
        return traces + _SECOND_TARGET * second + _BOTH_WANDER * (source in self.wandering and target in self.wandering)


def _share(log_bayes_factors: Floats, count: int, expected: float, weight: float) -> float:
    """The share of real links among `count` pairs, by EM, with `weight` more pairs at the expected share."""
    share = expected
    for _ in range(8):
        real = float(expit(log_bayes_factors + math.log(share / (1 - share))).sum())
        share = (real + expected * weight) / (max(count, len(log_bayes_factors)) + weight)
    return share


def learn_responses(book: Dictionary, verdicts: Sequence[Verdicts]) -> Dictionary:
    """A plant's links resemble each other: move the prior towards the forms and sizes of those found."""
    forms = np.concatenate([each.forms for each in verdicts])
    beyond_doubt = np.concatenate([each.log_bayes_factors for each in verdicts]) > _BEYOND_DOUBT
    weights = book.likeness @ forms[beyond_doubt].sum(axis=0) + _USUAL_LINKS * book.weights
    counts = forms.sum(axis=0)
    seen = np.array([counts[: len(book.kernels)].sum(), counts[len(book.kernels) :].sum()])
    logs = np.concatenate([each.sizes for each in verdicts]).clip(max=[0.4, 1.5]).sum(axis=0)
    # The prior's mean is 1.3 times its geometric mean.
    size, gain = 1.3 * np.exp((logs + 2 * np.log([0.2, book.gain / 1.3])) / (seen + 2))
    return replace(book, weights=weights / weights.sum(), size=size, gain=gain)
