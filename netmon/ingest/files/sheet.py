"""The cells below a header, whatever kind of file they came from."""

import warnings
from dataclasses import dataclass

import polars as pl

from netmon.model.errors import NetmonError

LINE = "line"


@dataclass(frozen=True)
class Sheet:
    """`cells` has a column for each name, called by its position, and then one of line numbers for messages."""

    names: list[str]
    cells: pl.DataFrame
    source: str = ""  # the file; empty for a data frame, whose rows and columns are all meant

    @classmethod
    def of(cls, names: list[str], frame: pl.DataFrame, first_line: int = 1, source: str = "") -> "Sheet":
        columns = [pl.nth(index).alias(str(index)) for index in range(frame.width)]
        return cls(
            names, frame.select(*columns, pl.int_range(first_line, first_line + frame.height).alias(LINE)), source
        )

    def column(self, index: int) -> pl.Series:
        return self.cells.to_series(index)

    def sample(self, index: int) -> list[str]:
        """Some of a text column's cells, from all along it."""
        column = self.column(index)
        if column.dtype != pl.String:
            return []
        cells = column.drop_nulls()
        return cells.gather_every(len(cells) // 50 + 1).to_list()

    def where(self, keep: pl.Series | pl.Expr) -> "Sheet":
        return Sheet(self.names, self.cells.filter(keep), self.source)

    def part(self, index: int, rows: pl.Series | None) -> "Sheet":
        """One column as a sheet of its own, with some of its rows or all."""
        cells = self.cells.select(pl.nth(index).alias("0"), LINE)
        return Sheet([self.names[index] or str(index + 1)], cells if rows is None else cells[rows], self.source)

    def fault(self, index: int, rows: pl.Series, problem: str) -> NetmonError:
        """An error about the first of the marked cells in a column."""
        row = rows.arg_true()[0]
        cell, name = str(self.column(index)[row] or "")[:60], self.names[index] or index + 1
        return NetmonError(
            f"{'line' if self.source else 'row'} {self.cells[LINE][row]}, column {name!r}: {cell!r} {problem}"
        )

    def note_left_out(self, names: list[str]) -> None:
        if names:
            message = f"{self.source or 'the data frame'}: left out, as they hold no numbers: {names[:10]}"
            warnings.warn(f"{message}; to use a switch, write its states as 1 and 0", stacklevel=2)
