"""Priors on an impulse response: the kernels, and the dictionary of them that the search averages over.

[R] is E.-E. Răclaru, "Topology detection using Bayesian statistics", MSc thesis, TU Eindhoven, 2018.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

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
    """The prior on a response: the forms that it may take, and its size.

    Broad kernels fit anything. Shapes are usual responses of unit peak gain, which find a weaker link.
    """

    kernels: Floats  # kernels × columns × columns
    precisions: Floats  # their inverses, bordered with zeros for the target
    log_determinants: Floats
    shapes: Floats  # shapes × columns
    shape_kernels: Floats  # shapes × columns²: each shape's outer product
    products: Floats  # columns × columns²: how each of a filter's weights passes a response's weights on
    likeness: Floats  # forms × forms: how far one form, once seen, speaks for another; each column sums to one
    weights: Floats  # each form's prior probability: the kernels, then the shapes
    size: float = 0.33  # a kernel's mean λ, the link's size beside the target's noise: 1/γ of [R] (4.8)
    gain: float = 0.8  # a shape's mean gain, in units of the two signals' fresh moves


class _Family(NamedTuple):
    share: float  # of the prior probability
    weights: Floats  # within the family
    likeness: Floats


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

    lags, chains, rings = _lags_with_dead_time(basis), _lags_in_series(basis.span), _resonances(basis.span)
    responses = np.array([*lags.values(), *chains, *rings])
    shapes = basis.averaged(responses / np.abs(np.fft.rfft(responses, 4 * basis.span)).max(axis=1, keepdims=True))
    columns, settlings = (np.array(each) for each in zip(*lags, strict=True))
    # Dead times are spread about evenly on a log scale.
    shares = (np.log1p(basis.widths / np.add(basis.edges[:-1], 3)) / np.bincount(columns))[columns]
    apart = ((columns[:, None] - columns) / 2) ** 2 + np.log(settlings[:, None] / settlings) ** 2
    families = [
        _Family(0.3, np.ones(len(kernels)), np.eye(len(kernels))),
        _Family(0.45, shares, np.exp(-apart / 2) * shares[:, None]),
        _Family(0.12, np.ones(len(chains)), np.ones((len(chains), len(chains)))),
        _Family(0.13, np.ones(len(rings)), np.ones((len(rings), len(rings)))),
    ]
    likeness = block_diag(*(family.likeness for family in families))
    return Dictionary(
        kernels=kernels,
        precisions=np.pad(np.linalg.inv(kernels), ((0, 0), (0, 1), (0, 1))),
        log_determinants=np.linalg.slogdet(kernels).logabsdet,
        shapes=shapes,
        shape_kernels=np.einsum("ai,aj->aij", shapes, shapes).reshape(len(shapes), -1),
        products=basis.averaged(basis.features(basis.per_lag(np.eye(basis.size))))
        .swapaxes(0, 1)
        .reshape(basis.size, -1),
        likeness=likeness / likeness.sum(axis=0),
        weights=np.concatenate([family.share * family.weights / family.weights.sum() for family in families]),
    )


def _lags_with_dead_time(basis: LagBasis) -> dict[tuple[int, float], Floats]:
    """First-order responses by the column in which they start and their time constant."""
    lag, responses = np.arange(basis.span), {}
    for column, (start, width) in enumerate(zip(basis.edges, basis.widths, strict=False)):
        since = lag - start - width // 2
        for settling in (0.3, 2.0, 4.5, 10.0, 22.0, 50.0, 110.0, 250.0):
            if width / 4 <= settling <= min(basis.span / 2, 30 * (start + 1)):
                responses[column, settling] = np.exp(-np.abs(since) / settling) * (since >= 0)
    return responses


def _lags_in_series(lags: int) -> list[Floats]:
    """The S-shaped responses of two or three equal lags."""
    ages = (np.arange(lags) + 0.5) / np.array([[1.2], [2.0], [3.2], [5.0]])
    return [*(ages * np.exp(-ages)), *(ages**2 * np.exp(-ages))]


def _resonances(lags: int) -> list[Floats]:
    lag = np.arange(lags)
    return [
        radius**lag * np.cos(np.pi * ((step + 0.5) / steps * lag + phase))
        for radius, steps in ((0.85, 12), (0.65, 5))
        for step in range(steps)
        for phase in (0, 1 / 3, 2 / 3)
    ]
