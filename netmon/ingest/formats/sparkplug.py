"""Sparkplug B for a listener: births name the metrics, data refers to them, and deaths end them."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from google.protobuf.message import DecodeError

from netmon.ingest import limits
from netmon.ingest.drops import Refused
from netmon.ingest.formats.samples import BAD, Sample, dropped, join, to_time
from netmon.ingest.formats.sparkplug_schema import payload_class

_SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}  # by datatype
_BOOLEAN, _TEXT = 11, 12  # datatypes; from text up, none is a single number
_HOLDS = {  # the datatypes of each value field
    "int_value": range(1, 9),
    "long_value": range(1, 9),
    "float_value": range(9, 11),
    "double_value": range(9, 11),
    "boolean_value": range(11, 12),
}
_NOT_READINGS = (b"Node Control/", b"Device Control/")
_GOOD = range(192, 256)
_STRAGGLING = 60.0  # data that still comes this long after a death shows that a birth was missed
_FIRST_PAUSE, _LONGEST_PAUSE = 60.0, 86_400.0  # between requests for one node's rebirth


@dataclass(slots=True)
class _Metric:
    signal: str
    datatype: int = 0  # 0 until a message tells it
    alias: int | None = None
    live: bool = True


@dataclass(slots=True)
class _Source:
    """An edge node or a device. A metric, once met, keeps its place, so that no flood of new ones can take it."""

    name: str
    metrics: dict[bytes, _Metric] = field(default_factory=dict)
    aliases: dict[int, _Metric] = field(default_factory=dict)
    span: list[int] | None = None  # the lowest and the highest alias of its birth, wanted or not
    dead_until: float = 0.0
    # The rest is for nodes only.
    devices: list["_Source"] = field(default_factory=list)
    born: bool = False  # in this process's hearing
    session: int | None = None  # the birth's bdSeq
    skipped: bool = False  # messages were missed since then
    next_seq: int | None = None
    asked_at: float = -_LONGEST_PAUSE
    pause: float = 0.0


class Sparkplug:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.revision = 0  # goes up whenever `state` may have changed
        self._clock = clock
        self._sources: dict[str, _Source] = {}
        self._held = 0
        self._to_ask: set[str] = set()

    def read(self, path: str, payload: bytes) -> Iterator[Sample]:
        """`path` is `<group>/<message type>/<node>[/<device>]`."""
        group, kind, node_name, *device = path.split("/")
        try:
            message = payload_class().FromString(payload)
        except DecodeError:
            raise Refused("unreadable") from None
        if len(message.metrics) > limits.VALUES_PER_MESSAGE:
            raise Refused("too_large")
        node = self._source(f"{group}/{node_name}")
        source = self._source(f"{node.name}/{device[0]}", node) if device else node
        if kind == "NDEATH":
            if not _is_old_will(node, _session(message)):
                yield from self._bury(node, *node.devices)
            return
        if kind == "NBIRTH":
            node.born, node.session, node.skipped, node.next_seq = True, _session(message), False, None
            self._to_ask.discard(node.name)
            for old in node.devices:
                old.aliases.clear()
        elif not node.born:
            self._ask(node)
        if message.HasField("seq"):
            if node.next_seq not in (None, message.seq):
                node.skipped = True
                self._ask(node)
                yield dropped("sequence_gap")
            node.next_seq = (message.seq + 1) % 256
        if kind == "DDEATH":
            yield from self._bury(source)
            return
        if kind.endswith("BIRTH"):
            yield from self._register(source, message)
        elif (node.skipped or not node.born) and source.aliases and _contradicts(source, message):
            # The node was born again unheard, so any of its aliases may now stand for another metric.
            yield from self._end(node, *node.devices)
        yield from self._values(node, source, message)

    def rebirth_requests(self) -> list[tuple[str, bytes]]:
        """The commands, as topic and payload, that ask the nodes that netmon lost track of for a new birth."""
        requests = []
        while self._to_ask:
            group, node = self._to_ask.pop().split("/")
            command = payload_class()(timestamp=time.time_ns() // 10**6)
            command.metrics.add(
                name=b"Node Control/Rebirth", timestamp=command.timestamp, datatype=_BOOLEAN, boolean_value=True
            )
            requests.append((f"spBv1.0/{group}/NCMD/{node}", command.SerializeToString()))
        return requests

    def state(self, wanted: Callable[[str], bool]) -> dict[str, list[tuple[str, int, int | None]]]:
        """The name, datatype and alias of each wanted metric, by source. Births are not retained, and rare."""
        tables = {
            source.name: [
                (
                    name.decode(errors="replace"),
                    metric.datatype,
                    metric.alias if metric.alias in source.aliases else None,
                )
                for name, metric in source.metrics.items()
                if metric.live and wanted(metric.signal)
            ]
            for source in self._sources.values()
        }
        return {name: table for name, table in tables.items() if table}

    def spans(self) -> dict[str, list[int]]:
        return {source.name: source.span for source in self._sources.values() if source.span and source.aliases}

    def restore(self, state: dict[str, list[tuple[str, int, int | None]]], spans: dict[str, list[int]]) -> None:
        for source_name, table in state.items():
            node = self._source("/".join(source_name.split("/")[:2]))
            source = self._source(source_name, node)
            source.span = spans.get(source_name)
            for name, datatype, alias in table:
                self._declare(source, name.encode(), datatype, alias)

    def _source(self, name: str, node: _Source | None = None) -> _Source:
        if name not in self._sources:
            if self._held >= limits.ANNOUNCED_NAMES:
                raise Refused("too_many_signals")
            self._held += 5  # it takes as much memory as several metrics
            self._sources[name] = _Source(name)
            if node:
                node.devices.append(self._sources[name])
        return self._sources[name]

    def _declare(self, source: _Source, name: bytes, datatype: int, alias: int | None) -> _Metric | None:
        if (metric := source.metrics.get(name)) is None:
            text = name.decode(errors="replace")
            if self._held >= limits.ANNOUNCED_NAMES or len(source.name) + len(text) >= limits.NAME_LENGTH:
                return None
            self._held += 1
            metric = source.metrics[name] = _Metric(join(source.name, text))
        self.revision += 1
        metric.datatype = _TEXT if name == b"bdSeq" or name.startswith(_NOT_READINGS) else datatype
        metric.alias, metric.live = alias, True
        if alias is not None:
            source.aliases[alias] = metric
        return metric

    def _register(self, source: _Source, birth: Any) -> Iterator[Sample]:
        before = self._forget(source)
        aliases = [metric.alias for metric in birth.metrics if metric.HasField("alias")]
        source.dead_until, source.span = 0.0, [min(aliases), max(aliases)] if aliases else None
        for metric in birth.metrics:
            if metric.name:
                self._declare(source, metric.name, metric.datatype, metric.alias if metric.HasField("alias") else None)
        return ((source.name, metric.signal, None, None) for metric in before if not metric.live)

    def _bury(self, *sources: _Source) -> Iterator[Sample]:
        for source in sources:
            source.dead_until = self._clock() + _STRAGGLING
        return self._end(*sources)

    def _end(self, *sources: _Source) -> Iterator[Sample]:
        for source in sources:
            yield from ((source.name, metric.signal, None, None) for metric in self._forget(source))

    def _forget(self, source: _Source) -> list[_Metric]:
        """Ends a source's metrics, and gives those that were live."""
        self.revision += 1
        source.aliases.clear()
        live = [metric for metric in source.metrics.values() if metric.live]
        for metric in live:
            metric.live = False
        return live

    def _values(self, node: _Source, source: _Source, message: Any) -> Iterator[Sample]:
        dead = source.dead_until and self._clock() < source.dead_until
        last_stamp = moment = None
        for sent in message.metrics:
            if dead:
                metric = None
            elif name := sent.name:
                metric = source.metrics.get(name)
                if not (metric and metric.live) and not (metric := self._declare(source, name, sent.datatype, None)):
                    yield dropped("too_many_signals" if self._held >= limits.ANNOUNCED_NAMES else "long_name")
                    continue
            else:
                metric = source.aliases.get(alias) if (alias := sent.alias) or sent.HasField("alias") else None
            if metric is None:
                self._ask(node)
                yield dropped("unknown_id")
            elif (datatype := metric.datatype or sent.datatype) < _TEXT:
                if (stamp := sent.timestamp) != last_stamp:
                    last_stamp, moment = stamp, to_time(stamp or message.timestamp or None)
                if stamp or not sent.is_historical:
                    yield source.name, metric.signal, _value(sent, datatype), moment
                else:
                    yield dropped("unknown_age")

    def _ask(self, node: _Source) -> None:
        """A rebirth loads the node and every host, so a node that goes on needing one is asked ever more rarely."""
        waited = self._clock() - node.asked_at
        if waited >= node.pause:
            node.pause = min(2 * node.pause, _LONGEST_PAUSE) if waited < 2 * node.pause else _FIRST_PAUSE
            node.asked_at += waited
            self._to_ask.add(node.name)


