from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.optimize import minimize

from netmon.identify.local.estimators import Data, Stacked
from netmon.identify.local.processes import basis_for
from netmon.identify.local.summary import Summary
from netmon.identify.thesis.marginal import priors_of
from netmon.identify.thesis.rational import Rational, Structure
from netmon_sim.networks import ten_node_target
from tests.support.networks import finite_differences

START = Rational(Structure(2, 2), np.array([0.1, -0.2, 0.1, -0.1]))


def stacked(samples, outputs):
    w = ten_node_target().simulate(samples).values.T
    return Stacked(Data(w[5], w[6], (w[2], w[8]), outputs, np.arange(samples) >= 20, basis_for(samples)))


@pytest.mark.parametrize("outputs", [(), (1,)], ids=["ebdm", "ebldm"])
def test_the_cost_matches_the_dense_marginal_likelihood(outputs):
    problem = stacked(150, outputs)
    point, layout = problem.first(START), problem.layout
    count, noise = 1 + len(outputs), point.processes.noise
    past = block_diag(*(point.columns[layout.columns[layout.owners == output]].T for output in range(count)))
    prior, y = block_diag(*priors_of(layout.kernel, point.processes.hyper)), point.columns[-count:].ravel()
    v = np.kron(noise, np.eye(130)) + past @ prior @ past.T
    assert point.processes.cost == pytest.approx((y @ np.linalg.solve(v, y) + np.linalg.slogdet(v).logabsdet) / 2)


@pytest.mark.parametrize("outputs", [(), (1,)], ids=["ebdm", "ebldm"])
def test_the_steps_end_where_the_cost_is_least(outputs):
    problem = stacked(1000, outputs)
    start = problem.first(START)

    # The steps leave out the slope of log det V, which does not grow with the rows.
    slope = finite_differences(lambda step: problem.moved(start, step).cost, np.zeros(5))
    np.testing.assert_allclose(-problem.newton(start)[1], slope, atol=0.03 * np.abs(slope).max())
    point = problem.descend(start)
    assert minimize(lambda step: problem.moved(point, step).cost, np.zeros(5)).fun > point.cost - 0.05
    for factor in (0.97, 1.03):
        assert replace(point.processes, noise=factor * point.processes.noise).cost > point.processes.cost


def test_the_summary_of_a_known_lag():
    pole, deviation = np.exp(-1 / 20), 1e-3
    module = Rational(Structure(1, 1, 30), np.array([1 - pole, np.arctanh(-pole)]))
    summary = Summary(module, np.diag([deviation**2, 0]), unit=-3.0, period=2.0)
    gain, corner = summary.gain(), np.array([1e-5, 1 / 20])
    assert (gain.mean, gain.upper - gain.mean) == pytest.approx((-3, 1.96 * 3 * deviation / (1 - pole)), rel=1e-4)
    assert summary.time_constants()[0].value == pytest.approx(40, rel=1e-4)
    assert summary.magnitude(corner).mean == pytest.approx([3, 3 / np.sqrt(2)], rel=1e-3)
    assert summary.phase(corner).mean == pytest.approx([-180, -180 - 45 - np.degrees(29.5 / 20)], abs=0.1)


def test_the_coefficients_covariance_follows_from_the_parameters():
    def coefficients(parameters):
        return np.r_[START.at(parameters).numerator, START.at(parameters).denominator]

    covariance, slopes = (
        np.cov(np.random.default_rng(0).normal(size=(4, 9))),
        finite_differences(coefficients, START.parameters),
    )
    spread = Summary(START, covariance, 1.0, 1.0).coefficient_spread()
    np.testing.assert_allclose(spread @ spread.T, slopes @ covariance @ slopes.T, atol=1e-6)
