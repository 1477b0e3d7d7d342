"""Readings with trusted times to rows, for live streams and files alike.

A row takes each signal's nearest reading. Values are never interpolated: that would leak a signal's future into its
past, and turn links around. The rows do not depend on how the readings are split between calls.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from netmon.model.arrays import Floats, Ints
from netmon.monitor.align import habits

FIRST_ROWS = 16  # the readings of this many rows place the grid
_REVIEW_ROWS = 128  # habits are learned again this often, and more often at first


class Grid:
    def __init__(self, period: float) -> None:
        self.period = period
        self.repeated = 0
        self._origin = math.nan
        self._row = self._review_row = 0
        self._habits = np.empty(0, habits.HABIT)
        self._devices: list[int] = []
        self._on_change: list[bool] = []
        self._columns, self._times, self._values = np.empty(0, np.intp), np.empty(0), np.empty(0)
        self._lessons: list[Floats] = []  # since the last review: (offsets, gaps, changes) × rows × signals
        self._reviews = 0

    @property
    def waiting(self) -> int:
        return len(self._times)

    @property
    def next_time(self) -> float:
        """The time of the next row; NaN until the grid has begun."""
        return self._origin + self._row * self.period

    def add_signal(self, device: int, on_change: bool = False) -> None:
        self._devices.append(device)
        self._on_change.append(on_change)

    def add(self, columns: Ints, times: Floats, values: Floats) -> None:
        """Keeps readings, in order of time, until their rows are asked for."""
        times = np.concatenate([self._times, times])
        order = np.argsort(times, kind="stable")
        self._times = times[order]
        self._columns = np.concatenate([self._columns, columns])[order]
        self._values = np.concatenate([self._values, np.where(np.isfinite(values), values, np.nan)])[order]

    def begin(self, after: float = -math.inf) -> None:
        """Lays the rows from the first reading `after` a time, with their edges where no signal usually reports."""
        self._widen()
        index = min(int(np.searchsorted(self._times, after, side="right")), self.waiting - 1)
        first = float(self._times[index])
        early = slice(index, np.searchsorted(self._times, first + FIRST_ROWS * self.period))
        base = math.floor(first / self.period) * self.period
        columns, positions = self._columns[early], (self._times[early] - base) / self.period
        phase = habits.mean_phase(positions, columns, len(self._habits))
        around = np.sort(phase[np.isfinite(phase)] % 1) if np.isfinite(phase).any() else positions[:1]
        room = np.diff(around, append=around[0] + 1)
        centre = float(around[room.argmax()] + room.max() / 2 + 0.5) % 1
        phase = (phase - centre + 0.5) % 1 - 0.5 + centre
        shift = round(centre) if abs(centre - round(centre)) < 0.1 else centre
        self._habits["phase"] = phase - shift
        self._origin = round(base + shift * self.period, 6)
        self._row = int(self._slots(early)[0].min())
        self._lessons, self._review_row = [], self._row + FIRST_ROWS

    def rows_before(self, time: float) -> int:
        """How many more rows no reading at `time` or later can belong to."""
        return max(0, math.floor((time - self.next_time) / self.period - habits.MAX_PHASE + 0.5))

    def take_rest(self) -> Iterator[Floats]:
        """Blocks of rows, up to the last that has a reading."""
        self._widen()
        while self.waiting:  # the phases move on the way, so the last few rows are found one at a time
            yield self.take(max(1, self.rows_before(float(self._times[-1]))))

    def take(self, count: int) -> Floats:
        """The next rows."""
        self._widen()
        rows, first = np.empty((count, len(self._habits))), self._row
        while self._row < first + count:
            start, stop = self._row, min(first + count, self._review_row)
            with np.errstate(over="ignore"):  # the change between two values near the largest float
                rows[start - first : stop - first] = self._fill(stop - start)
                self._row = stop
                if stop == self._review_row:
                    self._review()
        return rows

    def _widen(self) -> None:
        if new := len(self._devices) - len(self._habits):
            self._habits = np.concatenate([self._habits, np.full(new, habits.UNKNOWN)])
            pad = ((0, 0), (0, 0), (0, new))
            self._lessons = [np.pad(lesson, pad, constant_values=np.nan) for lesson in self._lessons]

    def _slots(self, readings: slice) -> tuple[Floats, Floats]:
        """The readings' rows, and how far each is from its signal's usual place in that row."""
        phase = habits.phases(self._habits)[self._columns[readings]]
        positions = np.round((self._times[readings] - self._origin) / self.period - phase, 4)
        slots = np.ceil(positions - 0.5)
        return slots, positions - slots

    def _claim(self, count: int) -> tuple[Ints, Floats, Floats]:
        """Removes the readings of the next rows, and gives their cells, offsets and values, by cell and then time."""
        horizon = self.next_time + (count + habits.MAX_PHASE) * self.period
        near = slice(np.searchsorted(self._times, horizon, side="right"))
        slots, offsets = self._slots(near)
        due = slots < self._row + count
        rows = np.maximum(slots[due] - self._row, 0).astype(np.intp)  # a moved phase can strand a reading
        cells = rows * len(self._habits) + self._columns[near][due]
        order = np.argsort(cells, kind="stable")
        cells, times = cells[order], self._times[near][due][order]
        offsets, values = (offsets + np.minimum(slots - self._row, 0))[due][order], self._values[near][due][order]

        used = int(due.sum())
        for array in (self._columns, self._times, self._values):
            array[used : near.stop] = array[near][~due]
        self._columns, self._times, self._values = self._columns[used:], self._times[used:], self._values[used:]

        new = (np.diff(cells, prepend=-1) != 0) | (np.diff(times, prepend=0) != 0)
        self.repeated += used - int(new.sum())
        return cells[new], offsets[new], values[new]

    def _fill(self, count: int) -> Floats:
        cells, offsets, values = self._claim(count)
        signals = len(self._habits)
        firsts, lasts = np.diff(cells, prepend=-1) != 0, np.diff(cells, append=-1) != 0
        best = firsts if firsts.all() else np.lexsort((np.abs(offsets), cells))[firsts]
        nearest, offset, last = np.full((3, count, signals), np.nan)
        nearest.flat[cells[best]], offset.flat[cells[best]] = values[best], offsets[best]
        last.flat[cells[lasts]] = values[lasts]
        fresh = np.isfinite(offset)

        # Each signal's latest reading, at each row and at the row before these.
        rows = np.arange(-1.0, count, dtype=float)[:, None]
        latest = np.fmax.accumulate(np.vstack([-1 - self._habits["age"], np.where(fresh, rows[1:], np.nan)]))
        ages = rows - latest
        source = np.fmax(latest + 1, 0).astype(np.intp)
        held = np.take_along_axis(np.vstack([self._habits["value"], last]), source, axis=0)
        self._habits["value"], self._habits["age"] = held[-1], ages[-1]

        offset.flat[cells[firsts & ~lasts]] = np.nan  # several readings in a row have no phase
        self._lessons.append(np.stack([offset, np.where(fresh, ages[:-1] + 1, np.nan), np.abs(last - held[:-1])]))
        stands = habits.standing(self._habits, ages[1:], np.array(self._devices), np.array(self._on_change))
        return np.where(fresh, nearest, np.where(stands, held[1:], np.nan))

    def _review(self) -> None:
        offsets, gaps, changes = np.concatenate(self._lessons, axis=1)
        habits.follow_phases(self._habits, offsets[-_REVIEW_ROWS // 2 :])
        habits.learn_cadence(self._habits, gaps, changes)
        self._lessons, self._reviews = [], min(self._reviews + 1, 8)
        self._review_row += min(FIRST_ROWS << (self._reviews - 1), _REVIEW_ROWS)

    def state(self) -> dict[str, Any]:
        self._widen()
        fields = {name: self._habits[name].tolist() for name in habits.HABIT.names or ()}
        plain = {name: [x if math.isfinite(x) else None for x in column] for name, column in fields.items()}
        return {"origin": self._origin, "row": self._row, "habits": plain}

    def restore(self, state: dict[str, Any]) -> None:
        """Goes on from `state`, once the same signals have been added."""
        self._widen()
        for name, column in state["habits"].items():
            self._habits[name] = np.array(column, dtype=float)
        self._origin, self._row = state["origin"], state["row"]
        self._review_row = self._row + FIRST_ROWS
