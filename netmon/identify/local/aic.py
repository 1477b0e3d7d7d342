"""Step 2 of [V]: the topology of the modules and of the noise, by Akaike's criterion."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from netmon.identify.evidence import Posterior, posterior
from netmon.identify.local.innovations import ARX_LAGS, innovations
from netmon.identify.response import link_from_response
from netmon.identify.thesis.regression import add_nodes, check_lags, columns_of, lagged, need_rows, usable_signals
from netmon.model.arrays import Floats
from netmon.model.knowledge import Knowledge
from netmon.model.recording import Recording
from netmon.model.topology import Link, NoiseLink, Topology

Subset = frozenset[int]

# Akaike's penalty is too light once the coefficients are many beside the rows.
_ROWS_PER_COEFFICIENT = 3


def detect_aic(recording: Recording, knowledge: Knowledge, *, lags: int = 40) -> Topology:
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
        (channel,) = design.add(residuals[None], unknown[None])
        innovation_of[channel] = node.index

    links: list[Link] = []
    fit, noise_pairs = {}, set()
    for node in nodes:
        offered, target = (*node.sources, *innovation_of), names[node.index]
        rows = design.usable_rows((node.channel, *offered))
        count, gram = int(rows.sum()), design.gram((node.channel, *offered), rows)[lags:, lags:]
        need_rows(target, count, max(2, len(node.required)) * _ROWS_PER_COEFFICIENT * lags)
        required = frozenset(offered.index(k) for k in node.required)
        chosen = search(criterion(gram, count, lags), len(offered), required)
        fitted = _least_squares(gram, chosen, lags)
        fit[target] = float(1 - fitted.residual / gram[-1, -1])
        for place, slot in enumerate(sorted(chosen)):
            k, block = offered[slot], slice(place * lags, (place + 1) * lags)
            if k in innovation_of:
                noise_pairs.add(tuple(sorted((innovation_of[k], node.index))))
                continue
            unit = signals.scale[node.index] / signals.scale[k]
            spread = fitted.root.T[block] * np.sqrt(max(fitted.residual, 0) / (count - len(fitted.mean)))
            link = link_from_response(
                names[k],
                target,
                probability=1.0,
                strength=float(1 - fitted.residual / _least_squares(gram, chosen - {slot}, lags).residual),
                impulse=unit * np.r_[0, fitted.mean[block]],
                spread=unit * np.pad(spread, ((1, 0), (0, 0))),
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


def search(cost: Callable[[Subset], float], count: int, required: Subset = frozenset()) -> Subset:
    """The paper leaves its search open. This one adds or drops an input while that helps, and else swaps one."""

    def toggles(subset: Subset) -> Iterator[Subset]:
        return (subset ^ {k} for k in range(count) if k not in required)

    def swaps(subset: Subset) -> Iterator[Subset]:
        return (subset ^ {old, new} for old in subset - required for new in range(count) if new not in subset)

    best = required
    while True:
        step = min((best, *toggles(best)), key=cost)
        step = min((best, *swaps(best)), key=cost) if step == best else step
        if step == best:
            return best
        best = step


def _least_squares(gram: Floats, subset: Subset, lags: int) -> Posterior:
    columns = columns_of(sorted(subset), lags)
    if not subset:
        return Posterior(np.empty(0), np.empty((0, 0)), gram[-1, -1], 0.0)
    return posterior(gram[columns][:, columns], gram[columns, -1], gram[-1, -1])
