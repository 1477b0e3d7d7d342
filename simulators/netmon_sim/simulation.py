"""A running plant."""

import math
from collections.abc import Iterable
from itertools import compress

import numpy as np
from msgspec.structs import replace

from netmon_sim.control import Control
from netmon_sim.hydraulics import Floats, Hydraulics
from netmon_sim.plant import Plant, PlantError
from netmon_sim.scenario import Scenario

LOAD_STEP = 0.3  # of the mean flow that enters a tank from outside, over all tanks


class Simulation:
    """A row holds the levels at one moment, and the commands that hold from then until the next row.

    The numbers depend on the plant, the seed and what happens at which row, and not on how many rows each call takes.
    """

    def __init__(self, plant: Plant, seed: int = 0, scenarios: Iterable[Scenario] = ()) -> None:
        tanks, pumps = plant.tanks, plant.pumps
        self.plant = plant
        self.names = plant.names
        self.inputs = plant.inputs
        self.scenarios = tuple(scenario.placed_in(plant) for scenario in scenarios)
        self._place = {
            part.name: index for parts in (tanks, plant.valves, pumps, plant.loops) for index, part in enumerate(parts)
        }
        self._random = np.random.default_rng(seed)
        self._hydraulics = Hydraulics(plant)
        self._control = Control(plant, self._random)

        feeds = [(pump.name, tank, share) for pump in pumps for tank, share in pump.feeds.items()]
        self._feeding = np.array([self._place[pump] for pump, _, _ in feeds], dtype=np.intp)
        self._fed = np.array([self._place[tank] for _, tank, _ in feeds], dtype=np.intp)
        self._shares = np.array([share for _, _, share in feeds])
        self._delivering = np.ones(len(pumps), dtype=bool)

        self._inflows = np.array([tank.inflow for tank in tanks])
        self._load_step = LOAD_STEP * (self._inflows.sum() + sum(pump.flow for pump in pumps)) / len(tanks)
        self._loaded = np.zeros(len(tanks), dtype=bool)
        self._upset_memory = math.exp(-plant.period / plant.upset_time)
        self._upset_kicks = math.sqrt(1 - self._upset_memory**2) * np.array([tank.upset for tank in tanks])
        self._upsets = np.zeros(len(tanks))

        self._noise = np.array([tank.noise for tank in tanks])
        self._sensing = np.ones(len(tanks), dtype=bool)
        self._readings = self._hydraulics.levels.copy()

        self.row = -plant.warm_up  # the next one to be made
        self._apply_scenarios()
        for _ in range(plant.warm_up):
            self.step()

    def run(self, rows: int) -> Floats:
        """The next rows, with a column for each of `names`."""
        values = np.empty((rows, len(self.names)))
        for row in values:
            row[:] = self.step()
        return values

    def step(self) -> Floats:
        """The next row."""
        errors, kicks = self._random.standard_normal((2, len(self._readings)))
        np.copyto(self._readings, self._hydraulics.levels + self._noise * errors, where=self._sensing)
        commands = self._control.scan(self._readings)
        self._upsets = self._upset_memory * self._upsets + self._upset_kicks * kicks
        delivered = self._shares * commands[self._feeding] * self._delivering[self._feeding]
        pumped = np.bincount(self._fed, delivered, len(self._readings))
        self._hydraulics.advance(self._inflows + self._load_step * self._loaded + self._upsets + pumped)
        self.row += 1
        self._apply_scenarios()
        return np.concatenate((self._readings, commands))

    @property
    def switches(self) -> dict[str, bool]:
        """Whether each valve is open, and whether each pump delivers."""
        names = [part.name for part in (*self.plant.valves, *self.plant.pumps)]
        return dict(zip(names, self._hydraulics.open.tolist() + self._delivering.tolist(), strict=True))

    def switch(self, name: str, on: bool) -> None:
        """Open or shut a valve; mend a pump, or make it fail while its command goes on."""
        if name not in self.switches:
            raise PlantError(f"the plant has no valve or pump named {name!r}")
        is_valve = any(valve.name == name for valve in self.plant.valves)
        (self._hydraulics.open if is_valve else self._delivering)[self._place[name]] = on

    def links(self) -> frozenset[tuple[str, str]]:
        """The true topology now, as (source, target). A stuck sensor's signal has no links."""
        links = set()
        for valve in compress(self.plant.valves, self._hydraulics.open):
            links.add((valve.source, valve.target))
            if not valve.falls:
                links.add((valve.target, valve.source))
        for pump in compress(self.plant.pumps, self._delivering):
            links |= {(pump.name, tank) for tank in pump.feeds}
        for loop in compress(self.plant.loops, self._control.automatic):
            links |= {(loop.tank, loop.pump), (loop.name, loop.pump)}
        stuck = {tank.name for tank in compress(self.plant.tanks, ~self._sensing)}
        return frozenset(link for link in links if stuck.isdisjoint(link))

    def planned_links(self) -> dict[int, frozenset[tuple[str, str]]]:
        """The true topology that the scenarios give from row 0, and from each row at which one starts or ends."""
        rehearsal = Simulation(replace(self.plant, warm_up=0), scenarios=self.scenarios)
        stages = {}
        for row in sorted({0} | {row or 0 for each in self.scenarios for row in (each.start, each.end)}):
            rehearsal.row = row
            rehearsal._apply_scenarios()
            stages[row] = rehearsal.links()
        return stages

    def _apply_scenarios(self) -> None:
        for scenario in self.scenarios:
            if self.row not in (scenario.start, scenario.end):
                continue
            alike = (other for other in self.scenarios if (other.kind, other.part) == (scenario.kind, scenario.part))
            holds = any(other.holds_at(self.row) for other in alike)
            flags, while_it_holds = {
                "valve_closes": (self._hydraulics.open, False),
                "bypass_opens": (self._hydraulics.open, True),
                "pump_fails": (self._delivering, False),
                "loop_manual": (self._control.automatic, False),
                "sensor_sticks": (self._sensing, False),
                "load_steps": (self._loaded, True),
            }[scenario.kind]
            flags[self._place[scenario.part]] = holds == while_it_holds
