"""Which columns hold the time, and the time of each row."""

from dataclasses import replace

import numpy as np
import polars as pl

from netmon.ingest.files import words
from netmon.ingest.files.options import ReadOptions
from netmon.ingest.files.sheet import Sheet
from netmon.ingest.files.stamps import DAY, read_stamps
from netmon.ingest.files.zones import from_wall_clock
from netmon.model.arrays import Floats
from netmon.model.errors import NetmonError


def time_columns(sheet: Sheet, columns: list[int], named: str | None) -> list[int]:
    """Every column of dates or times, the likeliest first; or else one of numbers that is named as a time."""
    stamps = [i for i in columns if _holds_stamps(sheet, i)]
    if named in sheet.names:
        return [sheet.names.index(named)]
    if named == "none":
        return []
    if named:
        raise NetmonError(f"has no column {named!r}; give --time-column one of {sheet.names[:8]}, or none")
    if stamps == columns[::2]:
        return stamps
    by_name = [i for i in columns if words.is_time_name(sheet.names[i])]
    return sorted(stamps, key=lambda i: i not in by_name) or [i for i in by_name if _may_be_time(sheet, i)][:1]


def timed_rows(
    sheet: Sheet, clocks: list[int], columns: list[int], tag: int | None, options: ReadOptions
) -> tuple[Sheet, Floats]:
    """The rows that have a time, oldest first, and their times. A row with a number in `columns` must have one."""
    times, wall_clock = _read_clocks(sheet, clocks, options)
    timed = pl.Series(np.abs(times) < 1e11)
    if not timed.all():
        untimed = sheet.where(~timed)
        rows = untimed.cells.select(map(str, columns)).iter_rows()
        lost = pl.Series([any(words.is_value(str(cell)) for cell in row) for row in rows], dtype=pl.Boolean)
        if lost.any() or not timed.any():
            problem = "is not a time; mend it, or give --dates or --time-column"
            raise untimed.fault(clocks[0], lost if lost.any() else ~timed, problem)
        sheet, times = sheet.where(timed), times[timed.to_numpy()]
    steps = np.diff(times)
    if np.sum(steps < 0) > np.sum(steps > 0):
        sheet, times = replace(sheet, cells=sheet.cells.reverse()), times[::-1]
    if wall_clock:
        times = from_wall_clock(times, None if tag is None else sheet.column(tag), options.timezone)
    return sheet, times


def _read_clocks(sheet: Sheet, clocks: list[int], options: ReadOptions) -> tuple[Floats, bool]:
    """The first column's times; but a date and a time of day, in either order, are added up."""
    first = read_stamps(sheet, clocks[0], options)
    if len(clocks) > 1:
        second = read_stamps(sheet, clocks[1], options)
        for (dates, dated), (clock, also_dated) in ((first, second), (second, first)):
            if dated and not also_dated and not np.nansum(dates % DAY):
                return dates + clock % DAY, True
    return first


def _holds_stamps(sheet: Sheet, index: int) -> bool:
    sample = sheet.sample(index)
    return sheet.column(index).dtype.is_temporal() or 2 * sum(map(words.is_stamp, sample)) > len(sample)


def _may_be_time(sheet: Sheet, index: int) -> bool:
    """A short name such as `t` may be a temperature's, so such a column must also run one way."""
    column = sheet.column(index).drop_nulls()
    if len(sheet.names[index]) > 2:
        return True
    if column.dtype == pl.String:
        column = column.str.replace(",", ".", literal=True)
    steps = np.diff(column.cast(pl.Float64, strict=False).clip(-1e300, 1e300).to_numpy())
    return bool(max(np.sum(steps >= 0), np.sum(steps <= 0)) >= 0.9 * len(steps))
