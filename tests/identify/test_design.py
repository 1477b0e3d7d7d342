import numpy as np
import pytest

from netmon.identify.basis import LagBasis
from netmon.identify.design import FEW_SIGNALS, Design

BASIS = LagBasis.spanning(20)
ROWS = 300
TRENDS = np.array([np.ones(ROWS), np.linspace(-1, 1, ROWS)])


@pytest.mark.parametrize(("signals", "long_from"), [(4, ROWS), (FEW_SIGNALS + 1, ROWS + 1), (FEW_SIGNALS + 1, ROWS)])
@pytest.mark.parametrize("gap", [slice(0), slice(100, 140)])
def test_the_gram_matrix_is_that_of_the_detrended_usable_rows(signals, long_from, gap, monkeypatch):
    monkeypatch.setattr("netmon.identify.design.LONG_RECORD", long_from)
    rng = np.random.default_rng(0)
    series, missing = rng.normal(size=(signals + 1, ROWS)), np.zeros((signals + 1, ROWS), bool)
    missing[1, gap] = True
    design = Design(BASIS, series[:-1], missing[:-1], TRENDS)
    design.gram([0], design.usable_rows([0]))
    channels = [2, 1, *design.add(series[-1:], missing[-1:])]
    rows = design.usable_rows(channels)
    assert design.shared == (signals <= FEW_SIGNALS)
    assert not rows[gap].any()

    dense = np.r_[np.concatenate(BASIS.features(series[channels], series[channels, :1])), series[[2]]].T[rows]
    dense -= TRENDS.T[rows] @ np.linalg.lstsq(TRENDS.T[rows], dense)[0]
    np.testing.assert_allclose(design.gram(channels, rows), dense.T @ dense, atol=1e-3)
    weights = rng.normal(size=(3, BASIS.size))
    left = design.residuals(channels, weights, rows)
    np.testing.assert_allclose(left[rows], dense[:, -1] - dense[:, :-1] @ weights.ravel(), atol=1e-5)


def test_a_gap_costs_rows_only_to_those_who_use_the_signal():
    missing = np.zeros((3, ROWS), bool)
    missing[1, 100:140] = True
    design = Design(BASIS, np.zeros((3, ROWS)), missing, TRENDS)
    assert design.usable_rows([0, 2]).sum() == ROWS - design.warm_up
    assert design.usable_rows([0, 1]).sum() == ROWS - 2 * design.warm_up - 40
