"""Seeded linear dynamic networks, w = G(q) w + H(q) e + r, that know their true links.

[R] E.-E. Răclaru, Topology detection using Bayesian statistics, MSc thesis, TU Eindhoven, 2018.
[V] V. C. Rajagopal, K. R. Ramaswamy and P. M. J. Van den Hof, Learning local modules in dynamic networks without
    prior topology information.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.signal import lfilter

Floats = NDArray[np.float64]
Pair = tuple[str, str]  # (source, target)

_LARGEST_DENSE_STATE = 150  # past this a sparse product is the faster one
_LOOP_GAIN = 0.85


class Filter(NamedTuple):
    """A transfer function in powers of the delay, as `scipy.signal.lfilter` takes it. The denominator starts with 1."""

    numerator: tuple[float, ...]
    denominator: tuple[float, ...] = (1.0,)

    def apply(self, signal: Floats) -> Floats:
        return lfilter(self.numerator, self.denominator, signal)

    def impulse(self, length: int) -> Floats:
        return self.apply(np.eye(1, length)[0])

    def magnitude(self) -> Floats:
        """The gain at 129 frequencies from zero to Nyquist's."""
        delay = np.exp(-1j * np.linspace(0, np.pi, 129))
        return np.abs(np.polyval(self.numerator[::-1], delay) / np.polyval(self.denominator[::-1], delay))

    def scaled(self, factor: float) -> "Filter":
        return Filter(tuple(factor * b for b in self.numerator), self.denominator)


@dataclass(frozen=True, eq=False)
class Run:
    """What a logger would have recorded."""

    names: list[str]  # the nodes, then their excitations
    values: Floats  # samples × names
    excitations: dict[str, str]  # node -> the column that was added to it


@dataclass(frozen=True, eq=False)
class Network:
    nodes: tuple[str, ...]
    modules: Mapping[Pair, Filter]  # G; each delays by at least one sample
    noise: Mapping[Pair, Filter]  # H: from the first node's unit white noise to the second node
    excitation: Mapping[str, float] = field(default_factory=dict)  # node -> deviation of its recorded white r
    unrecorded: float = 0.0  # deviation of further white noise at every node
    warm_up: int = 300

    @property
    def links(self) -> set[Pair]:
        return set(self.modules)

    @property
    def noise_pairs(self) -> set[frozenset[str]]:
        return {frozenset(pair) for pair in self.noise if pair[0] != pair[1]}

    def simulate(
        self,
        samples: int,
        seed: int = 0,
        *,
        gains: Mapping[Pair, Floats] | None = None,
        loads: Mapping[str, Floats] | None = None,
        noise_levels: Mapping[str, Floats] | None = None,
    ) -> Run:
        """One run. The options hold a value per sample, and their first value also holds during the warm-up.

        `gains` scales a link's output, `loads` adds to a node unrecorded, and `noise_levels` scales a node's e.
        """

        def from_warm_up(values: Floats) -> Floats:
            return np.pad(np.asarray(values, float), (self.warm_up, 0), mode="edge")

        rng, total = np.random.default_rng([seed, 1]), self.warm_up + samples
        white = dict(zip(self.nodes, rng.standard_normal((len(self.nodes), total)), strict=True))
        for node, level in (noise_levels or {}).items():
            white[node] *= from_warm_up(level)
        drive = {node: self.unrecorded * rng.standard_normal(total) for node in self.nodes}
        for (source, target), shape in self.noise.items():
            drive[target] += shape.apply(white[source])
        excited = {node: deviation * rng.standard_normal(total) for node, deviation in self.excitation.items()}
        for node, added in [*excited.items(), *((node, from_warm_up(load)) for node, load in (loads or {}).items())]:
            drive[node] += added
        varying = {link: from_warm_up(gain) for link, gain in (gains or {}).items()}
        values = np.column_stack([self.respond(np.column_stack([*drive.values()]), varying), *excited.values()])
        columns = {node: f"r{self.nodes.index(node) + 1}" for node in excited}
        return Run([*self.nodes, *columns.values()], values[self.warm_up :], columns)

    def respond(self, drive: Floats, gains: Mapping[Pair, Floats] | None = None) -> Floats:
        """Solve w = G w + drive from rest. `gains` scales a link's output, sample by sample."""
        step, outputs = self._transition()
        varying = [(self.nodes.index(link[1]), outputs[link], gain - 1) for link, gain in (gains or {}).items()]
        count, state, w = len(self.nodes), np.zeros(step.shape[0]), np.array(drive, float)
        for t, row in enumerate(w):
            state = step @ state
            for target, output, excess in varying:
                row[target] += excess[t] * state[output]
            row += state[:count]
            state[:count] = row
        return w

    def _transition(self) -> tuple[Floats, dict[Pair, int]]:
        """The step of the state (the nodes, then each module in observer form), and where each module's output is."""
        index = {node: i for i, node in enumerate(self.nodes)}
        entries, outputs, size = [(0.0, 0, 0)], {}, len(index)
        for (source, target), (b, a) in self.modules.items():
            if b[0] != 0 or a[0] != 1:
                raise ValueError(
                    f"the module from {source} to {target} must be strictly proper, with a monic denominator"
                )
            order = max(len(b), len(a)) - 1
            own = [(tap, size + i, index[source]) for i, tap in enumerate(b[1:])]
            own += [(-tap, size + i, size) for i, tap in enumerate(a[1:])]
            own += [(1.0, size + i, size + i + 1) for i in range(order - 1)]
            entries += own + [(tap, index[target], column) for tap, row, column in own if row == size]
            outputs[source, target] = size
            size += order
        taps, rows, columns = zip(*entries, strict=True)
        step = sparse.csr_array((taps, (rows, columns)), shape=(size, size))
        return step.toarray() if size <= _LARGEST_DENSE_STATE else step, outputs


