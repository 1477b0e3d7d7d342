"""Delimited text to rows of cells. Light to import: tag lists are read with it too."""

import codecs
import csv
import io
import math
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import charset_normalizer

from netmon.model.errors import NetmonError

PREVIEW_ROWS = 200
PREVIEW_BYTES = 2_000_000
SPACES = " "  # as a delimiter: any run of them


def read_bytes(path: Path, count: int = -1) -> bytes:
    try:
        with path.open("rb", buffering=0) as file:
            return file.read(count)
    except OSError as error:
        raise NetmonError(f"cannot be read: {error.strerror}") from None


def as_utf8(data: bytes, encoding: str | None = None) -> bytes:
    encodings = [encoding] if encoding else ["utf_8", "utf_16", "utf_32", "cp1252"]
    # Past their header most tables are ASCII, which says nothing of the encoding and is slow to ask about.
    rest = (data[start : start + PREVIEW_BYTES] for start in range(PREVIEW_BYTES, len(data), PREVIEW_BYTES))
    telling = data[:PREVIEW_BYTES] if all(map(bytes.isascii, rest)) else data
    # The library scores by how much a text looks like prose, which a table of numbers never does.
    matches = charset_normalizer.from_bytes(telling, cp_isolation=encodings, threshold=math.inf)
    match = min(matches, key=lambda each: each.encoding != "utf_8", default=None)
    if match is None:
        raise NetmonError(f"is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}; name its --encoding")
    return data if match.encoding == "utf_8" else data.decode(match.encoding, "replace").encode()


def head(data: bytes) -> str:
    """The first lines of UTF-8."""
    lines = islice(io.BytesIO(data[:PREVIEW_BYTES]), 2 * PREVIEW_ROWS)
    return b"".join(lines).decode("utf-8-sig", errors="ignore")  # the cut may fall within a character


def split_rows(text: str, delimiter: str) -> Iterator[list[str]]:
    try:
        for row in csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True):
            yield [cell.strip() for cell in row]
    except csv.Error:
        raise NetmonError("is not a table, or has a quote that is never closed") from None


def find_delimiter(text: str) -> str:
    """The first delimiter that splits most rows. The comma comes late, as it may be the decimal mark."""
    for delimiter in "\t;|," + SPACES:
        rows = [row for row in islice(split_rows(text, delimiter), PREVIEW_ROWS) if any(row)]
        body = rows[len(rows) // 2 :]
        if 2 * sum(len(row) > 1 for row in body) > len(body):
            return delimiter
    return ","


def spaces_to_tabs(data: bytes) -> bytes:
    """Columns aligned with spaces to tab-separated ones. A quoted name stays whole."""
    unpadded = re.sub(rb"(?m)^[ \t]+|(?<![ \t])[ \t]++(?=\r?$)", b"", data.removeprefix(codecs.BOM_UTF8))
    return re.sub(rb'("[^"\n]*")|[ \t]+', lambda match: match[1] or b"\t", unpadded)


def read_rows(path: Path) -> list[list[str]]:
    """The stripped cells of a small CSV file, however it was saved. An error's message goes after the file's name."""
    text = as_utf8(read_bytes(path)).decode("utf-8-sig")
    return list(split_rows(text, find_delimiter(text).replace(SPACES, ",")))
