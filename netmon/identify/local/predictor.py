"""Step 3 of [V]: which signals to model, so that nothing else passes for the module."""

from collections import defaultdict
from collections.abc import Iterable

from netmon.model.module import Predictor
from netmon.model.topology import Topology

# Each further output brings all its parents, and the cost grows with the cube of outputs × inputs.
MOST_OUTPUTS = 3


class Graph:
    """Each signal's parents, and the signals that share its disturbance."""

    def __init__(self, topology: Topology) -> None:
        self.parents: dict[str, set[str]] = defaultdict(set)
        self.partners: dict[str, set[str]] = defaultdict(set)
        self.instant = {(link.source, link.target) for link in topology.instant_links if link.directed}
        self.undirected = {frozenset((i.source, i.target)) for i in topology.instant_links if not i.directed}
        for source, target in [*((link.source, link.target) for link in topology.links), *self.instant]:
            self.parents[target].add(source)
        for noise in topology.noise_links:
            self.partners[noise.source].add(noise.target)
            self.partners[noise.target].add(noise.source)

    def upstream(self, signals: Iterable[str]) -> set[str]:
        """The signals, and all that reach them."""
        found = set(signals)
        while fresh := set().union(*(self.parents[name] for name in found)) - found:
            found |= fresh
        return found


def single_output(graph: Graph, source: str, target: str) -> Predictor:
    """Every parallel path and every loop around the target passes one of its parents."""
    return Predictor((source, *sorted(graph.parents[target] - {source})), (target,))


def several_outputs(graph: Graph, source: str, target: str) -> Predictor:
    """A signal that carries an output's disturbance into an input becomes an output, and its parents become inputs."""
    inputs, outputs = graph.parents[target] | {source}, [target]
    for output in outputs:
        for partner in sorted(graph.partners[output] & graph.upstream(inputs) - set(outputs)):
            if len(outputs) < MOST_OUTPUTS:
                outputs.append(partner)
                inputs |= graph.parents[partner] | {partner}
    return Predictor((source, *sorted(inputs - {source, target})), tuple(outputs))


def best_method(graph: Graph, source: str, target: str) -> str:
    """Innovations come last, as they bring errors of their own."""
    _, *further = several_outputs(graph, source, target).outputs
    # EBLDM has no term for a way from the source or the target to a further output, and back by the shared noise.
    if source in further or any(graph.parents[name] & {source, target} for name in further):
        return "ebdm-innovations"
    return "ebldm" if further else "ebdm"
