"""Recorded readings, before they are put on a grid."""

from dataclasses import dataclass

from netmon.model.arrays import Bools, Floats


@dataclass(frozen=True, eq=False)
class Table:
    names: tuple[str, ...]
    values: Floats  # rows × signals, NaN for a bad reading or none
    times: Floats | None = None  # seconds, in any order; None where the rows only follow each other
    blank: Bools | None = None  # where there is no reading at all; None if nowhere
    long: bool = False  # from a list of readings, where a signal may be left out because it did not change
