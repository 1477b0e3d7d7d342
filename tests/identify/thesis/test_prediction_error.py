import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from netmon.identify.thesis.prediction_error import Parametric, fit_impulse, refine
from netmon.identify.thesis.rational import Rational, Structure, dominant_pole
from netmon_sim.networks import Filter
from tests.support.networks import finite_differences


@given(st.lists(st.floats(-3, 3), min_size=1, max_size=4))
def test_any_parameters_give_a_stable_denominator(parameters):
    module = Rational(Structure(1, len(parameters)), np.r_[1, parameters])
    assert np.abs(np.roots(module.denominator)).max() < 1


@pytest.mark.parametrize("noise", [None, Rational(Structure(2, 2), np.array([0.3, -0.2, 0.4, 0.1]))])
def test_the_slopes_match_finite_differences(noise):
    rng = np.random.default_rng(0)
    modules = Rational(Structure(2, 3, 4), rng.normal(size=5)), Rational(Structure(2, 0, 0), rng.normal(size=2))
    model, (output, *inputs) = Parametric(modules, noise), rng.normal(size=(3, 80))
    slopes = model.slopes(inputs, output)
    expected = finite_differences(lambda step: model.moved(step).errors(inputs, output), np.zeros(slopes.shape[1]))
    np.testing.assert_allclose(slopes, expected, atol=1e-6)


@pytest.mark.parametrize("denominator", [(1, -1.459, 0.5488), (1, -0.8573, 0.6703), (1, 1.2, 0.5)])
def test_an_exact_impulse_response_gives_back_its_module(denominator):
    module = fit_impulse(Structure(2, 2), Filter((0, 0.5, 0.2), denominator).impulse(60))
    np.testing.assert_allclose(np.r_[module.numerator, module.denominator], [0, 0.5, 0.2, *denominator], atol=1e-5)


def test_a_noise_model_is_learned_with_the_module():
    source, white = np.random.default_rng(1).normal(size=(2, 5000))
    output = lfilter([0, 1], [1, -0.7], source) + lfilter([1, 0.5], [1, -0.9], white)
    start = Rational(Structure(1, 1), np.array([0.1, 0.0]))
    model, variance = refine(Parametric((start,), start), [source], output, np.ones(5000, bool))
    assert variance == pytest.approx(1, abs=0.05)
    np.testing.assert_allclose(model.modules[0].denominator, [1, -0.7], atol=0.03)
    np.testing.assert_allclose(model.noise.denominator, [1, 0.5], atol=0.05)


def test_balanced_truncation_finds_the_slowest_pole_under_noise():
    response = Filter((1,), tuple(np.poly([0.85, -0.6]))).impulse(60)
    assert dominant_pole(response + 0.003 * np.random.default_rng(0).normal(size=60)) == pytest.approx(0.85, abs=0.01)
