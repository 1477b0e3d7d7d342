"""Step 2 of [V]: the topology of the modules and of the noise, by Akaike's criterion."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np

from netmon.identify.design import Design
from netmon.identify.evidence import Posterior, posterior
from netmon.identify.local.innovations import ARX_LAGS, innovations
from netmon.identify.local.locality import locality
from netmon.identify.response import link_from_response
from netmon.identify.signals import prepare
from netmon.identify.thesis.regression import Node, add_nodes, check_lags, columns_of, lagged, need_rows, usable_signals
from netmon.model.arrays import Floats
from netmon.model.knowledge import Knowledge
from netmon.model.recording import Recording
from netmon.model.topology import Link, NoiseLink, Topology

Subset = frozenset[int]

LAGS = 40

# Akaike's penalty is too light once the coefficients are many beside the rows.
_ROWS_PER_COEFFICIENT = 3


def detect_locally(
    recording: Recording, knowledge: Knowledge, target: str, also: Iterable[str] = (), lags: int = LAGS
) -> Topology:
    """Steps 1 and 2: the topology among the target, its locality, and the signals in `also`."""
    signals = prepare(recording, knowledge)
    near = {target, *also, *(signals.names[k] for k in locality(signals.series, signals.names.index(target)))}
    excitations = {name: column for name, column in knowledge.excitations.items() if name in near}
    kept = [k for k, name in enumerate(recording.names) if name in near or name in excitations.values()]
    local = replace(recording, names=tuple(recording.names[k] for k in kept), values=recording.values[:, kept])
    return detect_aic(local, Knowledge(knowledge.inputs & near, excitations), lags=lags)


def detect_aic(recording: Recording, knowledge: Knowledge, *, lags: int = LAGS) -> Topology:
    """Offer each node the other nodes and all innovations, as FIR inputs of `lags` taps, and keep the best set."""
    check_lags(lags)
    signals = usable_signals(recording, knowledge, "aic")
    names, arx = signals.names, lagged(signals.series, signals.missing, ARX_LAGS)
    design = lagged(signals.series, signals.missing, lags)
    nodes, innovation_of = add_nodes(design, signals, knowledge), {}
    for node in add_nodes(arx, signals, knowledge):
        channels = (node.channel, *(k for k in range(len(names)) if k != node.index))
        need_rows(names[node.index], int(arx.usable_rows(channels).sum()), 2 * _ROWS_PER_COEFFICIENT * lags)
        residuals, unknown = innovations(arx, channels)
        (channel,) = design.add(residuals, unknown[None])
        innovation_of[channel] = node.index

    searches = [_NodeSearch(design, node, tuple(innovation_of), names[node.index]) for node in nodes]
    # Where nothing else drives a node, its past and its innovations say the same. That is read as a link.
    idle = {k for k, own in zip(innovation_of, searches, strict=True) if own.chosen() <= {k}}

    links: list[Link] = []
    fit, noise_pairs = {}, set()
    for own, found in zip(innovation_of, searches, strict=True):
        node, chosen = found.node, found.chosen(frozenset(idle - {own}))
        fitted, target = found.least_squares(chosen), names[node.index]
        fit[target] = float(1 - fitted.residual / found.gram[-1, -1])
        spread = fitted.root.T * np.sqrt(max(fitted.residual, 0) / (found.rows - len(fitted.mean)))
        for place, k in enumerate(sorted(chosen)):
            if k in innovation_of:
                noise_pairs.add(tuple(sorted((innovation_of[k], node.index))))
                continue
            unit, block = signals.scale[node.index] / signals.scale[k], slice(place * lags, (place + 1) * lags)
            link = link_from_response(
                names[k],
                target,
                probability=1.0,
                strength=float(1 - fitted.residual / found.least_squares(chosen - {k}).residual),
                impulse=unit * np.r_[0, fitted.mean[block]],
                spread=unit * np.pad(spread[block], ((1, 0), (0, 0))),
                period=recording.period,
            )
            links.append(link)
    return Topology(
        signals=(*names, *signals.left_out),
        links=tuple(links),
        noise_links=tuple(NoiseLink(names[a], names[b], 1.0) for a, b in sorted(noise_pairs) if a != b),
        left_out=signals.left_out,
        fit=fit,
        period=recording.period,
        rows=len(recording.values),
    )


class _NodeSearch:
    """One node's regression on the channels that it is offered."""

    def __init__(self, design: Design, node: Node, innovation_channels: tuple[int, ...], name: str) -> None:
        self.node, self._lags, self._offered = node, design.basis.size, (*node.sources, *innovation_channels)
        channels = (node.channel, *self._offered)
        rows = design.usable_rows(channels)
        self.rows, self.gram = int(rows.sum()), design.gram(channels, rows)[self._lags :, self._lags :]
        need_rows(name, self.rows, max(2, len(node.required)) * _ROWS_PER_COEFFICIENT * self._lags)
        self._cost = criterion(self.gram, self.rows, self._lags)

    def chosen(self, barred: Subset = frozenset()) -> Subset:
        slots = [slot for slot, channel in enumerate(self._offered) if channel not in barred]
        found = search(self._cost, slots, frozenset(map(self._offered.index, self.node.required)))
        return frozenset(self._offered[slot] for slot in found)

    def least_squares(self, channels: Subset) -> Posterior:
        if not channels:
            return Posterior(np.empty(0), np.empty((0, 0)), self.gram[-1, -1], 0.0)
        columns = columns_of([self._offered.index(channel) for channel in sorted(channels)], self._lags)
        return posterior(self.gram[columns][:, columns], self.gram[columns, -1], self.gram[-1, -1])


def criterion(gram: Floats, rows: int, lags: int) -> Callable[[Subset], float]:
    """log(mean ε²) + 2 · inputs · lags / N for a set of the blocks in `gram`, which ends with the output."""

    @cache
    def aic(subset: Subset) -> float:
        if _ROWS_PER_COEFFICIENT * len(subset) * lags > rows:
            return np.inf
        columns = np.r_[columns_of(sorted(subset), lags), -1]
        left = np.linalg.cholesky(gram[columns][:, columns])[-1, -1] ** 2
        return np.log(left / rows) + 2 * len(subset) * lags / rows

    return aic


def search(cost: Callable[[Subset], float], offered: Sequence[int], required: Subset = frozenset()) -> Subset:
    """The paper leaves its search open. This one adds or drops an input, or failing that swaps one for one or two."""

    def toggles(subset: Subset) -> Iterator[Subset]:
        return (subset ^ {k} for k in offered if k not in required)

    def swaps(subset: Subset) -> Iterator[Subset]:
        leaving = (old for count in (1, 2) for old in combinations(subset - required, count))
        return (subset ^ {new, *old} for old in leaving for new in offered if new not in subset)

    best = required
    while True:
        step = min((best, *toggles(best)), key=cost)
        step = min((best, *swaps(best)), key=cost) if step == best else step
        if step == best:
            return best
        best = step
