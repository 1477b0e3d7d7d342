"""What every format yields, and the reading of numbers, times and names that they share."""

import math
import re
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from typing import Any

import msgspec

from netmon.ingest import limits
from netmon.ingest.drops import Refused

# (device, name, value, time). The time is None where the payload gives none. The value is one of:
#   a finite number;
#   BAD, for a signal that exists but has no good value now;
#   None, for null or text: a missing reading if the name has had numbers before, and nothing otherwise;
#   a key of drops.REASONS, for a part of the message that was dropped.
Sample = tuple[str, str, float | str | None, float | None]
BAD = math.nan
WHOLE_DEVICE = ""  # as a name: every signal of the device is missing

_SWITCHES = {"on": 1.0, "true": 1.0, "off": 0.0, "false": 0.0}
_NOT_FINITE = re.compile(r"(?<=[:,\[])\s*+[-+]?(?:nan|inf(?:inity)?)(?=\s*+[,}\]])", re.IGNORECASE)
_strict_json = msgspec.json.Decoder().decode
_lenient_json = msgspec.json.Decoder(float_hook=float).decode_lines  # Telegraf, for one, may send an object a line


def dropped(reason: str) -> Sample:
    return "", "", reason, None


def death(device: str) -> Sample:
    return device, WHOLE_DEVICE, None, None


def as_text(payload: bytes) -> str:
    return payload.decode("utf-8-sig", "replace").strip("\0 \t\r\n")  # C firmware may send its closing NUL


def check_count(payload: bytes) -> None:
    """Refuses text with too many values, before any time goes into parsing it."""
    most = limits.VALUES_PER_MESSAGE
    if len(payload) > most and payload.count(b",") + payload.count(b"\n") > most:
        raise Refused("too_large")


def parse_json(payload: bytes) -> Any:
    check_count(payload)
    try:
        try:
            return _strict_json(payload)
        except (msgspec.DecodeError, UnicodeError):
            # Many devices print a failed reading as NaN, which JSON lacks. That must not cost the other fields.
            documents = _lenient_json(_NOT_FINITE.sub('"NaN"', as_text(payload)))
            return documents[0] if len(documents) == 1 else documents
    except msgspec.DecodeError:
        raise Refused("unreadable") from None


def to_number(value: object) -> float | None:
    """A number, quoted or not, or a switch's state as 1 or 0. It may be infinite or NaN."""
    if type(value) is float:
        return value
    if isinstance(value, int):
        return float(value) if value.bit_length() < 1000 else BAD
    if not isinstance(value, str) or "_" in value:  # Python would read 1_2 as twelve
        return None
    try:
        return float(value)
    except ValueError:
        return _SWITCHES.get(value.strip().lower())


def to_time(stamp: Any) -> float | None:
    """Epoch seconds from ISO text with a zone, or from a number whose size tells its unit."""
    kind = type(stamp)
    if kind is str:
        return _time_from_text(stamp) if len(stamp) < 64 else None
    if (kind is not int and kind is not float) or not 0 <= stamp < 10**20:
        return None
    return stamp / (1 if stamp < 10**11 else 10**3 if stamp < 10**14 else 10**6 if stamp < 10**17 else 10**9)


@lru_cache(maxsize=64)  # the values of a message mostly share their stamp
def _time_from_text(stamp: str) -> float | None:
    try:
        if ":" not in stamp:
            return to_time(float(stamp))
        moment = datetime.fromisoformat(stamp)
    except ValueError:
        return None
    return moment.timestamp() if moment.tzinfo else None


def join(prefix: str, part: object) -> str:
    """A name that others may be built on. It is checked at once, lest a huge one be copied for each of them."""
    name = f"{prefix}/{part}"
    if len(name) > limits.NAME_LENGTH:
        raise Refused("long_name")
    return name


def extend(prefix: str, part: object) -> str:
    """`join`, unless the payload only repeats how its topic ends."""
    return prefix if prefix.endswith(f"/{part}") else join(prefix, part)


def deeper(depth: int) -> int:
    if depth >= limits.NESTING:
        raise Refused("too_deep")
    return depth + 1


def leaves(
    device: str, name: str, node: Any, time: float | None, good: bool = True, depth: int = 0
) -> Iterator[Sample]:
    """Every value in a JSON node, named by the keys and positions that lead to it."""
    if len(name) > limits.NAME_LENGTH:
        yield dropped("long_name")
    elif type(node) is list and len(node) > limits.ARRAY_LENGTH:
        yield dropped("long_array")
    elif type(node) in (dict, list):
        depth = deeper(depth)
        for key, child in node.items() if type(node) is dict else enumerate(node):
            if good and type(child) is float:
                yield device, f"{name}/{key}", child, time
            else:
                yield from leaves(device, f"{name}/{key}", child, time, good, depth)
    else:
        number = to_number(node)
        yield device, name, number if good or number is None else BAD, time


def objects(node: Any) -> list[dict[str, Any]]:
    """The objects in a list, or the one object that stands in a list's place."""
    return [item for item in (node if type(node) is list else [node]) if type(item) is dict]
