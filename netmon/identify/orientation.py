"""Let a signal follow another within the row, where that explains the plant with fewer links.

Without this, a controller that acts in the same scan as its measurement would seem to be driven by all that drives
the measurement.
"""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from netmon.identify.couplings import Coupling
from netmon.identify.network import Kind, Network, Trial
from netmon.identify.priors import Edge
from netmon.identify.search import Selection

_WORTH_ORDERING = 0.1
_SWEEPS = 3
# Every order fits about equally well, given enough links, so orders compare by their count of links.
_SAME_ROW_COST = 1.5
_EVIDENCE_OF_A_WHOLE_LINK = 20.0
_DECISIVE = 0.3
# Two signals this alike may as well be a loop that is faster than the sampling, which has no one direction.
NEAR_COPY = 0.8


def orient(network: Network, couplings: Mapping[Edge, Coupling], floor: float) -> set[Edge]:
    """Give the targets their same-row sources, and return those whose direction is sure."""
    strongest_first = sorted(couplings, key=lambda pair: -couplings[pair].strength)
    pairs = [
        (i, j)
        for i, j in strongest_first
        if couplings[i, j].strength > _WORTH_ORDERING and (network.may_drive(i, j) or network.may_drive(j, i))
    ]
    order = _Order(network, pairs, floor)
    margins = order.improve()

    def count_beside(selection: Selection, leaders: set[int]) -> int:
        strengths = selection.strengths.items()
        return sum(strength > floor and network.channels[c].signal not in leaders for c, strength in strengths)

    directed = set()
    for target, leaders in order.leaders.items():
        (trial,) = order.fit([(target, frozenset(leaders))])
        saved = count_beside(network.found[target], leaders) - count_beside(trial, leaders)
        # A common disturbance couples signals too, and then each order needs more links than none.
        if saved < 0:
            continue
        network.found[target] = trial
        joined = sum(order.present[source] in trial.sources for source in leaders) > 1  # causes meet in their effect
        for source in leaders:
            pair = min(source, target), max(source, target)
            alike = couplings[pair].correlation ** 2 > NEAR_COPY
            shown = (saved > 0 or joined) and margins[pair] > _DECISIVE and not alike and not floor
            if order.present[source] in trial.sources and (shown or margins[pair] == np.inf):
                directed.add((source, target))
    return directed


class _Order:
    """For each signal, the coupled ones that lead it within the row. There is never a circle."""

    def __init__(self, network: Network, pairs: list[Edge], floor: float) -> None:
        self.network, self.pairs, self.floor = network, pairs, floor
        series, missing = network.signals.series, network.signals.missing
        members = sorted({k for pair in pairs for k in pair})
        self.present = {
            k: network.add_channel(k, Kind.PRESENT, np.append(series[k, 1:], series[k, -1]), np.roll(missing[k], -1))
            for k in members
        }
        # Inputs lead. So do on/off signals, which no linear function of a continuous one could be.
        self.rank = {k: (k not in network.inputs, len(np.unique(series[k])) > 2) for k in members}
        self.leaders: dict[int, set[int]] = defaultdict(set)
        self.fits: dict[tuple[int, frozenset[int]], Selection] = {}
        for pair in pairs:
            first, second = sorted(pair, key=lambda k: (self.rank[k], k))
            for source, target in ((first, second), (second, first)):
                if network.may_drive(source, target) and not self._leads(target, source):
                    self.leaders[target].add(source)
                    break

    def improve(self) -> dict[Edge, float]:
        """Turn pairs round while that saves links. Returns each pair's margin over its reverse."""
        margins = {}
        for _ in range(_SWEEPS):
            before = {target: set(leaders) for target, leaders in self.leaders.items()}
            margins = {pair: self._choose(*pair) for pair in self.pairs}
            if before == self.leaders:
                break
        return margins

    def fit(self, wanted: list[tuple[int, frozenset[int]]]) -> list[Selection]:
        found = self.network.found
        self.fits |= {(target, leaders): found[target] for target, leaders in wanted if not leaders}
        new = [key for key in wanted if key not in self.fits]
        trials = []
        for target, leaders in new:
            others = [channel for channel in found[target].log_bayes_factors if channel not in leaders]
            trials.append(Trial(target, [*others, *(self.present[k] for k in sorted(leaders))], {}))
        self.fits.update(zip(new, self.network.run(trials), strict=True))
        return [self.fits[key] for key in wanted]

    def _choose(self, i: int, j: int) -> float:
        source, target = (i, j) if i in self.leaders[j] else (j, i)
        if source not in self.leaders[target]:
            return 0.0
        if self.rank[source] != self.rank[target] or not self.network.may_drive(target, source):
            return np.inf
        self.leaders[target].remove(source)
        gain = 0.0
        if not self._leads(source, target):
            of_source, of_target = frozenset(self.leaders[source]), frozenset(self.leaders[target])
            wanted = [
                (target, of_target | {source}),
                (source, of_source),
                (target, of_target),
                (source, of_source | {target}),
            ]
            fits, turned = self.fit(wanted), np.array([-1, -1, 1, 1])
            evidence = turned @ [fit.log_evidence for fit in fits]  # only breaks a tie
            gain = float(0.05 * np.tanh(evidence / 50) - turned @ [self._cost(fit) for fit in fits])
        if gain > 0:
            source, target = target, source
        self.leaders[target].add(source)
        return abs(gain)

    def _cost(self, selection: Selection) -> float:
        return sum(
            min(1.0, selection.log_bayes_factors[channel] / _EVIDENCE_OF_A_WHOLE_LINK)
            * (_SAME_ROW_COST if self.network.channels[channel].kind is Kind.PRESENT else 1.0)
            for channel, strength in selection.strengths.items()
            if strength > self.floor
        )

    def _leads(self, first: int, second: int) -> bool:
        """Whether `first` leads `second`, directly or through others."""
        seen, todo = set[int](), [second]
        while todo:
            new = self.leaders[todo.pop()] - seen
            seen |= new
            todo += new
        return first in seen
