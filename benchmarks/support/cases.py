"""Seeded plants whose links are known, in the forms that netmon and the peers take."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np
import polars as pl
from support.peers import Question

import netmon
from netmon.model.arrays import Floats
from netmon.model.knowledge import Pair
from netmon.model.topology import Topology
from netmon_sim import Simulation, random_plant
from netmon_sim.networks import Network, five_node, lag_and_dead_time, random_network


@dataclass(frozen=True)
class Case:
    names: list[str]
    values: Floats
    links: set[Pair]
    inputs: tuple[str, ...] = ()
    excitations: dict[str, str] = field(default_factory=dict)

    def detect(self, **options: object) -> Topology:
        return netmon.detect(self.values, self.names, self.inputs, self.excitations, **options)

    def save(self, file: Path) -> Path:
        """As Parquet, or as a historian's CSV, with a row a second."""
        times = np.datetime64("2024-01-01", "ms") + 1000 * np.arange(len(self.values))
        frame = pl.DataFrame({"time": times, **dict(zip(self.names, self.values.T, strict=True))})
        if file.suffix == ".parquet":
            frame.write_parquet(file)
        else:
            frame.write_csv(file, datetime_format="%Y-%m-%d %H:%M:%S", float_precision=5)
        return file

    def question(self, **options: object) -> Question:
        """The peers know no excitations. Given r, their targets are w − r, in r's columns, and their sources are w."""
        column = {name: place for place, name in enumerate(self.names)}
        values, target_column = self.values.copy(), dict(column)
        for node, added in self.excitations.items():
            target_column[node] = column[added]
            values[:, column[added]] = values[:, column[node]] - values[:, column[added]]
        nodes = [name for name in self.names if name not in self.excitations.values()]
        pairs = [(column[a], target_column[b]) for a, b in permutations(nodes, 2) if b not in self.inputs]
        return Question((values - values.mean(axis=0)) / values.std(axis=0), pairs, **options)

    def named(self, pairs: set[tuple[int, int]]) -> set[Pair]:
        """The links that a peer's pairs of columns stand for."""
        nodes = {added: node for node, added in self.excitations.items()}
        names = [nodes.get(name, name) for name in self.names]
        return {(names[source], names[target]) for source, target in pairs}


def directed(topology: Topology) -> set[Pair]:
    links = (*topology.links, *(link for link in topology.instant_links if link.directed))
    return {(link.source, link.target) for link in links}


def of_network(network: Network, rows: int, seed: int) -> Case:
    run = network.simulate(rows, seed)
    return Case(run.names, run.values, network.links, excitations=run.excitations)


def process(seed: int, rows: int = 2000, signals: int = 10) -> Case:
    return of_network(random_network(seed, signals, lag_and_dead_time, noise_poles=(0.8, 0.95)), rows, seed)


def slow(seed: int) -> Case:
    draw = partial(lag_and_dead_time, lag=(50, 150), dead_time=(10, 60))
    case = of_network(replace(random_network(seed, 6, draw, noise_poles=(0.98, 0.995)), warm_up=2000), 20_000, seed)
    sensor_noise = np.random.default_rng([seed, 2]).normal(0, 0.05 * case.values.std(axis=0), case.values.shape)
    return replace(case, values=case.values + sensor_noise)


def tanks(seed: int, rows: int = 2000, count: int = 8, loops: int = 0) -> Case:
    simulation = Simulation(random_plant(count, seed, loops), seed)
    return Case(list(simulation.names), simulation.run(rows), set(simulation.links()), simulation.inputs)


FAMILIES: dict[str, Callable[[int], Case]] = {
    "five-node": lambda seed: of_network(five_node(), 500, seed),
    "fast": lambda seed: of_network(random_network(seed), 1000, seed),
    "process": process,
    "slow": slow,
    "correlated": lambda seed: of_network(random_network(seed, noise_pairs=3), 1000, seed),
    "tanks": tanks,
    "loops": partial(tanks, loops=2),
    "unlinked": lambda seed: of_network(random_network(seed, 15, parents=0, noise_poles=(0.5, 1.0)), 1000, seed),
}
