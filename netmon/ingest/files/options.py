"""What settles an ambiguous file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal["point", "comma"]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    period: str | float | None = None
    time_column: str | None = None
    columns: Sequence[str] = ()
    exclude: Sequence[str] = ()
    tags: str | Path | None = None
    dates: DateOrder | None = None
    timezone: str | None = None
    decimal: DecimalMark | None = None
    good: Sequence[str] = ()
    sheet: str | None = None
    header_row: int | None = None
    delimiter: str | None = None
    encoding: str | None = None
