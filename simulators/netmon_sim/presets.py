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
    """A connected network with a pump on every third tank, and a few rings and shut bypasses.

    The first `loops` pumps control their tanks' levels. Past 20 tanks, names start with an area: `unit2/level25`.
    """
    pumped = range(0, tanks, 3)
    if tanks < 2 or not 0 <= loops <= len(pumped):
        raise PlantError("a random plant needs at least 2 tanks, and has room for one loop for every 3 tanks")
    random = np.random.default_rng(seed)

    def name(kind: str, tank: int) -> str:
        return (f"unit{tank // _UNIT + 1}/" if tanks > _UNIT else "") + f"{kind}{tank + 1}"

    def valve(kind: str, source: int, target: int) -> Valve:
        ends = name("level", source), name("level", target)
        return Valve(f"{name(kind, source)}-{target + 1}", *ends, random.uniform(70, 100), open=kind == "valve")

    valves = []
    for tank in range(1, tanks):
        earlier = random.permutation(range(max(0, tank - 3), tank)).tolist()
        valves.append(valve("valve", earlier[0], tank))
        if tank % 5 in (2, 4):
            valves.append(valve("bypass" if tank % 5 == 2 else "valve", earlier[1], tank))
    return Plant(
        tanks=tuple(
            Tank(
                name("level", tank), random.uniform(0.9, 1.2), outlet=outlet, inflow=0.35 * outlet, upset=8, noise=1e-3
            )
            for tank, outlet in enumerate(random.uniform(70, 100, tanks).tolist())
        ),
        valves=tuple(valves),
        pumps=tuple(
            Pump(name("pump", tank), {name("level", tank): 1.0}, 25, swing=4 if tank < 3 * loops else 18, hold=6)
            for tank in pumped
        ),
        loops=tuple(
            Loop(name("setpoint", tank), name("level", tank), name("pump", tank), 1.1, gain=60, reset=30, swing=0.12)
            for tank in pumped[:loops]
        ),
        laminar_head=0.15,
    )
