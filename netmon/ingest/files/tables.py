"""What a sheet's columns mean: the time, and either a signal each (wide) or tag, value and quality (long)."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from netmon.ingest.files import words
from netmon.ingest.files.numbers import Numbers
from netmon.ingest.files.options import ReadOptions
from netmon.ingest.files.sheet import LINE, Sheet
from netmon.ingest.files.stamps import DAY, read_stamps
from netmon.ingest.files.zones import from_wall_clock
from netmon.model.arrays import Floats
from netmon.model.errors import NetmonError
from netmon.model.table import Table

Wanted = Callable[[str], bool]


def read_tables(sheet: Sheet, options: ReadOptions, wanted: Wanted) -> list[Table]:
    """The signals that are `wanted`, in one table for each series of times."""
    sheet = _tidy(sheet)
    columns = [i for i, name in enumerate(sheet.names) if name or sheet.column(i).count()]
    clocks = _time_columns(sheet, columns, options.time_column)
    if len(clocks) > 1 and clocks == columns[::2] and len(columns) % 2 == 0:  # each signal beside its own times
        pairs = zip(clocks, columns[1::2], strict=True)
        return [table for clock, i in pairs for table in _read_columns(sheet, [clock], [i], options, wanted)]
    return _read_columns(sheet, clocks[:2], [i for i in columns if i not in clocks], options, wanted)


def _tidy(sheet: Sheet) -> Sheet:
    """Strips the cells; and of a file drops empty rows, comments, repeats of the header and totals."""
    texts = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String).str.strip_chars(' \t\r\xa0\ufeff\x1a"')
    sheet = replace(sheet, cells=sheet.cells.with_columns(pl.when(texts != "").then(texts)))
    if sheet.source:
        junk = pl.all_horizontal(pl.exclude(LINE).is_null())
        named = [(str(i), name) for i, name in enumerate(sheet.names) if name and sheet.column(i).dtype == pl.String]
        if len(named) > 1:
            junk |= pl.all_horizontal(pl.col(i) == name for i, name in named[:3])
        if sheet.column(0).dtype == pl.String:
            last = pl.col(LINE) > pl.col(LINE).max() - 10
            junk |= pl.col("0").str.contains(r"^(# |//)") | (
                last
                & pl.col("0").tail(10).str.contains(f"(?i)^(?:{words.SUMMARY.pattern})$").any()
                & pl.col("0").str.contains(f"(?i)^(?:{words.SUMMARY.pattern})$")
                & pl.lit(not words.TAG.fullmatch(sheet.names[0]))
            )
        marked = sheet.cells.select(junk.fill_null(False)).to_series()
        sheet = sheet.where(~marked) if marked.any() else sheet
    if not sheet.cells.height:
        raise NetmonError("has no rows")
    return sheet


def _time_columns(sheet: Sheet, columns: list[int], named: str | None) -> list[int]:
    if named in sheet.names:
        return [sheet.names.index(named)]
    if named == "none":
        return []
    if named:
        raise NetmonError(f"has no column {named!r}; give --time-column one of {sheet.names[:8]}, or none")
    stamps = [i for i in columns if _holds_stamps(sheet, i)]
    by_name = [i for i in columns if words.is_time_name(sheet.names[i])]
    if len(stamps) > 1 and stamps == columns[::2]:
        return stamps
    # A short name such as `t` may be a temperature, so such a column must also run one way.
    return sorted(stamps, key=lambda i: i not in by_name) or [i for i in by_name if _may_be_time(sheet, i)][:1]


def _holds_stamps(sheet: Sheet, index: int) -> bool:
    sample = sheet.sample(index)
    return sheet.column(index).dtype.is_temporal() or 2 * sum(map(words.is_stamp, sample)) > len(sample)


def _may_be_time(sheet: Sheet, index: int) -> bool:
    column = sheet.column(index).drop_nulls()
    if len(sheet.names[index]) > 2 or not column.dtype.is_numeric():
        return True
    steps = np.diff(column.to_numpy())
    return max(np.sum(steps >= 0), np.sum(steps <= 0)) >= 0.9 * len(steps)


def _read_columns(
    sheet: Sheet, clocks: list[int], columns: list[int], options: ReadOptions, wanted: Wanted
) -> list[Table]:
    tag = _tag_column(sheet, columns) if clocks else None
    times = None
    if clocks:
        sheet, times = _timed_rows(sheet, clocks, columns, tag, options)
    if tag is not None and times is not None:
        return _read_long(sheet, times, tag, [i for i in columns if i != tag], options, wanted)
    signals = _read_signals(sheet, columns, options, wanted)
    return [_table(signals, times)] if signals else []


def _timed_rows(
    sheet: Sheet, clocks: list[int], columns: list[int], tag: int | None, options: ReadOptions
) -> tuple[Sheet, Floats]:
    """The rows that have a time, oldest first, and their times."""
    times, wall_clock = read_stamps(sheet, clocks[0], options)
    if len(clocks) > 1:  # a date and a time of day, in either order
        other, other_wall = read_stamps(sheet, clocks[1], options)
        if other_wall and not wall_clock:
            times, other, wall_clock, other_wall = other, times, True, False
        if wall_clock and not other_wall and not np.nansum(times % DAY):
            times = times + other % DAY
    timed = np.abs(times) < 1e11
    if not timed.all():
        counts = [
            sheet.column(i).cast(pl.String).str.contains(r"^[-+]?[\d.,]+$")
            for i in columns
            if i != tag and not sheet.column(i).dtype.is_nested()
        ]
        lost = (
            pl.DataFrame(counts).select(pl.any_horizontal(pl.all())).to_series().fill_null(False).to_numpy() & ~timed
            if counts
            else ~timed
        )
        after = len(timed) - timed[::-1].argmax()
        if (
            timed.any()
            and len(timed) - after <= 10
            and not any(words.is_stamp(str(cell)) for cell in sheet.column(clocks[0])[int(after) :])
        ):
            lost[after:] = False  # a footer
        if lost.any() or not timed.any():
            raise sheet.fault(
                clocks[0],
                pl.Series(lost if lost.any() else ~timed),
                "is not a time; mend it, or give --dates or --time-column",
            )
        sheet, times = sheet.where(pl.Series(timed)), times[timed]
    steps = np.diff(times)
    if np.sum(steps < 0) > np.sum(steps > 0):
        sheet, times = replace(sheet, cells=sheet.cells.reverse()), times[::-1]
    if wall_clock:
        times = from_wall_clock(times, None if tag is None else sheet.column(tag), options.timezone)
    return sheet, times


def _tag_column(sheet: Sheet, columns: list[int]) -> int | None:
    """The column that names the signal of each row, in a long file."""
    has_value = any(words.VALUE.fullmatch(sheet.names[i]) for i in columns)
    texts = [i for i in columns if _holds_names(sheet, i)]
    named = [i for i in columns if words.TAG.fullmatch(sheet.names[i]) and (has_value or i in texts)]
    one_number = (
        sum(
            not sheet.sample(i) or any(map(words.is_value, sheet.sample(i)))
            for i in columns
            if not words.QUALITY.fullmatch(sheet.names[i])
        )
        == 1
    )
    for index in sorted(named, key=lambda i: (i not in texts, -sheet.column(i).n_unique())) or (
        texts if has_value or one_number else []
    ):
        if has_value or sheet.column(index).n_unique() > 1:
            return index
    return None


def _holds_names(sheet: Sheet, index: int) -> bool:
    sample = sheet.sample(index)
    known = any(words.is_value(cell) or words.GOOD.fullmatch(cell) for cell in sample)
    return bool(sample) and not known and not words.QUALITY.fullmatch(sheet.names[index])


def _read_long(
    sheet: Sheet, times: Floats, tag: int, columns: list[int], options: ReadOptions, wanted: Wanted
) -> list[Table]:
    qualities = [
        i for i in columns if words.QUALITY.fullmatch(sheet.names[i]) or (not sheet.names[i] and _is_quality(sheet, i))
    ]
    values = [i for i in columns if words.VALUE.fullmatch(sheet.names[i])][:1] or [
        i for i in columns if i not in qualities
    ]
    fields = _read_signals(sheet, values, options, lambda _: True)
    if qualities:
        good = _good(
            sheet, max(qualities, key=lambda i: (_is_quality(sheet, i), "qual" in sheet.names[i].lower())), options
        )
        fields = {name: _unless_bad(column, good) for name, column in fields.items()}
    tags = pl.DataFrame({"tag": sheet.column(tag).cast(pl.String)}).with_row_index("row").drop_nulls()
    tables = []
    for (name,), part in tags.partition_by("tag", as_dict=True).items():
        rows = part["row"]
        named = {name if len(fields) == 1 else f"{name}/{field}": column for field, column in fields.items()}
        # A reading that is listed with no value is a bad one.
        signals = {signal: column.gather(rows).fill_null(np.nan) for signal, column in named.items() if wanted(signal)}
        if signals:
            tables.append(replace(_table(signals, times[rows.to_numpy()]), long=True))
    return tables


def _read_signals(sheet: Sheet, columns: list[int], options: ReadOptions, wanted: Wanted) -> dict[str, pl.Series]:
    numbers, found, texts = Numbers(sheet, options.decimal), list[tuple[str, pl.Series]](), []
    for position, index in enumerate(columns):
        name = sheet.names[index] or f"x{position + 1}"
        if position and words.QUALITY.fullmatch(name) and _is_quality(sheet, index):
            # A plain `Quality` after all the signals is about the whole row.
            alone = sum(bool(words.QUALITY.fullmatch(other)) for other in sheet.names) == 1 and name.isalpha()
            good = _good(sheet, index, options)
            owner = sheet.names[columns[position - 1]]
            found = [
                (signal, _unless_bad(values, good) if alone or signal == owner else values) for signal, values in found
            ]
        elif wanted(name):
            column = numbers.read(index)
            if column is None:
                texts.append(name)
            elif position or not _is_row_counter(sheet, index, column):
                found.append((name, column))
    if twice := [name for name, count in Counter(name for name, _ in found).items() if count > 1]:
        raise NetmonError(f"has more than one column named {twice[0]!r}; rename one, or give --header-row or --exclude")
    if texts and found:
        sheet.note(f"left out, as they hold no numbers: {texts[:10]}")
    return dict(found)


def _is_row_counter(sheet: Sheet, index: int, column: pl.Series) -> bool:
    steps = column.diff().drop_nulls().abs()
    return bool(
        sheet.source and words.COUNTER.fullmatch(sheet.names[index]) and (steps == 1).sum() > 0.9 * len(column) - 1
    )


def _is_quality(sheet: Sheet, index: int) -> bool:
    """Whether the cells are quality codes beyond doubt. A column named `status` may as well be a pump's."""
    column = sheet.column(index)
    if column.dtype.is_nested():
        return False
    codes = column.head(10_000).cast(pl.String).str.strip_suffix(".0").drop_nulls().unique()
    return len(codes) < 20 and any(code == "192" or code.lower().startswith("good") for code in codes)


