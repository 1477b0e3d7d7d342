from functools import partial

import numpy as np
import pytest
from scipy.linalg import block_diag

from netmon.identify.kernels import stable_spline
from netmon.identify.thesis.marginal import Moments, cost_and_gradient, marginal, priors_of, tune
from netmon.identify.thesis.rational import delayed
from netmon.identify.thesis.sseh import forward_selection
from tests.support.networks import finite_differences

LAGS = 25
KERNEL = partial(stable_spline, LAGS)
HYPER = np.log([[2.0, 0.2], [0.5, 0.6], [1.0, 0.1]])


@pytest.fixture(scope="module")
def problem():
    """Three inputs under unit noise, of which the middle one does nothing."""
    *inputs, noise = np.random.default_rng(0).normal(size=(4, 200))
    past = np.hstack([delayed(signal, 1, LAGS) for signal in inputs])
    y = past @ np.kron([1, 0, -0.7], 0.7 ** np.arange(LAGS)) + noise
    return past, y, Moments(past.T @ past, past.T @ y, y @ y)


def test_cost_and_posterior_match_the_dense_formulas(problem):
    past, y, moments = problem
    prior = block_diag(*priors_of(KERNEL, HYPER))
    v = np.eye(len(y)) + past @ prior @ past.T
    gain = prior @ past.T @ np.linalg.inv(v)
    fitted = marginal(moments, priors_of(KERNEL, HYPER))
    assert fitted.cost == pytest.approx((y @ np.linalg.solve(v, y) + np.linalg.slogdet(v).logabsdet) / 2)
    np.testing.assert_allclose(fitted.mean, gain @ y, atol=1e-7)
    np.testing.assert_allclose(fitted.root.T @ fitted.root, prior - gain @ past @ prior, atol=1e-7)


def test_the_gradient_matches_finite_differences(problem):
    cost = partial(cost_and_gradient, problem[2], KERNEL, rate=0.7)
    expected = finite_differences(lambda hyper: cost(hyper)[0], HYPER, 1e-4)
    np.testing.assert_allclose(cost(HYPER)[1].ravel(), expected, atol=1e-3)


def test_tuning_finds_a_stationary_point_and_keeps_to_its_ties(problem):
    tuned = tune(problem[2], KERNEL, HYPER, np.array([[0, -1], [0, 1], [0, 2]]))
    gradient = cost_and_gradient(problem[2], KERNEL, tuned, 0)[1]
    assert (np.ptp(tuned[:, 0]), tuned[0, 1]) == (0, HYPER[0, 1])
    assert np.abs([gradient[:, 0].sum(), gradient[2, 1]]).max() < 0.05


def test_forward_selection_keeps_the_inputs_that_act_and_those_required(problem):
    hyper = np.log([[2.0, 0.2]] * 3)
    assert sorted(forward_selection(problem[2], KERNEL, hyper, ())) == [0, 2]
    assert sorted(forward_selection(problem[2], KERNEL, hyper, (1,))) == [0, 1, 2]
