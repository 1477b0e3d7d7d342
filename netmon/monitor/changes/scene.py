"""One target's recent rows, laid out for a close look."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from netmon.model.arrays import Floats
from netmon.monitor.changes.screen import Subject
from netmon.monitor.learning.baseline import Baseline, Input, Weights, block_weights, rows_in_regime, usable_rows
from netmon.monitor.learning.profile import Cleaner
from netmon.monitor.window import Window


class Scene:
    """Residuals and contributions are in units of the baseline's noise."""

    def __init__(
        self, window: Window, baseline: Baseline, subject: Subject, others: Iterable[str], start: int, stop: int
    ) -> None:
        self.baseline, self.subject, self.model = baseline, subject, subject.model
        names = list(dict.fromkeys([*(name for name, _ in subject.weights), *others]))
        self.clean = Cleaner(names, baseline.profiles, baseline.basis).read(window, start, stop)
        self.usable = usable_rows(self.clean, self.model.target, subject.weights)
        self.usable[: max(0, subject.settled - start)] = False
        if self.model.regime:
            self.usable &= rows_in_regime(window, self.model.regime, start, stop)
        self.residuals = self.clean.series[0] / self.model.noise - self.contribution(subject.weights)
        self.weights = block_weights(self.residuals, self.usable)

    def past(self, each: Input) -> Floats:
        """An input's features. One that the model does without counts for nothing while it is not read."""
        features, unreliable = self.clean.past(*each), self.clean.unreliable[self.clean.index[each[0]]]
        if each in self.subject.weights or not unreliable.any():
            return features
        return (
            features - features[:, ~unreliable].sum(axis=1, keepdims=True) / max(1, (~unreliable).sum())
        ) * ~unreliable

    def contribution(self, weights: Weights) -> Floats:
        return self.contributions([weights])[0]

    def contributions(self, directions: list[Weights]) -> Floats:
        total, nothing = np.zeros((len(directions), len(self.usable))), np.zeros(self.baseline.basis.size)
        for each in dict.fromkeys(each for weights in directions for each in weights):
            stacked = np.array([weights.get(each, nothing) for weights in directions])
            total += stacked / self.model.noise @ self.past(each)
        return total

    @cached_property
    def errors(self) -> Floats:
        """What the baseline's own errors may add to the residual: each row with a coefficient that is N(0, 1)."""
        return self.model.spread / self.model.noise @ np.concatenate([self.past(each) for each in self.model.weights])

    def moments(self, columns: Floats, rows: int) -> Floats:
        """The weighted Gram matrix of some columns and then the residual, about their means, over the last rows."""
        weights, both = self.weights[-rows:], np.concatenate([columns[:, -rows:], self.residuals[None, -rows:]])
        both = (both - (both @ weights / (weights.sum() + 1e-9))[:, None]) * np.sqrt(weights)
        return both @ both.T

    def energy(self, weights: Weights, rows: int) -> float:
        """The variance of a contribution over the last rows."""
        return float(self.moments(self.contribution(weights)[None], rows)[0, 0] / max(1, self.usable[-rows:].sum()))
