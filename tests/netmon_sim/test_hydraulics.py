"""The physics, against closed forms and a general solver."""

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.integrate import solve_ivp

from netmon_sim import Plant, PlantError, Pump, Simulation, Tank, Valve, preset, random_plant

ROOT_2G = np.sqrt(2 * 9.81)


def calm(plant, **changes):
    tanks = tuple(replace(tank, upset=0, noise=0) for tank in plant.tanks)
    return replace(plant, tanks=tanks, pumps=tuple(replace(pump, swing=0) for pump in plant.pumps), **changes)


def test_a_tank_drains_by_torricellis_law():
    levels = Simulation(Plant((Tank("t", area=2, level=4, outlet=50),), warm_up=0)).run(300)[:, 0]
    assert levels == pytest.approx((2 - 50e-4 * ROOT_2G * np.arange(300) / (2 * 2)) ** 2, abs=1e-4)


def test_a_fed_tank_settles_where_outflow_equals_inflow():
    plant = Plant((Tank("t", outlet=100, inflow=20),), pumps=(Pump("p", {"t": 1}, flow=40),), warm_up=2000)
    assert Simulation(plant).step()[0] == pytest.approx((60e-3 / (100e-4 * ROOT_2G)) ** 2)


def test_a_closed_network_keeps_all_that_is_pumped_in():
    plant = random_plant(12, seed=1)
    tanks = tuple(replace(tank, outlet=0, inflow=0, upset=0, noise=0) for tank in plant.tanks)
    rows = Simulation(replace(plant, tanks=tanks)).run(200)
    volume = rows[:, :12] @ [tank.area for tank in tanks]
    assert np.diff(volume) == pytest.approx(1e-3 * rows[:-1, 12:].sum(axis=1))


@pytest.mark.parametrize(("falls", "settled"), [(False, [2.5, 2.5]), (True, [0, 10 / 3])])
def test_flow_reverses_with_the_levels_unless_it_falls(falls, settled):
    tanks = Tank("a", area=1, level=1), Tank("b", area=3, level=3)
    plant = Plant(tanks, (Valve("v", "a", "b", 100, falls),), warm_up=500)
    assert Simulation(plant).step() == pytest.approx(settled, abs=1e-6)


def test_a_tank_overflows_and_never_goes_below_empty():
    plant = Plant((Tank("full", height=2, inflow=100), Tank("dry", level=0, outlet=100, upset=50)))
    full, dry = Simulation(plant).run(200).T
    assert set(full) == {2}
    assert dry.min() == 0


def test_levels_follow_a_general_solver():
    plant = calm(preset("three_tanks"), warm_up=0)

    def through(opening, head):
        return 1e-4 * opening * ROOT_2G * head / np.sqrt(max(abs(head), plant.laminar_head))

    def rise(_, h):
        q13, q32 = through(100, h[0] - h[2]), through(100, h[2] - h[1])
        leaks = [through(tank.outlet, level) for tank, level in zip(plant.tanks, h, strict=True)]
        return np.array([0.025 - q13, 0.025 + q32, 0.010 + q13 - q32]) - leaks

    exact = solve_ivp(rise, (0, 199), [1, 1, 1], t_eval=range(200), rtol=1e-9, atol=1e-12).y.T
    assert Simulation(plant).run(200)[:, :3] == pytest.approx(exact, abs=2e-4)


def test_small_tanks_on_wide_pipes_do_not_oscillate():
    tanks = Tank("a", area=0.01, level=2), Tank("b", area=0.01, level=0)
    rows = Simulation(Plant(tanks, (Valve("v", "a", "b", 100),), warm_up=2)).run(5)
    assert rows == pytest.approx(np.ones((5, 2)))


def test_a_plant_far_too_fast_for_its_period_is_refused():
    with pytest.raises(PlantError, match="shorten the period"):
        Simulation(Plant((Tank("t", area=1e-6, outlet=100),)))


@pytest.mark.parametrize(("tank", "level", "seconds"), [(0, 12.4, 62), (1, 12.7, 90), (2, 1.8, 23), (3, 1.4, 30)])
def test_the_quadruple_tank_has_johanssons_levels_and_time_constants(tank, level, seconds):
    plant = calm(preset("quadruple"))
    steady = Simulation(replace(plant, warm_up=1000)).step()[:4]
    nudged = steady + 1e-5 * (np.arange(4) == tank)
    tanks = tuple(replace(each, level=start) for each, start in zip(plant.tanks, nudged, strict=True))
    excess = Simulation(replace(plant, tanks=tanks, warm_up=10)).step()[tank] - steady[tank]
    assert 100 * steady[tank] == pytest.approx(level, abs=0.2)
    assert 10 * plant.period / np.log(1e-5 / excess) == pytest.approx(seconds, rel=0.02)