Draw = Callable[[np.random.Generator], Filter]


def second_order(rng: np.random.Generator) -> Filter:
    """A module with two poles, resonant half of the time, and a peak gain of 0.5 to 1."""
    if rng.random() < 0.5:
        pole = rng.uniform(0.3, 0.88) * np.exp(1j * rng.uniform(0.1, 3.0))
        poles = np.array([pole, pole.conjugate()])
    else:
        poles = rng.uniform(-0.5, 0.88, 2)
    turn = rng.uniform(0, 2 * np.pi)
    shape = Filter((0.0, np.cos(turn), np.sin(turn)), tuple(np.poly(poles).real))
    return shape.scaled(rng.uniform(0.5, 1.0) / shape.magnitude().max())


def lag_and_dead_time(
    rng: np.random.Generator, lag: tuple[float, float] = (2, 16), dead_time: tuple[int, int] = (1, 8)
) -> Filter:
    """A first-order lag behind a dead time, both in samples, with a gain of 0.6 to 1.2 and either sign."""
    pole = float(np.exp(-1 / rng.uniform(*lag)))
    tap = (1 - pole) * rng.uniform(0.6, 1.2) * np.sign(rng.standard_normal())
    return Filter((0.0,) * rng.integers(*dead_time, endpoint=True) + (tap,), (1.0, -pole))


