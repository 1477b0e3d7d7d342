import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from netmon.identify.basis import LagBasis


@given(span=st.integers(1, 120), rows=st.integers(1, 150), before=st.floats(-5, 5))
def test_weighted_features_are_the_filter_of_those_weights(span, rows, before):
    basis, rng = LagBasis.spanning(span), np.random.default_rng(span)
    series, weights = rng.normal(size=rows), rng.normal(size=basis.size)
    dense = lfilter(np.r_[0, basis.per_lag(weights)], 1, np.r_[np.full(basis.span, before), series])[basis.span :]
    np.testing.assert_allclose(weights @ basis.features(series, before), dense, atol=1e-8)


def test_features_at_some_rows_match_the_whole():
    basis, series, rows = LagBasis.spanning(50), np.random.default_rng(0).normal(size=(3, 200)), np.array([0, 7, 199])
    whole = basis.features(series, series[:, :1])
    np.testing.assert_allclose(basis.features_at(series, rows, series[:, :1]), whole[..., rows])


def test_a_longer_record_reaches_much_further_back_with_few_more_columns():
    short, long = LagBasis.for_rows(1000), LagBasis.for_rows(40_000)
    assert long.span > 20 * short.span
    assert long.size < 2 * short.size
