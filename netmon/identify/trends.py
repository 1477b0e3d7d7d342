"""Drift and cycles that several signals share. Left in, they would make each signal seem to drive the others."""

import numpy as np

from netmon.identify.screening import whiten
from netmon.model.arrays import Floats

_FEWEST_ROWS = 600
_DEGREE = 16
# Spectra are taken at half-cycle steps. The polynomials can follow this many steps.
_SLOW_STEPS = 10
# Twice the nats that the polynomials must add to a signal's own past. For a random walk they add about 50.
_DRIFT_EVIDENCE = 80.0
_DRIFT_POWER = 8.0
# A spectral line stands this far above its surroundings, which reach this many steps to each side.
_LINE_POWER = 12.0
_AROUND = 20
_MOST_LINES = 6


def shared_trends(series: Floats) -> Floats:
    """Rows of regressors: a constant and, only where the signals show them, polynomials and sinusoids.

    Each costs some of the evidence on slow links, so none is taken without cause.
    """
    count, rows = series.shape
    if count < 2 or rows < _FEWEST_ROWS:
        return np.ones((1, rows))
    series = series[:: max(1, count // 100)]  # what is shared shows in a sample
    enough = max(2, len(series) // 10)
    slow = np.polynomial.legendre.legvander(np.linspace(-1, 1, rows), _DEGREE).T
    fast = series - (series @ slow.T / np.vecdot(slow, slow)) @ slow
    # The filter is fitted without the slow part, or it would hide it.
    power = np.abs(np.fft.rfft(whiten(series, fitted_to=fast), 2 * rows)) ** 2 + 1e-300

    drifting = power[:, 1:_SLOW_STEPS].mean(axis=1) > _DRIFT_POWER * power[:, _SLOW_STEPS : 4 * _SLOW_STEPS].mean(
        axis=1
    )
    with_drift, without = ((whiten(each[drifting]) ** 2).sum(axis=1) + 1e-300 for each in (series, fast))
    drift = np.count_nonzero(rows * np.log(with_drift / without) > _DRIFT_EVIDENCE) >= enough
    trends = list(slow if drift else slow[:1])
    for step in _lines(power, enough):
        phase = np.pi * step * np.arange(rows) / rows
        # A changing amplitude makes up for a frequency that lies between two steps.
        trends += [wave(phase) * envelope for wave in (np.cos, np.sin) for envelope in slow[:3]]
    return np.array(trends)


def _lines(power: Floats, enough: int) -> list[int]:
    """The steps at which `enough` of the spectra have a line, the highest first."""
    # The geometric mean is little moved by the line itself. For an exponential distribution it is the mean over e^γ.
    logs = np.log(power)
    logs[:, 0] = logs[:, 1]  # the mean was taken out
    sums = np.cumsum(np.pad(logs, ((0, 0), (_AROUND + 1, _AROUND)), mode="reflect"), axis=1)
    heights = logs - (sums[:, 2 * _AROUND + 1 :] - sums[:, : -2 * _AROUND - 1]) / (2 * _AROUND + 1) - np.euler_gamma
    standing = heights[:, _SLOW_STEPS - 2 :] > np.log(_LINE_POWER)
    steps = np.flatnonzero(standing.sum(axis=0) >= enough) + _SLOW_STEPS - 2
    lines: list[int] = []
    for step in steps[np.argsort(-heights[:, steps].sum(axis=0))].tolist():
        if all(abs(step - line) > 3 for line in lines):
            lines.append(step)
    return lines[:_MOST_LINES]
