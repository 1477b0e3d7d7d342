"""Topologies and events as JSON and CSV."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from datetime import UTC, datetime

import msgspec
import numpy as np

from netmon.model.duration import FIRST_DATE
from netmon.model.event import Event
from netmon.model.topology import Topology

# Some locales' spreadsheets split at semicolons or tabs, and then a cell can start in the middle of a name.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[=+\-@＝＋－＠])")
_LINK_COLUMNS = ("kind", "source", "target", "directed", "probability", "strength", "gain", "delay")


def to_json(document: object) -> str:
    """Dataclasses become objects, arrays become lists, and a number that is not finite becomes null."""
    return msgspec.json.encode(document, enc_hook=_plain).decode()


def topology_json(topology: Topology) -> str:
    return to_json(topology)


def events_json(events: Iterable[Event]) -> str:
    return to_json(list(events))


def link_rows(topology: Topology) -> list[dict[str, object]]:
    """One row for each link of any kind, with None for what that kind does not have."""
    kinds = {"link": topology.links, "instant": topology.instant_links, "noise": topology.noise_links}
    return [
        {column: getattr(link, column, None) for column in _LINK_COLUMNS}
        | {"kind": kind, "directed": getattr(link, "directed", kind == "link")}
        for kind, links in kinds.items()
        for link in links
    ]


def links_csv(topology: Topology) -> str:
    return _csv(_LINK_COLUMNS, link_rows(topology))


def events_csv(events: Iterable[Event]) -> str:
    columns = [field.name for field in fields(Event) if not field.name.startswith("step_")]
    return _csv(
        columns, (vars(event) | {"time": _moment(event.time), "since": _moment(event.since)} for event in events)
    )


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{type(value).__name__} has no JSON form")


def _moment(time: float) -> str | float:
    return datetime.fromtimestamp(time, UTC).isoformat() if time >= FIRST_DATE else time


def _csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([as_cell(row[column]) for column in columns] for row in rows)
    return text.getvalue()


def as_cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running text that looks like a formula."""
    return _FORMULA.sub("'", value) if isinstance(value, str) else value
