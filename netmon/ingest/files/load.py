"""A file of any supported kind to a sheet of cells."""

import codecs
import io
import json
import re
from pathlib import Path
from typing import Any

import polars as pl

from netmon.ingest.files import text, words
from netmon.ingest.files.delimited import load_delimited
from netmon.ingest.files.options import ReadOptions
from netmon.ingest.files.sheet import Sheet
from netmon.model.errors import NetmonError

_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = re.compile(r'\s*(?:(?://|#|```).*\n\s*)*(?P<array>\[\s*)?\{\s*"')


def load_file(path: Path, options: ReadOptions) -> Sheet:
    """The file's first bytes tell its kind, since exports often carry the wrong extension."""
    try:
        if path.is_file() and text.read_bytes(path, 4) == b"PAR1":  # a pipe cannot be read twice
            return load_frame(pl.read_parquet(path, glob=False), str(path))
        data = text.read_bytes(path)
        if data.startswith(_WORKBOOK):
            from netmon.ingest.files.workbook import load_workbook

            return load_workbook(data, options, str(path))
        data = text.as_utf8(data, options.encoding)
        if opening := _JSON.match(text.head(data)):
            return _load_json(data.removeprefix(codecs.BOM_UTF8), bool(opening["array"]), str(path))
        return load_delimited(data, options, str(path))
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


def _load_json(data: bytes, array: bool, source: str) -> Sheet:
    # Python writes NaN and Infinity, which are not JSON.
    if b"NaN" in data or b"Infinity" in data:
        data = re.sub(rb"(?<=:) ?(NaN|-?Infinity)(?=\s*[,}])", b'"NaN"', data)
    data = data if b"\n" in data else data.replace(b"\r", b"\n")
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
