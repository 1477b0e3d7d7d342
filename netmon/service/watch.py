"""The monitor, and its state as named parts for the store."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from netmon.model.action import Action, ActionRecord
from netmon.model.errors import NetmonError
from netmon.model.event import Event
from netmon.model.recording import Recording
from netmon.model.snapshot import Learning, Snapshot
from netmon.monitor.config import MonitorConfig
from netmon.monitor.fits import FitRequest, FitResult
from netmon.monitor.monitor import Monitor
from netmon.service import store
from netmon.service.folder import StateFolder

FIRING = "firing"
_PLANT, _MODEL, _ROWS, _NAMES = "plant", "monitor/", "rows/", "names/"


class Outcome(NamedTuple):
    request: FitRequest
    result: FitResult | str  # or why there is none


@dataclass(frozen=True)
class Plant:
    """What intake must know before the monitor is back."""

    period: float | None = None
    watched: Sequence[str] = ()

    @classmethod
    def stored_in(cls, parts: Mapping[str, Any]) -> "Plant":
        return cls(**parts.get(_PLANT, {}))


def _under(prefix: str, parts: Mapping[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(prefix): parts[name] for name in sorted(parts) if name.startswith(prefix)}


def firing_in(parts: Mapping[str, Any]) -> list[Event]:
    return msgspec.convert(parts.get(FIRING, []), list[Event])


def stored_rows(parts: Mapping[str, Any]) -> Iterator[Recording]:
    names = _under(_NAMES, parts)
    for block in _under(_ROWS, parts).values():
        yield Recording(tuple(names[block["names"]]), block["values"], block["period"], block["start"])


class Parts:
    """Each save's new rows are a part of their own, so that a save costs the same for any length of window."""

    def __init__(self, replacing: Iterable[str] = ()) -> None:
        self._outdated = [name for name in replacing if name.startswith((_MODEL, _ROWS, _NAMES))]
        self._count = 0
        self._blocks: deque[tuple[str, str, float]] = deque()  # its key, its names' key, and its last row's time
        self._names: tuple[str, ...] = ()
        self._plant = Plant()

    def unsaved(self, monitor: Monitor, snapshot: Snapshot) -> dict[str, Any]:
        """Everything the first time, and after that what has changed. None stands for a part that is gone."""
        saved = monitor.save(whole=not self._count)
        plant = Plant(monitor.config.period, snapshot.baseline.signals if snapshot.baseline else ())
        parts: dict[str, Any] = dict.fromkeys(self._outdated)
        parts |= {_MODEL + name: value for name, value in saved.parts.items()}
        if plant != self._plant:
            parts[_PLANT] = vars(plant)
        self._outdated, self._plant, self._count = [], plant, self._count + 1
        if len(saved.rows.values):
            parts |= self._add(saved.rows)
            parts |= dict.fromkeys(self._expire(saved.keep_from))
        return parts

    def _add(self, rows: Recording) -> dict[str, Any]:
        key = f"{self._count:012}"
        # A plant's names can outweigh a few rows of it, so they are stored only when they change.
        names = self._blocks[-1][1] if self._blocks and rows.names == self._names else key
        self._names = rows.names
        self._blocks.append((key, names, rows.time_of(len(rows.values) - 1)))
        block = {"names": names, "values": rows.values, "period": rows.period, "start": rows.start}
        return {_ROWS + key: block} | ({_NAMES + key: rows.names} if names == key else {})

    def _expire(self, keep_from: float) -> Iterator[str]:
        while len(self._blocks) > 1 and self._blocks[0][2] < keep_from:
            key, names, _ = self._blocks.popleft()
            yield _ROWS + key
            if names != self._blocks[0][1]:
                yield _NAMES + names


class Watch:
    """For one thread, though any may read `snapshot`. Without a stored state, the first rows give the period."""

    def __init__(self, configure: Callable[[float], MonitorConfig], period: float | None, parts: Mapping[str, Any]):
        self._configure = configure
        self._parts = Parts(replacing=parts)
        self._monitor: Monitor | None = None
        self.notes: list[str] = []  # what a changed configuration could not keep
        self.snapshot = Snapshot(learning=Learning(0, "the first readings"))
        if period and (model := _under(_MODEL, parts)):
            self._monitor = Monitor.restore(configure(period), model, stored_rows(parts))
            self.notes, self.snapshot = self._monitor.notes, self._monitor.snapshot()
        self._saved = self.snapshot  # so a stored state is left as it is until rows come

    def advance(self, blocks: list[Recording], outcomes: list[Outcome]) -> list[Event]:
        if blocks and not self._monitor:
            self._monitor = Monitor(self._configure(blocks[0].period))
        if not self._monitor:
            return []
        events = []
        for request, result in outcomes:
            events += (
                self._monitor.fail(request.id, result) if isinstance(result, str) else self._monitor.deliver(result)
            )
        for block in blocks:
            events += self._monitor.feed(block)
        self.snapshot = self._monitor.snapshot()
        return events

    def act(self, action: Action) -> tuple[ActionRecord, list[Event]]:
        if not self._monitor:
            raise NetmonError("no readings have come yet, so there is nothing to act on")
        done = self._monitor.act(action)
        self.snapshot = self._monitor.snapshot()
        return done

    def requests(self) -> list[FitRequest]:
        return self._monitor.take_requests() if self._monitor else []

    def trend(self, signal: str) -> Recording | None:
        return self._monitor.recent(self._monitor.config.window, [signal]) if self._monitor else None

    def unsaved_parts(self) -> dict[str, Any]:
        if not self._monitor or self._saved is self.snapshot:
            return {}
        self._saved = self.snapshot
        return self._parts.unsaved(self._monitor, self.snapshot)


def store_baseline(folder: Path, monitor: Monitor) -> Path | None:
    """Makes the monitor the folder's state. Gives the copy that is kept of an earlier state, if there was one."""
    return store.install(StateFolder(folder), store.Contents(Parts().unsaved(monitor, monitor.snapshot())))
