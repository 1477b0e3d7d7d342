"""Signals on a regular grid of time."""

from dataclasses import dataclass

from netmon.model.arrays import Floats


@dataclass(frozen=True, eq=False)
class Recording:
    names: tuple[str, ...]
    values: Floats  # rows × signals, NaN for a missing reading
    period: float = 1.0  # seconds from one row to the next
    start: float = 0.0  # the first row's time: epoch seconds, or seconds from the start where there is no date

    def time_of(self, row: float) -> float:
        return self.start + row * self.period
