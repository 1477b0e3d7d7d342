"""The tanks' mass balance: A dh/dt = inflow − outflow, with Torricelli's q = a √(2 g h) through each opening."""

import math

import numpy as np
from numpy.typing import NDArray

from netmon_sim.plant import Plant, PlantError

Floats = NDArray[np.float64]

GRAVITY = 9.81
MOST_STEPS = 1000  # of the integrator, in one row
_TORRICELLI = 0.1 * math.sqrt(2 * GRAVITY)  # L/s through 1 cm² under 1 m


class Hydraulics:
    """A tank's outlet is treated as one more pipe, which ends in a sink whose level stays at zero."""

    def __init__(self, plant: Plant) -> None:
        tanks, valves = plant.tanks, plant.valves
        place = {tank.name: index for index, tank in enumerate(tanks)}
        sink = len(tanks)
        self._source = np.array([*(place[valve.source] for valve in valves), *range(sink)])
        self._target = np.array([place[valve.target] for valve in valves] + [sink] * sink)
        self._against = np.where([valve.falls for valve in valves] + [True] * sink, sink, self._target)
        self._widest = _TORRICELLI * np.array([valve.opening for valve in valves] + [tank.outlet for tank in tanks])
        self._open = np.array([valve.open for valve in valves] + [True] * sink)
        self.open = self._open[: len(valves)]  # a view: set an element to move that valve
        self._laminar_head = plant.laminar_head
        self._levels = np.array([tank.level for tank in tanks] + [0.0])
        self._heights = np.array([tank.height for tank in tanks] + [0.0])
        rise = plant.period * np.array([1e-3 / tank.area for tank in tanks] + [0.0])  # m in a row, per L/s

        # Flow is steepest in the laminar range. No mode is faster than twice a tank's own rate there (Gershgorin),
        # so these steps are shorter than every time constant, and Heun's method damps them all.
        steepest = self._widest / math.sqrt(plant.laminar_head)
        rates = rise * (self._gather(self._source, steepest) + self._gather(self._against, steepest))
        self._steps = max(1, math.ceil(2 * rates.max()))
        if self._steps > MOST_STEPS:
            raise PlantError(
                f"{tanks[rates.argmax()].name!r} empties in a tiny part of one period;"
                " shorten the period, or check its area (m²) and its openings (cm²)"
            )
        self._rise = rise / self._steps

    @property
    def levels(self) -> Floats:
        return self._levels[:-1]

    def advance(self, inflow: Floats) -> None:
        """Move on by one period, with `inflow` entering each tank throughout."""
        feed = np.concatenate((inflow, (0.0,)))
        conductance = self._widest * self._open
        for _ in range(self._steps):
            first = self._change(self._levels, conductance, feed)
            second = self._change(self._within_tanks(self._levels + first), conductance, feed)
            self._levels = self._within_tanks(self._levels + (first + second) / 2)

    def _change(self, levels: Floats, conductance: Floats, feed: Floats) -> Floats:
        head = levels[self._source] - levels[self._against]
        flow = conductance * head / np.sqrt(np.maximum(np.abs(head), self._laminar_head))
        return self._rise * (feed + self._gather(self._target, flow) - self._gather(self._source, flow))

    def _gather(self, ends: NDArray[np.intp], flow: Floats) -> Floats:
        return np.asarray(np.bincount(ends, flow, len(self._levels)), dtype=np.float64)

    def _within_tanks(self, levels: Floats) -> Floats:
        return np.minimum(np.maximum(levels, 0.0), self._heights)
