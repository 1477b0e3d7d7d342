"""The series that may serve as regressors, called channels, and the Gram matrix of each target's regression."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np

from netmon.identify.basis import LagBasis
from netmon.identify.correlations import lagged_gram
from netmon.model.arrays import Bools, Floats, Ints

# As if each channel had this much sensor noise, in variance: exact copies and formulas would be singular.
_NUGGET = 1e-8
# A gap is short, and bridged, up to this many of the signal's usual intervals.
_SHORT_GAP = 5
_SHARE_FOR_SHORT_GAPS = 0.05
# Up to this many signals, one Gram matrix of them all is cheaper than one per target.
FEW_SIGNALS = 60
# From this many rows, a Gram matrix is cheaper by way of Fourier transforms.
LONG_RECORD = 8000


@dataclass(frozen=True, eq=False)
class Moments:
    """Where to find some channels in a Gram matrix, from which the trends are projected out."""

    gram: Floats
    present: Ints  # per channel, the index of its value in the same row
    past: Ints  # channels × columns
    rows: int  # less one for each trend


class Design:
    """`trends` are rows of regressors that every target gets for nothing."""

    def __init__(self, basis: LagBasis, series: Floats, missing: Bools, trends: Floats) -> None:
        self.basis, self.trends, self.shared = basis, trends, len(series) <= FEW_SIGNALS
        self.warm_up = 4 + basis.span // 4  # rows after a start or a long gap until enough of the past is known
        self.series: dict[int, Floats] = {}
        self.missing: dict[int, Bools] = {}
        self.unreliable: dict[int, Bools] = {}
        self._trend_products: dict[int, Floats] = {}
        self.add(series, missing)
        self._columns = [trends[:, self.warm_up :]]
        self._products = self._projected = self._columns[0] @ self._columns[0].T

    def add(self, series: Floats, missing: Bools) -> range:
        """Take in more channels, and give their numbers."""
        channels = range(len(self.series), len(self.series) + len(series))
        for channel, values, gaps in zip(channels, series, missing, strict=True):
            self.series[channel], self.missing[channel], self.unreliable[channel] = values, gaps, self._unreliable(gaps)
        return channels

    def part(self, channels: Iterable[int]) -> "Design":
        """Enough to regress on these channels, and small enough to send to another process."""
        part = copy(self)
        part.series, part.missing, part.unreliable = {c: self.series[c] for c in channels}, {}, {}
        part._trend_products = {}
        return part

    def usable_rows(self, channels: Sequence[int]) -> Bools:
        """Where the first channel has a reading, and the past of them all is known."""
        return ~np.logical_or.reduce([self.missing[channels[0]], *(self.unreliable[c] for c in channels)])

    def moments(self, channels: Sequence[int], rows: Bools) -> Moments:
        trends, width = len(self.trends), self.basis.size + 1
        unused = np.flatnonzero(~rows[self.warm_up :]) + self.warm_up
        blocks = width * np.array(channels)[:, None] + np.arange(width)
        if self.shared and blocks.max() >= len(self._products) - trends:
            self._extend_shared()
        if self.shared and not len(unused):
            gram = self._projected
        else:
            if self.shared:
                keep = np.r_[np.arange(trends), trends + blocks.ravel()]
                products = self._products[keep][:, keep]
            elif len(rows) < LONG_RECORD:
                columns = self._blocks(channels, self.trends)
                products = columns @ columns.T
            else:
                across = np.concatenate([self._with_trends(channel) for channel in channels], axis=1)
                lagged = lagged_gram(self.basis, np.array([self.series[c] for c in channels]), self.warm_up)
                products = np.block([[self._products, across], [across.T, lagged]])
            if len(unused):
                columns = self._blocks(channels, self.trends, unused)
                products -= columns @ columns.T
            gram, blocks = self._project(products), np.arange(blocks.size).reshape(blocks.shape)
        return Moments(gram, blocks[:, 0], blocks[:, 1:], max(int(np.count_nonzero(rows)) - trends, 1))

    def gram(self, channels: Sequence[int], rows: Bools) -> Floats:
        """Of the channels' past and then the first one's present."""
        moments = self.moments(channels, rows)
        keep = np.append(moments.past, moments.present[0])
        return moments.gram[keep][:, keep]

    def residuals(self, channels: Sequence[int], weights: Floats, rows: Bools) -> Floats:
        """What the predictor leaves of the first channel; zero outside `rows`."""
        series = np.array([self.series[channel] for channel in channels])
        left = series[0] - weights.ravel() @ self.basis.features(series, series[:, :1]).reshape(weights.size, -1)
        trends = self.trends * rows
        return left * rows - _solve_trends(trends @ trends.T, trends @ left) @ trends

    def _with_trends(self, channel: int) -> Floats:
        if channel not in self._trend_products:
            self._trend_products[channel] = self._columns[0] @ self._blocks([channel], self.trends[:0]).T
        return self._trend_products[channel]

    def _extend_shared(self) -> None:
        known = (len(self._products) - len(self.trends)) // (self.basis.size + 1)
        added = self._blocks(range(known, len(self.series)), self.trends[:0])
        across = np.concatenate([added @ columns.T for columns in self._columns], axis=1)
        self._products = np.vstack([np.hstack([self._products, across.T]), np.hstack([across, added @ added.T])])
        self._columns.append(added)
        self._projected = self._project(self._products)

    def _blocks(self, channels: Sequence[int], trends: Floats, rows: Ints | None = None) -> Floats:
        """The trends, then each channel's present and past: at `rows`, or at all rows after the warm-up."""
        series = np.array([self.series[channel] for channel in channels])
        taken = slice(None) if rows is None else rows
        present = series[:, taken]
        columns = np.empty((len(trends) + len(series) * (self.basis.size + 1), present.shape[1]))
        blocks = columns[len(trends) :].reshape(len(series), self.basis.size + 1, -1)
        columns[: len(trends)], blocks[:, 0] = trends[:, taken], present
        if rows is None:
            self.basis.features(series, series[:, :1], out=blocks[:, 1:])
            return columns[:, self.warm_up :]
        blocks[:, 1:] = self.basis.features_at(series, rows, series[:, :1])
        return columns

    def _project(self, products: Floats) -> Floats:
        trends = len(self.trends)
        across = products[:trends, trends:]
        gram = products[trends:, trends:] - np.dot(across.T, _solve_trends(products[:trends, :trends], across))
        widths = np.r_[1, self.basis.widths]
        gram.flat[:: len(gram) + 1] += _NUGGET * self.trends.shape[1] * np.tile(widths**2, len(gram) // len(widths))
        return gram

    def _unreliable(self, missing: Bools) -> Bools:
        """Rows at which a channel's past is partly made up: at the start, and in and after a gap.

        Where short gaps are so many that this would cost much, the held values serve instead.
        """
        unreliable = np.arange(len(missing)) < self.warm_up
        if missing.any():
            starts, ends = np.flatnonzero(np.diff(missing, prepend=False, append=False)).reshape(-1, 2).T
            long = ends - starts > _SHORT_GAP * np.median(np.diff(np.flatnonzero(~missing), prepend=-1))
            affordable = min(self.warm_up, int(_SHARE_FOR_SHORT_GAPS * len(missing) / len(starts)))
            for start, end in zip(starts[long], ends[long], strict=True):
                unreliable[start : end + self.warm_up] = True
            unreliable[np.minimum(ends[:, None] + np.arange(affordable), len(missing) - 1)] = True
        return unreliable


def _solve_trends(products: Floats, across: Floats) -> Floats:
    # A gap can leave a trend without rows of its own.
    return np.dot(np.linalg.inv(products + 1e-6 * np.eye(len(products))), across)
