"""Delimited text to rows of cells. Light to import: tag lists are read with it too."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import charset_normalizer

from netmon.model.errors import NetmonError

PREVIEW_ROWS = 200
SPACES = " "  # as a delimiter: any run of them


@contextmanager
def opened(path: Path) -> Iterator[io.BufferedReader]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise NetmonError(f"cannot be read: {error.strerror or error}") from None


def decode(data: bytes, encoding: str | None = None) -> str:
    encodings = [encoding] if encoding else ["utf_8", "utf_16", "utf_32", "cp1252"]
    match = charset_normalizer.from_bytes(data, cp_isolation=encodings, threshold=1.0).best()
    if match is None:
        raise NetmonError(f"is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}; name its --encoding")
    return str(match)


def split_rows(text: str, delimiter: str) -> Iterator[list[str]]:
    try:
        for row in csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True):
            yield [cell.strip() for cell in row]
    except csv.Error:
        raise NetmonError("is not a table, or has a quote that is never closed") from None


def find_delimiter(head: str) -> str:
    """The first delimiter that splits most rows. The comma comes late, as it may be the decimal mark."""
    for delimiter in "\t;|," + SPACES:
        rows = [row for row in islice(split_rows(head, delimiter), PREVIEW_ROWS) if any(row)]
        body = rows[len(rows) // 2 :]
        if 2 * sum(len(row) > 1 for row in body) > len(body):
            return delimiter
    return ","


def spaces_to_tabs(text: str) -> str:
    """Columns aligned with spaces to tab-separated ones. A quoted name stays whole."""
    unpadded = re.sub(r"(?m)^[ \t]+|[ \t]+(?=\r?$)", "", text)
    return re.sub(r'("[^"\n]*")|[ \t]+', lambda match: match[1] or "\t", unpadded)


def read_rows(path: Path) -> list[list[str]]:
    """The stripped cells of a small CSV file, however it was saved. An error's message goes after the file's name."""
    with opened(path) as file:
        text = decode(file.read())
    return list(split_rows(text, find_delimiter(text).replace(SPACES, ",")))
