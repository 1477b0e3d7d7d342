from itertools import combinations

import numpy as np
import pytest

from netmon.identify.local.aic import criterion, detect_aic, search
from netmon.identify.local.innovations import innovations, regularised
from netmon.identify.local.locality import REACH, locality, wiener_filter
from netmon.identify.local.predictor import Graph, several_outputs, single_output
from netmon.identify.thesis.rational import delayed
from netmon.identify.thesis.regression import lagged
from netmon.model.module import Predictor
from netmon_sim.networks import Filter, Network, random_network, ten_node
from tests.support.networks import known_topology, pairs, recorded

LAG = Filter((0, 0.7), (1, -0.4))


def coloured(nodes):
    return {(node, node): Filter((1.0,), (1, -0.6)) for node in nodes}


def test_the_wiener_filter_sees_both_ways():
    signals = np.random.default_rng(0).normal(size=(2, 3000))
    taps = wiener_filter(signals, 2 * np.roll(signals[0], 3) - np.roll(signals[1], -5))
    np.testing.assert_allclose([taps[0, REACH + 3], taps[1, REACH - 5]], [2, -1], atol=0.01)


def test_the_locality_is_parents_children_and_their_parents_in_any_units():
    nodes = ("grandparent", "parent", "target", "child", "spouse", "grandchild", "stranger")
    links = [(nodes[a], nodes[b]) for a, b in [(0, 1), (1, 2), (2, 3), (4, 3), (3, 5)]]
    values = Network(nodes, dict.fromkeys(links, LAG), coloured(nodes)).simulate(8000).values
    assert locality((values * np.logspace(-3, 3, 7)).T, 2) == [1, 3, 4]


def test_the_locality_of_a_wide_short_recording_holds_the_neighbours():
    nodes = tuple(map(str, range(200)))
    values = Network(nodes, {("150", "0"): LAG, ("0", "70"): LAG}, coloured(nodes)).simulate(600).values
    near = locality(values.T, 0)
    assert {70, 150} <= set(near)
    assert len(near) <= 7


def test_regularised_arx_matches_its_formula():
    columns = np.random.default_rng(0).normal(size=(100, 13))
    gram, penalty = columns.T @ columns, 2 * np.diag(np.r_[0.5 ** -np.arange(6.0), 0.9 ** -np.arange(6.0)])
    expected = np.linalg.solve(gram[:-1, :-1] + penalty, gram[:-1, -1])
    np.testing.assert_allclose(regularised(gram, 2, (0.5, 0.9), 6), expected)


def test_the_innovations_are_the_white_noise_that_drove_the_node():
    white = np.random.default_rng(0).normal(size=(1500, 6))
    series = random_network(0, 6).respond(white + 0.6 * np.roll(white, 1, axis=0)).T
    found, unknown = innovations(lagged(series, np.zeros(series.shape, bool), 50), range(6))
    assert np.corrcoef(found[0, ~unknown], white[~unknown, 0])[0, 1] > 0.97


@pytest.mark.parametrize("seed", range(8))
def test_the_search_finds_what_an_exhaustive_one_does(seed):
    output, *inputs = random_network(seed, 8, parents=2.5).simulate(800, seed).values.T
    columns = np.column_stack([*(delayed(signal, 1, 10) for signal in inputs), output])
    aic = criterion(columns.T @ columns, 800, 10)
    best = search(aic, range(7))
    assert best == min((frozenset(subset) for size in range(8) for subset in combinations(range(7), size)), key=aic)
    used = columns[:, [10 * k + lag for k in best for lag in range(10)]]
    errors = output - used @ np.linalg.lstsq(used, output)[0]
    assert aic(best) == pytest.approx(np.log(np.mean(errors**2)) + 2 * len(best) * 10 / 800)


def test_aic_tells_a_shared_disturbance_from_a_link():
    links = dict.fromkeys([("a", "b"), ("b", "c")], LAG)
    found = detect_aic(
        *recorded(
            Network(tuple("abcd"), links, coloured("abc") | {("d", "d"): Filter((1.0,)), ("b", "d"): LAG.scaled(0.7)}),
            3000,
        )
    )
    assert pairs(found) == set(links)
    assert [(noise.source, noise.target) for noise in found.noise_links] == [("b", "d")]


def test_the_predictor_is_that_of_the_papers_example():
    graph = Graph(known_topology(ten_node(0)))
    assert several_outputs(graph, "w6", "w7") == Predictor(("w6", "w3", "w9"), ("w7", "w9"))
    assert single_output(graph, "w6", "w7") == Predictor(("w6", "w3", "w9"), ("w7",))


def test_a_shared_disturbance_matters_only_where_it_reaches_an_input():
    noise = dict.fromkeys([("target", "upstream"), ("target", "aside")], LAG)
    links = dict.fromkeys([("root", "upstream"), ("upstream", "source"), ("source", "target")], LAG)
    predictor = several_outputs(Graph(known_topology(Network((), links, noise))), "source", "target")
    assert predictor == Predictor(("source", "root", "upstream"), ("target", "upstream"))
