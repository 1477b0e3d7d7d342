"""A file of any supported kind to a sheet of cells."""

import io
import json
import re
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import polars as pl

from netmon.ingest.files import text, words
from netmon.ingest.files.layout import Layout, find_layout
from netmon.ingest.files.options import ReadOptions
from netmon.ingest.files.sheet import Sheet
from netmon.model.errors import NetmonError

_PREVIEW_CHARACTERS = 1_000_000
_PLAIN_NUMBER = re.compile(r"([-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|-?inf)?", re.IGNORECASE)
_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": text.SPACES}


def load_file(path: Path, options: ReadOptions) -> Sheet:
    """The file's first bytes tell its kind, since exports often carry the wrong extension."""
    try:
        with text.opened(path) as file:
            if file.peek(4).startswith(b"PAR1"):
                return load_frame(pl.read_parquet(path, glob=False), str(path))
            if file.peek(4).startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
                from netmon.ingest.files.workbook import load_workbook

                return load_workbook(file.read(), options, str(path))
            content = text.decode(file.read(), options.encoding)
        if "\n" not in content[:_PREVIEW_CHARACTERS] or "\r\r" in content[:_PREVIEW_CHARACTERS]:
            content = re.sub(r"\r+\n|\r", "\n", content)
        if start := re.match(r'\s*(?:(?://|#|```).*\s+)*(\[\s*)?\{\s*"', content):
            return _load_json(content, bool(start[1]), str(path))
        return _load_delimited(content, options, str(path))
    except pl.exceptions.PolarsError as error:
        raise NetmonError(f"is damaged, or not a table: {str(error).splitlines()[0][:200]}") from None


def load_frame(frame: Any, source: str = "") -> Sheet:
    """A polars or pandas data frame."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, pl.DataFrame):
        return _load_pandas(frame)
    while nested := [name for name, dtype in frame.schema.items() if dtype == pl.Struct]:
        frame = frame.unnest(nested, separator=".")
    return Sheet.of([words.as_name(name) for name in frame.columns], frame, int(bool(source)), source)


def _load_pandas(frame: Any) -> Sheet:
    """Column by column, which needs no pyarrow."""
    names = ["/".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
    columns = [frame.iloc[:, index] for index in range(len(names))]
    for level in reversed(range(frame.index.nlevels)):
        index = frame.index.get_level_values(level)
        if index.dtype.kind in "MmO" or words.is_time_name(str(index.name)):
            names.insert(0, "time" if index.dtype.kind in "Mm" else str(index.name or "index"))
            columns.insert(0, index.to_series())
    return Sheet.of(names, pl.DataFrame({str(i): _from_pandas(column) for i, column in enumerate(columns)}), 0)


def _from_pandas(column: Any) -> pl.Series:
    if column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy(dtype=float, na_value=float("nan")), nan_to_null=True)
    if column.dtype.kind == "m":
        return pl.Series(column.to_numpy(dtype="timedelta64[us]"))
    if column.dtype.kind == "M":
        stamps = pl.Series(column.to_numpy(dtype="datetime64[us]"))
        return stamps.dt.replace_time_zone("UTC") if column.dt.tz else stamps
    return pl.Series(
        [None if gone else str(cell) for cell, gone in zip(column, column.isna(), strict=True)], dtype=pl.String
    )


def _load_json(content: str, array: bool, source: str) -> Sheet:
    # Python writes NaN and Infinity, which are not JSON.
    data = re.sub(r"(?<=:) ?(NaN|-?Infinity)(?=\s*[,}])", '"NaN"', content).encode()
    try:
        frame = (pl.read_json if array else pl.read_ndjson)(io.BytesIO(data), infer_schema_length=None)
    except pl.exceptions.PolarsError:
        for number, line in enumerate([] if array else data.splitlines(), 1):
            try:
                json.loads(line.strip() or "{}")
            except (ValueError, RecursionError):
                raise NetmonError(f"line {number} is not JSON; mend or remove it") from None
        raise
    return load_frame(frame, source)


def _load_delimited(content: str, options: ReadOptions, source: str) -> Sheet:
    head = content[:_PREVIEW_CHARACTERS]
    delimiter = _DELIMITERS.get(options.delimiter or "", options.delimiter) or text.find_delimiter(head)
    if len(delimiter.encode()) != 1 or delimiter in '"\r\n':
        raise NetmonError("--delimiter takes one character, or the word tab or space")
    if delimiter == text.SPACES:
        content, delimiter = text.spaces_to_tabs(content), "\t"
        head = content[:_PREVIEW_CHARACTERS]
    rows = list(islice(text.split_rows(head, delimiter), text.PREVIEW_ROWS))
    layout = find_layout(rows, options.header_row)
    skipped = layout.first_row + sum(cell.count("\n") for row in rows[: layout.first_row] for cell in row)
    data = content.encode()
    try:
        plain = _plain_columns(rows[layout.first_row :], layout) if options.decimal != "comma" else set()
        frame = _read_body(data, delimiter, skipped, layout, plain)
    except pl.exceptions.ComputeError:  # further down, a column of plain numbers has something else
        frame = _read_body(data, delimiter, skipped, layout, set())
    sheet = Sheet.of([*layout.names, ""], frame, skipped + 1, source)
    extra = sheet.column(frame.width - 1).str.strip_chars().str.len_bytes() > 0
    if extra.any():
        raise sheet.fault(frame.width - 1, extra, "is a cell more than the header has names for; mend that line")
    return sheet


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
