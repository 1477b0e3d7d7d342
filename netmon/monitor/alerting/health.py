"""Each signal's own health. The link tests skip a signal's bad rows, so a bad signal is one alert and not many."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from netmon.model.arrays import Bools, Floats
from netmon.monitor.learning.baseline import BLOCK, Baseline
from netmon.monitor.learning.profile import RESTS_FOR_EVER, SWING_ROWS
from netmon.monitor.learning.switches import is_off
from netmon.monitor.window import Window

# `resting` is still or silent for a good reason: it is switched off, or the whole plant is.
Ailment = Literal["stuck", "stale", "saturated", "erratic", "resting"]
_WELL_FOR = SWING_ROWS
_WILD = 4.0  # times the steps of a signal's liveliest stretch
_STOPPED = 0.75  # if more than this share of the other signals stand still too, the plant has stopped


@dataclass(frozen=True)
class Diagnosis:
    name: str
    ailment: Ailment | None  # None once it is well again
    onset: int
    value: float


class Health:
    def __init__(self, window: Window, baseline: Baseline, ailments: dict[str, Ailment]) -> None:
        self.window, self.baseline, self.ailments = window, baseline, ailments
        self.refresh()

    def refresh(self) -> None:
        """Call when the profiles have changed."""
        profiles = self.baseline.profiles
        for name in self.ailments.keys() - profiles.keys():
            del self.ailments[name]
        self._names = list(profiles)
        usual = np.array([(p.longest_gap, p.longest_flat, p.tolerated_flat) for p in profiles.values()]).reshape(-1, 3)
        self._stale_after, self._stuck_after = 3 * usual[:, :1] + 60, np.maximum(5 * usual[:, 1:2] + 30, usual[:, 2:])
        self._wild_step = np.array([_WILD * p.liveliest or np.inf for p in profiles.values()])[:, None]

    def next_row(self, after: int, limit: int) -> int:
        """The first row up to `limit` at which a signal falls ill or recovers."""
        moves = np.flatnonzero(self._moves(after + BLOCK, limit).any(axis=0))
        return after + BLOCK * (1 + int(moves[0])) if len(moves) else limit

    def check(self, row: int, *, again: bool) -> Iterator[Diagnosis]:
        """With `again`, ask anew whether the resting signals still have their reason."""
        if again:
            for name in [name for name, ailment in self.ailments.items() if ailment == "resting"]:
                del self.ailments[name]
        moving = np.flatnonzero(self._moves(row, row))
        if not len(moving):
            return
        rows = self.window.stretch(self._names, row - _WELL_FOR, row)
        age, flat = rows.age[:, -1], rows.flat[:, -1]
        lively = self._stuck_after[:, 0] < RESTS_FOR_EVER  # those that can be told to be stuck
        for k in moving:
            name, value = self._names[k], float(rows.held[k, -1])
            if name in self.ailments:
                if self.ailments.pop(name) != "resting":
                    yield Diagnosis(name, None, row - _WELL_FOR, value)
                continue
            stale, profile = age[k] > self._stale_after[k, 0], self.baseline.profiles[name]
            if not stale and flat[k] - age[k] <= self._stuck_after[k, 0]:
                self.ailments[name] = "erratic"
                yield Diagnosis(name, "erratic", row - _WELL_FOR, value)
                continue
            length = int(age[k] if stale else flat[k])
            still = rows.flat[:, [0, -1]].max(axis=1) >= min(length // 2, self._stuck_after[k, 0])
            if stale:
                excused = self.window.was_silent(
                    row - _WELL_FOR - BLOCK, row, min(length, self._stale_after[k, 0]) // 2
                )
            else:
                stopped = still[lively].sum() - 1 > _STOPPED * (lively.sum() - 1)
                excused = stopped or (is_off(profile, value) and self._idle(name, rows.held[:, -1]))
            if excused:
                self.ailments[name] = "resting"
                continue
            at_limit = not profile.low < value < profile.high
            self.ailments[name] = "stale" if stale else "saturated" if at_limit else "stuck"
            yield Diagnosis(name, self.ailments[name], row - length, value)

    def _idle(self, name: str, values: Floats) -> bool:
        """Is nothing telling this signal to move: it has no source, or one of them is off too?"""
        sources = {
            source for model in self.baseline.models.values() if model.target == name for source in model.watched
        }
        return not sources or any(is_off(self.baseline.profiles[s], values[self._names.index(s)]) for s in sources)

    def _moves(self, first: int, last: int) -> Bools:
        """Signals × every block's end from `first` to `last`: would its state change there?"""
        rows = self.window.stretch(self._names, first - 1 - 2 * _WELL_FOR, last)
        age, flat = rows.age[:, _WELL_FOR::BLOCK], rows.flat[:, _WELL_FOR::BLOCK]
        lag, swings = _WELL_FOR // BLOCK, np.zeros_like(age)
        if (wild := np.abs(np.diff(rows.held)) > self._wild_step).any():
            counts = np.pad(wild.reshape(len(wild), -1, BLOCK).sum(axis=2), ((0, 0), (1, 0))).cumsum(axis=1)
            swings = counts[:, lag:] - counts[:, :-lag]
        ill = (age > self._stale_after) | (flat - age > self._stuck_after) | (swings > _WELL_FOR // 2)
        if not self.ailments:
            return ill[:, lag:]
        well = (age <= self._stale_after // 3) & (flat - age <= self._stuck_after // 5) & (swings <= 1)
        ailing = np.array([name in self.ailments for name in self._names])[:, None]
        return np.where(ailing, well[:, lag:] & well[:, :-lag], ill[:, lag:])
