"""What a plant is made of. Levels are in m, areas in m², openings in cm², flows in L/s and times in s."""

import math
from collections import Counter
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

Name = Annotated[str, Meta(min_length=1)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
NonNegative = Annotated[float, Meta(ge=0, le=1e9)]


class PlantError(ValueError):
    """A plant or a scenario that cannot be simulated. The message says why."""


class Part(Struct, frozen=True, forbid_unknown_fields=True):
    name: Name


class Tank(Part, frozen=True):
    """Its level is recorded under its name."""

    area: Positive = 1.0
    height: Positive = math.inf  # it overflows here
    level: NonNegative = 1.0  # before the warm-up
    outlet: NonNegative = 0.0  # an opening in its floor
    inflow: NonNegative = 0.0  # steady and unrecorded
    upset: NonNegative = 0.0  # the standard deviation of an unrecorded flow that wanders
    noise: NonNegative = 0.0  # the standard deviation of its sensor's error


class Valve(Part, frozen=True):
    """A pipe between two tanks' floors, with a manual valve that has no sensor."""

    source: Name
    target: Name
    opening: Positive
    falls: bool = False  # it ends above the target, whose level then cannot push back
    open: bool = True


class Pump(Part, frozen=True):
    """Its commanded flow is recorded under its name, whether or not it delivers."""

    feeds: dict[Name, Positive]  # tank -> its share of the flow
    flow: NonNegative
    swing: NonNegative = 0.0  # the command steps at random, this far either side
    hold: Positive = 10.0  # the mean time between those steps
    limit: Positive = math.inf


class Loop(Part, frozen=True):
    """A PI controller that sets a pump from the previous scan of a level. Its setpoint is recorded under its name."""

    tank: Name
    pump: Name
    setpoint: Positive
    gain: Positive  # L/s per m
    reset: Positive  # the integral time
    swing: NonNegative = 0.0  # the setpoint steps at random, this far either side
    hold: Positive = 30.0


class Plant(Struct, frozen=True, forbid_unknown_fields=True):
    tanks: Annotated[tuple[Tank, ...], Meta(min_length=1)]
    valves: tuple[Valve, ...] = ()
    pumps: tuple[Pump, ...] = ()
    loops: tuple[Loop, ...] = ()
    period: Positive = 1.0  # from one row to the next
    laminar_head: Positive = 0.05  # below this head, flow goes with the head and not with its root
    upset_time: Positive = 3.0  # the time constant of the tanks' upsets
    warm_up: Annotated[int, Meta(ge=0, le=1_000_000)] = 300  # rows run before the first that is recorded

    def __post_init__(self) -> None:
        names = Counter(part.name for part in (*self.tanks, *self.valves, *self.pumps, *self.loops))
        if twice := [name for name, count in names.items() if count > 1]:
            raise PlantError(f"two parts are named {twice[0]!r}; give each its own name")
        known = {"tank": {tank.name for tank in self.tanks}, "pump": {pump.name for pump in self.pumps}}
        for owner, kind, name in (
            *((valve.name, "tank", end) for valve in self.valves for end in (valve.source, valve.target)),
            *((pump.name, "tank", tank) for pump in self.pumps for tank in pump.feeds),
            *((loop.name, "tank", loop.tank) for loop in self.loops),
            *((loop.name, "pump", loop.pump) for loop in self.loops),
        ):
            if name not in known[kind]:
                raise PlantError(f"{owner!r} names the {kind} {name!r}, which the plant does not have")
        for valve in self.valves:
            if valve.source == valve.target:
                raise PlantError(f"{valve.name!r} joins a tank to itself; give it two different tanks")
        for pump in self.pumps:
            if not math.isclose(sum(pump.feeds.values()), 1, abs_tol=0.011):
                raise PlantError(f"the shares that {pump.name!r} feeds must add up to 1")
        if len({loop.pump for loop in self.loops}) < len(self.loops):
            raise PlantError("two loops set the same pump; give each its own")

    @property
    def names(self) -> tuple[str, ...]:
        """The recorded signals: levels, pumps, then setpoints."""
        return tuple(part.name for part in (*self.tanks, *self.pumps, *self.loops))

    @property
    def units(self) -> dict[str, str]:
        return dict.fromkeys(self.names, "m") | {pump.name: "L/s" for pump in self.pumps}

    @property
    def inputs(self) -> tuple[str, ...]:
        """The signals that nothing in the plant drives."""
        controlled = {loop.pump for loop in self.loops}
        return tuple(part.name for part in (*self.pumps, *self.loops) if part.name not in controlled)


def read_plant(path: Path) -> Plant:
    try:
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=Plant)
    except OSError as error:
        raise PlantError(f"cannot read {path}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise PlantError(f"{path} does not describe a plant: {error}") from None
