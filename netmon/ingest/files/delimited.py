"""CSV and its kin to a sheet of cells."""

import re
from itertools import islice, zip_longest

import polars as pl

from netmon.ingest.files import text, words
from netmon.ingest.files.layout import Layout, find_layout
from netmon.ingest.files.options import ReadOptions
from netmon.ingest.files.sheet import Sheet
from netmon.model.errors import NetmonError

_PLAIN_NUMBER = re.compile(r"([-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|-?inf)?", re.IGNORECASE)
_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": text.SPACES}


def load_delimited(data: bytes, options: ReadOptions, source: str) -> Sheet:
    """From UTF-8."""
    head = text.head(data)
    if "\n" not in head or "\r\r" in head:
        data = re.sub(rb"\r+\n|\r", b"\n", data)
    delimiter = _delimiter(text.head(data), options)
    if delimiter == text.SPACES:
        data, delimiter = text.spaces_to_tabs(data), "\t"
    rows = list(islice(text.split_rows(text.head(data), delimiter), text.PREVIEW_ROWS))
    layout = find_layout(rows, options.header_row)
    skipped = layout.first_row + sum(cell.count("\n") for row in rows[: layout.first_row] for cell in row)
    try:
        plain = _plain_columns(rows[layout.first_row :], layout) if options.decimal != "comma" else set()
        frame = _read_body(data, delimiter, skipped, layout, plain)
    except pl.exceptions.ComputeError:  # further down, a column of plain numbers has something else
        frame = _read_body(data, delimiter, skipped, layout, set())
    sheet = Sheet.of([*layout.names, ""], frame, skipped + 1, source)
    spare = sheet.column(frame.width - 1)
    if spare.count() and (extra := spare.str.strip_chars().str.len_bytes() > 0).any():
        raise sheet.fault(frame.width - 1, extra, "is a cell more than the header has names for; mend that line")
    return sheet


def _delimiter(head: str, options: ReadOptions) -> str:
    delimiter = _DELIMITERS.get(options.delimiter or "", options.delimiter) or text.find_delimiter(head)
    if len(delimiter.encode()) != 1 or delimiter in '"\r\n':
        raise NetmonError("--delimiter takes one character, or the word tab or space")
    return delimiter


def _plain_columns(rows: list[list[str]], layout: Layout) -> set[int]:
    """The columns for polars to read as numbers. With a comma anywhere, a point may be no decimal mark."""
    if any("," in cell and words.is_value(cell) for row in rows for cell in row):
        return set()
    return {
        index
        for index, (name, *cells) in enumerate(zip_longest(layout.names, *rows, fillvalue=""))
        if all(map(_PLAIN_NUMBER.fullmatch, cells))
        and not words.may_count_thousands(cells)
        and not words.TAG.fullmatch(name)
    }


def _read_body(data: bytes, delimiter: str, skipped: int, layout: Layout, plain: set[int]) -> pl.DataFrame:
    """With one column to spare, in which a line with too many cells shows."""
    schema = {str(index): pl.Float64 if index in plain else pl.String for index in range(len(layout.names) + 1)}
    return pl.read_csv(
        data,
        has_header=False,
        separator=delimiter,
        skip_lines=skipped,
        schema=schema,
        missing_columns="insert",
        truncate_ragged_lines=True,
    )