def _contradicts(source: _Source, data: Any) -> bool:
    """Whether data has an alias that the birth cannot have given, or gives one another name or type of value."""
    for sent in data.metrics:
        if not (alias := sent.alias) and not sent.HasField("alias"):
            continue
        if (metric := source.aliases.get(alias)) is None:
            if source.span and not source.span[0] <= alias <= source.span[1]:
                return True
        elif name := sent.name:
            if source.metrics.get(name) is not metric:
                return True
        elif (kind := sent.WhichOneof("value")) and 0 < metric.datatype < _TEXT and metric.datatype not in _HOLDS[kind]:
            return True
    return False


def _is_old_will(node: _Source, session: int | None) -> bool:
    """An earlier session's will can arrive after the new birth. A later session's shows that a birth was missed."""
    if node.session is None or session is None or session == node.session:
        return False
    return not (node.skipped and (session - node.session) % 256 < 128)


def _session(message: Any) -> int | None:
    return next((metric.long_value or metric.int_value for metric in message.metrics if metric.name == b"bdSeq"), None)


def _value(metric: Any, datatype: int) -> float | str | None:
    kind = metric.WhichOneof("value")
    if kind is None or metric.is_null:
        return BAD if datatype else None
    if metric.HasField("properties"):
        for key, quality in zip(metric.properties.keys, metric.properties.values, strict=False):
            if (
                key == b"Quality"
                and quality.WhichOneof("value")
                and (quality.int_value or quality.long_value) not in _GOOD
            ):
                return BAD
    value = getattr(metric, kind)
    if type(value) is int:
        if bits := _SIGNED_BITS.get(datatype):
            # Two's complement in an unsigned field. Some senders extend the sign past the type's width, some do not.
            bits = min(bits, 32) if kind == "int_value" else bits
            value = (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)
        elif not datatype and value >> (31 if kind == "int_value" else 63):
            return "unknown_id"  # negative or huge: only the birth can tell
    return float(value)
