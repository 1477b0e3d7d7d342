"""The marginal likelihood and posterior of a linear predictor, from its Gram matrix alone.

With y = Φθ + e, e ~ N(0, σ²I) and θ ~ N(0, σ²Λ⁻¹), the rows × rows matrix V of [R] (4.18) is never formed:
yᵀV⁻¹y and det V follow from A = ΦᵀΦ + Λ by the matrix inversion and determinant lemmas.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from netmon.identify.kernels import Dictionary
from netmon.model.arrays import Bools, Floats

# λ's prior is flat from this many times its mean, or a signal that is free of noise could not be fitted.
_FLAT_FROM = 3.7
# The grids of λ, as multiples of a candidate's apparent size.
_KERNEL_SCALES = np.array([0.7, 2.1, 6.3])
_SHAPE_SCALES = np.array([0.4, 1.2, 3.6])
# A shape is never exactly right: this much of the broadest kernel goes with it.
_SHAPE_SLACK = 0.02

identity = cache(np.identity)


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


def invert(blocks: Floats) -> Floats:
    """A few small covariances' inverses. numpy's call would cost more."""
    _, inverses, failed = zip(*(lapack.dposv(block, identity(len(block))) for block in blocks), strict=True)
    if any(failed):
        raise np.linalg.LinAlgError("a covariance is not positive definite")
    return np.array(inverses)


class Verdicts(NamedTuple):
    """For each candidate source: how much better the target is predicted with it than without."""

    log_bayes_factors: Floats
    forms: Floats  # the posterior probability of each form
    sizes: Floats  # the posterior means of the kernels' log size and the shapes' log gain, each times its probability
    priors: Floats  # Λ⁻¹ of the one Gaussian prior that stands in for the average

    def part(self, rows: slice) -> "Verdicts":
        return Verdicts(*(each[rows] for each in self))


def weigh(
    moments: Floats, rows: Floats | float, book: Dictionary, own: Bools, feedback: Floats | None = None
) -> Verdicts:
    """Average each candidate's marginal likelihood over the forms, λ and σ².

    `moments` holds, per candidate, the Gram matrix of its columns and then the target, over that many `rows`, once
    the other sources are accounted for. A target's `own` past takes broad kernels only. `feedback` has, per candidate,
    the weights of that past, 1 - A(q); a response G reaches the prediction as A(q) G(q).
    """
    size = moments.shape[-1] - 1
    feedback = np.tile(0.7 * np.eye(1, size), (len(moments), 1)) if feedback is None else feedback
    filters = identity(size) - (feedback @ book.products).reshape(-1, size, size)
    each = _Candidates(moments, np.full(len(moments), rows)[:, None], book, own, filters)
    kernel_scales, by_kernel = each.by_kernel()
    shape_scales, by_shape = each.by_shape()
    best = np.maximum(by_kernel.max(axis=(1, 2)), by_shape.max(axis=(1, 2)))
    kernel_odds, shape_odds = (np.exp(np.maximum(by - best[:, None, None], -50)) for by in (by_kernel, by_shape))
    forms = np.concatenate([kernel_odds.sum(axis=1), shape_odds.sum(axis=1)], axis=1)
    total = forms.sum(axis=1)

    kernels = len(book.kernels)
    sizes = np.vecdot(kernel_odds.sum(axis=2), np.log(kernel_scales / each.swing))
    gains = np.vecdot(shape_odds.sum(axis=2), np.log(shape_scales)) - np.vecdot(
        forms[:, kernels:], np.log(each.unit_size)
    )
    of_kernels = (kernel_scales[:, None] ** 2 @ kernel_odds)[:, 0]
    of_shapes = (shape_scales[:, None] ** 2 @ shape_odds)[:, 0]
    of_kernels[:, -1] += _SHAPE_SLACK * of_shapes.sum(axis=1)
    shaped = ((of_shapes / each.shape_reach) @ book.shape_kernels).reshape(-1, size, size)
    priors = ((of_kernels / each.kernel_reach) @ each.flat_kernels).reshape(
        -1, size, size
    ) + filters.mT @ shaped @ filters
    return Verdicts(
        log_bayes_factors=best + np.log(total / np.where(each.serious, 1, book.weights[kernels:].sum())),
        forms=forms / total[:, None],
        sizes=(np.array([sizes, gains]) / total).T,
        priors=priors / total[:, None, None],
    )


class _Candidates:
    """Gives log prior plus log likelihood ratio on a grid: candidates × values of λ × forms."""

    def __init__(self, moments: Floats, rows: Floats, book: Dictionary, own: Bools, filters: Floats) -> None:
        self.moments, self.rows, self.book, self.own = moments, rows, book, own
        size = moments.shape[-1] - 1
        gram, cross = moments[:, :size, :size].reshape(len(moments), -1), moments[:, :size, size]
        self.energy = moments[:, size, size, None]
        # Each form is scaled by the variance that a link drawn from it would add, which frees λ of all units.
        self.flat_kernels = book.kernels.reshape(len(book.kernels), -1)
        self.kernel_reach = gram @ self.flat_kernels.T / rows
        filtered = (filters @ moments[:, :size, :size] @ filters.mT).reshape(len(moments), -1)
        self.shape_reach = filtered @ book.shape_kernels.T / rows + 1e-12 * self.kernel_reach[:, -1:]
        self.shape_fit = (np.matvec(filters, cross) @ book.shapes.T) ** 2 / (self.shape_reach * rows * self.energy)

        broadest = self.kernel_reach[:, -1:]
        loose_left = _pivots(moments, book.precisions[-1], 1e-5 * broadest[:, 0])[:, -1:] ** 2
        loose_fit, best_fit = self.energy / loose_left - 1, self.shape_fit.max(axis=1, keepdims=True)
        self.apparent = np.sqrt(np.maximum(np.maximum(loose_fit - 2 * size / rows, best_fit), 30 / rows))
        # The kernels cost the most, so a candidate that fits no better than chance is judged by the shapes alone.
        self.serious = own | ((rows * loose_fit > size + 1.5 * np.sqrt(2 * size)) | (rows * best_fit > 6))[:, 0]
        # A source that swings widely, for the size of its fresh moves, would make a larger link of the same gain.
        fresh = np.linalg.cholesky(moments[:, :4, :4])[:, -1:, -1] ** 2 / rows
        self.swing = np.where(own[:, None], 1.0, np.sqrt(broadest / (3 * fresh)).clip(0.3, 3.0))
        self.unit_size = np.sqrt(self.shape_reach / fresh).clip(0.02, 3.0)  # λ of each shape at a gain of one

    def by_shape(self) -> tuple[Floats, Floats]:
        scales = self.apparent * _SHAPE_SCALES
        spread = self.rows * scales**2
        logs = np.log1p(-(spread / (1 + spread))[..., None] * self.shape_fit[:, None])
        logs *= -self.rows[..., None] / 2
        logs += _log_mass(scales[..., None], self.book.gain * self.unit_size[:, None])
        logs += np.log(self.book.weights[len(self.book.kernels) :]) - np.log1p(spread)[..., None] / 2
        logs[self.own] = -np.inf
        return scales, logs

    def by_kernel(self) -> tuple[Floats, Floats]:
        book, some = self.book, self.serious
        # A strong link's weights can be much larger than their effect, where they take differences of a slow source.
        scales = self.apparent * (2 * self.apparent).clip(1, 3) * _KERNEL_SCALES
        variance = scales[some, :, None] ** 2 / self.kernel_reach[some, None]
        log_pivots = np.log(_pivots(self.moments[some, None, None], book.precisions, 1 / variance))
        log_det = 2 * log_pivots[..., :-1].sum(axis=-1) + book.kernels.shape[1] * np.log(variance)
        log_left = 2 * log_pivots[..., -1] - np.log(self.energy[some, None])
        logs = np.full((*scales.shape, len(book.kernels)), -np.inf)
        logs[some] = -(log_det + book.log_determinants + self.rows[some, None] * log_left) / 2
        logs += (
            _log_mass(scales, book.size * self.swing)[..., None]
            + np.log(book.weights[: len(book.kernels)]) * ~self.own[:, None, None]
        )
        return scales, logs


def _log_mass(scales: Floats, mean: Floats) -> Floats:
    """λ's prior mass around each point of a grid whose steps are a factor of about e.

    [R] (4.8) is exponential. This is the sum of three exponentials, of the same mean: a link of no size is no link.
    """
    log_capped = np.minimum(np.log(scales) - np.log(mean), math.log(_FLAT_FROM))
    return 3 * (log_capped - np.minimum(scales / mean, _FLAT_FROM)) + math.log(27 / 2)


def _pivots(moments: Floats, precision: Floats, scale: Floats) -> Floats:
    """Of the Cholesky factor of A bordered with the target. Squared, the last is σ² yᵀV⁻¹y and the rest give det A."""
    bordered = precision * scale[..., None, None]
    bordered += moments
    return np.asarray(np.linalg.cholesky(bordered), float).diagonal(axis1=-2, axis2=-1)
