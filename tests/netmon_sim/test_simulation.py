import networkx as nx
import numpy as np
import pytest
from msgspec.structs import replace

import netmon
from netmon_sim import Plant, PlantError, Scenario, Simulation, Tank, preset, random_plant, read_plant
from netmon_sim.scenario import KINDS

LOOPED = preset("level_control")
WATERWORKS = preset("waterworks")


def columns(scenario, rows=1500):
    simulation = Simulation(LOOPED, 1, [scenario] if scenario else [])
    return dict(zip(simulation.names, simulation.run(rows).T, strict=True))


def test_the_numbers_depend_on_the_seed_and_not_on_the_chunks():
    scenarios = [Scenario(kind, 20 + 7 * index, 90) for index, kind in enumerate(KINDS)]
    whole = Simulation(LOOPED, 3, scenarios).run(120)
    pieces = Simulation(LOOPED, 3, scenarios)
    assert np.array_equal(whole, np.vstack([pieces.run(rows) for rows in (1, 0, 19, 33, 67)]))
    assert not np.array_equal(whole, Simulation(LOOPED, 4, scenarios).run(120))


def test_a_switch_does_what_a_scenario_does():
    switched = Simulation(LOOPED)
    before = switched.run(50)
    switched.switch("valve1-2", False)
    switched.switch("pump3", False)
    planned = Simulation(LOOPED, 0, [Scenario("valve_closes", 50, part="valve1-2"), Scenario("pump_fails", 50)])
    assert np.array_equal(np.vstack([before, switched.run(50)]), planned.run(100))
    assert switched.switches == planned.switches
    assert [name for name, on in switched.switches.items() if on] == ["valve2-3", "pump1"]
    with pytest.raises(PlantError, match="no valve or pump"):
        switched.switch("level1", False)


@pytest.mark.parametrize(
    ("kind", "changed"),
    [
        ("valve_closes", {("level2", "level3"), ("level3", "level2")}),
        ("bypass_opens", {("level1", "level3"), ("level3", "level1")}),
        ("pump_fails", {("pump3", "level3")}),
        ("loop_manual", {("level1", "pump1"), ("setpoint1", "pump1")}),
        ("sensor_sticks", {("level1", "level2"), ("level2", "level1"), ("level1", "pump1"), ("pump1", "level1")}),
        ("load_steps", set()),
    ],
)
def test_a_scenario_changes_the_truth_and_the_rows_while_it_lasts(kind, changed):
    simulation = Simulation(LOOPED, 0, [Scenario(kind, 30, 60)])
    usual, undisturbed = simulation.links(), Simulation(LOOPED).run(60)
    assert np.array_equal(simulation.run(30), undisturbed[:30])
    assert simulation.links() ^ usual == changed
    assert not np.array_equal(simulation.run(30), undisturbed[30:])
    assert simulation.links() == usual
    assert simulation.planned_links() == {0: usual, 30: usual ^ changed, 60: usual}


def test_overlapping_scenarios_hold_until_the_last_ends():
    simulation = Simulation(LOOPED, 0, [Scenario("pump_fails", 0, 20), Scenario("pump_fails", 10, 30)])
    stages = simulation.planned_links()
    assert [row for row, links in stages.items() if ("pump3", "level3") in links] == [30]


def test_a_loop_holds_its_level_against_a_load_unless_in_manual():
    loaded, usual = columns(Scenario("load_steps", 100)), columns(None)
    assert (loaded["level1"] - loaded["setpoint1"])[500:].mean() == pytest.approx(0, abs=0.01)
    assert (usual["pump1"] - loaded["pump1"])[500:].mean() == pytest.approx(0.3 * 73 / 3, rel=0.05)
    manual = columns(Scenario("loop_manual", 100))
    assert np.ptp(manual["pump1"][101:]) <= 2 * LOOPED.pumps[1].swing < np.ptp(usual["pump1"][101:])


def test_a_failed_pump_is_still_commanded_and_a_stuck_sensor_repeats():
    assert np.array_equal(columns(Scenario("pump_fails", 0), 99)["pump3"], columns(None, 99)["pump3"])
    stuck = columns(Scenario("sensor_sticks", 50, 80, "level2"), 99)["level2"]
    assert set(stuck[50:80]) == {stuck[49]} != {stuck[80]}


