"""Decides when a row is finished: it waits for every live signal, but not for ever."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from netmon.model.arrays import Floats
from netmon.model.reading import Reading
from netmon.model.recording import Recording
from netmon.monitor.align.clocks import Device, PlantClock
from netmon.monitor.align.grid import FIRST_ROWS, Grid
from netmon.monitor.align.period import choose_period, typical_interval

MAX_SIGNALS = 5000
MAX_WAITING = 2_000_000  # readings in unfinished rows
_LONGEST_GAP = 600  # rows; a longer outage is skipped, not filled with missing readings
_BURST_SECONDS = 2.5  # of wall time, once to twice over: one device's backlog must not shut out the next one's
_ARRIVAL_CLOCK = "(arrival)"


@dataclass(eq=False, slots=True)
class _Track:
    column: int
    device: "Device[_Track]"  # whose clock stamped its last reading
    home: str  # the device that it lives and dies with
    on_change: bool
    newest: float = -math.inf


class Aligner:
    """Readings in, rows out. The rows follow from the readings and their order, not from when `take` is called.

    Without a `period`, the first readings give it. `lateness` is the most plant time that a row waits for a reading.
    """

    def __init__(self, period: float | None, max_signals: int = MAX_SIGNALS, lateness: float | None = None) -> None:
        self.period: float | None = None
        self.dropped: Counter[str] = Counter()
        self._max_signals, self._given_lateness = max_signals, lateness
        self._tracks: dict[str, _Track] = {}
        self._homes: dict[str, int] = {}
        self._first: list[tuple[Reading, float]] = []  # kept until they show the period
        self._first_counts: Counter[str] = Counter()
        self._new: list[float] = []  # column, time and value of each reading that the grid has yet to get
        self._room = 3 * MAX_WAITING
        self._blocks: list[Recording] = []
        self._begun = False
        self._closed = -math.inf  # readings before this time are late
        self._earliest = math.inf
        self._disorder = 0.0  # how far readings have lately come out of order
        self._settled = self._settling = -math.inf  # the plant's clock a few wall seconds ago
        self._settling_since = self._heard_at = math.nan
        self._resumed_at = -math.inf  # the wall time at which the whole plant's last long silence ended
        if period is not None:
            self._set_period(period)

    @property
    def offsets(self) -> dict[str, float]:
        """Seconds by which each corrected device's clock is ahead of the plant's."""
        devices = self._clock.devices if self.period else {}
        return {name: device.offset for name, device in devices.items() if device.offset}

    def add(self, readings: Iterable[Reading], arrival: float) -> None:
        """Takes readings that arrived at the given wall time."""
        if self.period is None:
            self._await_period(readings, arrival)
            return
        clock, tracks, place = self._clock, self._tracks, self._place
        silence = arrival - self._heard_at
        for reading in readings:
            self._heard_at = arrival
            if silence > self._lateness:
                self._resumed_at = arrival
            track = tracks.get(reading.signal)
            if track is None or (track.device.name is _ARRIVAL_CLOCK) is reading.stamped:
                track = self._find(reading)
                if track is None:
                    continue
            time = reading.time
            if track.device.trusted and clock.low <= time <= clock.high:
                place(track, time, reading.value)
                if time < clock.next_step:
                    continue
                clock.step(time, arrival, trusted=True)
            else:
                before = clock.now
                clock.judge(track.device, track, time, reading.value, arrival)
                if clock.now == before:
                    continue
            self._close(arrival)

    def tick(self, now: float) -> float:
        """Wall seconds for which nothing at all has come, or 0 while that is ordinary. Makes up no rows."""
        if self.period is None:
            return 0.0
        self._close(now)
        if not now >= self._heard_at:  # the first tick, or the system clock was set back
            self._heard_at = now
        silence = now - self._heard_at
        return silence if silence > self._lateness else 0.0

    def take(self) -> list[Recording]:
        """The rows finished since the last call. A block that does not start where the last one ended follows a gap."""
        if self._begun and (count := self._grid.rows_before(self._closed)):
            self._hand_over()
            self._emit(self._grid.next_time, self._grid.take(count))
        blocks, self._blocks = self._blocks, []
        return blocks

    def flush(self) -> list[Recording]:
        """Like `take`, with the unfinished rows too: for the end of a stream."""
        if self.period is None:
            self._infer_period()
        if self.period is not None:
            self._clock.release_all()
            self._finish()
        return self.take()

    def state(self) -> dict[str, Any]:
        """What `restore` needs, as JSON data. Readings in unfinished rows are not in it: they become a gap."""
        if not self._begun:
            return {}
        signals = [[name, track.home, track.on_change] for name, track in self._tracks.items()]
        return {"period": self.period, "signals": signals, "offsets": self.offsets, "grid": self._grid.state()}

    def restore(self, state: dict[str, Any]) -> None:
        """Goes on from `state`, before any reading is added. State of another period is ignored."""
        if not state or self.period not in (None, state["period"]):
            return
        self._set_period(state["period"])
        for name, home, on_change in state["signals"]:
            self._admit(name, home, on_change, self._clock.device(home))
        for name, offset in state["offsets"].items():
            self._clock.correct(self._clock.device(name), offset)
        self._grid.restore(state["grid"])
        self._begun, self._closed = True, self._grid.next_time - state["period"] / 2
        self._clock.step(self._grid.next_time, math.nan, trusted=False)
        for track in self._tracks.values():
            track.newest = self._closed

    def _set_period(self, period: float) -> None:
        self.period = period
        self._lateness = self._given_lateness or min(max(120.0, 5 * period), 10_000 * period)
        self._grid = Grid(period)
        self._clock = PlantClock[_Track](period, self._lateness, self._place, self._leap, self.dropped)

    def _await_period(self, readings: Iterable[Reading], arrival: float) -> None:
        rest = iter(readings)
        for reading in rest:
            self._first.append((reading, arrival))
            self._first_counts[reading.signal] += 1
            count = self._first_counts[reading.signal]
            enough = count % 200 == 0 or (count >= 20 and count % 5 == 0 and arrival - self._first[0][1] >= 30)
            if enough or len(self._first) >= MAX_WAITING // 10:
                self._infer_period()
                if self.period is not None:
                    self.add(rest, arrival)
                    return
                self.dropped["repeated"] += len(self._first)
                self._first, self._first_counts = [], Counter()

    def _infer_period(self) -> None:
        times = defaultdict(list)
        for reading, _ in self._first:
            if math.isfinite(reading.time):
                times[reading.signal].append(reading.time)
        if intervals := [gap for gap in map(typical_interval, times.values()) if 1e-4 < gap < 1e7]:
            self._set_period(choose_period(intervals))
            first, self._first, self._first_counts = self._first, [], Counter()
            for reading, arrival in first:
                self.add((reading,), arrival)

    def _find(self, reading: Reading) -> _Track | None:
        """The track of a new signal, or of one that has changed clocks; None where the reading needs nothing more."""
        track = self._tracks.get(reading.signal)
        if track is None and len(self._tracks) >= self._max_signals:
            self.dropped["too_many_signals"] += 1
            return None
        if track and not reading.stamped and math.isnan(reading.value):
            # A death is told late and has no stamp. It belongs after the last sign of life, and before any rebirth.
            if math.isfinite(track.newest):
                self._place(track, max(track.newest + self._grid.period / 100, self._closed), math.nan)
            return None
        home = track.home if track else reading.device or reading.signal
        device = self._clock.device(home if reading.stamped else _ARRIVAL_CLOCK)
        track = track or self._admit(reading.signal, home, reading.on_change, device)
        track.device = device
        return track

    def _admit(self, name: str, home: str, on_change: bool, device: Device[_Track]) -> _Track:
        self._grid.add_signal(self._homes.setdefault(home, len(self._homes)), on_change)
        self._tracks[name] = _Track(len(self._tracks), device, home, on_change)
        return self._tracks[name]

    def _place(self, track: _Track, time: float, value: float) -> None:
        if time > track.newest:
            if time < self._closed and (track.on_change or track.newest == -math.inf):
                track.newest, time = time, self._closed  # late, but still the signal's present value
            else:
                track.newest = time
        elif time == track.newest:
            self.dropped["repeated"] += 1
            return
        elif self._disorder < track.newest - time <= self._lateness:
            self._disorder = track.newest - time
        if time < self._closed:
            self.dropped["late"] += 1
        elif len(self._new) >= self._room:
            self.dropped["overflow"] += 1
        else:
            self._new += (track.column, time, value)

    def _close(self, wall: float) -> None:
        now = self._clock.now
        if math.isnan(now):
            return
        if not 0 <= wall - self._settling_since < _BURST_SECONDS:
            self._settled, self._settling, self._settling_since = self._settling, now, wall
        if not self._begun:
            self._earliest = min(self._earliest, now)
            if now < self._earliest + FIRST_ROWS * self._grid.period + 2 * self._clock.tolerance or not self._begin():
                return
        given_up = self._closed
        slowest = min([track.newest for track in self._tracks.values() if track.newest >= given_up], default=now)
        crowded = 2 * len(self._new) > self._room
        # After an outage the devices reconnect one by one, and the first backlog must not make the others late.
        awaited = 0 <= wall - self._resumed_at < self._lateness
        overdue = (now if crowded else -math.inf if awaited else self._settled) - self._lateness
        self._closed = max(self._closed, min(slowest, now) - 1.5 * self._disorder, overdue)
        self._disorder *= 0.999

    def _leap(self, time: float) -> None:
        period = self._grid.period
        if not 0 <= time - self._clock.now <= max(_LONGEST_GAP * period, self._lateness):
            self._finish()
            self._begun, self._earliest, self._closed = False, time, time - self._lateness
            self._settled = self._settling = -math.inf
            for track in self._tracks.values():
                track.newest = min(track.newest, self._closed)

    def _hand_over(self) -> None:
        columns, times, values = np.array(self._new, dtype=float).reshape(-1, 3).T
        self._grid.add(columns.astype(np.intp), times, values)
        self._new, self._room = [], 3 * (MAX_WAITING - self._grid.waiting)

    def _begin(self) -> bool:
        self._hand_over()
        if self._grid.waiting:
            self._grid.begin(after=self._closed)
            self._begun = True
        return self._begun

    def _finish(self) -> None:
        if self._begun or self._begin():
            self._hand_over()
            start = self._grid.next_time
            if rest := list(self._grid.take_rest()):
                self._emit(start, np.vstack(rest))
            self._closed = max(self._closed, self._grid.next_time - self._grid.period / 2)

    def _emit(self, start: float, rows: Floats) -> None:
        grid = self._grid
        self._blocks.append(Recording(tuple(self._tracks), rows, grid.period, start))
        self._room = 3 * (MAX_WAITING - grid.waiting)
        if grid.repeated:
            self.dropped["repeated"] += grid.repeated
            grid.repeated = 0
