"""A spreadsheet's table to a sheet of cells."""

import logging

import fastexcel
import polars as pl

from netmon.ingest.files.layout import Layout, find_layout
from netmon.ingest.files.options import ReadOptions
from netmon.ingest.files.sheet import Sheet
from netmon.ingest.files.text import PREVIEW_ROWS
from netmon.model.errors import NetmonError

logging.getLogger("fastexcel").setLevel(logging.ERROR)  # it warns of every empty column


def load_workbook(data: bytes, options: ReadOptions, source: str) -> Sheet:
    try:
        book = fastexcel.read_excel(data)
        name, layout = _find_table(book, options)
        return Sheet.of(layout.names, _read_body(book, name, layout.first_row), layout.first_row + 1, source)
    except fastexcel.FastExcelError:
        raise NetmonError("is not a workbook that opens; unpack it, or save it again without a password") from None


def _find_table(book: fastexcel.ExcelReader, options: ReadOptions) -> tuple[str, Layout]:
    """A cover sheet or a summary is far shorter than the data, and a hidden sheet is a last resort."""
    if options.sheet and options.sheet not in book.sheet_names:
        raise NetmonError(f"has no sheet {options.sheet!r}; give --sheet one of {book.sheet_names}")
    layouts, sizes, fault = {}, {}, NetmonError("has no sheets")
    for name in [options.sheet] if options.sheet else book.sheet_names:
        head = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=PREVIEW_ROWS, dtypes="string")
        rows = [[(cell or "").strip() for cell in row] for row in head.to_polars().rows()]
        try:
            layouts[name] = find_layout(rows, options.header_row)
            sizes[name] = (head.visible == "visible", head.total_height - layouts[name].first_row)
        except NetmonError as error:
            fault = error
    if not layouts:
        raise fault
    name, *others = [name for name, (shown, height) in sizes.items() if (shown, 4 * height) >= max(sizes.values())]
    if others:
        raise NetmonError(f"has data on several sheets; give --sheet one of {[name, *others]}")
    return name, layouts[name]


def _read_body(book: fastexcel.ExcelReader, name: str, first_row: int) -> pl.DataFrame:
    """In a column that also has words, numbers come as text rounded to nine places; those are read again in full."""
    cells = book.load_sheet(name, header_row=None, skip_rows=first_row, schema_sample_rows=None).to_polars()
    texts = [column for column in cells if column.dtype == pl.String]
    if mixed := [column for column in texts if column.cast(pl.Float64, strict=False).count()]:
        exact = book.load_sheet(name, header_row=None, skip_rows=first_row, dtypes="float").to_polars()
        return cells.with_columns(
            pl.when(column.cast(pl.Float64, strict=False) != exact[column.name])
            .then(exact[column.name].cast(pl.String))
            .otherwise(column)
            for column in mixed
        )
    return cells
