"""What can happen to a plant, and when."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

from netmon_sim.plant import Plant, PlantError

Kind = Literal["valve_closes", "bypass_opens", "pump_fails", "loop_manual", "sensor_sticks", "load_steps"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True)
class Scenario:
    """It holds from row `start` up to row `end`, or for good. Without `part`, it takes the first that it can."""

    kind: Kind
    start: int
    end: int | None = None
    part: str = ""

    def holds_at(self, row: int) -> bool:
        return self.start <= row and (self.end is None or row < self.end)

    def placed_in(self, plant: Plant) -> "Scenario":
        """The same scenario, checked against the plant and with its part named."""
        if self.kind not in KINDS:
            raise PlantError(f"there is no scenario {self.kind!r}; choose from {', '.join(KINDS)}")
        if self.start < 0 or (self.end is not None and self.end <= self.start):
            raise PlantError(f"{self.kind} must start at row 0 or later, and end after it starts")
        what, names = {
            "valve_closes": ("open valve", [valve.name for valve in plant.valves if valve.open]),
            "bypass_opens": ("shut valve", [valve.name for valve in plant.valves if not valve.open]),
            "pump_fails": ("pump", [pump.name for pump in plant.pumps]),
            "loop_manual": ("loop", [loop.name for loop in plant.loops]),
            "sensor_sticks": ("tank", [tank.name for tank in plant.tanks]),
            "load_steps": ("tank", [tank.name for tank in plant.tanks]),
        }[self.kind]
        if not names:
            raise PlantError(f"{self.kind} cannot happen in a plant that has no {what}")
        if self.part and self.part not in names:
            choice = ", ".join(names[:10]) + (", ..." if len(names) > 10 else "")
            raise PlantError(f"the plant has no {what} named {self.part!r}; choose from {choice}")
        return replace(self, part=self.part or names[0])
