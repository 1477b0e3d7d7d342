"""Where a sheet's header is, and where its data begin."""

import re
from collections import Counter
from dataclasses import dataclass

from netmon.ingest.files import words
from netmon.model.errors import NetmonError

_LONGEST_PREAMBLE = 30  # rows


@dataclass(frozen=True)
class Layout:
    names: list[str]  # "" for a column without one
    first_row: int  # of the data, from 0


def find_layout(rows: list[list[str]], header_row: int | None) -> Layout:
    """From the first rows' cells. `header_row` counts from 1, and 0 says that there is no header."""
    if not any(map(any, rows)):
        raise NetmonError("is empty")
    width = max(map(len, rows))
    rows = [row + [""] * (width - len(row)) for row in rows]
    if header_row is not None and not 0 <= header_row <= len(rows):
        raise NetmonError(f"has no row {header_row} among its first {len(rows)}; check --header-row")
    first = _first_data_row(rows, header_row or 0)
    if header_row is None:
        header_row = _best_header(rows[:first])
        if later := _fuller_header(rows, header_row, first):
            header_row, first = later, _first_data_row(rows, later)
    names = [words.as_name(cell) for cell in rows[header_row - 1]] if header_row else [""] * width
    names[0] = re.sub(r"^(#|//|%) +", "", names[0])
    for column in (column for column, name in enumerate(names) if words.is_time_name(name)):
        with_units = (f"{names[column]} ({row[column].strip('[]()')})" for row in rows[header_row:first])
        names[column] = next(filter(words.time_unit, with_units), names[column])
    filled = Counter(column for row in rows[first:] for column, cell in enumerate(row) if cell)
    named = max((column for column, name in enumerate(names) if name), default=width)
    if any(column > named and 2 * count > len(rows) - first for column, count in filled.items()):
        raise NetmonError(
            f"the data from line {first + 1} on have more cells than the header in line {header_row} has names; "
            "name every column, or give --header-row or --delimiter (decimal commas need another delimiter, or quotes)"
        )
    return Layout(names, first)


def _first_data_row(rows: list[list[str]], start: int) -> int:
    filled = [row for row in rows[start:] if any(row) and not words.COMMENT.match(row[0])]
    columns = [[cell for cell in column if cell] for column in zip(*filled[len(filled) // 2 :], strict=True)]
    stamps = [i for i, cells in enumerate(columns) if 2 * sum(map(words.is_stamp, cells)) > len(cells)]
    numbers = [i for i, cells in enumerate(columns) if any(map(words.is_value, cells[:10]))]
    for index in range(start, len(rows)):
        row = rows[index]
        if sum(map(bool, row)) < min(2, len(numbers)) or words.COMMENT.match(row[0]):
            continue
        if stamps:
            if words.is_stamp(row[stamps[0]]):
                return index
        elif not any(map(words.is_time_name, row)):
            cells = [row[i] for i in numbers if row[i] and not words.BAD.fullmatch(row[i])]
            if 2 * sum(map(words.is_value, cells)) > len(cells):
                return index
    raise NetmonError("has no rows of numbers; check --delimiter, --header-row and --sheet")


def _fuller_header(rows: list[list[str]], header_row: int, first: int) -> int:
    """A row, from 1, with more names just below what only looked like data, such as an export's range; or 0."""
    most = len(set(filter(None, rows[header_row - 1]))) if header_row else 1
    for index, row in enumerate(rows[first : min(first + _LONGEST_PREAMBLE, len(rows) // 2)], first):
        names = set(filter(None, row))
        data = any(words.is_value(cell) or words.is_stamp(cell) or words.BAD.fullmatch(cell) for cell in names)
        if len(names) > most and not data and not words.COMMENT.match(row[0]):
            return index + 1
    return 0


def _best_header(rows: list[list[str]]) -> int:
    """The row, from 1, that looks most like names and least like a title or units; 0 if there is none."""

    def merit(index: int) -> tuple[int, ...]:
        row = rows[index]
        names = [cell for cell in row[1:] or row if cell]
        return (
            2 * len(names) > most,
            2 * sum(bool(words.UNIT.fullmatch(cell) or words.is_value(cell)) for cell in names) <= len(names),
            len(set(names)),
            any(map(words.is_time_name, row)),
            -sum(not any(later) for later in rows[index:]),
            -index if len(row) > 1 else index,
        )

    most = max((sum(map(bool, row[1:] or row)) for row in rows), default=0)
    return max(range(len(rows)), key=merit) + 1 if most else 0
