"""One node's modules by least-squares FIR and by output error: the baselines of [R]."""

from dataclasses import dataclass

import numpy as np

from netmon.identify.evidence import posterior
from netmon.identify.thesis.prediction_error import Parametric, covariance, fit_impulse, refine
from netmon.identify.thesis.rational import Structure, spread_of
from netmon.model.arrays import Bools, Floats


@dataclass(frozen=True, eq=False)
class Regression:
    """y on the last `lags` samples of each input, over `rows`."""

    inputs: Floats  # inputs × samples
    output: Floats
    rows: Bools
    gram: Floats  # of each input's lags, and last y
    lags: int


@dataclass(frozen=True, eq=False)
class Estimated:
    impulses: Floats  # inputs × lags, from lag 1
    spreads: Floats  # inputs × lags × any: each response's covariance is spread @ spread.T
    contributions: Floats  # inputs × samples: each module's output

    @classmethod
    def from_taps(cls, regression: Regression, taps: Floats, root: Floats) -> "Estimated":
        """The covariance of `taps` is root.T @ root."""
        impulses = taps.reshape(-1, regression.lags)
        outputs = [np.convolve(u, np.r_[0, h])[: len(u)] for u, h in zip(regression.inputs, impulses, strict=True)]
        return cls(impulses, root.T.reshape(*impulses.shape, len(root)), np.array(outputs))


def least_squares(regression: Regression) -> tuple[Estimated, float]:
    """The FIR estimate, and the noise variance σ² that it leaves."""
    gram = regression.gram
    fitted = posterior(gram[:-1, :-1], gram[:-1, -1], gram[-1, -1])
    variance = max(fitted.residual, 1e-10 * gram[-1, -1]) / (regression.rows.sum() - len(gram))
    return Estimated.from_taps(regression, fitted.mean, fitted.root * np.sqrt(variance)), variance


def output_error(regression: Regression, order: int) -> Estimated:
    """(4.24) with a unit delay, started from a fit to each FIR estimate."""
    inputs, rows = list(regression.inputs), regression.rows
    fir, structure = least_squares(regression)[0], Structure(order, order)
    start = Parametric(tuple(fit_impulse(structure, np.r_[0, taps]) for taps in fir.impulses))
    model, _ = refine(start, inputs, regression.output, rows)
    roots = np.split(spread_of(covariance(model, inputs, regression.output, rows)), len(inputs))
    pulse = np.eye(1, regression.lags + 1)[0]
    return Estimated(
        np.array([module.apply(pulse)[1:] for module in model.modules]),
        np.array([module.sensitivities(pulse)[1:] @ root for module, root in zip(model.modules, roots, strict=True)]),
        np.array([module.apply(u) for module, u in zip(model.modules, inputs, strict=True)]),
    )