def test_upsets_and_noise_have_their_stated_sizes():
    plant = Plant((Tank("upset", level=50, upset=8), Tank("noisy", noise=0.01)), upset_time=2)
    upset, noisy = Simulation(plant).run(5000).T
    flow = 1e3 * np.diff(upset)
    assert (flow.std(), noisy.std()) == pytest.approx((8, 0.01), rel=0.06)
    assert np.corrcoef(flow[1:], flow[:-1])[0, 1] == pytest.approx(np.exp(-1 / 2), abs=0.05)


@pytest.mark.parametrize("name", [part.name for part in (*WATERWORKS.valves, *WATERWORKS.pumps)])
def test_each_of_the_demos_switches_moves_a_level_and_empties_no_tank(name):
    switched = Simulation(WATERWORKS)
    switched.switch(name, not switched.switches[name])
    levels = switched.run(1000)[:, :7]
    assert np.abs(levels - Simulation(WATERWORKS).run(1000)[:, :7])[500:].mean(axis=0).max() > 0.04
    assert 0.1 < levels.min() < levels.max() < 4


@pytest.mark.parametrize("name", ["waterworks", "three_tanks", "quadruple", "level_control"])
def test_a_few_thousand_rows_reveal_a_presets_links(name):
    simulation = Simulation(preset(name))
    topology = netmon.detect(simulation.run(4000), simulation.names, inputs=simulation.inputs)
    assert simulation.links() <= {(link.source, link.target) for link in topology.links}


@pytest.mark.parametrize(("tanks", "loops"), [(2, 0), (9, 5), (1000, 30)])
def test_a_random_plant_is_connected_and_stays_in_range(tanks, loops):
    plant = random_plant(tanks, 5, loops)
    simulation = Simulation(plant)
    graph = nx.Graph(list(simulation.links()))
    assert plant == random_plant(tanks, 5, loops) != random_plant(tanks, 6, loops)
    assert nx.is_connected(graph)
    assert set(graph) == set(plant.names)
    assert set(plant.inputs) == set(plant.names) - {target for _, target in simulation.links()}
    levels = simulation.run(100)[:, :tanks]
    assert 0.1 < levels.min() < levels.max() < 4


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        (Scenario("flood", 5), "no scenario 'flood'"),
        (Scenario("valve_closes", 5, 5), "end after it starts"),
        (Scenario("valve_closes", 5, part="bypass1-3"), "no open valve named 'bypass1-3'; choose from valve2-3"),
        (Scenario("loop_manual", 5), "has no loop"),
    ],
)
def test_an_impossible_scenario_is_refused(scenario, message):
    with pytest.raises(PlantError, match=message):
        Simulation(replace(LOOPED, loops=()), 0, [scenario])


TANKS = 'tanks = [{name = "a"}, {name = "b"}]\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tanks = []", "length >= 1"),
        ("tanks = [", "does not describe a plant"),
        ('tanks = [{name = "a", aera = 1}]', "unknown field `aera`"),
        ('tanks = [{name = "a", area = nan}]', r"tanks\[0\].area"),
        ('tanks = [{name = "a"}, {name = "a"}]', "two parts are named 'a'"),
        (TANKS + 'valves = [{name = "v", source = "a", target = "c", opening = 1}]', "'v' names the tank 'c'"),
        (TANKS + 'valves = [{name = "v", source = "a", target = "a", opening = 1}]', "joins a tank to itself"),
        (TANKS + 'pumps = [{name = "p", feeds = {a = 1, b = 1}, flow = 1}]', "add up to 1"),
    ],
)
def test_a_faulty_plant_file_is_refused(tmp_path, text, message):
    (tmp_path / "plant.toml").write_text(text)
    with pytest.raises(PlantError, match=message):
        read_plant(tmp_path / "plant.toml")


def test_a_plant_file_saved_by_notepad_opens(tmp_path):
    (tmp_path / "plant.toml").write_text(TANKS, encoding="utf-8-sig", newline="\r\n")
    assert read_plant(tmp_path / "plant.toml").names == ("a", "b")
