"""A short description of a signal's long past: single lags first, then sums over ever wider bins."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from netmon.model.arrays import Floats, Ints

SINGLE_LAGS = 10
BIN_GROWTH = 1.45


@dataclass(frozen=True)
class LagBasis:
    """Column c sums the lags `edges[c] + 1` to `edges[c + 1]`, so its weight is the impulse response at those lags."""

    edges: tuple[int, ...]

    @classmethod
    def spanning(cls, lags: int) -> "LagBasis":
        edges = list(range(min(lags, SINGLE_LAGS) + 1))
        while edges[-1] < lags:
            edges.append(round(edges[-1] * BIN_GROWTH))
        return cls(tuple(edges))

    @classmethod
    def for_rows(cls, rows: int) -> "LagBasis":
        """As long a past as a record of this length can tell about."""
        return cls.spanning(min(max(rows // 40, 28), rows // 8, 1000))

    @cached_property
    def span(self) -> int:
        return self.edges[-1]

    @cached_property
    def size(self) -> int:
        return len(self.edges) - 1

    @cached_property
    def widths(self) -> Ints:
        return np.diff(self.edges)

    def features(self, series: Floats, before: Floats | float = 0.0, out: Floats | None = None) -> Floats:
        """(..., rows) to (..., columns, rows). Each row sees only earlier rows, and `before` ahead of the first."""
        sums, rows = self._running_sums(series, before), series.shape[-1]
        columns = np.empty((*series.shape[:-1], self.size, rows)) if out is None else out
        # In this view, `older[..., lag, :]` is the sum of all that lies more than `lag` rows back.
        step, shape = sums.itemsize, (*sums.shape[:-1], self.span + 1, rows)
        older: Floats = np.ndarray(shape, float, sums, self.span * step, (*sums.strides[:-1], -step, step))
        for place, near, far in self._runs:
            np.subtract(older[..., near, :], older[..., far, :], out=columns[..., place, :])
        return columns

    def features_at(self, series: Floats, rows: Ints, before: Floats | float = 0.0) -> Floats:
        """`features(series, before)[..., rows]`, at the cost of those rows alone."""
        reach = self.span - np.array(self.edges)
        return -np.diff(self._running_sums(series, before)[..., reach[:, None] + rows], axis=-2)

    def per_lag(self, weights: Floats) -> Floats:
        """Column weights as an impulse response over the lags 1 to `span`."""
        return np.repeat(weights, self.widths, axis=-1)

    def averaged(self, per_lag: Floats) -> Floats:
        """The column weights nearest to an impulse response over the lags 1 to `span`."""
        return np.add.reduceat(per_lag, self.edges[:-1], axis=-1) / self.widths

    @cached_property
    def _runs(self) -> list[tuple[slice, slice, slice]]:
        """Columns of one width are made in one call: their places, and their near and far edges."""
        runs, first = [], 0
        for width, alike in groupby(self.widths.tolist()):
            last = first + len(list(alike))
            near, far = self.edges[first], self.edges[last]
            runs.append((slice(first, last), slice(near, far, width), slice(near + width, far + 1, width)))
            first = last
        return runs

    def _running_sums(self, series: Floats, before: Floats | float) -> Floats:
        padded = np.empty((*series.shape[:-1], self.span + 1 + series.shape[-1]))
        padded[..., : self.span + 1], padded[..., self.span + 1 :] = before, series
        return np.cumsum(padded, axis=-1, out=padded)
