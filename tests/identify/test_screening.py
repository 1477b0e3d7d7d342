import numpy as np
import pytest

from netmon.identify import design
from netmon.identify.screening import whiten
from tests.support.hard_plants import directed, drifting, ordinary


def test_whitening_is_least_squares_on_the_own_past():
    series = drifting(np.random.default_rng(0), 300)
    lagged = np.lib.stride_tricks.sliding_window_view(series, 5)
    left = lagged[:, -1] - lagged[:, :-1] @ np.linalg.lstsq(lagged[:, :-1], lagged[:, -1])[0]
    np.testing.assert_allclose(whiten(series[None])[0, 4:], left - left.mean(), atol=1e-6)


@pytest.mark.parametrize("seed", range(2))
def test_screening_finds_what_weighing_all_pairs_finds(seed, monkeypatch):
    plant = ordinary(seed, size=40)
    all_pairs = directed(plant.detect())
    monkeypatch.setattr(design, "FEW_SIGNALS", 0)
    screened = directed(plant.detect())
    assert len(screened ^ all_pairs) <= 3
    assert len(screened ^ plant.links) <= 4
