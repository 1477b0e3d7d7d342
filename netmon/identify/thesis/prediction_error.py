"""Parametric models by least prediction error: output-error, and Box-Jenkins where the noise is modelled too."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import pinvh
from scipy.signal import lfilter

from netmon.identify.thesis.rational import Rational, Structure, delayed
from netmon.model.arrays import Bools, Floats

# Denominators to start from, as reflection coefficients: real poles from alternating to slow, double lags, resonances.
_STARTS = (
    *((-pole,) for pole in (-0.6, 0.0, 0.5, 0.8, 0.92, 0.97, 0.99, 0.998)),
    *((-2 * pole / (1 + pole**2), pole**2) for pole in (0.7, 0.9, 0.97)),
    *((-cosine, 0.6) for cosine in (-0.8, -0.3, 0.3, 0.8)),
    (0.0, -0.4),
)
_MOST_STEPS = 60
_CONVERGED = 0.005  # nats gained by a step


@dataclass(frozen=True, eq=False)
class Parametric:
    """ε = (1 + noise)(y − Σ modules · inputs). With no `noise`, this is the output-error model, [R] (4.24)."""

    modules: tuple[Rational, ...]
    noise: Rational | None = None

    @property
    def parts(self) -> tuple[Rational, ...]:
        return self.modules if self.noise is None else (*self.modules, self.noise)

    def moved(self, step: Floats) -> "Parametric":
        steps = np.split(step, np.cumsum([len(part.parameters) for part in self.parts])[:-1])
        parts = [part.at(part.parameters + own) for part, own in zip(self.parts, steps, strict=True)]
        return Parametric(tuple(parts[: len(self.modules)]), self.noise and parts[-1])

    def disturbance(self, inputs: Sequence[Floats], output: Floats) -> Floats:
        return output - sum(module.apply(u) for module, u in zip(self.modules, inputs, strict=True))

    def errors(self, inputs: Sequence[Floats], output: Floats) -> Floats:
        return self._whitened(self.disturbance(inputs, output))

    def slopes(self, inputs: Sequence[Floats], output: Floats) -> Floats:
        """The derivative of the errors: samples × parameters."""
        columns = [-module.sensitivities(self._whitened(u)) for module, u in zip(self.modules, inputs, strict=True)]
        if self.noise is not None:
            columns.append(self.noise.sensitivities(self.disturbance(inputs, output)))
        return np.hstack(columns)

    def _whitened(self, signal: Floats) -> Floats:
        return signal if self.noise is None else signal + self.noise.apply(signal)


def centred(values: Floats, rows: Bools) -> Floats:
    """The chosen rows less their mean, which gives every fit a free offset."""
    used = values[rows]
    return used - used.mean(axis=0)


def refine(model: Parametric, inputs: Sequence[Floats], output: Floats, rows: Bools) -> tuple[Parametric, float]:
    """The nearest model of least squared error on `rows`, by Levenberg-Marquardt, and that mean square."""
    errors, damping = centred(model.errors(inputs, output), rows), 1e-3
    for _ in range(_MOST_STEPS):
        slopes, cost = centred(model.slopes(inputs, output), rows), errors @ errors
        curvature, gradient = slopes.T @ slopes, slopes.T @ errors
        scale = np.diag(curvature.diagonal() + 1e-6 * curvature.diagonal().max() + 1e-300)
        while damping < 1e6:
            trial = model.moved(-np.linalg.solve(curvature + damping * scale, gradient))
            trial_errors = centred(trial.errors(inputs, output), rows)
            if trial_errors @ trial_errors < cost:
                model, errors, damping = trial, trial_errors, max(damping / 10, 1e-9)
                break
            damping *= 10
        if len(errors) * (cost - errors @ errors) <= 2 * _CONVERGED * cost:
            break
    return model, float(errors @ errors / len(errors))


def covariance(model: Parametric, inputs: Sequence[Floats], output: Floats, rows: Bools) -> Floats:
    """Of a refined model's parameters."""
    slopes = centred(model.slopes(inputs, output), rows)
    return model.errors(inputs, output)[rows].var() * pinvh(slopes.T @ slopes, rtol=1e-12)


def denominators(structure: Structure) -> list[Rational]:
    """A few usual denominators, each under a numerator of zero."""
    return [Rational.silent(structure, np.array(start)) for start in _STARTS if len(start) <= max(structure.poles, 1)]


def starts(structure: Structure, source: Floats, output: Floats, rows: Bools) -> list[Rational]:
    """Modules with one of a few fixed denominators and the numerator of least squares, the best first."""
    found = []
    for module in denominators(structure):
        filtered = lfilter([1.0], module.denominator, source)
        columns = centred(delayed(filtered, structure.delay, structure.taps), rows)
        cross = columns.T @ output[rows]
        taps = np.linalg.lstsq(columns.T @ columns, cross)[0]
        found.append((cross @ taps, module.at(np.r_[taps, module.parameters[structure.taps :]])))
    return [module for _, module in sorted(found, key=lambda start: -start[0])]


def fit_module(
    structure: Structure, source: Floats, output: Floats, rows: Bools, tries: int = 1
) -> tuple[Rational, float]:
    """The output-error model of one input, refined from the best `tries` starts, and its mean squared error."""
    fits = [refine(Parametric((s,)), [source], output, rows) for s in starts(structure, source, output, rows)[:tries]]
    model, error = min(fits, key=lambda fit: fit[1])
    return model.modules[0], error


def fit_impulse(structure: Structure, response: Floats) -> Rational:
    """The module whose impulse response is nearest to `response`, which starts at lag 0."""
    return fit_module(structure, np.eye(1, len(response))[0], response, np.ones(len(response), bool))[0]
