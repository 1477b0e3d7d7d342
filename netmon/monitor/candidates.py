"""For a source that a target did not follow: the response that would best explain the residual."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from netmon.identify.evidence import weigh
from netmon.identify.kernels import dictionary
from netmon.model.arrays import Floats
from netmon.monitor.baseline import BLOCK, Input, Weights, combined, unit_ratio
from netmon.monitor.onsets import running_fit
from netmon.monitor.refit import square_root
from netmon.monitor.scene import Scene
from netmon.monitor.screen import HORIZONS, Subject, Summaries, summary_maps
from netmon.monitor.window import Window

_SIZE_SPREAD = 0.3  # how far a response's size may be from the one fitted
_MOST = 3
_LEAST_SCORE = 0.5  # of the screen's bar
_LEAST_EVIDENCE = 2.0
_FEWEST_ROWS = 24
# In nats: the source's past, its present too, or its difference from the target.
_FORM_COSTS = np.array([0.5, 3.0, 1.5])
_PIPE_COST = 0.5
_PIPE_SPREAD = 0.7  # of its size, beside the best known of the target's other pipes


@dataclass(frozen=True, eq=False)
class Candidate:
    source: str
    response: Weights
    spread: float  # of its size
    errors: list[Weights]  # of the response, each with a coefficient that is N(0, 1)
    cost: float  # in nats: its prior, and how far the evidence is flattered by a response fitted to these very rows
    rows: int
    is_pipe: bool = False


def find_candidates(
    scene: Scene, pool: Sequence[str], wanted: Sequence[str], reach: int, bars: tuple[float, float]
) -> list[Candidate]:
    """The likeliest of `pool`, and those of `wanted`, if there is anything to be said for them."""
    horizons = [rows for rows in HORIZONS if rows <= reach and scene.usable[-rows:].sum() >= _FEWEST_ROWS]
    if not horizons or not pool:
        return []
    names = [scene.model.target, *pool]
    places = [scene.clean.index[name] for name in names]
    summaries = Summaries(len(names), len(scene.weights))
    features = scene.clean.features[places, :, :-1]
    summaries.fill(slice(None), summary_maps(scene.baseline, names), features, scene.clean.unreliable[places])
    pushes, end = (scene.weights * scene.residuals)[None], np.array([len(scene.weights)])
    scores = np.array(
        [
            np.maximum(past / bars[0], difference / bars[1])[0, 1:, 0]
            for rows in horizons
            for _, past, difference in summaries.scores(pushes, np.zeros(1, int), end, rows)
        ]
    )
    best = scores.max(axis=0)
    chosen = [k for k in np.argsort(-best)[:_MOST] if best[k] > max(_LEAST_SCORE, best.max() / 2)]
    chosen += [pool.index(name) for name in wanted if name in pool and pool.index(name) not in chosen]
    found = [_fit(scene, pool[k], horizons[int(np.argmax(scores[:, k]))]) for k in chosen]
    return [candidate for candidate in found if candidate] + _pipes(scene, pool, wanted, reach)


def _pipes(scene: Scene, pool: Sequence[str], wanted: Sequence[str], reach: int) -> list[Candidate]:
    """Every flow enters a tank through the same dynamics, so a new pipe should act much as those that are there.

    That leaves only its size to be found, which takes far less evidence than a response of any shape.
    """
    model = scene.model
    pool = [name for name in pool if scene.baseline.share_units(name, model.target)]
    known = scene.baseline.pipes(model)
    if not known or not pool:
        return []
    shape = model.weights[min(known, key=lambda source: model.watched[source].gain_variance), False]
    responses = [{(name, False): shape, model.own: -shape} for name in pool]
    pull, energy, _ = running_fit(scene.contributions(responses), scene.residuals, scene.weights, reach)
    noise = np.maximum(1, np.cumsum((scene.weights * scene.residuals**2)[::-1])[:reach] / np.arange(1, reach + 1))
    evidence = np.where(pull > 0, _sized(energy / noise, pull / noise, _PIPE_SPREAD)[2], -np.inf)
    best = evidence.max(axis=1)
    chosen = {*(k for k in np.argsort(-best)[:_MOST] if best[k] > max(_LEAST_EVIDENCE, best.max() / 3))}
    chosen.update(pool.index(name) for name in wanted if name in pool)
    return [
        Candidate(pool[k], responses[k], _PIPE_SPREAD, [], _PIPE_COST, int(np.argmax(evidence[k])) + 1, is_pipe=True)
        for k in sorted(chosen)
    ]


def _fit(scene: Scene, source: str, rows: int) -> Candidate | None:
    target, profiles, basis = scene.model.target, scene.baseline.profiles, scene.baseline.basis
    unit = scene.model.noise / profiles[source].scale
    forms: list[dict[Input, float]] = [
        {(source, False): unit},
        {(source, True): unit},
        {(source, False): unit, (target, False): -unit * unit_ratio(profiles[source], profiles[target])},
    ]
    moments = np.array(
        [
            scene.moments(np.sum([scene.past(each)[:, -rows:] * f for each, f in form.items()], axis=0), rows)
            for form in ({each: f / scene.model.noise for each, f in form.items()} for form in forms)
        ]
    )
    count = float(scene.usable[-rows:].sum())
    if moments[0, 0, 0] < 1e-6 * count:
        return None
    diagonal = np.einsum("fii->fi", moments)
    diagonal += 1e-6 * diagonal + 1e-6 * count
    moments[:, -1, -1] = np.maximum(moments[:, -1, -1], count)
    verdicts = weigh(moments, count, dictionary(basis), np.zeros(len(forms), bool))
    evidence = verdicts.log_bayes_factors - _FORM_COSTS
    best = int(np.argmax(evidence))
    if not evidence[best] > _LEAST_EVIDENCE:
        return None
    gram, cross, energy = moments[best, :-1, :-1], moments[best, :-1, -1], moments[best, -1, -1]
    root = square_root(verdicts.priors[best])
    covariance = root.T @ np.linalg.solve(root @ gram @ root.T + np.eye(len(root)), root)
    mean = covariance @ cross
    reach, pull = mean @ gram @ mean, mean @ cross
    left = energy - 2 * pull + reach - _SIZE_SPREAD**2 * (pull - reach) ** 2 / (1 + _SIZE_SPREAD**2 * reach)
    fitted = -(count * np.log(left / energy) + np.log1p(_SIZE_SPREAD**2 * reach)) / 2

    def as_weights(values: Floats) -> Weights:
        return {each: factor * values for each, factor in forms[best].items()}

    errors = [as_weights(row) for row in square_root(covariance * max(1.0, left / count))]
    return Candidate(source, as_weights(mean), _SIZE_SPREAD, errors, max(0.0, fitted - evidence[best]), rows)


@dataclass(frozen=True, eq=False)
class Precedent:
    """One reading of "it was always there": the size of a response in the rows that the baseline was learned from."""

    response: Weights
    size: float
    spread: float
    evidence: float  # for it, from those rows


def precedents(scene: Scene, candidates: Sequence[Candidate]) -> list[list[Precedent]]:
    """For each candidate, its response as it is, and as it would show once the model's inputs had stood in for it."""
    model, baseline = scene.model, scene.baseline
    lesson = baseline.lessons[model.lesson]
    names = list(dict.fromkeys([*(name for name, _ in model.weights), *(c.source for c in candidates)]))
    values = np.full((len(lesson.values), len(names)), np.nan)
    for column, name in enumerate(names):
        if name in lesson.names:
            values[:, column] = lesson.values[:, lesson.names.index(name)]
    positions = [position.signal for position in model.regime if position.signal in lesson.names]
    window = Window.of(names + positions, np.c_[values, lesson.values[:, [lesson.names.index(n) for n in positions]]])
    rows = (len(values) - 1) // BLOCK * BLOCK
    then = Scene(window, baseline, Subject(model, model.weights, {}, 0), names, 0, rows)
    size = len(then.errors)
    gram = then.moments(np.r_[then.errors, then.contributions([c.response for c in candidates])], rows)
    gram /= max(1.0, gram[-1, -1] / max(1, then.usable.sum()))
    stand_ins = np.linalg.solve(gram[:size, :size] + 0.1 * rows / model.rows * np.eye(size), gram[:size, size:])
    partial = gram[size:, size:] - gram[size:, :size] @ stand_ins
    found = []
    for k, candidate in enumerate(candidates):
        standing_in = dict(
            zip(model.weights, (stand_ins[:, k] @ model.spread).reshape(len(model.weights), -1), strict=True)
        )
        forms = [
            (candidate.response, gram[size + k, size + k], gram[size + k, -1]),
            (combined((1, candidate.response), (-1, standing_in)), partial[k, k], partial[k, -1]),
        ]
        found.append([Precedent(response, *_sized(reach, pull, candidate.spread)) for response, reach, pull in forms])
    return found


def _sized(reach: Any, pull: Any, spread: float) -> tuple[Any, Any, Any]:
    """From Σu² and Σur, for a size whose prior is N(1, spread²): its mean, its spread and the log Bayes factor."""
    before = spread**-2
    precision = before + np.maximum(reach, 0)
    size = (before + pull) / precision
    return size, precision**-0.5, (size**2 * precision - before - np.log(precision / before)) / 2
