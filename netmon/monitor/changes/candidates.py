"""For a source that a target did not follow: the response that would best explain the residual."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from netmon.identify.evidence import weigh
from netmon.identify.kernels import dictionary
from netmon.monitor.changes.onsets import running_fit
from netmon.monitor.changes.scene import Scene
from netmon.monitor.changes.screen import HORIZONS, Summaries, summary_maps
from netmon.monitor.learning.baseline import Input, Weights, unit_ratio
from netmon.monitor.learning.refit import square_root

_SIZE_SPREAD = 0.3  # how far a response's size may be from the one fitted
_MOST = 3
_LEAST_SCORE = 0.42  # of the screen's bar
_LEAST_EVIDENCE = 2.0
_FEWEST_ROWS = 24
# In nats: the source's past, its difference from the target, or its present too.
_FORM_COSTS = np.array([0.5, 1.5, 3.0])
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
    found = [c for k in chosen for c in _responses(scene, pool[k], horizons[int(np.argmax(scores[:, k]))])]
    return found + _pipes(scene, pool, wanted, reach)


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
    evidence = np.where(pull > 0, sized(energy / noise, pull / noise, _PIPE_SPREAD)[2], -np.inf)
    best = evidence.max(axis=1)
    chosen = {*(k for k in np.argsort(-best)[:_MOST] if best[k] > max(_LEAST_EVIDENCE, best.max() / 3))}
    chosen.update(pool.index(name) for name in wanted if name in pool)
    return [
        Candidate(pool[k], responses[k], _PIPE_SPREAD, [], _PIPE_COST, int(np.argmax(evidence[k])) + 1, is_pipe=True)
        for k in sorted(chosen)
    ]


def _responses(scene: Scene, source: str, rows: int) -> list[Candidate]:
    """The best response to the source's past, and to its present too if that is better still."""
    profiles, basis, model = scene.baseline.profiles, scene.baseline.basis, scene.model
    unit = 1 / profiles[source].scale
    forms: list[dict[Input, float]] = [
        {(source, False): unit},
        {(source, False): unit, model.own: -unit * unit_ratio(profiles[source], profiles[model.target])},
        {(source, True): unit},
    ]
    columns = (sum(scene.past(each)[:, -rows:] * factor for each, factor in form.items()) for form in forms)
    moments = np.array([scene.moments(np.asarray(each), rows) for each in columns])
    count = float(scene.usable[-rows:].sum())
    if moments[0, 0, 0] < 1e-6 * count:
        return []
    diagonal = np.einsum("fii->fi", moments)
    diagonal += 1e-6 * diagonal + 1e-6 * count
    moments[:, -1, -1] = np.maximum(moments[:, -1, -1], count)
    feedback = np.tile(model.weights[model.own], (len(forms), 1))
    verdicts = weigh(moments, count, dictionary(basis), np.zeros(len(forms), bool), feedback)
    evidence, found = verdicts.log_bayes_factors - _FORM_COSTS, []
    for k in dict.fromkeys([int(np.argmax(evidence[:-1])), int(np.argmax(evidence))]):
        if not evidence[k] > _LEAST_EVIDENCE:
            continue
        gram, cross, energy = moments[k, :-1, :-1], moments[k, :-1, -1], moments[k, -1, -1]
        covariance = np.linalg.solve(verdicts.priors[k] @ gram + np.eye(basis.size), verdicts.priors[k])
        mean = covariance @ cross
        reach, pull = mean @ gram @ mean, mean @ cross
        left = energy - 2 * pull + reach - _SIZE_SPREAD**2 * (pull - reach) ** 2 / (1 + _SIZE_SPREAD**2 * reach)
        fitted = -(count * np.log(left / energy) + np.log1p(_SIZE_SPREAD**2 * reach)) / 2
        response, *errors = (
            {each: factor * model.noise * values for each, factor in forms[k].items()}
            for values in (mean, *square_root(covariance * max(1.0, left / count)))
        )
        found.append(Candidate(source, response, _SIZE_SPREAD, errors, max(0.0, fitted - evidence[k]), rows))
    return found


def sized(reach: Any, pull: Any, spread: float) -> tuple[Any, Any, Any]:
    """From Σu² and Σur, for a size whose prior is N(1, spread²): its mean, its spread and the log Bayes factor."""
    before = spread**-2
    precision = before + np.maximum(reach, 0)
    size = (before + pull) / precision
    return size, precision**-0.5, (size**2 * precision - before - np.log(precision / before)) / 2
