"""The marginal likelihood J of [R] (4.18) with its gradient, and the hyperparameters that minimise it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from netmon.identify.evidence import posterior
from netmon.model.arrays import Floats, Ints

Kernel = Callable[[float], Floats]  # from the decay rate β

_BOUNDS = np.log([[1e-6, 1e3], [1e-3, 5.0]])  # of λ, and of β
_NUDGE = 1e-5


@dataclass(frozen=True, eq=False)
class Moments:
    """ΦᵀΣ⁻¹Φ, ΦᵀΣ⁻¹y and yᵀΣ⁻¹y, where Σ is the noise's covariance and Φ has one block of columns per input."""

    gram: Floats
    cross: Floats
    energy: float

    def of_columns(self, columns: Ints) -> "Moments":
        return Moments(self.gram[np.ix_(columns, columns)], self.cross[columns], self.energy)


@dataclass(frozen=True, eq=False)
class Marginal:
    cost: float  # J, less ½ log det(2πΣ) and the hyperprior's term
    mean: Floats  # (4.7), (4.15)
    root: Floats  # the posterior covariance is root.T @ root


def marginal(moments: Moments, priors: Sequence[Floats]) -> Marginal:
    """With each block of θ drawn from N(0, its prior). The priors may be singular."""
    roots = [_root(prior) for prior in priors]
    if not (rank := sum(map(len, roots))):
        return Marginal(moments.energy / 2, np.zeros(len(moments.cross)), np.zeros((0, len(moments.cross))))
    precision = np.eye(rank) + _block_product(roots, _block_product(roots, moments.gram).T)
    fitted, back = posterior(precision, _block_product(roots, moments.cross), moments.energy), [r.T for r in roots]
    cost = (fitted.residual + fitted.log_determinant) / 2
    return Marginal(cost, _block_product(back, fitted.mean), _block_product(back, fitted.root.T).T)


def priors_of(kernel: Kernel, hyper: Floats) -> list[Floats]:
    """λ² K(β) for each row (log λ, log β)."""
    return [scale**2 * kernel(beta) for scale, beta in np.exp(hyper)]


def cost_and_gradient(moments: Moments, kernel: Kernel, hyper: Floats, rate: float) -> tuple[float, Floats]:
    """J with the exponential hyperprior of rate γ (4.8), and its derivative by each entry of `hyper`."""
    priors, scales = priors_of(kernel, hyper), np.exp(hyper[:, 0])
    fitted = marginal(moments, priors)
    # dJ = ½ tr((ΦᵀV⁻¹Φ − ααᵀ) dP), with α = ΦᵀV⁻¹y and P the prior.
    absorbed = np.vstack([fitted.root @ moments.gram, moments.cross - moments.gram @ fitted.mean])
    gradient, size = np.empty(hyper.shape), len(priors[0])
    for k, (prior, scale, beta) in enumerate(zip(priors, scales, np.exp(hyper[:, 1]), strict=True)):
        block = slice(k * size, (k + 1) * size)
        slope = moments.gram[block, block] - absorbed[:, block].T @ absorbed[:, block]
        by_beta = (kernel(beta * (1 + _NUDGE)) - kernel(beta * (1 - _NUDGE))) / (2 * _NUDGE)
        gradient[k] = np.vdot(slope, prior) + rate * scale, scale**2 * np.vdot(slope, by_beta) / 2
    return fitted.cost + rate * scales.sum(), gradient


def tune(moments: Moments, kernel: Kernel, start: Floats, ties: Ints | None = None, rate: float = 0.0) -> Floats:
    """The rows (log λ, log β) of least J near `start`.

    Entries with the same number in `ties` move together, and those with a negative one stay where they are.
    """
    ties = np.arange(start.size).reshape(start.shape) if ties is None else ties
    free = ties >= 0
    _, first, variable = np.unique(ties[free], return_index=True, return_inverse=True)

    def placed(variables: Floats) -> Floats:
        hyper = start.copy()
        hyper[free] = variables[variable]
        return hyper

    def objective(variables: Floats) -> tuple[float, Floats]:
        cost, gradient = cost_and_gradient(moments, kernel, placed(variables), rate)
        return cost, np.bincount(variable, gradient[free]).astype(float)

    bounds = np.broadcast_to(_BOUNDS, (*start.shape, 2))[free][first]
    options = {"maxiter": 80, "gtol": 0.02, "ftol": 1e-7}
    return placed(
        minimize(objective, start[free][first], jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    )


def _root(prior: Floats) -> Floats:
    """R with RᵀR = prior, in as few rows as its rank."""
    factor, pivots, rank, _ = lapack.dpstrf(prior, tol=1e-11 * prior.diagonal().max())
    return np.triu(factor[:rank])[:, np.argsort(pivots)]


def _block_product(blocks: Sequence[Floats], other: Floats) -> Floats:
    """block_diag(*blocks) @ other, without multiplying by the zeros."""
    parts = np.split(other, np.cumsum([block.shape[1] for block in blocks[:-1]], dtype=int))
    return np.concatenate([block @ part for block, part in zip(blocks, parts, strict=True)])
