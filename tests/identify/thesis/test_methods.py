from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from netmon.identify.local.aic import detect_aic
from netmon.identify.thesis.estimators import Regression
from netmon.identify.thesis.methods import detect_fir, detect_oe, detect_sseh_thesis
from netmon.identify.thesis.rational import delayed
from netmon.identify.thesis.sseh import STARTS, beta_of, starting_poles
from netmon.model.errors import NetmonError
from netmon.model.knowledge import Knowledge
from netmon.model.recording import Recording
from netmon_sim.networks import Filter, Network, five_node
from tests.support.networks import pairs, recorded

CHAIN = Network(
    ("a", "b", "c"),
    {("a", "b"): Filter((0, 0.5), (1, -0.6)), ("b", "c"): Filter((0, -0.6), (1, -0.3))},
    {(node, node): Filter((1.0,)) for node in "abc"},
)
THESIS = [partial(method, threshold=0.3) for method in (detect_sseh_thesis, detect_fir, detect_oe)]
every_method = pytest.mark.parametrize("method", [*THESIS, detect_aic], ids=["sseh-thesis", "fir", "oe", "aic"])


@pytest.mark.parametrize("start", STARTS)
def test_sseh_finds_the_five_node_network_under_strong_excitation(start):
    network = five_node(with_loop=True, excitation=30)
    found = detect_sseh_thesis(*recorded(network, 1000), start=start, standardise=False, validation=0.5)
    assert pairs(found) == network.links
    assert len(found.modules) == 20
    for module in found.modules:
        truth = network.modules.get((module.source, module.target), Filter((0,))).impulse(61)
        assert np.linalg.norm(module.impulse - truth) < 5e-3
        assert (module.norm > found.threshold) == truth.any()


@pytest.mark.parametrize("start", STARTS)
def test_every_start_finds_the_pole_of_example_3_2_1(start):
    source, pole = np.random.default_rng(0).normal(size=500), np.exp(-0.4)
    response = 1.648 * pole ** np.arange(60)
    columns = np.c_[delayed(source, 1, 60), delayed(source, 1, 60) @ response]
    regression = Regression(source[None], columns[:, -1], np.ones(500, bool), columns.T @ columns, 60)
    assert beta_of(starting_poles(regression, response[None], start)) == pytest.approx([0.2], abs=0.02)


@every_method
def test_units_gaps_and_a_constant_signal_change_nothing(method):
    values = (CHAIN.simulate(3000).values + 50) * [1e-3, 1, 1e4]
    values[np.random.default_rng(0).random(values.shape) < 0.01] = np.nan
    values[500:700, 0] = np.nan
    found = method(Recording(("a", "b", "c", "idle"), np.c_[values, np.full(3000, 4.0)], period=2), Knowledge())
    assert (pairs(found), list(found.left_out)) == (CHAIN.links, ["idle"])
    link = found.links[0]
    assert (link.impulse.mean[1], link.delay) == pytest.approx((500, 2), rel=0.15)
    assert 0.02 < (link.impulse.upper[1] - link.impulse.mean[1]) / 500 < 0.15
    assert link.strength == pytest.approx(0.28, abs=0.06)


@every_method
def test_what_the_engineer_knows_is_kept(method):
    knowledge = Knowledge(frozenset("b"), required=frozenset({("c", "a")}), forbidden=frozenset({("b", "c")}))
    assert pairs(method(recorded(CHAIN, 3000)[0], knowledge)) - {("a", "c")} == {("c", "a")}


@every_method
@pytest.mark.parametrize("columns", [[0, 0, 1, 2], [0], []], ids=["a copy", "one signal", "none that moves"])
def test_degenerate_recordings_give_an_answer(method, columns):
    values = np.c_[CHAIN.simulate(1500).values[:, columns], np.zeros(1500)]
    found = method(Recording(tuple("vwxyz"[: values.shape[1]]), values), Knowledge())
    assert bool(found.links) == (len(columns) > 1)


def test_the_fit_is_worse_on_rows_held_back_and_better_with_the_chosen_threshold():
    data = recorded(CHAIN, 600)
    everything, chosen = detect_fir(*data, threshold=0), detect_fir(*data)
    assert len(everything.links) == 6
    assert everything.fit["b"] > 0.4 > 0.15 > everything.validation_fit["b"]
    assert sum(chosen.validation_fit.values()) > sum(everything.validation_fit.values())


def test_without_standardising_the_threshold_is_in_the_units_of_the_data():
    recording, knowledge = recorded(CHAIN, 3000)
    found = detect_oe(replace(recording, values=recording.values * [1, 10, 10]), knowledge, standardise=False)
    assert max(module.norm for module in found.modules) == pytest.approx(10 * 0.5 / 0.8, rel=0.1)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (partial(detect_fir, lags=1), "lags must be from 2 to 200"),
        (partial(detect_fir, lags=200), "usable rows, and this method needs 600"),
        (partial(detect_aic, lags=100), "usable rows, and this method needs 600"),
        (partial(detect_fir, validation=0), "give a threshold"),
        (partial(detect_fir, validation=30), "share of the rows"),
        (partial(detect_fir, threshold=np.nan), "0 or more"),
        (partial(detect_oe, order=0), "order must be"),
        (partial(detect_sseh_thesis, start="fir"), "truncation, common, per-module"),
    ],
)
def test_bad_options_are_named(method, message):
    with pytest.raises(NetmonError, match=message):
        method(*recorded(CHAIN, 400))


@every_method
def test_too_much_data_is_refused(method):
    with pytest.raises(NetmonError, match="at most 250,000 rows"):
        method(Recording(("a", "b"), np.zeros((250_001, 2))), Knowledge())
    with pytest.raises(NetmonError, match="at most 25 signals"):
        method(Recording(tuple(map(str, range(26))), np.zeros((10, 26))), Knowledge())
