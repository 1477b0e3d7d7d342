"""Tell correlated disturbances from links, by offering a signal its neighbour's innovations in its place.

A disturbance that k shares with j shows as a link k → j, with further links that cancel k's own sources at j, and
often as j → k too. A real link passes k's sources on instead.
"""

import numpy as np

from netmon.identify.network import Kind, Network, Trial
from netmon.identify.priors import Edge
from netmon.identify.search import Selection

# All in nats. The innovations must win by these margins, where both ends take them and where only one does.
_MARGIN_BOTH = 1.0
_MARGIN_ONE = 6.0
# Unless some pair wins by this much more, the plant probably has none, and the margins rise by half of it.
_CLEAR_WIN = 8.0
# Where this much evidence of cancelling is due and none is seen, the link is real.
_PASSED_ON = 40.0
# For a link with this much evidence, even a faint hint of a return is followed up.
_MARKED = 25.0
# Where the innovations do this much worse than the link, the pair's other end is not tried.
_LOST = -10.0


def separate_noise(network: Network) -> None:
    ends = _Sources(network).suspects()
    rows = network.innovations.shape[1]
    innovations = {
        k: network.add_channel(k, Kind.NOISE, network.innovations[k] * np.sqrt(rows), network.signals.missing[k])
        for k in sorted({k for end in ends for k in end})
    }
    least = None
    while ends:
        tried = _try(network, ends, innovations)
        hopeful = [
            (k, j) for k, j in ends if innovations[k] in tried[k, j].sources and _gain(network, j, tried[k, j]) > _LOST
        ]
        tried |= _try(network, [(j, k) for k, j in hopeful], innovations)
        wins = {end: _win(network, end, tried, innovations) for end in hopeful}
        if least is None:
            least = 0.0 if max(wins.values(), default=0.0) > _CLEAR_WIN else _CLEAR_WIN / 2
        better: dict[int, Selection] = {}
        ends = []
        for k, j in sorted((end for end in wins if wins[end] > least), key=wins.__getitem__, reverse=True):
            if k in better or j in better:
                ends.append((k, j))  # judged again beside the stronger pair
            else:
                better |= {j: tried[k, j], k: tried[j, k]}
        network.adopt(better)


class _Sources:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.of: list[dict[int, float]] = [{} for _ in network.found]
        for (source, target), strength in network.edges().items():
            self.of[target][source] = strength

    def is_real(self, k: int, j: int) -> bool:
        odds = (each / (1 - each) for m, each in self.of[k].items() if m != j and m not in self.of[j])
        return self.network.links.rows[j] / 2 * self.of[j].get(k, 0.0) * max(odds, default=0.0) > _PASSED_ON

    def suspects(self) -> list[Edge]:
        """One link of each pair that may share a disturbance: the one more likely to be its trace."""
        ends = {}
        for k, j in sorted(self.network.edges(), key=lambda edge: -self.of[edge[1]][edge[0]]):
            forth, back = (self.network.found[b].log_bayes_factors.get(a, -np.inf) for a, b in ((k, j), (j, k)))
            cancels = not self.of[k].keys().isdisjoint(self.of[j])
            returns = back > (-0.5 if forth > _MARKED else 1.0) and not self.is_real(j, k)
            if (cancels or returns) and k not in self.network.inputs and not self.is_real(k, j):
                ends[frozenset((k, j))] = k, j
        return list(ends.values())


def _try(network: Network, ends: list[Edge], innovations: dict[int, int]) -> dict[Edge, Selection]:
    """For each (k, j), j's selection when it starts with k's innovations in place of k and k's sources."""
    sources, trials = _Sources(network), []
    for k, j in ends:
        found = network.found[j]
        replaced = set() if sources.is_real(k, j) else {k, *sources.of[k]} - {j}
        start = {channel: prior for channel, prior in found.priors.items() if channel not in replaced}
        if k in found.priors:
            start[innovations[k]] = found.priors[k] * network.noise_scale[k] ** 2
        trials.append(Trial(j, [*found.sources, innovations[k]], start))
    return dict(zip(ends, network.run(trials), strict=True))


def _gain(network: Network, target: int, trial: Selection) -> float:
    return network.score(target, trial) - network.score(target, network.found[target])


def _win(network: Network, end: Edge, tried: dict[Edge, Selection], innovations: dict[int, int]) -> float:
    """By how many nats, past the margin, the pair's innovations beat its links."""
    both = (end, end[::-1])
    gains = [_gain(network, j, tried[k, j]) for k, j in both if innovations[k] in tried[k, j].sources]
    if len(gains) == 2:
        return sum(gains) - _MARGIN_BOTH
    saved = sum(len(network.found[j].sources) - len(tried[k, j].sources) for k, j in both)
    return sum(gains) - _MARGIN_ONE if saved >= 0 else 0.0
