"""Was a link always there? The rows that a model was learned from are asked about it."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from netmon.model.arrays import Floats
from netmon.monitor.changes.candidates import Candidate, sized
from netmon.monitor.changes.scene import Scene
from netmon.monitor.changes.screen import Subject
from netmon.monitor.learning.baseline import BLOCK, Baseline, Input, Model, Weights, combined
from netmon.monitor.window import Window


@dataclass(frozen=True, eq=False)
class Precedent:
    """The size that a response had in those rows."""

    response: Weights
    size: float
    spread: float
    evidence: float  # that it was there


class Archive:
    def __init__(self, baseline: Baseline) -> None:
        self._baseline = baseline
        self._moments = lru_cache(maxsize=256)(self._measure)

    def precedents(self, model: Model, candidate: Candidate) -> list[Precedent]:
        """Of the response as it is, and as it would show once the model's inputs had stood in for it."""
        inputs, gram, stand_ins, partial = self._moments(model, candidate.source)
        nothing = np.zeros(self._baseline.basis.size)
        weights = np.concatenate([candidate.response.get(each, nothing) for each in inputs]) / model.noise
        standing_in = (stand_ins @ weights @ model.spread).reshape(len(model.weights), -1)
        rest = combined((1, candidate.response), (-1, dict(zip(model.weights, standing_in, strict=True))))
        return [
            Precedent(
                response, *sized(weights @ moments[:-1, :-1] @ weights, weights @ moments[:-1, -1], candidate.spread)
            )
            for response, moments in ((candidate.response, gram), (rest, partial))
        ]

    def _measure(self, model: Model, source: str) -> tuple[list[Input], Floats, Floats, Floats]:
        """The moments of all that a link from `source` could use, and the same given the model's inputs."""
        lesson = self._baseline.lessons[model.lesson]
        names = dict.fromkeys([*(name for name, _ in model.weights), source, *(p.signal for p in model.regime)])
        window, known = Window(0, list(names)), [name for name in names if name in lesson.names]
        window.append(known, lesson.values[:, [lesson.names.index(name) for name in known]])
        rows = (window.end - 1) // BLOCK * BLOCK
        then = Scene(window, self._baseline, Subject(model, model.weights, {}, 0), [source], 0, rows)
        inputs, size = [(source, False), (source, True), model.own], len(then.errors)
        gram = then.moments(np.concatenate([then.errors, *map(then.past, inputs)]), rows)
        gram /= max(1.0, gram[-1, -1] / max(1, then.usable.sum()))
        ridge = 0.1 * rows / model.rows * np.eye(size)
        stand_ins = np.asarray(np.linalg.solve(gram[:size, :size] + ridge, gram[:size, size:]), float)
        return inputs, gram[size:, size:], stand_ins[:, :-1], gram[size:, size:] - gram[size:, :size] @ stand_ins
