"""The module by the direct method (DM) and by its empirical Bayes forms (EBDM, EBLDM).

[V] cites these without deriving them. With z = w_j − (B/F) w_i, the Bayesian forms here model

    z = M_j z + Σ_{k≠i} M_k w_k + e

with each M a Gaussian process, and minimise J of [R] (4.18) over B, F, each M's λ and β, and the noise covariance.
Estimated innovations enter as further w_k, and EBLDM stacks a like equation for each further output.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.linalg import pinvh

from netmon.identify.basis import LagBasis
from netmon.identify.local.processes import Layout, Processes
from netmon.identify.local.structure import Choices, contenders
from netmon.identify.thesis.prediction_error import Parametric, covariance, fit_module, refine
from netmon.identify.thesis.rational import Rational, Structure
from netmon.model.arrays import Bools, Floats

_ROUNDS = 4
_MOST_STEPS = 30
_SETTLED = 0.01  # nats
_PLAUSIBLE = 2.0  # nats
_TAP_PRECISION = 1e-6  # keeps a source that hardly moves from making the curvature singular
# Squared, for F's first reflection coefficient and for the others, which go with products of poles and so are smaller.
_POLE_WIDTHS = (2.0, 0.4)
_NOISE_ORDERS = Structure(2, 2)


@dataclass(frozen=True, eq=False)
class Data:
    """Every series is at rest, at zero, before it begins."""

    source: Floats
    target: Floats
    others: tuple[Floats, ...]  # the further inputs, outputs among them
    outputs: tuple[int, ...]  # which of `others` are predicted too
    rows: Bools
    basis: LagBasis
    redrawn: tuple[tuple[Floats, ...], ...] = ()  # `others` again, with innovations drawn within their uncertainty

    @cached_property
    def free_form(self) -> Processes:
        """The target alone, with the module a Gaussian process like the rest. It gives the other fits their start."""
        channels = (self.target, self.source, *self.others)
        layout = Layout(self.basis, tuple((0, channel) for channel in range(len(channels))), self.rows)
        columns = np.vstack([layout.past(channels), layout.centred(self.target)])
        return Processes.untuned(layout, layout.gram(columns)).tuned()

    def alone(self, index: int) -> tuple[Floats, Floats]:
        """Input `index`, the source being 0, and its part of the target, both whitened, by the free form."""
        (own, *weights), inputs = self.free_form.weights, (self.source, *self.others)
        rest = sum(self.filtered(weights[k], u) for k, u in enumerate(inputs) if k != index)
        return self.whitened(own, inputs[index]), self.whitened(own, self.target) - rest

    def filtered(self, weights: Floats, signal: Floats) -> Floats:
        return np.convolve(signal, np.r_[0, self.basis.per_lag(weights)])[: len(signal)]

    def whitened(self, weights: Floats, signal: Floats) -> Floats:
        return signal - self.filtered(weights, signal)


@dataclass(frozen=True, eq=False)
class Fit:
    module: Rational
    covariance: Floats  # of its parameters
    noise_variance: float
    cost: float  # in nats, to compare structures by


Estimator = Callable[[Data, Rational], Fit]


def plausible_fits(estimator: Estimator, data: Data, choices: Choices) -> list[Fit]:
    """The best structure's fit, then those of the structures that the data do not rule out."""

    def score(fit: Fit) -> float:
        return fit.cost + choices.penalty(fit.module.structure, int(data.rows.sum()))

    fits = sorted((estimator(data, start) for start in contenders(choices, *data.alone(0), data.rows)), key=score)
    return [fit for fit in fits if score(fit) <= score(fits[0]) + _PLAUSIBLE]


def direct(data: Data, start: Rational) -> Fit:
    """DM: every module and the noise model parametric. The other modules are at least of second order."""
    taps, poles, _ = start.structure
    choices, rows = Choices([(max(taps, 2), max(poles, 2))], range(1, data.basis.span)), data.rows
    inputs = [data.source, *data.others]
    modules = (start, *(contenders(choices, *data.alone(k), rows)[0] for k in range(1, len(inputs))))
    disturbance = Parametric(modules).disturbance(inputs, data.target)
    noise, _ = fit_module(_NOISE_ORDERS, disturbance, -disturbance, rows)
    model, variance = refine(Parametric(modules, noise), inputs, data.target, rows)
    own = slice(len(start.parameters))
    return Fit(
        model.modules[0],
        covariance(model, inputs, data.target, rows)[own, own],
        variance,
        rows.sum() / 2 * np.log(variance + 1e-12),
    )


def empirical_bayes(data: Data, start: Rational) -> Fit:
    """EBDM, or EBLDM where there are further outputs: Gauss-Newton steps on B and F, in turn with the rest of J."""
    problem = Stacked(data)
    point = problem.first(start)
    for _ in range(_ROUNDS):
        before = point.cost
        point = problem.descend(replace(point, processes=point.processes.tuned()))
        if before - point.cost < 10 * _SETTLED:
            break
    curvature, downhill = problem.newton(point)
    given_inputs = pinvh(curvature, rtol=1e-14)
    # Innovations are estimates, so the scatter of the steps that other estimates would call for is added.
    rivals = (Stacked(replace(data, others=others)) for others in data.redrawn)
    steps = [given_inputs @ (rival.newton(rival.moved(point, 0.0))[1] - downhill) for rival in rivals]
    from_inputs = sum(np.outer(step, step) / len(steps) for step in steps)
    return Fit(point.module, (given_inputs + from_inputs)[:-1, :-1], point.processes.noise[0, 0], point.cost)