def random_network(
    seed: int,
    size: int = 10,
    draw: Draw = second_order,
    *,
    parents: float = 1.5,
    noise_poles: tuple[float, float] = (-0.4, 0.85),
    noise_pairs: int = 0,
) -> Network:
    """A stable network with `parents` links a node on average, under first-order coloured disturbances."""
    rng, nodes = np.random.default_rng([seed, 0]), _nodes(size)
    picks = rng.choice(size * (size - 1), min(round(parents * size), size * (size - 1)), replace=False)
    links = [(nodes[pick % size], nodes[(pick % size + 1 + pick // size) % size]) for pick in picks]
    shuffled = [nodes[i] for i in rng.permutation(size)[: 2 * noise_pairs]]
    return _drawn(rng, nodes, links, list(zip(shuffled[::2], shuffled[1::2], strict=True)), draw, noise_poles)


def five_node(*, with_loop: bool = False, excitation: float = 1.0) -> Network:
    """[R] (4.23): white r at every node, and noise of variance 0.09. `with_loop` adds w2 -> w1 (4.27)."""
    nodes = _nodes(5)
    modules = {
        ("w1", "w2"): Filter((0, 0.01638, 0.0134), (1, -1.459, 0.5488)),
        ("w2", "w3"): Filter((0, 0.01609, 0.01402), (1, -0.8573, 0.6703)),
        ("w3", "w1"): Filter((0, 0.01741, 0.01523), (1, -1.572, 0.6703)),
        ("w4", "w1"): Filter((0, 0.001638, 0.00134), (1, -1.459, 0.5488)),
        ("w4", "w5"): Filter((0, 0.001067, 0.003412, 0.00068), (1, -2.222, 1.646, -0.4066)),
    }
    if with_loop:
        modules["w2", "w1"] = Filter((0, 0.0583), (1, -0.3012))
    return Network(nodes, modules, {(node, node): Filter((0.3,)) for node in nodes}, dict.fromkeys(nodes, excitation))


def ten_node(seed: int) -> Network:
    """After [V]: second-order modules drawn on one ten-node topology, with three pairs of correlated disturbances.

    The topology is our own, chosen so that w6 -> w7 needs the paper's predictor, {w3, w6, w9} -> {w7, w9}.
    """
    children = {1: [2], 2: [3, 5], 3: [4, 7, 9], 4: [5], 5: [6], 6: [7], 7: [8], 8: [10], 9: [7], 10: [1]}
    links = [(f"w{source}", f"w{target}") for source, targets in children.items() for target in targets]
    pairs = [("w7", "w9"), ("w1", "w4"), ("w2", "w10")]
    return _drawn(np.random.default_rng([seed, 0]), _nodes(10), links, pairs, second_order, (-0.4, 0.85))


def ten_node_target(seed: int = 0) -> Network:
    """`ten_node` around the module w6 -> w7 of [V] (12), with further unit white noise at every node."""
    network = ten_node(seed)
    target = {("w6", "w7"): Filter((0, 0.1050, -0.3465), (1, 0.0480, -0.2534))}
    others = {link: module.scaled(0.8) for link, module in network.modules.items()}
    return replace(network, modules=others | target, unrecorded=1.0)


def _nodes(size: int) -> tuple[str, ...]:
    return tuple(f"w{i}" for i in range(1, size + 1))


def _drawn(
    rng: np.random.Generator,
    nodes: tuple[str, ...],
    links: list[Pair],
    noise_pairs: list[Pair],
    draw: Draw,
    noise_poles: tuple[float, float],
) -> Network:
    modules = {link: draw(rng) for link in links}
    noise = {(node, node): Filter((1.0,), (1.0, -rng.uniform(*noise_poles))) for node in nodes}
    noise |= {pair: second_order(rng) for a, b in noise_pairs for pair in ((a, b), (b, a))}
    shrink = _LOOP_GAIN / max(_LOOP_GAIN, _loop_gain_bound(nodes, modules))
    return Network(nodes, {link: module.scaled(shrink) for link, module in modules.items()}, noise)


def _loop_gain_bound(nodes: tuple[str, ...], modules: Mapping[Pair, Filter]) -> float:
    """Bounds the spectral radius of G at every frequency by ‖|G|ⁿ‖^(1/n). Below 1, the network is stable."""
    if not modules:
        return 0.0
    index, power = {node: i for i, node in enumerate(nodes)}, 60
    sources, targets = np.array([(index[source], index[target]) for source, target in modules]).T
    collect = sparse.csr_array((np.ones(len(modules)), (targets, range(len(modules)))), (len(nodes), len(modules)))
    gains = np.array([module.magnitude() for module in modules.values()])
    reach = np.ones((len(nodes), gains.shape[1]))
    for _ in range(power):
        reach = collect @ (gains * reach[sources])
    return reach.max() ** (1 / power)
