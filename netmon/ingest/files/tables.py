"""What a sheet's columns mean: a signal each (wide), or tag, value and quality (long)."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from netmon.ingest.files import words
from netmon.ingest.files.numbers import Numbers
from netmon.ingest.files.options import ReadOptions
from netmon.ingest.files.quality import good_rows, holds_quality, unless_bad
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
    times, tag = None, _tag_column(sheet, columns)
    if clocks:
        sheet, times = timed_rows(sheet, clocks, [i for i in columns if i != tag], tag, options)
        if tag is not None:
            return _read_long(sheet, times, tag, [i for i in columns if i != tag], options, wanted)
    signals = _read_signals(sheet, columns, options, wanted)
    return [_table(signals, times)] if signals else []


def _tag_column(sheet: Sheet, columns: list[int]) -> int | None:
    """The column that names each row's signal, if the sheet is long."""
    texts = [i for i in columns if _holds_names(sheet, i)]
    values = [i for i in columns if i not in texts and not _is_quality(sheet, i)]
    has_value = any(words.VALUE.fullmatch(sheet.names[i]) for i in values)
    named = [i for i in columns if words.TAG.fullmatch(sheet.names[i]) and (has_value or i in texts)]
    candidates = named or (texts if has_value or len(values) == 1 else [])
    variety = {i: sheet.column(i).n_unique() for i in candidates if not sheet.column(i).dtype.is_nested()}
    tag = max(variety, key=lambda i: (i in texts, variety[i]), default=None)
    return tag if tag is not None and (has_value or variety[tag] > 1) else None


def _holds_names(sheet: Sheet, index: int) -> bool:
    sample = sheet.sample(index)
    numbers = sum(words.is_value(cell) or bool(words.BAD.fullmatch(cell)) for cell in sample)
    well_filled = 2 * sheet.column(index).count() > sheet.cells.height
    return well_filled and 2 * numbers < len(sample) and not _is_quality(sheet, index)


def _is_quality(sheet: Sheet, index: int) -> bool:
    return bool(words.QUALITY.fullmatch(sheet.names[index])) if sheet.names[index] else holds_quality(sheet, index)


def _read_long(
    sheet: Sheet, times: Floats, tag: int, columns: list[int], options: ReadOptions, wanted: Wanted
) -> list[Table]:
    qualities = [i for i in columns if _is_quality(sheet, i)]
    values = [i for i in columns if words.VALUE.fullmatch(sheet.names[i])][:1]
    fields = _read_signals(sheet, values or [i for i in columns if i not in qualities], options, lambda _: True)
    if qualities:
        surest = max(qualities, key=lambda i: (holds_quality(sheet, i), "qual" in sheet.names[i].lower()))
        good = good_rows(sheet, surest, options.good)
        fields = {name: unless_bad(column, good) for name, column in fields.items()}
    tags = sheet.column(tag).cast(pl.String).to_frame("tag").with_row_index("row").drop_nulls()
    tables = []
    for (written,), part in tags.partition_by("tag", as_dict=True).items():
        name, rows = words.as_name(str(written)), part["row"]
        named = {name if len(fields) == 1 else f"{name}/{field}": column for field, column in fields.items()}
        # A reading that is listed with no value is a bad one.
        signals = {signal: column[rows].fill_null(math.nan) for signal, column in named.items() if wanted(signal)}
        if signals:
            tables.append(replace(_table(signals, times[rows.to_numpy()]), long=True))
    return tables


def _read_signals(sheet: Sheet, columns: list[int], options: ReadOptions, wanted: Wanted) -> dict[str, pl.Series]:
    numbers, found, texts = Numbers(sheet, options.decimal), dict[int, pl.Series](), []
    qualities = [i for i in columns[1:] if _is_quality(sheet, i) and holds_quality(sheet, i)]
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
    if texts:
        sheet.note(f"left out, as they hold no numbers: {texts[:10]}")
    return {names[index]: column for index, column in found.items()}


def _is_row_counter(sheet: Sheet, index: int, column: pl.Series) -> bool:
    named = sheet.source and words.COUNTER.fullmatch(sheet.names[index])
    return bool(named and (column.diff().abs() == 1).sum() > 0.9 * len(column) - 1)


def _table(signals: dict[str, pl.Series], times: Floats | None) -> Table:
    frame = pl.DataFrame({str(index): column for index, column in enumerate(signals.values())})
    blank = frame.select(pl.all().is_null()).to_numpy() if any(column.has_nulls() for column in frame) else None
    return Table(tuple(signals), frame.to_numpy(writable=True), times, blank)
