"""Ready-made plants."""

from pathlib import Path

import numpy as np

from netmon_sim.plant import Loop, Plant, PlantError, Pump, Tank, Valve, read_plant

_FOLDER = Path(__file__).parent / "plants"
_UNIT = 20  # tanks in each area of a large random plant


def preset(name: str) -> Plant:
    """`waterworks` (the demo's), `three_tanks`, `quadruple` or `level_control`."""
    known = sorted(path.stem for path in _FOLDER.glob("*.toml"))
    if name not in known:
        raise PlantError(f"there is no preset {name!r}; choose from {', '.join(known)}")
    return read_plant(_FOLDER / f"{name}.toml")


def random_plant(tanks: int = 8, seed: int = 0, loops: int = 0) -> Plant:
    """A connected network with a pump on every second tank, and a few rings and shut bypasses.

    The first `loops` pumps control their tanks' levels. Past 20 tanks, names start with an area: `unit2/level25`.
    """
    pumped = range(0, tanks, 2)
    if tanks < 2 or not 0 <= loops <= len(pumped):
        raise PlantError("a random plant needs at least 2 tanks, and has room for one loop for every 2 tanks")
    random = np.random.default_rng(seed)

    def name(kind: str, number: int) -> str:
        return (f"unit{number // _UNIT + 1}/" if tanks > _UNIT else "") + f"{kind}{number + 1}"

    def valve(kind: str, source: int, target: int) -> Valve:
        ends = name("level", source), name("level", target)
        return Valve(f"{name(kind, source)}-{target + 1}", *ends, random.uniform(85, 115), open=kind == "valve")

    valves = []
    for number in range(1, tanks):
        earlier = random.permutation(range(max(0, number - 3), number)).tolist()
        valves.append(valve("valve", earlier[0], number))
        if number % 5 in (2, 4):
            valves.append(valve("bypass" if number % 5 == 2 else "valve", earlier[1], number))

    def tank(number: int) -> Tank:
        area, outlet = random.uniform(0.9, 1.2), random.uniform(35, 50)
        return Tank(
            name("level", number), area, outlet=outlet, inflow=4 if number in pumped else 16, upset=8, noise=5e-4
        )

    def pump(number: int) -> Pump:
        swing, hold = (6, 4) if number in pumped[:loops] else (18, 12)
        return Pump(name("pump", number), {name("level", number): 1.0}, flow=20, swing=swing, hold=hold)

    def loop(number: int) -> Loop:
        parts = name("setpoint", number), name("level", number), name("pump", number)
        return Loop(*parts, setpoint=1.15, gain=60, reset=30, swing=0.15)

    return Plant(
        tanks=tuple(map(tank, range(tanks))),
        valves=tuple(valves),
        pumps=tuple(map(pump, pumped)),
        loops=tuple(map(loop, pumped[:loops])),
        laminar_head=0.25,
        upset_time=0.5,
    )
