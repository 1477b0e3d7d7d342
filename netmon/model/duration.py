"""Lengths of time as people write them."""

import math
import re

from netmon.model.errors import NetmonError

FIRST_DATE = 1e8  # a time before 1973 counts from the start of a recording, and is no date
_UNITS = {"w": 604_800.0, "d": 86_400.0, "h": 3600.0, "min": 60.0, "m": 60.0, "s": 1.0, "ms": 0.001}
_PART = re.compile(r"(\d+(?:\.\d*)?|\.\d+)\s*(ms|min|[smhdw])\s*")


def parse_duration(text: str | float) -> float:
    """Seconds in `500ms`, `90s` or `1h30m`. A bare number is in seconds."""
    written = str(text).strip()
    try:
        seconds = float(written)
    except ValueError:
        parts = [] if _PART.sub("", written) else _PART.findall(written)
        seconds = sum(float(count) * _UNITS[unit] for count, unit in parts)
    if not 0 < seconds < math.inf:
        raise NetmonError(f"{written!r} is not a duration above zero; write it like 500ms, 10s, 5m, 2h or 1d")
    return seconds


def parse_rows(span: str | int, period: float) -> int:
    """Rows in a span given as a number of samples (`3000`) or as a duration (`2h`)."""
    written = str(span).strip()
    if written.isdecimal() and int(written) > 0:
        return int(written)
    if not written[-1:].isalpha():
        raise NetmonError(f"{written!r} is neither a whole number of samples above zero nor a duration such as 30m")
    return max(1, round(parse_duration(written) / period))


def format_duration(seconds: float) -> str:
    """A duration to three figures in its most natural unit, such as `2.5 min`."""
    unit = next((name for name in ("d", "h", "min") if seconds >= 2 * _UNITS[name]), "ms" if 0 < seconds < 1 else "s")
    return f"{float(f'{seconds / _UNITS[unit]:.3g}'):g} {unit}"
