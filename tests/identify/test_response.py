import numpy as np
import pytest
from scipy.signal import lfilter

from netmon.identify.basis import LagBasis
from netmon.identify.response import module_responses
from tests.support.networks import finite_differences

BASIS = LagBasis.spanning(20)


def dense_impulse(weights):
    own, source = BASIS.per_lag(weights)
    return lfilter(np.r_[0, source], np.r_[1, -own], np.eye(1, 2 * BASIS.span)[0])


def test_the_response_and_its_spread_match_filtering_and_finite_differences():
    rng = np.random.default_rng(0)
    weights, root = 0.02 * rng.normal(size=(2, BASIS.size)), rng.normal(size=(2 * BASIS.size,) * 2)
    weights[:, 0] += 0.4
    ((impulse, spread, gain),) = module_responses(BASIS, weights, root)
    np.testing.assert_allclose(impulse, dense_impulse(weights), atol=1e-12)
    np.testing.assert_allclose(spread, finite_differences(dense_impulse, weights) @ root.T, atol=1e-6)
    assert gain == pytest.approx(BASIS.per_lag(weights[1]).sum() / (1 - BASIS.per_lag(weights[0]).sum()))


def test_a_target_that_would_run_away_gives_a_finite_response():
    weights = np.zeros((2, BASIS.size))
    weights[:, 0] = 3.0, 1.0
    ((impulse, spread, gain),) = module_responses(BASIS, weights, np.eye(weights.size))
    assert 0 < gain == pytest.approx(impulse.sum())
    assert np.abs(spread).max() < 1e6
