"""Change a model without learning it again, and say what its links do."""

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from netmon.identify.basis import LagBasis
from netmon.identify.response import link_from_response
from netmon.model.arrays import Floats
from netmon.model.topology import InstantLink
from netmon.monitor.changes.scene import Scene
from netmon.monitor.learning.baseline import Baseline, Model, Watched, Weights, combined


def impulse_response(weights: Weights, source: str, target: str, basis: LagBasis, own: Floats | None = None) -> Floats:
    """From lag 0. `own` stands in for the weights on the target's own past."""
    drive = np.zeros(2 * basis.span)
    for (name, same_row), values in weights.items():
        if name == source:
            drive[1 - same_row :][: basis.span] += basis.per_lag(values)
    feedback = np.r_[1.0, -basis.per_lag(weights[target, False] if own is None else own)]
    # A model that is a little unstable must still give numbers that can be drawn.
    return np.nan_to_num(lapack.dtbtrs(np.tile(feedback, (len(drive), 1)).T, drive, uplo="L")[0]).clip(-1e100, 1e100)


def step_response(weights: Weights, source: str, target: str, basis: LagBasis) -> tuple[float, ...]:
    return tuple(float(f"{value:.4g}") for value in np.cumsum(impulse_response(weights, source, target, basis)))


def shifted(model: Model, shift: Weights, errors: list[Weights]) -> Model:
    """With `shift` added to its weights, and `errors` to what they may be wrong by."""
    weights, size = combined((1, model.weights), (1, shift), *((0, error) for error in errors)), len(model.alone)
    spread = np.pad(model.spread, ((0, 0), (0, size * (len(weights) - len(model.weights)))))
    added = [np.concatenate([error.get(each, np.zeros(size)) for each in weights]) for error in errors]
    return replace(model, weights=weights, spread=np.linalg.qr(np.vstack([spread, *added])).R)


def without_link(model: Model, source: str) -> Model:
    return replace(
        model,
        watched={name: link for name, link in model.watched.items() if name != source},
        links=tuple(link for link in model.links if link.source != source),
        instant_links=tuple(link for link in model.instant_links if link.source != source),
    )


def with_link(model: Model, source: str, scene: Scene, baseline: Baseline, period: float) -> Model:
    """Watch and show the model's link from `source`, as the rows of `scene` show it."""
    basis, target, weights = baseline.basis, model.target, model.weights_of(source)
    rows = len(scene.weights)
    errors = [dict(zip(model.weights, row.reshape(len(model.weights), -1), strict=True)) for row in model.spread]
    gram = scene.moments(scene.contributions([weights, *errors]), rows)
    energy = max(float(gram[0, 0]), 1e-9) / max(1, scene.usable.sum())
    variance = float(np.square(gram[0, 1:-1] / max(gram[0, 0], 1e-9)).sum())
    watched = Watched(energy, variance, model.inflation_of(source), model.inflation_of(source))
    model = without_link(model, source)
    model = replace(
        model,
        watched=model.watched | {source: watched},
        stand_ins={source: np.zeros(basis.size)} | model.stand_ins,
    )
    strength, impulse = energy / (1 + energy), impulse_response(model.weights, source, target, basis)
    if (source, True) in weights:
        coupling = InstantLink(source, target, directed=False, strength=strength, gain=float(impulse[0]))
        return replace(model, instant_links=(*model.instant_links, coupling))
    spread = np.array([impulse_response(error, source, target, basis, model.weights[model.own]) for error in errors]).T
    link = link_from_response(
        source, target, probability=1.0, strength=strength, impulse=impulse, spread=spread, period=period
    )
    return replace(model, links=(*model.links, link))
