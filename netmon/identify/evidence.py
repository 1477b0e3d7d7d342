"""The marginal likelihood and posterior of a linear predictor, from its Gram matrix alone.

With y = Φθ + e, e ~ N(0, σ²I) and θ ~ N(0, σ²Λ⁻¹), the rows × rows matrix V of [R] (4.18) is never formed:
yᵀV⁻¹y and det V follow from A = ΦᵀΦ + Λ by the matrix inversion and determinant lemmas.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from netmon.identify.kernels import Dictionary
from netmon.model.arrays import Bools, Floats

# λ is a link's size beside the target's noise. Its prior is exponential, [R] (4.8), with this rate γ.
RATE = 3.0
# The prior's tail is flat from here, or a signal that is free of noise could not be fitted.
_LEAST_LOG_PRIOR = -5.0
_SMALLEST_CENTRE = 0.1
_KERNEL_SCALES = np.array([0.7, 2.1, 6.3, 19.0])
_SHAPE_SCALES = np.array([0.4, 1.2, 3.6])
_SHAPES_SHARE = 0.6
# A shape is never exactly right: this much of a broad kernel goes with it.
_SHAPE_SLACK = 0.02


@dataclass(frozen=True, eq=False)
class Posterior:
    """[R] (4.7), (4.15). The covariance of θ is σ² times `root.T @ root`."""

    mean: Floats
    root: Floats  # the inverse of A's lower Cholesky factor
    residual: float  # σ² yᵀV⁻¹y
    log_determinant: float  # of A


def posterior(normal: Floats, cross: Floats, energy: float) -> Posterior:
    """From A = ΦᵀΦ + Λ, Φᵀy and yᵀy."""
    factor, failed = lapack.dpotrf(normal, lower=True)
    if failed:
        raise np.linalg.LinAlgError("the predictor's normal matrix is not positive definite")
    root = lapack.dtrtri(factor, lower=True)[0]
    explained = root @ cross
    return Posterior(explained @ root, root, energy - explained @ explained, 2 * np.log(factor.diagonal()).sum())


@dataclass(frozen=True, eq=False)
class Verdicts:
    """For each candidate source: how much better the target is predicted with it than without."""

    log_bayes_factors: Floats
    priors: Floats  # Λ⁻¹: the dictionary's kernels and scales, weighted by their posterior probabilities


def weigh(moments: Floats, rows: float, book: Dictionary, own: Bools) -> Verdicts:
    """Average each candidate's marginal likelihood over the dictionary, λ and σ².

    `moments` holds, per candidate, the Gram matrix of its columns and then the target, once the other sources are
    accounted for. The target's `own` past takes broad kernels only.
    """
    count, size = len(moments), moments.shape[-1] - 1
    gram, cross, energy = moments[:, :size, :size].reshape(count, -1), moments[:, :size, size], moments[:, size, size]
    kernels = book.kernels.reshape(len(book.kernels), -1)
    kernel_reach = gram @ kernels.T / rows  # the variance that a link drawn from each kernel would add
    shape_reach = gram @ book.shape_kernels.T / rows
    shape_fit = (cross @ book.shapes.T) ** 2 / (shape_reach * (rows * energy)[:, None])

    # The grid of λ is centred on each candidate's apparent size, since a few points must do.
    _, loose_left = _with_prior(moments, book.precisions[-1] * (kernel_reach[:, -1] * 1e-5)[:, None, None])
    apparent = np.maximum(1 / (loose_left / energy) - 1 - 2 * size / rows, shape_fit.max(axis=1))
    centre = np.sqrt(np.maximum(apparent, _SMALLEST_CENTRE**2))[:, None]

    scales = centre * _KERNEL_SCALES
    variance = scales[:, None] ** 2 / kernel_reach[..., None]  # candidates × kernels × scales
    log_det, left = _with_prior(moments[:, None, None], book.precisions[:, None] / variance[..., None, None])
    log_det += size * np.log(variance) + book.log_determinants[:, None]
    by_kernel = _log_prior(scales)[:, None] - (log_det + rows * np.log(left / energy[:, None, None])) / 2
    by_kernel += np.log((1 - _SHAPES_SHARE) / len(kernels))

    scales = centre * _SHAPE_SCALES
    spread = rows * scales**2  # candidates × scales
    by_shape = -rows / 2 * np.log1p(-(spread / (1 + spread))[..., None] * shape_fit[:, None])
    by_shape += (_log_prior(scales) - np.log1p(spread) / 2 + np.log(_SHAPES_SHARE))[..., None] + book.log_shape_weights
    by_shape[own] = -np.inf

    best = np.maximum(by_kernel.max(axis=(1, 2)), by_shape.max(axis=(1, 2)))[:, None, None]
    kernel_odds, shape_odds = np.exp(np.maximum(by_kernel - best, -50)), np.exp(np.maximum(by_shape - best, -50))
    total = kernel_odds.sum(axis=(1, 2)) + shape_odds.sum(axis=(1, 2))
    shape_sizes = (scales[:, None] ** 2 @ shape_odds)[:, 0]
    kernel_sizes = (kernel_odds * variance).sum(axis=2)
    kernel_sizes[:, -1] += _SHAPE_SLACK * shape_sizes.sum(axis=1) / kernel_reach[:, -1]
    priors = (kernel_sizes @ kernels + (shape_sizes / shape_reach) @ book.shape_kernels) / total[:, None]
    return Verdicts(best[:, 0, 0] + np.log(total), priors.reshape(count, size, size))


def _with_prior(moments: Floats, precision: Floats) -> tuple[Floats, Floats]:
    """log det A and σ² yᵀV⁻¹y, both from one Cholesky factor of A bordered with the target."""
    bordered = np.zeros((*precision.shape[:-2], *moments.shape[-2:]))
    bordered[..., :-1, :-1] = precision
    bordered += moments
    pivots = np.linalg.cholesky(bordered).diagonal(axis1=-2, axis2=-1)
    return 2 * np.log(pivots[..., :-1]).sum(axis=-1), pivots[..., -1] ** 2


def _log_prior(scales: Floats) -> Floats:
    """The exponential prior's mass around each point of a grid whose steps are a factor of about e."""
    return np.maximum(np.log(RATE * scales) - RATE * scales, _LEAST_LOG_PRIOR)