def _good(sheet: Sheet, index: int, options: ReadOptions) -> pl.Series:
    """Where the quality is good. Zero is good in OPC UA and bad in OPC DA, so the other codes must tell which it is."""
    cells = sheet.column(index).cast(pl.String).str.strip_suffix(".0").str.to_lowercase()
    codes = set(cells.drop_nulls().unique())
    numbers = {code: int(code, 16 if "x" in code else 10) for code in codes if words.CODE.fullmatch(code)}
    good = (
        {code.lower() for code in options.good}
        or {code for code in codes if words.GOOD.fullmatch(code) or 192 <= numbers.get(code, 0) <= 219}
        or {code for code, number in numbers.items() if number < 2**30 <= max(numbers.values())}
    )
    if not good:
        good = {code for code in codes if not words.BAD.fullmatch(code)}
        if len(good) > 1:
            raise sheet.fault(
                index,
                cells.is_not_null(),
                f"is one of the qualities {sorted(codes)[:8]}; name the good ones with --good",
            )
    return cells.is_in(list(good)).fill_null(True)


def _unless_bad(values: pl.Series, good: pl.Series) -> pl.Series:
    return pl.select(pl.when(good).then(values).otherwise(np.nan)).to_series()


def _table(signals: dict[str, pl.Series], times: Floats | None) -> Table:
    frame = pl.DataFrame({str(index): column for index, column in enumerate(signals.values())})
    blank = frame.select(pl.all().is_null()).to_numpy() if any(column.has_nulls() for column in frame) else None
    return Table(tuple(signals), frame.to_numpy(), times, blank)
