"""Step 1 of [V]: the signals that can matter to a target, by the non-causal Wiener filter."""

import numpy as np
from scipy.linalg import solve, solve_toeplitz
from scipy.signal import lfilter

from netmon.identify.thesis.rational import delayed
from netmon.model.arrays import Floats

REACH = 20  # samples on either side
RHO = 0.18
MOST_NEIGHBOURS = 15

_WHITENING_LAGS = 10


def locality(series: Floats, target: int) -> list[int]:
    """The target's parents, children and their parents, and the signals that share its disturbance.

    The paper's ρ depends on the units, so each signal is whitened and scaled first, which keeps the filter's zeros
    where they are. On a long record ρ falls with the filter's standard error, so that weak neighbours stay.
    """
    white, taps = np.array([_whitened(signal) for signal in series]), 2 * REACH + 1
    rows = white.shape[1]
    others = _most_correlated(white, target, min(MOST_NEIGHBOURS, max(1, rows // (2 * taps))))
    peaks = np.abs(np.fft.rfft(wiener_filter(white[others], white[target]), 256)).max(axis=1)
    return sorted(k for k, peak in zip(others, peaks, strict=True) if peak > min(RHO, 3 * np.sqrt(taps / rows)))


def wiener_filter(inputs: Floats, output: Floats) -> Floats:
    """Per input, the least-squares taps at the lags -REACH to REACH."""
    columns = np.hstack([delayed(np.r_[signal, np.zeros(REACH)], 0, 2 * REACH + 1)[REACH:] for signal in inputs])
    gram = columns.T @ columns + 1e-6 * len(output) * np.eye(columns.shape[1])
    return solve(gram, columns.T @ output, assume_a="pos").reshape(len(inputs), -1)


def _whitened(signal: Floats) -> Floats:
    covariances = np.array([signal[lag:] @ signal[: len(signal) - lag] for lag in range(_WHITENING_LAGS + 1)])
    white = lfilter(np.r_[1, -solve_toeplitz(covariances[:-1], covariances[1:])], [1], signal)[_WHITENING_LAGS:]
    return white / white.std()


def _most_correlated(white: Floats, target: int, count: int) -> list[int]:
    """As many other signals as one filter can take, by the energy of their cross-correlation with the target."""
    shifted = delayed(np.r_[white[target], np.zeros(REACH)], 0, 2 * REACH + 1)[REACH:]
    ranked = np.argsort(-((white @ shifted) ** 2).sum(axis=1))
    return [int(k) for k in ranked if k != target][:count]
