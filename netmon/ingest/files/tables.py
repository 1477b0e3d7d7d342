"""What a sheet's columns mean: the time, and then a signal each, unless the sheet is long."""

from collections import Counter
from collections.abc import Callable, Iterable

import polars as pl

from netmon.ingest.files import words
from netmon.ingest.files.long import key_columns, read_long, with_tags
from netmon.ingest.files.numbers import Numbers
from netmon.ingest.files.options import ReadOptions
from netmon.ingest.files.quality import good_rows, holds_quality, is_quality, unless_bad
from netmon.ingest.files.sheet import Sheet
from netmon.ingest.files.tidy import tidy
from netmon.ingest.files.timing import time_columns, timed_rows
from netmon.model.arrays import Floats
from netmon.model.errors import NetmonError
from netmon.model.table import Table

Wanted = Callable[[str], bool]


def read_tables(sheet: Sheet, options: ReadOptions, wanted: Wanted) -> list[Table]:
    """The signals that are `wanted`, in one table for each series of times."""
    sheet = tidy(sheet)
    columns = [i for i, name in enumerate(sheet.names) if name or sheet.column(i).count()]
    clocks = time_columns(sheet, columns, options.time_column)
    if clocks == columns[::2] and len(columns) % 2 == 0:  # each signal beside its own times
        groups = [([clock], [i]) for clock, i in zip(clocks, columns[1::2], strict=True)]
    else:
        groups = [(clocks[:2], [i for i in columns if i not in clocks])]
    return [table for clocks, others in groups for table in _read_group(sheet, clocks, others, options, wanted)]


def _read_group(
    sheet: Sheet, clocks: list[int], columns: list[int], options: ReadOptions, wanted: Wanted
) -> list[Table]:
    if not columns:
        return []
    if not clocks:
        return _tables([(_read_signals(sheet, columns, options, wanted), None)])
    keys = key_columns(sheet, clocks, columns)
    others = [i for i in columns if i not in keys]
    if not keys:
        sheet, times = timed_rows(sheet, clocks, others, None, options)
        return _tables([(_read_signals(sheet, others, options, wanted), times)])
    sheet, times = timed_rows(with_tags(sheet, keys), clocks, others, keys[0], options)
    return _tables(read_long(sheet, times, keys[0], others, options, wanted), long=True)


def _read_signals(sheet: Sheet, columns: list[int], options: ReadOptions, wanted: Wanted) -> dict[str, pl.Series]:
    numbers, found, texts = Numbers(sheet, options.decimal), dict[int, pl.Series](), []
    qualities = [i for i in columns[1:] if is_quality(sheet, i) and holds_quality(sheet, i)]
    names = {i: sheet.names[i] or f"x{n}" for n, i in enumerate((i for i in columns if i not in qualities), 1)}
    for index in (index for index, name in names.items() if wanted(name)):
        column = numbers.read(index)
        if column is None:
            texts.append(names[index])
        elif index != columns[0] or not _is_row_counter(sheet, index, column):
            found[index] = column
    for index in qualities:
        # It is about the column before it, but a lone `Quality` is about the whole row.
        good, whole_row = good_rows(sheet, index, options.good), len(qualities) == 1 and sheet.names[index].isalpha()
        found = {i: unless_bad(column, good) if whole_row or i == index - 1 else column for i, column in found.items()}
    if twice := [name for name, count in Counter(names[i] for i in found).items() if count > 1]:
        raise NetmonError(f"has more than one column named {twice[0]!r}; rename one, or give --header-row or --exclude")
    sheet.note_left_out(texts)
    return {names[index]: column for index, column in found.items()}


def _is_row_counter(sheet: Sheet, index: int, column: pl.Series) -> bool:
    named = sheet.source and words.COUNTER.fullmatch(sheet.names[index])
    return bool(named and (column.diff().abs() == 1).sum() > 0.9 * len(column) - 1)


def _tables(parts: Iterable[tuple[dict[str, pl.Series], Floats | None]], long: bool = False) -> list[Table]:
    tables = []
    for signals, times in parts:
        if signals:
            frame = pl.DataFrame({str(index): column for index, column in enumerate(signals.values())})
            blank = frame.select(pl.all().is_null()).to_numpy() if any(map(pl.Series.has_nulls, frame)) else None
            tables.append(Table(tuple(signals), frame.to_numpy(writable=True), times, blank, long))
    return tables
