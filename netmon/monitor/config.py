"""The monitor's settings. Lengths are in rows."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from netmon.model.duration import parse_rows
from netmon.model.errors import NetmonError
from netmon.model.knowledge import Knowledge, Pair
from netmon.model.signal import SignalInfo

LEAST_ROWS = 100
_SPANS = {"hour": "1h", "day": "1d", "week": "1w", "month": "30d", "year": "365d"}
_IN_WORDS = re.compile(rf"(?:one|once|(\d+))\s*(?:an?|per|/)\s*({'|'.join(_SPANS)})")


@dataclass(frozen=True)
class Gate:
    """A valve or run signal that switches some links, or a whole area, on and off."""

    signal: str
    links: tuple[Pair, ...] = ()
    area: str = ""
    threshold: float = 0.5
    open_above: bool = True  # False for a signal that reads high while the links are off


@dataclass(frozen=True)
class MonitorConfig:
    period: float = 1.0  # seconds from one row to the next
    learn: int | None = None  # None: until the evidence suffices
    window: int = 3000
    every: int | None = 1500  # None: publish no topology but the baseline
    budget: float = 1e6  # rows for each false alert, over the whole plant
    knowledge: Knowledge = field(default_factory=Knowledge)
    signals: Mapping[str, SignalInfo] = field(default_factory=dict)
    gates: tuple[Gate, ...] = ()

    def __post_init__(self) -> None:
        for name, rows in (("learn", self.learn), ("window", self.window), ("budget", self.budget)):
            if rows is not None and not LEAST_ROWS <= rows < math.inf:
                raise NetmonError(f"{name} comes to {rows:g} samples; give at least {LEAST_ROWS}")
        if self.every is not None and self.every < 1:
            raise NetmonError(f"every comes to {self.every} samples; give at least 1")


def parse_budget(budget: str | float, period: float) -> float:
    """Rows for each false alert, from a number of samples (`1e6`), a duration (`30d`) or words (`one a month`)."""
    written = str(budget).strip().lower()
    try:
        if words := _IN_WORDS.fullmatch(written):
            return parse_rows(_SPANS[words[2]], period) / int(words[1] or 1)
        return float(written) if written[-1:].isdigit() else parse_rows(written, period)
    except (ValueError, ZeroDivisionError):
        raise NetmonError(
            f"{budget!r} is not a budget of false alerts; write it like 'one a month', '2 a year', 30d or 1000000"
        ) from None
