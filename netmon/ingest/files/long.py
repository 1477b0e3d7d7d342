"""Sheets with a row for each reading: time, tag, value and perhaps quality."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import polars as pl

from netmon.ingest.files import words
from netmon.ingest.files.numbers import Numbers
from netmon.ingest.files.options import ReadOptions
from netmon.ingest.files.quality import good_rows, holds_quality, is_quality, unless_bad
from netmon.ingest.files.sheet import Sheet
from netmon.model.arrays import Floats


def key_columns(sheet: Sheet, clocks: list[int], columns: list[int]) -> list[int]:
    """The columns that together name each row's signal, such as a device and a tag. None if the sheet is wide."""
    texts = [i for i in columns if _holds_names(sheet, i)]
    has_value = any(words.VALUE.fullmatch(sheet.names[i]) for i in columns)
    named = [i for i in columns if words.TAG.fullmatch(sheet.names[i]) and not sheet.column(i).dtype.is_nested()]
    candidates = [i for i in named if has_value or i in texts] or texts
    if not candidates:
        return []

    def readings(keys: list[int]) -> int:
        return sheet.cells.select(pl.struct(map(str, [*clocks, *keys])).n_unique()).item()

    keys = [max(candidates, key=lambda i: (i in texts, sheet.column(i).n_unique()))]
    if not (has_value and named) and readings(keys) < 1.25 * readings([]):
        # Each time has one row. Unless the names take turns, they are only labels, such as a batch's.
        names = sheet.column(keys[0])
        if 4 * (names != names.shift()).sum() < len(names) or 20 * names.n_unique() > len(names) or len(columns) > 4:
            return []
    for other in (i for i in dict.fromkeys([*named, *texts]) if i not in keys):
        if readings([*keys, other]) >= 1.25 * readings(keys):
            keys.append(other)
    return sorted([i for i in keys if sheet.column(i).n_unique() > 1] or keys)


def with_tags(sheet: Sheet, keys: list[int]) -> Sheet:
    """The first key column becomes the whole name."""
    return replace(sheet, cells=sheet.cells.with_columns(pl.concat_str(map(str, keys), separator="/")))


def read_long(
    sheet: Sheet, times: Floats, tag: int, columns: list[int], options: ReadOptions, wanted: Callable[[str], bool]
) -> Iterator[tuple[dict[str, pl.Series], Floats]]:
    """Each tag's signals, and their times."""
    qualities = [i for i in columns if is_quality(sheet, i)]
    values = [i for i in columns if words.VALUE.fullmatch(sheet.names[i])][:1]
    values = values or [i for i in columns if i not in qualities and not _holds_names(sheet, i)]
    surest = max(qualities, key=lambda i: (holds_quality(sheet, i), "qual" in sheet.names[i].lower()), default=None)
    good = None if surest is None else good_rows(sheet, surest, options.good)
    numbers, texts = Numbers(sheet, options.decimal), []
    tags = sheet.column(tag).to_frame("tag").with_row_index("row").drop_nulls()
    for (written,), part in tags.partition_by("tag", as_dict=True).items():
        name, rows, signals = words.as_name(str(written)), part["row"], {}
        for index in values:
            signal = name if len(values) == 1 else f"{name}/{sheet.names[index] or index + 1}"
            if not wanted(signal):
                continue
            if (column := numbers.read(index, rows)) is None:
                texts.append(signal)
            else:  # a reading that is listed with no value is a bad one
                signals[signal] = (column if good is None else unless_bad(column, good[rows])).fill_null(math.nan)
        yield signals, times[rows.to_numpy()]
    sheet.note_left_out(texts)


def _holds_names(sheet: Sheet, index: int) -> bool:
    sample = sheet.sample(index)
    numbers = sum(words.is_value(cell) or bool(words.BAD.fullmatch(cell)) for cell in sample)
    well_filled = 2 * sheet.column(index).count() > sheet.cells.height
    named_value = words.VALUE.fullmatch(sheet.names[index])
    return well_filled and 2 * numbers < len(sample) and not named_value and not is_quality(sheet, index)
