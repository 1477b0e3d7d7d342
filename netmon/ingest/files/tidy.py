"""Takes out of a sheet what people and export tools put among the data."""

from dataclasses import replace

import polars as pl

from netmon.ingest.files import words
from netmon.ingest.files.sheet import LINE, Sheet
from netmon.model.errors import NetmonError

_PADDING = ' \t\r\xa0\ufeff\x1a"'
_LONGEST_FOOTER = 20


def tidy(sheet: Sheet) -> Sheet:
    """Strips the cells; and of a file drops empty rows, comments, repeats of the header, and a footer."""
    texts = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String).str.strip_chars(_PADDING)
    sheet = replace(sheet, cells=sheet.cells.with_columns(pl.when(texts != "").then(texts)))
    if sheet.source and sheet.names:
        sheet = _without_footer(_without_junk(sheet))
    if not sheet.cells.height:
        raise NetmonError("has no rows")
    return sheet


def _without_junk(sheet: Sheet) -> Sheet:
    junk = pl.all_horizontal(pl.exclude(LINE).is_null()) if sheet.column(0).has_nulls() else pl.lit(False)
    if sheet.column(0).dtype == pl.String:
        junk |= pl.col("0").str.contains(r"^(# |//)")
    texts = [i for i, name in enumerate(sheet.names) if name and sheet.column(i).dtype == pl.String]
    if texts[1:]:
        junk |= pl.all_horizontal(pl.col(str(i)) == sheet.names[i] for i in texts[:3])
    marked = sheet.cells.select(junk.fill_null(False)).to_series()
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
