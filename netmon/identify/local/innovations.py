"""A node's innovations, as the residuals of a regularised ARX model of high order: [V] (8), (9)."""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np
from scipy.linalg import lapack

from netmon.identify.design import Design
from netmon.identify.evidence import posterior
from netmon.model.arrays import Bools, Floats, Ints

ARX_LAGS = 50

# α = 0 leaves an input out.
_ALPHAS = (0.0, 0.35, 0.6, 0.8, 0.92)
# The paper adds its penalty to ΦᵀΦ/N as it is, so that its weight depends on the units. Here the signals are
# standardised and the weight is light, since shrunken innovations bias a module that takes them as inputs.
_WEIGHTS = (1e-4, 1e-2)
_NEGLIGIBLE = 1e-5  # a lag whose prior variance is below this is left out of the solve


def innovations(design: Design, channels: Sequence[int], redraws: int = 0) -> tuple[Floats, Bools]:
    """What the past of all `channels` leaves of the first one, at unit variance, and the rows where that is unknown.

    The estimate is the first row. Under it are `redraws` more, from models drawn within its uncertainty.
    """
    rows, lags = design.usable_rows(channels), design.basis.size
    whole, early = design.gram(channels, rows), design.gram(channels, rows & (np.cumsum(rows) <= rows.sum() // 2))
    halves = early, whole - early

    @cache
    def validation_error(weight: float, alphas: tuple[float, ...]) -> float:
        fits = [np.r_[regularised(half, weight, alphas, lags), -1] for half in halves]
        return sum(fit @ other @ fit for fit, other in zip(fits, halves[::-1], strict=True))

    common = [(alpha,) * len(channels) for alpha in _ALPHAS[1:3]]
    weight, alphas = min(product(_WEIGHTS, common), key=lambda choice: validation_error(*choice))
    for k in range(len(channels)):
        options = [(*alphas[:k], alpha, *alphas[k + 1 :]) for alpha in _ALPHAS]
        alphas = min(options, key=lambda option: validation_error(weight, option))
    taps = np.tile(regularised(whole, weight, alphas, lags), (1 + redraws, 1))
    used, normal = _normal_matrix(whole, weight, alphas, lags)
    if redraws and len(used):
        fitted = posterior(normal, whole[used, -1], whole[-1, -1])
        draws = np.random.default_rng(0).standard_normal((redraws, len(used)))
        taps[1:, used] += draws @ fitted.root * np.sqrt(max(fitted.residual, 0) / rows.sum())
    residuals = np.array([design.residuals(channels, each.reshape(-1, lags), rows) for each in taps])
    return residuals / max(residuals[0, rows].std(), 1e-12), ~rows


def regularised(gram: Floats, weight: float, alphas: Sequence[float], lags: int) -> Floats:
    """Least squares with weight · diag(1, 1/α, 1/α², …) added to ΦᵀΦ for each input. `gram` ends with the output."""
    (used, normal), taps = _normal_matrix(gram, weight, alphas, lags), np.zeros(len(gram) - 1)
    if len(used):
        taps[used] = lapack.dposv(normal.T, gram[used, -1], overwrite_a=True)[1]
    return taps


def _normal_matrix(gram: Floats, weight: float, alphas: Sequence[float], lags: int) -> tuple[Ints, Floats]:
    variances = np.concatenate([(alpha > 0) * alpha ** np.arange(lags) for alpha in alphas]) / weight
    used = np.flatnonzero(variances > _NEGLIGIBLE)
    normal = gram[used][:, used]
    normal.flat[:: len(used) + 1] += 1 / variances[used]
    return used, normal
