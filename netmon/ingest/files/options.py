"""What settles an ambiguous file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from netmon.model.errors import NetmonError
from netmon.model.text import split_names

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

    def __post_init__(self) -> None:
        for name, choices in (("dates", get_args(DateOrder)), ("decimal", get_args(DecimalMark))):
            if getattr(self, name) not in (None, *choices):
                raise NetmonError(f"{name} must be one of {list(choices)}, not {getattr(self, name)!r}")
        for name in ("columns", "exclude", "good"):  # a text is a list with commas, as on the command line
            given = getattr(self, name)
            items = split_names(given) if isinstance(given, str) else filter(None, map(str.strip, map(str, given)))
            object.__setattr__(self, name, tuple(items))
