"""Events in the shapes that Alertmanager reads and writes."""

import hashlib
import socket
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode, urlsplit

from netmon.model.event import Event

Json = dict[str, Any]

_NOT_ENDED = "0001-01-01T00:00:00Z"
_LAST_DAY = datetime(9999, 12, 31, tzinfo=UTC).timestamp()  # a device may stamp its readings with anything


def alert(event: Event, page_url: str, starts: float, ends: float | None) -> Json:
    """An alert of Alertmanager's API v2. Its labels are its identity, so all that may change is an annotation."""
    labels = {
        "alertname": "Netmon" + event.kind.removeprefix("netmon_").title().replace("_", ""),
        "service": "netmon",
        "instance": _instance(page_url),
        "alert_id": event.id,
        "incident": event.incident,
        "kind": event.kind,
        "severity": event.severity,
        "source": event.source,
        "target": event.target,
        "area": event.area,
    }
    annotations = {
        "summary": event.message,
        "since": _rfc3339(event.since),
        "knock_on": "true" if event.knock_on else None,
        "confidence": None if event.confidence is None else f"{event.confidence:.6g}",
    }
    return {
        "labels": {name: value for name, value in labels.items() if value},
        "annotations": {name: value for name, value in annotations.items() if value},
        "startsAt": _rfc3339(starts),
        "endsAt": _NOT_ENDED if ends is None else _rfc3339(ends),
        "generatorURL": _page_of(event, page_url),
    }


def webhook_body(events: Sequence[Event], receiver: str, page_url: str) -> Json:
    """What Alertmanager would post for these events, which share their incident and their state."""
    alerts: list[Json] = [
        alert(event, page_url, event.since, event.time if event.state == "resolved" else None)
        | {"status": event.state, "fingerprint": _fingerprint(event, page_url)}
        for event in events
    ]
    return {
        "version": "4",
        "groupKey": f'{{}}:{{incident="{events[0].incident}"}}',
        "truncatedAlerts": 0,
        "status": events[0].state,
        "receiver": receiver,
        "groupLabels": {"incident": events[0].incident},
        "commonLabels": _common([each["labels"] for each in alerts]),
        "commonAnnotations": _common([each["annotations"] for each in alerts]),
        "externalURL": page_url,
        "alerts": alerts,
    }


def _page_of(event: Event, page_url: str) -> str:
    """Opens the page on the event's link or signal. Alertmanager refuses a fragment that follows no path."""
    page = urlsplit(page_url)
    chosen = {"source": event.source, "target": event.target} if event.source else {"signal": event.target}
    return page._replace(path=page.path or "/", fragment=urlencode(chosen) if event.target else "").geturl()


def _instance(page_url: str) -> str:
    """Tells apart the alerts of several daemons."""
    return f"{socket.gethostname()}:{urlsplit(page_url).port or 80}"


def _fingerprint(event: Event, page_url: str) -> str:
    return hashlib.sha256(f"{_instance(page_url)} {event.id}".encode()).hexdigest()[:16]


def _common(tables: Sequence[Mapping[str, str]]) -> dict[str, str]:
    return {name: value for name, value in tables[0].items() if all(table.get(name) == value for table in tables)}


def _rfc3339(time: float) -> str:
    moment = datetime.fromtimestamp(min(max(time, 0), _LAST_DAY), UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
