from dataclasses import replace

import numpy as np
import pytest

import netmon
from netmon.model.recording import Recording
from netmon.model.topology import InstantLink, Topology
from netmon_sim.networks import Filter, Network, ten_node_target
from tests.support.networks import known_topology, relative_error

LAG = Filter((0, 0.4), (1, -0.8))


def plant(modules, noise=(), level=1.0):
    """The module of interest is u -> y."""
    nodes = tuple(sorted({node for link in [*modules, *noise] for node in link}))
    own = {(node, node): Filter((level if node == "y" else 1.0,), (1, -0.5)) for node in nodes}
    return Network(nodes, modules, own | dict(noise))


def identify(network, samples=3000, seed=0, **options):
    return netmon.identify_module(
        network.simulate(samples, seed).values, network.nodes, source="u", target="y", **options
    )


@pytest.mark.parametrize(
    "options",
    [{}, {"topology": "aic"}, {"method": "dm"}, {"method": "ebldm"}, {"method": "ebdm-innovations"}],
    ids=lambda options: str(*options.values()),
)
def test_the_papers_module_is_found_with_no_topology_given(options):
    network = ten_node_target()
    run = network.simulate(4000)
    module = netmon.identify_module(run.values, run.names, source="w6", target="w7", orders=(2, 2), **options)
    assert relative_error(module, network.modules["w6", "w7"]) < 0.15


def test_a_parallel_path_and_a_loop_do_not_pass_for_the_module():
    half = LAG.scaled(0.5)
    module = identify(plant({("u", "y"): LAG, ("u", "x"): half, ("x", "y"): half, ("y", "u"): Filter((0, -0.1))}))
    assert relative_error(module, LAG) < 0.1
    assert (module.method, module.predictor.inputs, module.warnings) == ("ebdm", ("u", "x"), ())


def test_a_shared_disturbance_biases_only_the_methods_that_ignore_it():
    links = {("r", "x"): LAG, ("x", "u"): LAG.scaled(0.5), ("u", "y"): LAG}
    network = plant(links, {("x", "y"): Filter((0, 0, 1.5), (1, -0.8))})
    fits = {
        method: identify(network, 6000, method=method, orders=(1, 1), topology=known_topology(network))
        for method in ("ebdm", "ebdm-innovations", "ebldm")
    }
    errors = {method: relative_error(module, LAG) for method, module in fits.items()}
    assert errors["ebldm"] < 0.05
    assert errors["ebdm-innovations"] < 0.1 < 0.15 < errors["ebdm"]
    assert fits["ebdm"].warnings[0].endswith("use ebldm")


def test_a_source_that_shares_the_disturbance_takes_innovations_and_their_uncertainty():
    network = plant({("r", "u"): LAG, ("u", "y"): LAG}, {("u", "y"): Filter((0, 0, 1.5), (1, -0.8))})
    modules = [identify(network, 1500, seed, orders=(1, 1), topology=known_topology(network)) for seed in range(20)]
    assert (modules[0].method, modules[0].predictor.innovations) == ("ebdm-innovations", ("u",))
    assert np.median([relative_error(module, LAG) for module in modules]) < 0.15
    assert sum(module.gain.lower < 2 < module.gain.upper for module in modules) >= 16
    with pytest.raises(netmon.NetmonError, match="use ebdm-innovations"):
        identify(network, method="ebldm", topology=known_topology(network))


@pytest.mark.parametrize(("lag", "dead_time", "samples"), [(5, 1, 2000), (10, 7, 2000), (120, 45, 12_000)])
def test_gain_time_constant_and_dead_time_come_out_in_plant_units(lag, dead_time, samples):
    pole = np.exp(-1 / lag)
    network = plant({("u", "y"): Filter((0,) * dead_time + (-2 * (1 - pole),), (1, -pole))}, level=1 / lag)
    values = (network.simulate(samples).values + 300) * [0.01, 50]
    values[np.random.default_rng(0).random(values.shape) < 0.005] = np.nan
    values[900:1000] = np.nan
    module = netmon.identify_module(Recording(network.nodes, values, period=10), source="u", target="y")
    assert module.gain.value == pytest.approx(-10_000, rel=0.1)
    assert module.step.mean[-1] == pytest.approx(module.gain.value, rel=0.01)
    assert module.time_constants[0].value == pytest.approx(10 * lag, rel=0.12)
    assert module.delay == 10 * dead_time


