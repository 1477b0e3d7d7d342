"""Takes out of a sheet what people and export tools put among the data."""

from dataclasses import replace
from functools import reduce
from operator import and_

import polars as pl

from netmon.ingest.files import words
from netmon.ingest.files.sheet import LINE, Sheet
from netmon.model.errors import NetmonError

_PADDING = ' \t\r\xa0\ufeff\x1a"'
_LONGEST_FOOTER = 20


def tidy(sheet: Sheet) -> Sheet:
    """Strips the cells; and of a file drops empty rows, comments, repeats of the header, and a footer."""
    # By column, here and for junk: any expression on the whole frame first copies all of it, to line up its chunks.
    sheet = replace(sheet, cells=pl.DataFrame([_stripped(column) for column in sheet.cells]))
    if sheet.source and sheet.names:
        sheet = _without_footer(_without_junk(sheet))
    if not sheet.cells.height:
        raise NetmonError("has no rows")
    return sheet


def _stripped(column: pl.Series) -> pl.Series:
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    texts = column.cast(pl.String)
    if not texts.count():
        return texts
    texts = texts.str.strip_chars(_PADDING)
    return texts if (filled := texts != "").all() else texts.set(~filled, None)


def _without_junk(sheet: Sheet) -> Sheet:
    first = sheet.column(0)
    junk = first.is_null()
    if junk.any():
        junk = sheet.cells.select(pl.all_horizontal(pl.exclude(LINE).is_null())).to_series()
    if first.dtype == pl.String:
        junk |= first.str.contains(r"^(# |//)")
    texts = [i for i, name in enumerate(sheet.names) if name and sheet.column(i).dtype == pl.String]
    if texts[1:]:
        junk |= reduce(and_, (sheet.column(i) == sheet.names[i] for i in texts[:3]))
    marked = junk.fill_null(False)
    return sheet.where(~marked) if marked.any() else sheet


def _without_footer(sheet: Sheet) -> Sheet:
    """Totals, a closing remark, or a last line that was cut off within its time."""
    footer = 0
    for *row, _ in reversed(sheet.cells.tail(_LONGEST_FOOTER).rows()):
        index, label = next((index, cell) for index, cell in enumerate(row) if cell is not None)
        if not isinstance(label, str) or words.is_value(label) or words.BAD.fullmatch(label):
            break
        alone = all(cell is None for cell in row[index + 1 :])
        stamped = any(words.is_stamp(cell) if isinstance(cell, str) else hasattr(cell, "isoformat") for cell in row)
        labels_data = not any(words.is_value(cell) or words.is_stamp(cell) for cell in sheet.sample(index))
        if not alone and (stamped or labels_data):
            break
        footer += 1
    return replace(sheet, cells=sheet.cells.head(sheet.cells.height - footer))
