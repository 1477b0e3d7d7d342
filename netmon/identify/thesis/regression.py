"""Each node's regression on the past of the others, which all the papers' topology methods start from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from netmon.identify.basis import LagBasis
from netmon.identify.design import Design
from netmon.identify.signals import Signals, hold_last, prepare
from netmon.model.arrays import Bools, Floats, Ints
from netmon.model.errors import NetmonError
from netmon.model.knowledge import Knowledge
from netmon.model.recording import Recording

# These methods fit all sources at once, at a cost that grows with the cube of signals × lags.
MOST_SIGNALS = 25
MOST_READINGS = 500_000  # each is held once per lag
FEWEST_LAGS, MOST_LAGS = 2, 200


@dataclass(frozen=True)
class Node:
    index: int  # among the signals, and so its channel as a source
    channel: int  # of y = w − r
    sources: tuple[int, ...]  # the nodes that may drive it
    required: frozenset[int]


def usable_signals(recording: Recording, knowledge: Knowledge, method: str) -> Signals:
    count = len(set(recording.names) - set(knowledge.excitations.values()))
    if count > MOST_SIGNALS:
        raise NetmonError(
            f"method {method} takes at most {MOST_SIGNALS} signals, and there are {count}; choose some, or use sseh"
        )
    if count * len(recording.values) > MOST_READINGS:
        raise NetmonError(
            f"method {method} takes at most {MOST_READINGS // count:,} rows of {count} signals; give fewer, or use sseh"
        )
    return prepare(recording, knowledge)


def check_lags(lags: int) -> None:
    if not FEWEST_LAGS <= lags <= MOST_LAGS:
        raise NetmonError(f"lags must be from {FEWEST_LAGS} to {MOST_LAGS}, not {lags}")


def lagged(series: Floats, missing: Bools, lags: int) -> Design:
    """A design with one column per lag, and a constant."""
    return Design(LagBasis(tuple(range(lags + 1))), series, missing, np.ones((1, series.shape[1])))


def add_nodes(design: Design, signals: Signals, knowledge: Knowledge) -> list[Node]:
    """The nodes that something may drive. An excited one gets a channel for y = w − r."""
    nodes, names = [], signals.names
    for index, name in enumerate(names):
        channel = index
        if index in signals.excitations:
            own = (signals.series[index] - signals.excitations[index])[None]
            missing = signals.missing[index] | ~np.isfinite(own)
            (channel,) = design.add(np.nan_to_num(hold_last(own, missing)), missing)
        sources = tuple(k for k, source in enumerate(names) if k != index and (source, name) not in knowledge.forbidden)
        if name not in knowledge.inputs:
            required = frozenset(k for k in sources if (names[k], name) in knowledge.required)
            nodes.append(Node(index, channel, sources, required))
    return nodes


def columns_of(blocks: Sequence[int], size: int) -> Ints:
    return (np.array(blocks, np.intp)[:, None] * size + np.arange(size)).ravel()


def need_rows(name: str, rows: int, needed: int) -> None:
    if rows < needed:
        raise NetmonError(
            f"{name!r} has {rows} usable rows, and this method needs {needed}; give more rows, fewer lags or fewer "
            "signals (leave out any with long gaps), or use sseh"
        )
