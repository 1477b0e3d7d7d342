"""Payloads that follow no standard: a bare value, and JSON of any shape."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal

from netmon.ingest import limits
from netmon.ingest.formats.samples import (
    BAD,
    Sample,
    deeper,
    dropped,
    extend,
    join,
    leaves,
    objects,
    to_number,
    to_time,
)

Role = Literal["field", "value", "time", "maybe_time", "name", "id", "quality", "tags", "bookkeeping"]

# Matched against a key in snake_case, in this order.
_ROLES: dict[Role, str] = {
    "value": "value",
    "time": "time|ts|time_?stamp(_(s|ms|us|ns|utc))?|date_?time|last_seen",
    "maybe_time": "t|(.*_)?(time|ts|at|date|epoch)",  # `t` may be a temperature, and `cycle_time` a duration
    "name": "name|(tag|device|sensor)(_?name)?|(tag|device|sensor)_?id",
    "id": "id",
    "quality": "q|quality",
    "tags": "tags",
    "bookkeeping": "(.*_)?(id|uu?id|guid|type|version|time_?stamp)|(msg|message)id|datatype|units?|mac|imei"
    "|serial(_?(no|number))?|seq(uence)?(_?(no|num|number))?|err(ors?)?|(err|error|status)_?code|firmware|elapsed",
}
_ROLE = re.compile("|".join(f"(?P<{role}>{pattern})" for role, pattern in _ROLES.items()))
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[- ]")
_BAD_QUALITY = re.compile(r"bad.*|uncertain.*|stale|error|false|0|500", re.IGNORECASE)
_NO_VALUE = {"null", "none", "n/a", "unknown", "unavailable", "bad", "error", "offline"}
_YEAR_2001 = 1e9


def read_bare(topic: str, text: str) -> Sample:
    number = to_number(text.strip('"'))
    return dropped("unreadable") if number is None and text.lower() not in _NO_VALUE else (topic, topic, number, None)


def read_json(device: str, name: str, node: Any, time: float | None = None, depth: int = 0) -> Iterator[Sample]:
    """The measurements in a node. An object's time holds for all that lies within it."""
    if type(node) is dict:
        return _read_object(device, name, node, time, deeper(depth))
    if type(node) is list and node and type(node[0]) is dict:
        return _read_list(device, name, node, time, deeper(depth))
    return leaves(device, name, node, time, depth=depth)


def _read_list(device: str, name: str, items: list[Any], time: float | None, depth: int) -> Iterator[Sample]:
    for position, item in enumerate(items):
        if type(item) is dict:
            yield from _read_object(device, name, item, time, depth, position)


def _read_object(
    device: str, name: str, node: dict[str, Any], time: float | None, depth: int, position: int | None = None
) -> Iterator[Sample]:
    fields: list[tuple[str | None, Any]] = []
    qualities: list[tuple[str, Any]] = []
    labels: list[tuple[str, Any]] = []
    own_time = identifier = None
    dated = has_value = False
    for key, child in node.items():
        role = _role(key) if len(key) <= limits.NAME_LENGTH else "field"
        if role == "field":
            fields.append((key, child))
        elif role == "value":
            fields.append((None, child))
            has_value = True
        elif role == "bookkeeping":
            continue
        elif role == "tags":  # labels to IT people, and then text; measurements to plant people
            if type(child) is dict:
                child = {tag: value for tag, value in child.items() if type(value) is not str}
            fields.append((key, child if type(child) is dict else objects(child)))
        elif type(child) in (dict, list):
            fields.append((key, child))
        elif role == "time":
            dated = True
            own_time = to_time(child) if own_time is None else own_time
        elif role == "maybe_time":
            if (moment := to_time(child) or 0) < _YEAR_2001:
                fields.append((key, child))
            elif key == "t":
                own_time, dated = moment, True
        elif role == "name":
            if type(child) is float or (key.lower() == "sensor" and to_number(child) is not None):
                fields.append((key, child))
            elif child not in (None, ""):
                labels.append((key, child))
        elif role == "id":
            identifier = child
        else:
            qualities.append((key, child))
    for _, label in sorted(labels):  # the order of an object's keys can change from one message to the next
        name = extend(name, label)
    # In a list, an object with no name is told from the others by its id, its time, or else its place.
    if position is not None and not labels and (identifier is not None or not dated):
        name = join(name, position if identifier is None else identifier)
    # Beside a value, `quality` judges it. Elsewhere it is a measurement like any other.
    good = True
    for key, quality in qualities:
        # With a number for `q`, a `v` could be volts.
        if has_value or (type(quality) in (bool, str) and ("v" in node or "val" in node)):
            good = good and not _BAD_QUALITY.fullmatch(str(quality))
        else:
            fields.append((key, quality))
    time = time if own_time is None else own_time
    for field, child in fields:
        child_name = name if field is None else f"{name}/{field}"
        if good and type(child) is float:
            yield device, child_name, child, time
        elif len(child_name) > limits.NAME_LENGTH:
            yield dropped("long_name")
        elif not good and field in (None, "v", "val"):
            yield device, child_name, BAD, time
        elif type(child) in (dict, list):
            yield from read_json(device, child_name, child, time, depth)
        else:
            yield device, child_name, to_number(child), time


@lru_cache(maxsize=limits.CACHED_NAMES)
def _role(key: str) -> str:
    match = _ROLE.fullmatch(_WORD_BREAK.sub("_", key).lower())
    return (match and match.lastgroup) or "field"
