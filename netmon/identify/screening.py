"""Shortlist each target's candidates in a large plant, by one matrix product over all pairs."""

import numpy as np
from numpy.typing import NDArray

from netmon.identify.basis import LagBasis
from netmon.model.arrays import Floats

_OWN_LAGS = 4
_LONGEST = 16


def whiten(series: Floats, fitted_to: Floats | None = None) -> Floats:
    """What a few of its own lags leave of each signal, less its mean."""
    sample = series if fitted_to is None else fitted_to
    rows = series.shape[1] - _OWN_LAGS
    lagged = [sample[:, lag : lag + rows] for lag in range(_OWN_LAGS + 1)]
    gram = np.empty((len(series), _OWN_LAGS + 1, _OWN_LAGS + 1))
    for i, j in zip(*np.triu_indices(_OWN_LAGS + 1), strict=True):
        gram[:, i, j] = gram[:, j, i] = np.vecdot(lagged[i], lagged[j])
    weights = np.linalg.solve(gram[:, :-1, :-1] + 1e-6 * np.eye(_OWN_LAGS), gram[:, :-1, -1:])
    left = series[:, _OWN_LAGS:].copy()
    for lag in range(_OWN_LAGS):
        left -= weights[:, lag] * series[:, lag : lag + rows]
    whitened = np.zeros_like(series)
    whitened[:, _OWN_LAGS:] = left - left.mean(axis=1, keepdims=True)
    return whitened


def unit_energy(series: Floats) -> Floats:
    return series / np.sqrt(np.vecdot(series, series) + 1e-300)[:, None]


def shortlists(whitened: NDArray[np.float32], residuals: Floats, span: int) -> list[list[int]]:
    """For each row of `residuals`, the signals whose past it follows more than chance would, the best first.

    A whitened signal's sums over separate bins of lags are orthogonal, so their squared correlations add up.
    """
    signals, rows = whitened.shape
    bins = LagBasis((0, 1, 2, 4, 6, 9, 14, 26, *(4**power for power in range(3, 6) if 4**power <= span + 16)))
    # Summing the residual's future is the same as summing each signal's past, and there are fewer residuals.
    ahead = bins.features(unit_energy(residuals)[:, ::-1])[..., ::-1].astype(np.float32)
    scores = (ahead.reshape(-1, rows) @ whitened.T).reshape(len(residuals), bins.size, signals)
    scores = scores**2 * (rows / bins.widths[:, None]).astype(np.float32)
    # A response fills a few bins in a row. Each bin taken must pay for its degree of freedom.
    run = best = scores[:, 0] - 2
    for column in range(1, bins.size):
        run = np.maximum(run, 0) + scores[:, column] - 2
        best = np.maximum(best, run)
    order = np.argsort(-best, axis=1)[:, :_LONGEST]
    least = 2 * np.log(signals)
    return [[k for k in some.tolist() if score[k] > least] for some, score in zip(order, best, strict=True)]
