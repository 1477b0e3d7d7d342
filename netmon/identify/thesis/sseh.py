"""SSEH as [R] gives it: stable splines with exponential hyperpriors, in four steps."""

from collections.abc import Collection
from functools import lru_cache, partial

import numpy as np

from netmon.identify.kernels import stable_spline
from netmon.identify.thesis.estimators import Estimated, Regression, least_squares
from netmon.identify.thesis.marginal import Kernel, Moments, marginal, priors_of, tune
from netmon.identify.thesis.prediction_error import fit_impulse
from netmon.identify.thesis.rational import Structure, dominant_pole
from netmon.identify.thesis.regression import columns_of
from netmon.model.arrays import Floats

STARTS = ("truncation", "common", "per-module")

# J rises with γ, so step 4 always takes γ to its lower bound.
_LEAST_RATE = 1e-3
_POLES = np.exp(-np.geomspace(0.01, 4, 30))


def sseh(regression: Regression, start: str, required: Collection[int] = ()) -> Estimated:
    """`start` is one of STARTS. The inputs in `required` skip the selection."""
    fir, variance = least_squares(regression)
    gram, lags, count = regression.gram / variance, regression.lags, len(regression.inputs)
    moments = Moments(gram[:-1, :-1], gram[:-1, -1], gram[-1, -1])
    kernel = lru_cache(3 * count)(partial(stable_spline, lags))
    common_beta = start != "per-module"

    # Steps 1 and 2, (4.19): one λ for all, and one β unless each module has its own.
    hyper = np.c_[np.zeros(count), np.log(beta_of(starting_poles(regression, fir.impulses, start)))]
    trials = [hyper + np.array([log_scale, 0]) for log_scale in np.log([0.01, 0.1, 1, 10])]
    hyper = min(trials, key=lambda trial: marginal(moments, priors_of(kernel, trial)).cost)
    hyper = tune(moments, kernel, hyper, np.tile([0, 1 if common_beta else -1], (count, 1)))

    chosen = forward_selection(moments, kernel, hyper, required)
    columns = columns_of(chosen, lags)
    taps, root = np.zeros(count * lags), np.zeros((0, count * lags))
    if chosen:
        # Step 4. λ = 0 is a local minimum of J, so the inputs that were passed over stay out.
        ties = np.arange(2 * len(chosen)).reshape(-1, 2)
        if common_beta:
            ties[:, 1] = 1
        moments = moments.of_columns(columns)
        fitted = marginal(moments, priors_of(kernel, tune(moments, kernel, hyper[chosen], ties, _LEAST_RATE)))
        root = np.zeros((len(fitted.root), count * lags))
        taps[columns], root[:, columns] = fitted.mean, fitted.root
    return Estimated.from_taps(regression, taps, root)


def beta_of(poles: Floats) -> Floats:
    """The thesis takes the continuous pole at a sampling time of 2. An unstable or deadbeat one is drawn in."""
    return -np.log(np.clip(np.abs(poles), 0.02, 0.99)) / 2


def starting_poles(regression: Regression, fir: Floats, start: str) -> Floats:
    """Step 1: for each input, the pole that its β starts from."""
    if start == "per-module":  # (4.22)
        return np.array([-fit_impulse(Structure(1, 1), np.r_[0, taps]).denominator[1] for taps in fir])
    if start == "truncation":  # §3.2.1, on the largest module
        return np.full(len(fir), dominant_pole(fir[np.argmax(np.linalg.norm(fir, axis=1))]))

    def explained(pole: float) -> float:  # (4.21): given the pole, the numerators are linear
        shapes = np.kron(np.eye(len(fir)), pole ** np.arange(regression.lags))
        cross = shapes @ regression.gram[:-1, -1]
        return float(cross @ np.linalg.solve(shapes @ regression.gram[:-1, :-1] @ shapes.T, cross))

    return np.full(len(fir), max(_POLES, key=explained))


def forward_selection(moments: Moments, kernel: Kernel, hyper: Floats, required: Collection[int]) -> list[int]:
    """Step 3: each λ_k is the common λ or 0. With γ = 1/λ, an input costs one nat."""
    priors = priors_of(kernel, hyper)

    def cost(inputs: list[int]) -> float:
        part = moments.of_columns(columns_of(inputs, len(priors[0])))
        return marginal(part, [priors[k] for k in inputs]).cost + len(inputs)

    chosen = sorted(required)
    while True:
        best = min([chosen, *([*chosen, k] for k in range(len(priors)) if k not in chosen)], key=cost)
        if best is chosen:
            return chosen
        chosen = best
