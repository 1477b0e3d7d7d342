"""Drop the links that only stand in for a slowly read signal.

Between its readings, such a signal's neighbours give away what it does, and so seem to drive its targets. Just after
a reading they have nothing to add, whereas a real link shows in those rows as it does in all others.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from netmon.identify.network import Network, Trial
from netmon.identify.search import Selection

_SLOW = 0.3  # the share of a signal's values that only bridge the time to its next reading
_FEWEST_ROWS = 100
# In nats: what a link's freedom of size and shape costs it, and the evidence past which it is never dropped.
_OCCAM = 2.0
_SHOWN = 0.5
_ROUNDS = 3  # another neighbour may take a dropped one's place


def drop_bypasses(network: Network) -> None:
    slow = {k for k, held in enumerate(network.links.held) if held > _SLOW}
    for _ in range(_ROUNDS if slow else 0):
        trials = _on_fresh_rows(network, slow)
        middles: dict[int, set[int]] = defaultdict(set)
        for (middle, trial), fresh in zip(trials, network.run([trial for _, trial in trials]), strict=True):
            if middle in fresh.strengths:
                for source in _refuted(network, trial.target, fresh):
                    network.forbidden |= {(source, trial.target)}
                    middles[trial.target].add(middle)
        if not middles:
            return
        offers = {j: [*network.found[j].log_bayes_factors, *sorted(new)] for j, new in middles.items()}
        network.update([Trial(j, [k for k in offer if network.may_drive(k, j)], {}) for j, offer in offers.items()])


def _on_fresh_rows(network: Network, slow: set[int]) -> list[tuple[int, Trial]]:
    """For each slow signal next to a target's source, a search in the rows just after its readings."""
    beside: dict[int, set[int]] = defaultdict(set)
    for ends in network.edges():
        for one, other in (ends, ends[::-1]):
            beside[one] |= {other} & slow
    trials = []
    for target, found in enumerate(network.found):
        for middle in sorted({middle for source in found.sources for middle in beside[source]}):
            rows = found.usable & np.roll(~network.signals.missing[middle], 1)
            if network.may_drive(middle, target) and rows.sum() >= _FEWEST_ROWS:
                trials.append((middle, Trial(target, [*found.sources, middle], {}, rows)))
    return trials


def _refuted(network: Network, target: int, fresh: Selection) -> Iterator[int]:
    """The sources that were read too, and show under half of the evidence that their strength promises."""
    before = np.flatnonzero(fresh.usable) - 1
    for source, strength in network.found[target].strengths.items():
        due = -len(before) / 2 * np.log1p(-strength)
        judged = source not in fresh.strengths and network.signals.missing[source, before].mean() < _SLOW
        if judged and due > _OCCAM and fresh.log_bayes_factors[source] < min(_SHOWN, due / 2 - _OCCAM):
            yield source
