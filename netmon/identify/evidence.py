"""The marginal likelihood and posterior of a linear predictor, from its Gram matrix alone.

With y = Φθ + e, e ~ N(0, σ²I) and θ ~ N(0, σ²Λ⁻¹), the rows × rows matrix V of [R] (4.18) is never formed:
yᵀV⁻¹y and det V follow from A = ΦᵀΦ + Λ by the matrix inversion and determinant lemmas.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from netmon.identify.kernels import Dictionary
from netmon.model.arrays import Bools, Floats

# λ's prior is flat from here on, or a signal that is free of noise could not be fitted.
_LEAST_LOG_PRIOR = -5.0
# The grids of λ, as multiples of a candidate's apparent size.
_KERNEL_SCALES = np.array([0.7, 2.1, 6.3])
_SHAPE_SCALES = np.array([0.4, 1.2, 3.6])
# A shape is never exactly right: this much of the broadest kernel goes with it.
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


class Verdicts(NamedTuple):
    """For each candidate source: how much better the target is predicted with it than without."""

    log_bayes_factors: Floats
    forms: Floats  # the posterior probability of each form
    sizes: Floats  # the posterior mean of log λ, for a source of usual swing
    priors: Floats  # Λ⁻¹ of the one Gaussian prior that stands in for the average

    def part(self, rows: slice) -> "Verdicts":
        return Verdicts(*(each[rows] for each in self))


def weigh(moments: Floats, rows: Floats | float, book: Dictionary, own: Bools) -> Verdicts:
    """Average each candidate's marginal likelihood over the forms, λ and σ².

    `moments` holds, per candidate, the Gram matrix of its columns and then the target, over that many `rows`, once
    the other sources are accounted for. A target's `own` past takes broad kernels only.
    """
    log_weights = np.log(book.weights)
    count, size, kernels = len(moments), moments.shape[-1] - 1, len(book.kernels)
    gram, cross, energy = moments[:, :size, :size].reshape(count, -1), moments[:, :size, size], moments[:, size, size]
    rows = np.broadcast_to(rows, count)[:, None]
    flat_kernels = book.kernels.reshape(kernels, -1)
    # Each form is scaled by the variance that a link drawn from it would add, which frees λ of all units.
    kernel_reach = gram @ flat_kernels.T / rows
    shape_reach = gram @ book.shape_kernels.T / rows
    shape_fit = (cross @ book.shapes.T) ** 2 / (shape_reach * rows * energy[:, None])

    _, loose_left = _with_prior(moments, book.precisions[-1] * (1e-5 * kernel_reach[:, -1:, None]))
    loose_fit, best_fit = (energy / loose_left - 1)[:, None], shape_fit.max(axis=1, keepdims=True)
    centre = np.sqrt(np.maximum(np.maximum(loose_fit - 2 * size / rows, best_fit), 30 / rows))

    # A source that swings widely, for the size of its fresh moves, would make a larger link of the same gain.
    fresh = np.linalg.cholesky(moments[:, :4, :4])[:, -1:, -1] ** 2 / rows
    swing = np.where(own[:, None], 1.0, np.clip(np.sqrt(kernel_reach[:, -1:] / (3 * fresh)), 0.3, 3.0))
    rate = book.rate / swing

    shape_scales = centre * _SHAPE_SCALES
    spread = rows * shape_scales**2
    by_shape = np.log1p(-(spread / (1 + spread))[..., None] * shape_fit[:, None])  # candidates × scales × shapes
    by_shape *= -rows[..., None] / 2
    by_shape += (_log_mass(rate * shape_scales) - np.log1p(spread) / 2)[..., None]
    by_shape += log_weights[kernels:]
    by_shape[own] = -np.inf

    # A strong link's weights can be much larger than their effect, where they take differences of a slow source.
    kernel_scales = centre * np.clip(2 * centre, 1, 3) * _KERNEL_SCALES
    variance = kernel_scales[..., None] ** 2 / kernel_reach[:, None]  # candidates × scales × kernels
    by_kernel = np.full(variance.shape, -np.inf)
    # The kernels cost the most, so a candidate that no more than chance would fit is judged by the shapes alone.
    serious = own | ((rows * loose_fit > size + 1.5 * np.sqrt(2 * size)) | (rows * best_fit > 6))[:, 0]
    log_det, left = _with_prior(moments[serious, None, None], book.precisions / variance[serious, ..., None, None])
    log_det += size * np.log(variance[serious]) + book.log_determinants
    by_kernel[serious] = -(log_det + rows[serious, None] * np.log(left / energy[serious, None, None])) / 2
    by_kernel += _log_mass(rate * kernel_scales)[..., None] + np.where(own[:, None], 0, log_weights[:kernels])[:, None]

    best = np.maximum(by_kernel.max(axis=(1, 2)), by_shape.max(axis=(1, 2)))[:, None, None]
    kernel_odds, shape_odds = np.exp(np.maximum(by_kernel - best, -50)), np.exp(np.maximum(by_shape - best, -50))
    forms = np.concatenate([kernel_odds.sum(axis=1), shape_odds.sum(axis=1)], axis=1)
    total = forms.sum(axis=1, keepdims=True)
    sizes = np.vecdot(kernel_odds.sum(axis=2), np.log(kernel_scales))
    sizes += np.vecdot(shape_odds.sum(axis=2), np.log(shape_scales))
    by_shapes = (shape_scales[:, None] ** 2 @ shape_odds)[:, 0]
    by_kernels = (kernel_odds * variance).sum(axis=1)
    by_kernels[:, -1] += _SHAPE_SLACK * by_shapes.sum(axis=1) / kernel_reach[:, -1]
    priors = (by_kernels @ flat_kernels + (by_shapes / shape_reach) @ book.shape_kernels) / total
    return Verdicts(
        log_bayes_factors=best[:, 0, 0] + np.log(total[:, 0] / np.where(serious, 1, book.weights[kernels:].sum())),
        forms=forms / total,
        sizes=sizes / total[:, 0] - np.log(swing[:, 0]),
        priors=priors.reshape(count, size, size),
    )


def _with_prior(moments: Floats, precision: Floats) -> tuple[Floats, Floats]:
    """log det A and σ² yᵀV⁻¹y, both from one Cholesky factor of A bordered with the target."""
    bordered = np.zeros((*precision.shape[:-2], *moments.shape[-2:]))
    bordered[..., :-1, :-1] = precision
    bordered += moments
    pivots = np.linalg.cholesky(bordered).diagonal(axis1=-2, axis2=-1)
    return 2 * np.log(pivots[..., :-1]).sum(axis=-1), pivots[..., -1] ** 2


def _log_mass(rate_times_scale: Floats) -> Floats:
    """λ's prior mass around each point of a grid whose steps are a factor of about e.

    [R] (4.8) is exponential. This is the sum of two exponentials, of the same mean: a link of no size is no link.
    """
    mass = 2 * (np.log(2 * rate_times_scale) - rate_times_scale)
    return np.where(rate_times_scale > 1, np.maximum(mass, _LEAST_LOG_PRIOR), mass)
