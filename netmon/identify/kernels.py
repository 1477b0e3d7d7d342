"""Priors on an impulse response: the kernels, and the dictionary of them that the search averages over.

[R] is E.-E. Răclaru, "Topology detection using Bayesian statistics", MSc thesis, TU Eindhoven, 2018.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from netmon.identify.basis import LagBasis
from netmon.model.arrays import Floats, Ints

# Keeps every kernel invertible, as a share of its diagonal.
_JITTER = 1e-4
_SHAPES_SHARE = 0.7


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
    """The prior on a response: the forms that it may take, and its size.

    Broad kernels fit anything. Shapes are kernels of rank one, which find a weaker link where it has a usual form.
    """

    kernels: Floats  # kernels × columns × columns
    precisions: Floats  # their inverses
    log_determinants: Floats
    shapes: Floats  # shapes × columns
    shape_kernels: Floats  # shapes × columns²: each shape's outer product
    delays: Ints  # per shape, the column at which it starts
    weights: Floats  # each form's prior probability: the kernels, then the shapes
    rate: float = 3.0  # γ of [R] (4.8): one over the mean of λ, a link's size beside the target's noise


@cache
def dictionary(basis: LagBasis) -> Dictionary:
    per_lag = [
        diagonal_correlated(basis.span, 0.45, 0.0),
        diagonal_correlated(basis.span, 0.85, 0.0),
        stable_spline(basis.span, 0.15),
    ]
    # The broadest comes last: in it, distant lags still have a say in the step response.
    broadest = np.diag(1.0 / (basis.widths**2 * basis.edges[1:]))
    kernels = np.array([*(basis.averaged(basis.averaged(kernel).T) for kernel in per_lag), broadest])
    kernels /= np.trace(kernels, axis1=1, axis2=2)[:, None, None]
    kernels += _JITTER * (kernels * np.eye(basis.size) + _JITTER * kernels[-1])

    by_delay = [_shapes_from(basis, column) for column in range(basis.size)]
    shapes = np.concatenate(by_delay)
    delays = np.repeat(np.arange(basis.size), [len(some) for some in by_delay])
    # Dead times are spread about evenly on a log scale.
    shares = (np.log1p(basis.widths / np.add(basis.edges[:-1], 3)) / np.bincount(delays))[delays]
    return Dictionary(
        kernels=kernels,
        precisions=np.linalg.inv(kernels),
        log_determinants=np.linalg.slogdet(kernels).logabsdet,
        shapes=shapes,
        shape_kernels=np.einsum("ai,aj->aij", shapes, shapes).reshape(len(shapes), -1),
        delays=delays,
        weights=np.r_[np.full(len(kernels), (1 - _SHAPES_SHARE) / len(kernels)), _SHAPES_SHARE * shares / shares.sum()],
    )


def _shapes_from(basis: LagBasis, column: int) -> list[Floats]:
    """Usual responses that start at this column.

    A predictor that also has the target's past sees a lag with dead time as a pulse and then a tail, whose area
    depends on whether the lag or the target's disturbance is the slower.
    """
    start, width = basis.edges[column], basis.widths[column]
    since = np.arange(basis.span) - start - width
    pulse = np.eye(basis.size)[column] / width
    shapes = [pulse]
    for settling in (3.0, 10.0, 40.0, 160.0):
        if width <= settling <= min(basis.span / 3, 16 * (start + 1)):
            tail = basis.averaged(np.exp(-np.abs(since) / settling) * (since >= 0)) / settling
            shapes += [pulse + area * tail for area in (-0.7, 1.0, 3.0, settling / width)]
    if column == 0:  # two equal lags in series
        ages = (np.arange(basis.span) + 0.5) / np.array([[1.5], [2.2], [3.3], [6.0]])
        shapes += list(basis.averaged(ages * np.exp(-ages)))
    return shapes
