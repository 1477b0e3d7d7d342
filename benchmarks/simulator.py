"""The simulator's CPU time, beside scipy's solve_ivp stepping the same tanks from row to row."""

import numpy as np
from scipy import sparse
from scipy.integrate import solve_ivp
from support.measure import table, timed

from netmon_sim import Simulation, random_plant

ROWS = 3000


def with_solve_ivp(plant, commands):
    place = {tank.name: index for index, tank in enumerate(plant.tanks)}
    valves = [valve for valve in plant.valves if valve.open]
    unit = sparse.eye_array(len(place), format="csr")
    pipes = unit[[place[valve.source] for valve in valves]] - unit[[place[valve.target] for valve in valves]]
    across = sparse.vstack([pipes, unit], format="csr")
    leaving = across.T.tocsr()
    feeds = unit[[place[tank] for pump in plant.pumps for tank in pump.feeds]].T.tocsr()
    openings = 1e-4 * np.sqrt(2 * 9.81) * np.array([v.opening for v in valves] + [t.outlet for t in plant.tanks])
    areas, inflows = np.array([(tank.area, tank.inflow) for tank in plant.tanks]).T

    def rise(_, levels, feed):
        head = across @ levels
        return (feed - leaving @ (openings * head / np.sqrt(np.maximum(abs(head), plant.laminar_head)))) / areas

    levels = np.ones(len(place))
    for row in commands:
        levels = solve_ivp(rise, (0, plant.period), levels, args=(1e-3 * (inflows + feeds @ row),)).y[:, -1]


def measure(tanks):
    plant = random_plant(tanks)
    rows, own = timed(lambda: Simulation(plant).run(ROWS))
    _, peer = timed(with_solve_ivp, plant, rows[:, tanks:])
    return tanks, own, peer, peer / own


if __name__ == "__main__":
    table(f"CPU seconds for {ROWS} rows", ["Tanks", "netmon_sim", "solve_ivp", "Ratio"], map(measure, (8, 1000, 5000)))
