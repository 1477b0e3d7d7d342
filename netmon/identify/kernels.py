"""Priors on an impulse response: the kernels, and the dictionary of them that the search averages over.

[R] is E.-E. Răclaru, "Topology detection using Bayesian statistics", MSc thesis, TU Eindhoven, 2018.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from netmon.identify.basis import LagBasis
from netmon.model.arrays import Floats

# Keeps every kernel invertible, as a share of its diagonal.
_JITTER = 1e-4


def stable_spline(lags: int, beta: float) -> Floats:
    """Smooth responses that die out, over the lags 1 to `lags`: [R] (3.21)."""
    s, t = np.ogrid[1 : lags + 1, 1 : lags + 1]
    later = np.maximum(s, t)
    return np.exp(-beta * (s + t + later)) / 2 - np.exp(-3 * beta * later) / 6


def diagonal_correlated(lags: int, decay: float, correlation: float) -> Floats:
    """Responses of size `decay` ** lag, whose neighbouring lags have the given correlation."""
    s, t = np.ogrid[:lags, :lags]
    return decay**s * decay**t * (correlation ** np.arange(lags))[np.abs(s - t)]


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Broad kernels, which fit anything, and shapes: kernels of rank one, which find a weak link of a usual form."""

    kernels: Floats  # kernels × columns × columns
    precisions: Floats  # their inverses
    log_determinants: Floats
    shapes: Floats  # shapes × columns
    shape_kernels: Floats  # shapes × columns²: each shape's outer product
    log_shape_weights: Floats


@cache
def dictionary(basis: LagBasis) -> Dictionary:
    lags = basis.span
    per_lag = [
        diagonal_correlated(lags, 0.55, 0.0),
        diagonal_correlated(lags, 0.85, 0.0),
        stable_spline(lags, 0.15),
    ]
    kernels = [basis.averaged(basis.averaged(kernel).T) for kernel in per_lag]
    # Every column has an equal say in the step response, however long ago its lags.
    kernels.append(np.diag(1.0 / (basis.widths * np.sqrt(basis.edges[1:]))) ** 2)
    stack = np.array([k / np.trace(k) for k in kernels])
    stack += _JITTER * (stack * np.eye(basis.size) + _JITTER * stack[-1])
    shapes, weights = _dead_time_shapes(basis)
    return Dictionary(
        kernels=stack,
        precisions=np.linalg.inv(stack),
        log_determinants=np.linalg.slogdet(stack).logabsdet,
        shapes=shapes,
        shape_kernels=np.einsum("ai,aj->aij", shapes, shapes).reshape(len(shapes), -1),
        log_shape_weights=np.log(weights / weights.sum()),
    )


def _dead_time_shapes(basis: LagBasis) -> tuple[Floats, Floats]:
    """A lag with dead time, as a predictor that also has the target's past sees it: a pulse, then a tail."""
    lag = np.arange(basis.span)
    shapes, weights = [], []
    for column, (start, width) in enumerate(zip(basis.edges, basis.widths, strict=False)):
        pulse = np.eye(basis.size)[column] / width
        forms = [pulse]
        for settling in (3.0, 10.0, 40.0, 160.0):
            if width <= settling <= min(basis.span / 3, 16 * (start + 1)):
                tail = basis.averaged(np.exp(-lag / settling) * (lag >= start + width)) / settling
                tail *= np.exp((start + width) / settling)
                forms += [pulse + area * tail for area in (-0.7, 1.0, 3.0, settling / width)]
        share = np.log1p(width / (start + 1))  # dead times are spread evenly on a log scale
        shapes += forms
        weights += [share / 4] + [0.75 * share / len(forms)] * (len(forms) - 1)
    return np.array(shapes), np.array(weights)
