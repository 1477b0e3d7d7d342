"""Tell correlated disturbances from links, by offering a signal its neighbour's innovations in its place."""

from collections import defaultdict

import numpy as np

from netmon.identify.network import Kind, Network, Trial
from netmon.identify.priors import Edge
from netmon.identify.search import Selection

# Nats by which the innovations must win, where both ends take them and where only one does.
_MARGIN_BOTH = 2.0
_MARGIN_ONE = 6.0
# A link passes on its source's own sources. Where this much evidence of that is due and none is cancelled, it is real.
_PASSED_ON = 40.0
# A link this strong is looked at on the faintest hint of a return.
_MARKED = 0.08
# Unless some pair wins by this much more, the plant probably has none, and the margins rise by half of it.
_CLEAR_WIN = 8.0


def separate_noise(network: Network) -> None:
    pairs = _suspects(network)
    rows = network.innovations.shape[1]
    channel = {
        k: network.add_channel(k, Kind.NOISE, network.innovations[k] * np.sqrt(rows), network.signals.missing[k])
        for k in sorted({k for pair in pairs for k in pair})
    }
    least = None
    while pairs:
        sources = _sources(network)
        ends = [(source, target) for pair in pairs for source, target in (pair, pair[::-1])]
        trials = [
            _trial(network, channel[source], target, {source, *sources[source]} - {target}) for source, target in ends
        ]
        tried = dict(zip(ends, network.run(trials), strict=True))
        wins = {pair: _win(network, pair, tried, channel) for pair in pairs}
        if least is None:
            least = 0.0 if max(wins.values()) > _CLEAR_WIN else _CLEAR_WIN / 2
        better: dict[int, Selection] = {}
        pairs = []
        for i, j in sorted((pair for pair in wins if wins[pair] > least), key=wins.__getitem__, reverse=True):
            if i in better or j in better:
                pairs.append((i, j))  # judged again beside the stronger pair
            else:
                better |= {j: tried[i, j], i: tried[j, i]}
        network.adopt(better)


def _sources(network: Network) -> dict[int, dict[int, float]]:
    sources: dict[int, dict[int, float]] = defaultdict(dict)
    for (source, target), strength in network.edges().items():
        sources[target][source] = strength
    return sources


def _suspects(network: Network) -> list[Edge]:
    """A disturbance that k shares with j shows as k → j, with links that cancel k's sources, and often j → k."""
    sources, rows = _sources(network), network.innovations.shape[1]

    def due(k: int, j: int) -> float:
        """The evidence, in nats, that k's sources would get at j if k's link to j were not real."""
        odds = (strength / (1 - strength) for m, strength in sources[k].items() if m != j and m not in sources[j])
        return rows / 2 * sources[j].get(k, 0.0) * max(odds, default=0.0)

    def suspect(k: int, j: int) -> bool:
        back = network.found[k].log_bayes_factors.get(j, -np.inf)
        hinted = back > (-1.5 if sources[j][k] > _MARKED else 1.0) or not sources[k].keys().isdisjoint(sources[j])
        return hinted and k not in network.inputs and max(due(k, j), due(j, k)) < _PASSED_ON

    return sorted({(min(edge), max(edge)) for edge in network.edges() if suspect(*edge)})


def _trial(network: Network, innovations: int, target: int, replaced: set[int]) -> Trial:
    found, source = network.found[target], network.channels[innovations].signal
    start = {channel: prior for channel, prior in found.priors.items() if channel not in replaced}
    if source in found.priors:
        start[innovations] = found.priors[source] * network.noise_scale[source] ** 2
    return Trial(target, [*found.sources, innovations], start)


def _win(network: Network, pair: Edge, tried: dict[Edge, Selection], channel: dict[int, int]) -> float:
    """By how many nats, past the margin, the pair's innovations beat its links."""
    gains, saved = [], 0
    for source, target in (pair, pair[::-1]):
        trial, found = tried[source, target], network.found[target]
        saved += len(found.sources) - len(trial.sources)
        if channel[source] in trial.sources:
            gains.append(network.score(target, trial) - network.score(target, found))
    if len(gains) == 2:
        return sum(gains) - _MARGIN_BOTH
    return sum(gains) - _MARGIN_ONE if saved >= 0 else 0.0
