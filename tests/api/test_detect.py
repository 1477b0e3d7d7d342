import pytest

import netmon
from tests.support.hard_plants import directed, few_rows


@pytest.mark.parametrize("method", ["sseh", "sseh-thesis", "fir", "oe", "aic"])
def test_every_method_finds_strong_links_and_can_show_them(method):
    plant = few_rows(0, rows=800)
    topology = plant.detect(method=method, **({} if method == "sseh" else {"lags": 5}))
    assert plant.links <= directed(topology)
    assert plant.links <= set(topology.to_networkx().edges)


def test_a_threshold_method_keeps_its_own_figures():
    topology = few_rows(0).detect(method="fir", lags=5, threshold=0.2)
    assert topology.threshold == 0.2
    assert set(topology.validation_fit) == set("abcde")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "granger"}, "no method 'granger'; choose sseh, "),
        ({"lags": 5}, "sseh has no option 'lags'"),
        ({"method": "fir", "order": 2}, "fir has no option 'order'; it takes lags, "),
        ({"required": [("a", "z")]}, "no signal named 'z'"),
        ({"forbidden": ("a", "b")}, r"a link is a pair of two signals, \(source, target\), not 'a'"),
        ({"required": [("a", "b")], "forbidden": [("a", "b")]}, "required, but also forbidden"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(netmon.NetmonError, match=message):
        few_rows(0).detect(**options)