def test_the_intervals_hold_the_truth_and_are_not_idly_wide():
    network = plant({("u", "y"): LAG})
    modules = [identify(network, 600, seed, topology=known_topology(network)) for seed in range(30)]
    for estimates, truth in ([m.gain for m in modules], 2), ([m.time_constants[0] for m in modules], -1 / np.log(0.8)):
        assert sum(each.lower < truth < each.upper for each in estimates) >= 26
        assert np.median([each.upper - each.lower for each in estimates]) < 7 * np.std([e.value for e in estimates])


@pytest.mark.parametrize("method", ["auto", "dm"])
@pytest.mark.parametrize("orders", [None, (2, 2)])
def test_a_step_test_without_noise_is_fitted_exactly(method, orders):
    steps = np.repeat([0.0, 1, 3, -1, 2, 0], 60)
    values = np.c_[steps + 20, LAG.apply(steps) + 7]
    module = netmon.identify_module(values, ["u", "y"], source="u", target="y", method=method, orders=orders)
    assert relative_error(module, LAG) < 1e-3


@pytest.mark.parametrize("seed", range(3))
def test_an_integrator_is_not_taken_for_a_lag(seed):
    u, noise = np.random.default_rng(seed).normal(size=(2, 2000))
    level = Filter((0, 1), (1, -1)).apply(u + 0.3 * noise)
    module = netmon.identify_module(np.c_[u + 5, level], ["u", "y"], source="u", target="y")
    assert "or integrates" in module.warnings[0]
    assert module.step.mean[100] == pytest.approx(100, rel=0.1)


def test_links_within_a_sample_are_modelled_at_lag_zero():
    u, other, noise = np.random.default_rng(0).normal(size=(3, 2000))
    values, truth = (
        np.c_[u, other + u, 2 * u + LAG.apply(u) + 3 * (other + u) + 0.1 * noise],
        Filter((2, -1.2), (1, -0.8)),
    )
    topology = Topology(tuple("uxy"), (), tuple(InstantLink(name, "y", True, 1, 1) for name in "ux"))
    module = netmon.identify_module(values, list("uxy"), source="u", target="y", topology=topology)
    assert (relative_error(module, truth), module.delay) == pytest.approx((0, 0), abs=0.02)


def test_the_targets_excitation_is_taken_off():
    network = replace(plant({("u", "y"): LAG}, level=0.01), excitation={"y": 5.0})
    run = network.simulate(500)
    module = netmon.identify_module(run.values, run.names, source="u", target="y", excitations=run.excitations)
    assert relative_error(module, LAG) < 0.01


def test_doubts_are_spoken():
    assert "no link from u to y" in identify(plant({("x", "u"): LAG, ("y", "z"): LAG})).warnings[0]
    resonant = plant({("u", "y"): Filter((0, 1), (1, -1, 0.8))})
    assert "try higher orders" in identify(resonant, orders=(1, 1)).warnings[0]
    assert identify(resonant).warnings == ()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source": "nope"}, "no signal named 'nope'"),
        ({"source": "y"}, "two different signals"),
        ({"source": "idle"}, "'idle' cannot be modelled: constant"),
        ({"source": "rare"}, "100 are needed"),
        ({"orders": (0, 2)}, "orders are two whole numbers"),
        ({"orders": 2}, "orders are two whole numbers"),
        ({"delay": -1}, "0 or more"),
        ({"delay": 400}, "more than half"),
        ({"method": "best"}, "method must be one of"),
        ({"topology": "fir"}, "topology must be"),
        ({"inputs": ["y"]}, "cannot be the target"),
    ],
)
def test_bad_requests_are_named(options, message):
    values = plant({("u", "y"): LAG}).simulate(500).values
    values = np.c_[values, np.ones(500), np.r_[np.random.default_rng(0).normal(size=70), np.full(430, np.nan)]]
    with pytest.raises(netmon.NetmonError, match=message):
        netmon.identify_module(values, ["u", "y", "idle", "rare"], **{"source": "u", "target": "y"} | options)


def test_progress_is_reported_while_the_topology_is_found():
    reports = []
    identify(plant({("u", "y"): LAG}), 600, orders=(1, 1), progress=lambda done, total: reports.append(done / total))
    assert reports
    assert reports == sorted(reports)
