"""What the pumps are told to do: random steps, on top of a fixed flow or a PI controller's output."""

import numpy as np

from netmon_sim.hydraulics import Floats
from netmon_sim.plant import Loop, Plant, Pump


class Control:
    def __init__(self, plant: Plant, random: np.random.Generator) -> None:
        pumps, loops = plant.pumps, plant.loops
        self._random = random
        stepping: tuple[Pump | Loop, ...] = (*pumps, *loops)
        self._centres = np.array([pump.flow for pump in pumps] + [loop.setpoint for loop in loops], dtype=float)
        self._swings = np.array([part.swing for part in stepping])
        self._step_chances = np.array([plant.period / part.hold for part in stepping])
        self._limits = np.array([pump.limit for pump in pumps] + [np.inf] * len(loops))
        self._offsets = np.zeros(len(stepping))

        place = {part.name: index for parts in (plant.tanks, pumps) for index, part in enumerate(parts)}
        self._tanks = np.array([place[loop.tank] for loop in loops], dtype=np.intp)
        self._pumps = np.array([place[loop.pump] for loop in loops], dtype=np.intp)
        self._gains = np.array([loop.gain for loop in loops])
        self._integral_gains = np.array([loop.gain * plant.period / loop.reset for loop in loops])
        self._errors = np.zeros(len(loops))
        self.automatic = np.ones(len(loops), dtype=bool)

    def scan(self, levels: Floats) -> Floats:
        """This row's pump commands, then its setpoints. The controllers answer `levels` in the next row."""
        chances, positions = self._random.random((2, len(self._offsets)))
        np.copyto(self._offsets, self._swings * (2 * positions - 1), where=chances < self._step_chances)
        commands = np.minimum(np.maximum(self._centres + self._offsets, 0.0), self._limits)
        if len(self._pumps):
            # The velocity form cannot wind up, and comes back from manual without a bump.
            errors = commands[-len(self._pumps) :] - levels[self._tanks]
            moves = self.automatic * (self._gains * (errors - self._errors) + self._integral_gains * errors)
            outputs = self._centres[self._pumps] + moves
            self._centres[self._pumps] = np.minimum(np.maximum(outputs, 0.0), self._limits[self._pumps])
            self._errors = errors
        return commands