@dataclass(frozen=True, eq=False)
class Point:
    module: Rational
    rest: float  # the source's level before the record, which a slow module remembers
    columns: Floats  # of the regression, which depend on the module through z
    processes: Processes

    @property
    def cost(self) -> float:
        return self.processes.cost + _pole_prior(self.module)[0] + self.rest**2 / 2


def _pole_prior(module: Rational) -> tuple[float, Floats]:
    """The cost of F under a Student's t prior, and per parameter the precision of the Gaussian with the same slope.

    It draws poles that the data say little about towards zero, and its heavy tails let slow ones be.
    """
    x = module.parameters[module.structure.taps :]
    widths = np.where(np.arange(len(x)) == 0, *_POLE_WIDTHS)
    return 2 * np.log1p(x**2 / widths).sum(), 4 / (widths + x**2)


class Stacked:
    """The regression of z and the further outputs. The channels are z, the other inputs, the source and the target."""

    def __init__(self, data: Data) -> None:
        self.data, count = data, 1 + len(data.others)
        blocks = [(0, channel) for channel in range(count)]
        blocks += [(1 + o, channel) for o in range(len(data.outputs)) for channel in range(1, count + 2)]
        self.layout = layout = Layout(data.basis, tuple(blocks), data.rows)
        measured = (*data.others, data.source, data.target) if data.outputs else data.others
        outputs = np.array([data.target, *(data.others[k] for k in data.outputs)])
        self._columns = np.vstack([layout.past((data.target, *measured)), layout.centred(outputs)])
        self._gram = layout.gram(self._columns)
        self._of_z = np.r_[: data.basis.size, len(self._gram) - len(outputs)]

    def first(self, module: Rational) -> Point:
        columns, gram = self._regression(module, 0.0)
        processes = Processes.untuned(self.layout, gram)
        hyper = processes.hyper.copy()
        hyper[0] = self.data.free_form.hyper[0]
        # A filter that the free form all but shut off gets another chance, since λ = 0 is a local minimum.
        hyper[1 : 1 + len(self.data.others)] = np.maximum(self.data.free_form.hyper[2:], [np.log(0.01), -np.inf])
        return Point(module, 0.0, columns, replace(processes, hyper=hyper).with_noise_fitted())

    def moved(self, point: Point, step: Floats | float) -> Point:
        """`step` is in the module's parameters and, last, the source's level at rest."""
        *parameters, rest = np.r_[point.module.parameters, point.rest] + step
        module = point.module.at(np.array(parameters))
        columns, gram = self._regression(module, rest)
        return Point(module, rest, columns, replace(point.processes, gram=gram))

    def descend(self, point: Point) -> Point:
        damping = 1e-4
        for _ in range(_MOST_STEPS):
            (curvature, downhill), before = self.newton(point), point.cost
            while damping < 1e4:
                step = np.linalg.solve(curvature + damping * np.diag(curvature.diagonal()), downhill).astype(float)
                if step @ downhill < _SETTLED:
                    return point
                trial = self.moved(point, step)
                if trial.cost < before:
                    point, damping = replace(trial, processes=trial.processes.with_noise_fitted()), damping / 10
                    break
                damping = max(10 * damping, 1e-4)
            if before - point.cost < _SETTLED:
                break
        return point

    def newton(self, point: Point) -> tuple[Floats, Floats]:
        """The cost's curvature and its downhill slope in the terms of `moved`, with the filters integrated out."""
        module, processes, layout = point.module, point.processes, self.layout
        whitened = partial(self.data.whitened, processes.weights[0])
        by_rest = -module.apply(whitened(np.ones(len(layout.rows))))
        slopes = layout.centred(np.c_[module.sensitivities(whitened(self.data.source - point.rest)), by_rest].T)
        products, precision = point.columns @ slopes.T, processes.precision[0]
        absorbed = processes.fitted.root @ (precision[layout.owners, None] * products[layout.columns])
        curvature = precision[0] * slopes @ slopes.T - absorbed.T @ absorbed
        downhill = precision @ processes.error_weights @ products
        taps, pull = module.structure.taps, np.r_[_pole_prior(module)[1], 1.0]
        downhill[taps:] -= pull * np.r_[module.parameters[taps:], point.rest]
        return curvature + np.diag(np.r_[np.full(taps, _TAP_PRECISION), pull]), downhill

    def _regression(self, module: Rational, rest: float) -> tuple[Floats, Floats]:
        z = self.data.target - module.apply(self.data.source - rest)
        own = np.vstack([self.layout.past([z]), self.layout.centred(z)])
        columns, gram = self._columns.copy(), self._gram.copy()
        columns[self._of_z] = own
        gram[self._of_z] = own @ columns.T
        gram[:, self._of_z] = gram[self._of_z].T
        gram[np.ix_(self._of_z, self._of_z)] = self.layout.gram(own)
        return columns, gram
