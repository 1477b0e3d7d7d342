"""The period of a grid, from the rates of the signals."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

_ROUND_SECONDS = (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30)
_ROUND_PERIODS = np.array(
    [
        *(step * scale for scale in (0.001, 0.01, 0.1) for step in (1, 2, 2.5, 5)),
        *(step * scale for scale in (1, 60) for step in _ROUND_SECONDS),
        *(3600 * hours for hours in (1, 2, 3, 4, 6, 8, 12, 24, 168)),
    ]
)


def typical_interval(times: ArrayLike) -> float:
    """Seconds from one reading to the next, unmoved by jitter, repeats and outages. NaN without two distinct times."""
    gaps = np.diff(np.unique(np.asarray(times, dtype=float)))
    if not gaps.size:
        return np.nan
    typical = np.quantile(gaps, 0.25, method="lower")  # a signal that reports by exception shows its scan in short gaps
    for _ in range(3):
        typical = gaps[(gaps > 0.3 * typical) & (gaps < 1.7 * typical)].mean()
    return float(typical)


def choose_period(intervals: Sequence[float]) -> float:
    """A round period at which at least half of the signals have a reading for each row."""
    interval = np.nanquantile(intervals, 0.5, method="higher")
    misfit = np.abs(np.log(_ROUND_PERIODS / interval))
    return float(_ROUND_PERIODS[misfit.argmin()] if misfit.min() < 0.06 else f"{interval:.3g}")
