"""Fit a model's weights to rows as the tests will see them, given which inputs it has and their priors."""

from collections.abc import Collection, Mapping

import numpy as np

from netmon.identify.basis import LagBasis
from netmon.identify.evidence import posterior
from netmon.model.arrays import Floats
from netmon.monitor.learning.baseline import (
    BLOCK,
    Model,
    Regime,
    Watched,
    Weights,
    block_weights,
    rows_in_regime,
    usable_rows,
)
from netmon.monitor.learning.profile import Cleaner, Profile
from netmon.monitor.window import Window

FEWEST_ROWS = 40
_MOST_REWEIGHTINGS = 10
_ROWS_PER_TREND = 400
_LEAST_NOISE = 1e-4  # of the signal's scale: a formula's output is never predicted better than this


_MODEL_ERROR = 0.04  # no link is taken to be linear to within less than this share of its effect


class TooFewRowsError(Exception):
    pass


def square_root(covariance: Floats) -> Floats:
    """R with R.T @ R = covariance, its largest rows first."""
    sizes, directions = np.linalg.eigh(covariance)
    return (directions * np.sqrt(np.maximum(sizes, 0))).T[::-1]


def trends(rows: int) -> Floats:
    """An offset that moves slowly, so that a cycle or a drift is not put down to the links."""
    return np.asarray(
        np.polynomial.legendre.legvander(np.linspace(-1, 1, rows), min(8, rows // _ROWS_PER_TREND)).T, float
    )


def fit_model(
    window: Window,
    basis: LagBasis,
    profiles: Mapping[str, Profile],
    *,
    regime: Regime,
    priors: Weights,
    noise: float,
    watched: Collection[str],
    lesson: int,
) -> Model:
    """`priors` are square roots of covariances, the target's own past first. `noise` is a first guess."""
    target = next(iter(priors))[0]
    stop = window.end - 1
    start = stop - (stop - window.first) // BLOCK * BLOCK
    clean = Cleaner(list({name: None for name, _ in priors}), profiles, basis).read(window, start, stop)
    usable = usable_rows(clean, target, priors) & rows_in_regime(window, regime, start, stop)
    if usable.sum() < FEWEST_ROWS:
        raise TooFewRowsError(f"it has only {usable.sum()} rows in which its sources were read too")
    slow = trends(stop - start) * 10 * profiles[target].scale
    # In these coordinates the prior is white.
    columns = np.concatenate([*(root @ clean.past(*each) for each, root in priors.items()), slow, clean.series[:1]])
    size, least_noise = len(priors) * basis.size, _LEAST_NOISE * profiles[target].scale
    noise, weights = max(noise, least_noise), usable.astype(float)
    used = columns if usable.all() else columns[:, usable]
    plain = used @ used.T
    floor = None
    # Where the noise comes in bursts this settles on its level between them, and the bursts get small weights.
    for attempt in range(_MOST_REWEIGHTINGS):
        light = np.flatnonzero(usable & (weights < 1))
        gram = (plain - (columns[:, light] * (1 - weights[light])) @ columns[:, light].T) / noise**2
        normal = gram[:-1, :-1] + np.diag(1 + 1e-12 * gram.diagonal()[:-1])
        fitted = posterior(normal, gram[:-1, -1], gram[-1, -1])
        residuals = columns[-1] - fitted.mean @ columns[:-1]
        if floor is None:
            parts = zip(np.split(fitted.mean[:size], len(priors)), np.split(used[:size], len(priors)), strict=True)
            effects = [float(np.std(mean @ block)) for mean, block in parts][1:]
            floor = max(least_noise, _MODEL_ERROR * max(effects, default=0.0))
        free = usable.sum() - len(normal) + np.square(fitted.root).sum()
        before, noise = noise, max(float(np.sqrt(weights @ residuals**2 / max(free, 1))), floor)
        if attempt and abs(noise / before - 1) < 0.03:
            break
        weights = block_weights(residuals / noise, usable)

    roots, own = np.array(list(priors.values())), slice(basis.size)
    means = fitted.mean[:size].reshape(len(priors), -1)
    across = gram[size:-1, :size]
    detrended = gram[:size, :size] - across.T @ np.linalg.solve(normal[size:, size:], across)
    detrended.flat[:: size + 1] *= 1 + 1e-12
    onto_own = np.linalg.solve(detrended[own, own] + np.eye(basis.size), detrended[own]).T @ roots[0]
    links, stand_ins = {}, {}
    for source in watched:
        part = (means * np.array([name == source for name, _ in priors])[:, None]).ravel()
        energy = max(float(part @ detrended @ part), 1e-9)
        moved = fitted.root[:, :size] @ (detrended @ part)
        links[source] = Watched(energy / usable.sum(), float(moved @ moved) / energy**2)
        stand_ins[source] = part @ onto_own
    spread = np.linalg.qr(fitted.root[:, :size]).R
    spread = np.einsum("qik,ikc->qic", spread.reshape(len(spread), len(priors), -1), roots)
    return Model(
        target=target,
        regime=regime,
        weights=dict(zip(priors, np.einsum("ik,ikc->ic", means, roots), strict=True)),
        spread=spread.reshape(len(spread), -1),
        noise=noise,
        stand_ins=stand_ins,
        alone=means[0] @ roots[0] + means[1:].ravel() @ onto_own[basis.size :],
        watched=links,
        rows=int(usable.sum()),
        lesson=lesson,
    )
