"""The newest rows of every signal. Rows are numbered from the monitor's first, gaps included."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from netmon.model.arrays import Floats

Counts = NDArray[np.int32]
NEVER = 2**30  # the age of a signal that has had no reading
_LARGEST = 1e100  # beyond this a reading's square would overflow


@dataclass(frozen=True, eq=False)
class Stretch:
    """Signals × rows."""

    held: Floats  # the latest reading; NaN before the first
    age: Counts  # rows since that reading
    flat: Counts  # rows since the value last moved


class Window:
    def __init__(self, first: int = 0, names: Sequence[str] = ()) -> None:
        self.columns = {name: column for column, name in enumerate(names)}
        self.first = self.end = self._origin = first
        self._rows = _blank(len(names), 0)

    @classmethod
    def of(cls, names: Sequence[str], values: Floats) -> "Window":
        window = cls()
        window.append(names, values)
        return window

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.columns)

    def append(self, names: Sequence[str], values: Floats) -> None:
        """Add rows × signals. A signal that is not named is missing from them."""
        if not len(values):
            return
        columns = [self.columns.setdefault(name, len(self.columns)) for name in names]
        last = self._make_room(len(values))
        fresh = np.full((len(self.columns), len(values) + 1), np.nan)
        fresh[:, 0], fresh[columns, 1:] = last.held[:, 0], values.T
        steps = np.arange(1, len(values) + 1, dtype=np.int32)
        read = np.abs(fresh[:, 1:]) < _LARGEST
        age: Counts | int = 0
        if not read.all():
            latest = np.maximum.accumulate(np.where(read, steps, -last.age), axis=1)
            fresh[:, 1:] = np.take_along_axis(fresh, np.maximum(latest, 0), axis=1)
            age = np.minimum(steps - latest, NEVER)
        moved = np.maximum.accumulate(np.where(fresh[:, 1:] != fresh[:, :-1], steps, -last.flat), axis=1)
        place = np.s_[:, self.end - self._origin : self.end - self._origin + len(values)]
        self._rows.held[place], self._rows.age[place] = fresh[:, 1:], age
        self._rows.flat[place] = np.minimum(steps - moved, NEVER)
        self.end += len(values)

    def skip(self, rows: int) -> None:
        """Add rows in which nothing was read."""
        self.append((), np.empty((max(0, rows), 0)))

    def forget_before(self, row: int) -> None:
        self.first = max(self.first, min(row, self.end - 1))

    def stretch(self, names: Sequence[str], start: int, stop: int) -> Stretch:
        """A copy, in which rows that the window does not hold have had no reading."""
        columns = [self.columns[name] for name in names]
        low, high = max(start, self.first), min(stop, self.end)
        place = np.s_[columns, low - self._origin : max(low, high) - self._origin]
        known = Stretch(self._rows.held[place], self._rows.age[place], self._rows.flat[place])
        if (low, high) == (start, stop):
            return known
        padded = _blank(len(columns), stop - start)
        if low < high:
            _copy(known, padded, low - start)
        return padded

    def readings(self, names: Sequence[str], start: int, stop: int) -> Floats:
        """Rows × signals, NaN where there was none."""
        rows = self.stretch(names, start, stop)
        return np.where(rows.age == 0, rows.held, np.nan).T

    def was_silent(self, start: int, stop: int, rows: int) -> bool:
        """At some row among these, had no signal at all been read for that many rows?"""
        ages = self._rows.age[:, max(start, self.first) - self._origin : stop - self._origin]
        return bool((ages.min(axis=0) >= rows).any())

    def _make_room(self, rows: int) -> Stretch:
        """Gives the newest row."""
        signals, room = self._rows.held.shape
        if len(self.columns) > signals or self.end - self._origin + rows > room:
            kept = self.stretch(self.names[:signals], self.first, self.end)
            self._rows = _blank(len(self.columns), (self.end - self.first + rows) * 5 // 4 + 256)
            self._origin = self.first
            _copy(kept, self._rows, 0)
        if self.end == self.first:
            return _blank(len(self.columns), 1)
        place = np.s_[:, self.end - self._origin - 1, None]
        return Stretch(self._rows.held[place], self._rows.age[place], self._rows.flat[place])


@dataclass
class Clock:
    """The plant's time at each row: regular, but for the rows at which it jumped."""

    period: float
    jumps: list[tuple[int, float]]

    def time_of(self, row: int) -> float:
        if not self.jumps:
            return 0.0
        first, time = self.jumps[max(0, bisect_right(self.jumps, (row, np.inf)) - 1)]
        return time + (row - first) * self.period

    def set(self, row: int, time: float) -> None:
        if not self.jumps or abs(self.time_of(row) - time) > self.period / 100:
            self.jumps.append((row, time))

    def forget_before(self, row: int) -> None:
        del self.jumps[: max(0, bisect_right(self.jumps, (row, np.inf)) - 1)]


def _blank(signals: int, rows: int) -> Stretch:
    shape = (signals, rows)
    return Stretch(np.full(shape, np.nan), np.full(shape, NEVER, np.int32), np.zeros(shape, np.int32))


def _copy(part: Stretch, whole: Stretch, at: int) -> None:
    place = np.s_[: len(part.held), at : at + part.held.shape[1]]
    whole.held[place], whole.age[place], whole.flat[place] = part.held, part.age, part.flat
