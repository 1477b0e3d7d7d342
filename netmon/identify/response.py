"""From a predictor's weights to what an engineer reads: impulse and step responses, gain and delay."""

import numpy as np
from scipy.linalg import lapack

from netmon.identify.basis import LagBasis
from netmon.model.arrays import Floats
from netmon.model.topology import Link, Response

_Z95 = 1.96
_RUNAWAY = 1e3


def link_from_response(
    source: str,
    target: str,
    *,
    probability: float,
    strength: float,
    impulse: Floats,
    spread: Floats,
    period: float,
    gain: float | None = None,
) -> Link:
    """`impulse` starts at lag 0, and its covariance is `spread @ spread.T`. The gain defaults to its sum."""
    response, step = band(impulse, spread), band(np.cumsum(impulse), np.cumsum(spread, axis=0))
    size = np.abs(impulse)
    marked = size >= 0.25 * size.max()
    certain = marked & (response.lower * response.upper > 0)
    delay = int(np.argmax(certain if certain.any() else marked)) * period
    gain = float(step.mean[-1]) if gain is None else gain
    return Link(source, target, probability, strength, gain, delay, response, step)


def module_responses(basis: LagBasis, weights: Floats, root: Floats) -> list[tuple[Floats, Floats, float]]:
    """Each source's impulse response, its spread and its gain, where A(q) y = Σ B_k(q) w_k + e and so G_k = B_k / A.

    `weights` has a row for the target's own past, then one per source. Their covariance is `root.T @ root`.
    """
    horizon = 2 * basis.span
    feedback = np.r_[1.0, -basis.per_lag(weights[0])]
    banded = np.repeat(feedback[None], horizon, axis=0).T
    drive = np.zeros((horizon, len(weights)))
    drive[0, 0], drive[1 : basis.span + 1, 1:] = 1.0, basis.per_lag(weights[1:]).T
    once = lapack.dtbtrs(banded, drive, uplo="L")[0]  # 1/A, then each G
    # A target that would run away by itself, held in check by a loop, is followed only until it has grown enough.
    once = once[: max(2, np.argmin(np.append(np.abs(once[:, 0]) < _RUNAWAY, False)))]
    banded = banded[:, : len(once)]
    twice = lapack.dtbtrs(banded, once[:, 1:], uplo="L")[0]
    # To first order δG = (δB - G δA) / A.
    by_source, *by_own = basis.features(np.c_[once[:, 0], twice].T).transpose(0, 2, 1)
    roots = root.T.reshape(len(weights), basis.size, -1)
    # A target that integrates has no final value: its gain is how far it gets within the horizon.
    settles = feedback.sum() > 0 and abs(once[-1, 0]) < 0.5 * np.abs(once[:, 0]).max()
    gains = weights[1:] @ basis.widths / feedback.sum() if settles else once[:, 1:].sum(axis=0)
    return [
        (impulse, by_source @ block + own @ roots[0], float(gain))
        for impulse, own, block, gain in zip(once.T[1:], by_own, roots[1:], gains, strict=True)
    ]


def band(mean: Floats, spread: Floats) -> Response:
    margin = _Z95 * np.sqrt(np.einsum("ij,ij->i", spread, spread))
    return Response(mean, mean - margin, mean + margin)
