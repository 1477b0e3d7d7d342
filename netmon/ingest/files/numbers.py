"""Cells to numbers. An empty cell becomes null, for no reading; a word such as `Bad` becomes NaN."""

import math
import re
import unicodedata
from functools import cached_property

import polars as pl

from netmon.ingest.files import words
from netmon.ingest.files.options import DecimalMark
from netmon.ingest.files.sheet import Sheet


def _proof(mark: str, other: str) -> str:
    """Numbers in which `mark` cannot be a separator of thousands, or `other` must be one."""
    shapes = (
        rf"(?:0?|\d{{4,}}){mark}\d+",
        rf"\d+{mark}(?:\d\d?|\d{{4,}}|\d+[eE][-+]?\d+)",
        rf"\d{{1,3}}(?:[{other}'’\s]\d{{3}})+{mark}\d+",
        rf"\d{{1,3}}(?:{other}\d{{3}}){{2,}}",
    )
    return rf"^[^\p{{L}}\d.,]*(?:{'|'.join(shapes)})(?:[^\d.,:/-][^.,]*|-)?$"


_PROOFS: dict[DecimalMark, str] = {"point": _proof(r"\.", ","), "comma": _proof(",", r"\.")}
_DRESSED = re.compile(
    r"""['="]*(?P<open>\()?(?P<sign>[-+−–])?\s?[$€£]?\s?(?P<digits>[.,]?\d(?:[\d.,]|['’\s](?=\d{3}))*)"""
    r"""(?P<exponent>[eE][-+−]?\d+)?(?P<minus>-)?\)?"?\s*(?P<unit>(?:[%°]|[^\W\d])(?:[^\d\s.,]|[23](?!\d))*)?"""
)
_GROUPS: dict[DecimalMark, str] = {
    "point": r"(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?",
    "comma": r"(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?",
}


class Numbers:
    """Reads a sheet's columns, with the decimal mark that the column, or else the whole sheet, proves."""

    def __init__(self, sheet: Sheet, decimal: DecimalMark | None) -> None:
        self._sheet, self._decimal = sheet, decimal

    def read(self, index: int, rows: pl.Series | None = None) -> pl.Series | None:
        """None for a column of text, dates or the like."""
        column = self._sheet.column(index)
        if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
            return (column if rows is None else column[rows]).cast(pl.Float64)
        if column.dtype != pl.String:
            return None
        part = self._sheet.part(index, rows)
        column, sample = part.column(0), part.sample(0)
        remarks = [cell for cell in sample if not words.is_value(cell) and not words.BAD.fullmatch(cell)]
        if 2 * len(remarks) > len(sample) and (len(set(remarks)) > 5 or not any(map(words.is_value, sample))):
            return None
        mark = self._mark(part)
        plain = (
            column
            if mark == "point"
            else column.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
        )
        values = plain.cast(pl.Float64, strict=False)
        odd = values.is_null() & column.is_not_null()
        if not odd.any():
            return values
        cells = column.filter(odd).unique()
        numbers, units = zip(*(_parse(cell, mark) for cell in cells), strict=True)
        parsed = pl.Series(numbers, dtype=pl.Float64)
        if parsed.has_nulls():
            faulty = column.is_in(cells.filter(parsed.is_null()).to_list())
            raise part.fault(0, faulty, "is not a number; mend it, or --exclude the signal")
        if len(named := sorted(filter(None, set(units)))) > 1:
            raise part.fault(0, odd, f"is among mixed units, {named[:4]}; convert them, or --exclude it")
        return values.fill_null(column.replace_strict(cells, parsed, default=None))

    def _mark(self, part: Sheet) -> DecimalMark:
        if self._decimal:
            return self._decimal
        column = part.column(0)
        proven = _proven(column.head(1000)) or self._sheet_marks
        if len(proven) != 1:
            proven = _proven(column) or proven
        if len(proven) == 1:
            return next(iter(proven))
        unsure = column.str.contains(r"^\D*[1-9]\d{0,2},\d{3}\D*$")
        if not proven and words.may_count_thousands(column.head(1000).drop_nulls().to_list()):
            unsure = column.str.contains(".", literal=True)
        if unsure.any():
            problem = "may have decimals or thousands; give --decimal comma or --decimal point"
            raise part.fault(0, unsure, problem)
        return "point"

    @cached_property
    def _sheet_marks(self) -> set[DecimalMark]:
        texts = [column.head(1000) for column in self._sheet.cells if column.dtype == pl.String]
        return _proven(pl.concat(texts))


def _proven(cells: pl.Series) -> set[DecimalMark]:
    return {mark for mark, proof in _PROOFS.items() if cells.str.contains(proof).any()}


def _parse(cell: str, mark: DecimalMark) -> tuple[float | None, str | None]:
    """The value and the unit of a cell that is no plain number. No value where it only starts like a number."""
    cell = unicodedata.normalize("NFKC", cell)
    match = len(cell) <= words.LONGEST_CELL and _DRESSED.fullmatch(cell)
    if not match:
        return None if re.match(r"[-+]?[.,]?\d", cell) else words.STATES.get(cell.lower(), math.nan), None
    digits = re.sub(r"['’\s]", "", match["digits"])
    for each in (mark, *_GROUPS):  # a cell that only makes sense with the other mark was typed in by hand
        if re.fullmatch(_GROUPS[each], digits):
            digits = digits.replace(",", "") if each == "point" else digits.replace(".", "").replace(",", ".")
            value = float(digits + (match["exponent"] or "").replace("−", "-"))
            negative = match["open"] or match["minus"] or match["sign"] not in (None, "+")
            return -value if negative else value, match["unit"]
    return None, None
