"""Cells to numbers. An empty cell becomes null, for no reading; a word such as `Bad` becomes NaN."""

import math
import re
from functools import cached_property

import polars as pl

from netmon.ingest.files import words
from netmon.ingest.files.options import DecimalMark
from netmon.ingest.files.sheet import Sheet

# Numbers in which the mark cannot be a separator of thousands, or the other mark must be one.
_PROOF = r"^[^\d.,]*(?:(?:0?|\d{{4,}}){0}\d+|\d+{0}(?:\d\d?|\d{{4,}}|\d+[eE][-+]?\d+)|\d{{1,3}}(?:[{1}'’\s]\d{{3}})+{0}\d+|\d{{1,3}}(?:{1}\d{{3}}){{2,}})(?:[^\d.,:/-][^.,]*|-)?$"
_PROOFS: dict[DecimalMark, str] = {"point": _PROOF.format(r"\.", ","), "comma": _PROOF.format(",", r"\.")}
_DRESSED = re.compile(
    r"""['="]*(?P<open>\()?(?P<sign>[-+−–])?\s?[$€£]?\s?(?P<digits>[.,]?\d(?:[\d.,]|['’\s](?=\d{3}))*)"""
    r"""(?P<exponent>[eE][-+−]?\d+)?(?P<minus>-)?\)?"?\s*(?P<unit>[^\d\s.,:/+-][^\s.,]*)?"""
)
_GROUPS = {"point": r"(\d*|\d{1,3}(,\d{2,3})*,\d{3})(\.\d*)?", "comma": r"(\d*|\d{1,3}(\.\d{3})+)(,\d*)?"}


class Numbers:
    """Reads a sheet's columns, with the decimal mark that the column, or else the whole sheet, proves."""

    def __init__(self, sheet: Sheet, decimal: DecimalMark | None) -> None:
        self._sheet, self._decimal = sheet, decimal

    def read(self, index: int) -> pl.Series | None:
        """None for a column of text, dates or the like."""
        column = self._sheet.column(index)
        if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
            return column.cast(pl.Float64)
        if column.dtype != pl.String:
            return None
        sample = self._sheet.sample(index)
        remarks = [cell for cell in sample if not words.is_value(cell) and not words.BAD.fullmatch(cell)]
        if 2 * len(remarks) > len(sample) and (len(set(remarks)) > 5 or not any(map(words.is_value, sample))):
            return None
        mark = self._mark(index)
        plain = (
            column
            if mark == "point"
            else column.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
        )
        values = plain.cast(pl.Float64, strict=False)
        odd = values.is_null() & column.is_not_null()
        if not odd.any():
            return values
        parsed = {cell: _parse(cell, mark) for cell in column.filter(odd).unique()}
        if faulty := [cell for cell, value in parsed.items() if value is None]:
            raise self._sheet.fault(
                index,
                column.is_in(faulty),
                f"is not a number with a decimal {mark}; mend it, or give --decimal or --exclude",
            )
        units = {match["unit"] for cell in parsed if (match := _DRESSED.fullmatch(cell))} - {None}
        if len(units) > 1:
            raise self._sheet.fault(
                index, odd, f"is in a column of mixed units, {sorted(units)[:4]}; convert or --exclude it"
            )
        return values.fill_null(column.replace_strict(parsed, default=None, return_dtype=pl.Float64))

    def _mark(self, index: int) -> DecimalMark:
        if self._decimal:
            return self._decimal
        column = self._sheet.column(index)
        proven = _proven(column.head(1000)) or self._sheet_marks
        if len(proven) != 1:
            proven = _proven(column) or proven
        if len(proven) == 1:
            return next(iter(proven))
        unsure = column.str.contains(r"^\D*[1-9]\d{0,2},\d{3}\D*$")
        if unsure.any():
            raise self._sheet.fault(
                index,
                unsure,
                "may have a decimal comma or a thousands separator; give --decimal comma or --decimal point",
            )
        return "point"

    @cached_property
    def _sheet_marks(self) -> set[DecimalMark]:
        texts = [column.head(1000) for column in self._sheet.cells if column.dtype == pl.String]
        return _proven(pl.concat(texts))


def _proven(cells: pl.Series) -> set[DecimalMark]:
    return {mark for mark, proof in _PROOFS.items() if cells.str.contains(proof).any()}


def _parse(cell: str, mark: DecimalMark) -> float | None:
    """A cell that is no plain number. None where it starts like a number, but cannot be read as one."""
    match = _DRESSED.fullmatch(cell)
    if not match:
        return None if re.match(r"[-+]?[.,]?\d", cell) else words.STATES.get(cell.lower(), math.nan)
    digits = re.sub(r"['’\s]", "", match["digits"])
    for each in (mark, *(other for other in _PROOFS if re.match(_PROOFS[other], digits))):
        if re.fullmatch(_GROUPS[each], digits):
            digits = digits.replace(",", "") if each == "point" else digits.replace(".", "").replace(",", ".")
            value = float(digits + (match["exponent"] or "").replace("−", "-"))
            return -value if match["open"] or match["minus"] or match["sign"] not in (None, "+") else value
    return None
