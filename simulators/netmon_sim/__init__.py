"""Simulated plants whose true topology is known."""

from netmon_sim.plant import Loop, Plant, PlantError, Pump, Tank, Valve, read_plant
from netmon_sim.presets import preset, random_plant
from netmon_sim.scenario import Scenario
from netmon_sim.simulation import Simulation

__all__ = [
    "Loop",
    "Plant",
    "PlantError",
    "Pump",
    "Scenario",
    "Simulation",
    "Tank",
    "Valve",
    "preset",
    "random_plant",
    "read_plant",
]
