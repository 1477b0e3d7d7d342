"""The series that may serve as regressors, called channels, and the Gram matrix of each target's regression."""

from collections.abc import Sequence

import numpy as np

from netmon.identify.basis import LagBasis
from netmon.model.arrays import Bools, Floats

# Up to this many channels, one Gram matrix of them all is cheaper than one per target.
SHARED_CHANNELS = 48
# As if each channel had this much sensor noise, in variance: exact copies and formulas would be singular.
_NUGGET = 1e-8
_SHORT_GAP = 5
_ROWS_AT_ONCE = 4096


class Design:
    def __init__(self, basis: LagBasis, series: Floats, missing: Bools, trends: Floats) -> None:
        """`trends` are rows of regressors that every target gets for nothing."""
        self.basis, self.trends = basis, trends
        self.series, self.missing = series, missing
        self.unreliable = self._unreliable(missing)
        self._shared: Floats | None = None
        self._shared_count = 0

    def add(self, series: Floats, missing: Bools) -> range:
        """Take in more channels, and give their numbers."""
        first = len(self.series)
        self.series, self.missing = np.r_[self.series, series], np.r_[self.missing, missing]
        self.unreliable = np.r_[self.unreliable, self._unreliable(missing)]
        return range(first, len(self.series))

    def usable_rows(self, channels: Sequence[int]) -> Bools:
        """Where the first channel has a reading, and the past of them all is known."""
        return ~(self.missing[channels[0]] | self.unreliable[list(channels)].any(axis=0))

    def gram(self, channels: Sequence[int], rows: Bools) -> Floats:
        """Of the channels' past and then the first one's present, over `rows`, with the trends projected out."""
        width, trends = self.basis.size + 1, len(self.trends)
        if len(self.series) <= SHARED_CHANNELS or max(channels) < self._shared_count:
            if self._shared is None or max(channels) >= self._shared_count:
                self._shared, self._shared_count = self._products(range(len(self.series))), len(self.series)
            blocks = trends + width * np.array(channels)[:, None] + np.arange(width)
            columns = np.r_[np.arange(trends), blocks.ravel()]
            gram = self._shared[columns][:, columns]
        else:
            gram = self._products(channels)
        if len(unused := np.flatnonzero(~rows[self.warm_up :]) + self.warm_up):
            gram -= self._products(channels, unused)
        blocks = trends + np.arange(len(channels) * width).reshape(-1, width)
        keep = np.r_[blocks[:, 1:].ravel(), trends]
        across = gram[:trends, keep]
        along = gram[:trends, :trends] + 1e-6 * np.eye(trends)
        gram = gram[keep][:, keep] - across.T @ np.linalg.solve(along, across)
        gram.flat[:: len(gram) + 1] += _NUGGET * rows.sum() * np.r_[np.tile(self.basis.widths, len(channels)), 1]
        return gram

    def residuals(self, channels: Sequence[int], weights: Floats, rows: Bools) -> Floats:
        """What the predictor leaves of the first channel; zero outside `rows`."""
        series = self.series[list(channels)]
        left = series[0] - weights.ravel() @ self.basis.features(series, series[:, :1]).reshape(weights.size, -1)
        trends = self.trends * rows
        along = trends @ trends.T + 1e-6 * np.eye(len(trends))
        return left * rows - np.linalg.solve(along, trends @ left) @ trends

    @property
    def warm_up(self) -> int:
        """Rows after a start or a long gap until enough of the past is known."""
        return min(self.basis.span, 8 + self.basis.span // 4)

    def _products(self, channels: Sequence[int], rows: np.ndarray | None = None) -> Floats:
        series = self.series[list(channels)]
        if rows is None:
            past, rows = self.basis.features(series, series[:, :1])[..., self.warm_up :], slice(self.warm_up, None)
        else:
            past = self.basis.features_at(series, rows, series[:, :1])
        columns = np.empty((len(self.trends) + len(series) * (self.basis.size + 1), past.shape[-1]))
        columns[: len(self.trends)] = self.trends[:, rows]
        blocks = columns[len(self.trends) :].reshape(len(series), self.basis.size + 1, -1)
        blocks[:, 0], blocks[:, 1:] = series[:, rows], past
        return columns @ columns.T

    def _unreliable(self, missing: Bools) -> Bools:
        """Rows at which a channel's past is mostly made up: at the start, and in and after a long gap."""
        unreliable = np.zeros(missing.shape, bool)
        unreliable[:, : self.warm_up] = True
        for channel in np.flatnonzero(missing.any(axis=1)):
            starts, ends = np.flatnonzero(np.diff(missing[channel], prepend=False, append=False)).reshape(-1, 2).T
            long = ends - starts > _SHORT_GAP * np.median(np.diff(np.flatnonzero(~missing[channel])))
            for start, end in zip(starts[long], ends[long], strict=True):
                unreliable[channel, start : end + min(self.warm_up, end - start)] = True
        return unreliable
