"""Columns that say whether readings are good."""

import math
from collections.abc import Sequence

import polars as pl

from netmon.ingest.files import words
from netmon.ingest.files.sheet import Sheet

_OPC_DA_GOOD = range(192, 220)
_OPC_UA_UNCERTAIN = 2**30  # and bad from twice this


def is_quality(sheet: Sheet, index: int) -> bool:
    """By its name, if it has one."""
    return bool(words.QUALITY.fullmatch(sheet.names[index])) if sheet.names[index] else holds_quality(sheet, index)


def holds_quality(sheet: Sheet, index: int) -> bool:
    """Whether the cells are quality codes beyond doubt. A column named `status` may as well be a pump's."""
    if sheet.column(index).dtype.is_nested():
        return False
    codes = _codes(sheet.column(index).head(10_000)).drop_nulls().unique()
    return len(codes) < 20 and any(code == "192" or code.startswith("good") for code in codes)


def good_rows(sheet: Sheet, index: int, given: Sequence[str]) -> pl.Series:
    """Zero is good in OPC UA and bad in OPC DA, so the other codes must tell which this is."""
    cells = _codes(sheet.column(index))
    codes = set(cells.drop_nulls().unique())
    numbers = {code: int(code, 16 if "x" in code else 10) for code in codes if words.CODE.fullmatch(code)}
    highest = max(numbers.values(), default=0)
    good = (
        {code.lower() for code in given}
        or {code for code in codes if words.GOOD.fullmatch(code) or numbers.get(code) in _OPC_DA_GOOD}
        or {code for code, number in numbers.items() if number < _OPC_UA_UNCERTAIN <= highest}
    )
    if not good:
        good = {code for code in codes if not words.BAD.fullmatch(code)}
        if len(good) > 1:
            problem = f"is one of the qualities {sorted(codes)[:8]}; name the good ones with --good"
            raise sheet.fault(index, cells.is_not_null(), problem)
    return cells.is_in(list(good)).fill_null(True)


def unless_bad(values: pl.Series, good: pl.Series) -> pl.Series:
    return pl.select(pl.when(good).then(values).otherwise(math.nan)).to_series()


def _codes(column: pl.Series) -> pl.Series:
    return column.cast(pl.String).str.normalize("NFKC").str.strip_suffix(".0").str.to_lowercase()
