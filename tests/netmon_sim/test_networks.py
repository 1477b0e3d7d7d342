import numpy as np
import pytest

from netmon_sim.networks import Filter, Network, five_node, lag_and_dead_time, random_network, second_order, ten_node


@pytest.mark.parametrize(("size", "draw"), [(6, second_order), (40, lag_and_dead_time)], ids=["dense", "sparse"])
def test_the_response_solves_the_network_equation(size, draw):
    network, rng = random_network(0, size, draw), np.random.default_rng(0)
    drive, gains = rng.normal(size=(300, size)), {min(network.links): rng.uniform(size=300)}
    w = network.respond(drive, gains)
    for (source, target), module in network.modules.items():
        output = module.apply(w[:, network.nodes.index(source)])
        drive[:, network.nodes.index(target)] += gains.get((source, target), 1) * output
    np.testing.assert_allclose(w, drive, atol=1e-10)


@pytest.mark.parametrize("draw", [second_order, lag_and_dead_time])
def test_random_networks_are_stable_and_have_no_self_links(draw):
    for seed in range(10):
        network = random_network(seed, 8, draw, parents=2.5, noise_pairs=2)
        assert (len(network.links), len(network.noise_pairs)) == (20, 2)
        assert all(source != target for source, target in network.links)
        assert np.abs(network.respond(np.eye(2000, 8))[-50:]).max() < 1e-3


def test_a_seed_fixes_the_run():
    first, again, other = (ten_node(1).simulate(50, seed).values for seed in (3, 3, 4))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


def test_excitations_are_recorded_beside_their_nodes():
    run = five_node(excitation=3).simulate(4000)
    w4, r4 = (run.values[:, run.names.index(name)] for name in ("w4", run.excitations["w4"]))
    assert (r4.std(), (w4 - r4).std()) == pytest.approx((3, 0.3), rel=0.05)


def test_loads_and_noise_levels_act_from_their_own_sample():
    late = np.arange(100) >= 60
    run = five_node(excitation=0).simulate(100, loads={"w4": 7 * late}, noise_levels={"w4": ~late})
    assert np.array_equal(run.values[:, 3] == 7, late)


def test_a_module_without_delay_is_refused():
    with pytest.raises(ValueError, match="strictly proper"):
        Network(("a", "b"), {("a", "b"): Filter((1.0,))}, {}).simulate(10)
