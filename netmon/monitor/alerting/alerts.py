"""The life of an alert, and the incident that it belongs to."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from netmon.model.event import Event, Kind, Severity
from netmon.monitor.learning.baseline import ModelKey

Subject = tuple[str | None, str | None]  # source and target: each has at most one alert

# An effect shows within this many rows of its cause.
_SPREAD = 600
_MILDER: dict[Severity, Severity] = {"critical": "warning", "warning": "info", "info": "info"}
_ABRUPT = 100  # a loss that is certain within this many rows
_TOGETHER = 8
_EARLY = 100  # and may seem to come this much before it


@dataclass(frozen=True)
class Alert:
    event: Event  # as it fired
    onset: int
    model: ModelKey | None = None  # for an alert on a link


@dataclass(eq=False)
class Incident:
    id: str
    signals: list[str]  # those that its causes name
    causes: list[tuple[Kind, str | None, str | None]]
    onset: int
    ended: int | None = None


@dataclass(eq=False)
class Alerts:
    active: dict[str, Alert] = field(default_factory=dict)  # by id
    incidents: list[Incident] = field(default_factory=list)
    shelves: list[tuple[Subject, float]] = field(default_factory=list)  # and until when
    raised: int = 0

    def about(self, source: str | None, target: str | None) -> Alert | None:
        return next((a for a in self.active.values() if (a.event.source, a.event.target) == (source, target)), None)

    def is_shelved(self, event: Event) -> bool:
        return any(subject == (event.source, event.target) for subject, _ in self.shelves)

    def fire(
        self,
        alert: Alert,
        row: int,
        downstream: Callable[[list[str]], set[str]],
        *,
        displaced_before: bool,
        displaced: bool,
    ) -> list[Event]:
        """Name the alert and file it under an incident. Its signals may be away from usual, before or since."""
        event = alert.event
        self.raised += 1
        name = hashlib.blake2b(
            repr((self.raised, event.time, event.kind, event.target)).encode(), digest_size=4
        ).hexdigest()
        self.incidents = [i for i in self.incidents if i.ended is None or row - i.ended < 4 * _SPREAD]
        ends = [end for end in (event.source, event.target) if end is not None]
        incident = next(
            (
                i
                for i in self.incidents
                if _fell_together(i, alert)
                or (
                    _is_timely(i, alert, displaced)
                    and not _is_abrupt(i, alert, row, displaced_before)
                    and event.target in downstream(i.signals)
                )
            ),
            None,
        )
        if incident is None:
            self.incidents.append(incident := Incident(f"i-{name}", [], [], alert.onset))
        knock_on = not _is_cause(incident, event)
        if not knock_on:
            incident.signals += ends
            incident.causes.append((event.kind, event.source, event.target))
            incident.ended = None
        event = replace(event, id=f"a-{name}", incident=incident.id, knock_on=knock_on)
        return self.put_back(
            replace(alert, event=replace(event, severity=_MILDER[event.severity]) if knock_on else event), event.time
        )

    def put_back(self, alert: Alert, time: float) -> list[Event]:
        self.active[alert.event.id] = alert
        return [] if self.is_shelved(alert.event) else [replace(alert.event, time=time)]

    def resolve(self, alert: Alert, row: int, time: float, message: str) -> list[Event]:
        event = self.active.pop(alert.event.id).event
        causes = {a.event.incident for a in self.active.values() if not a.event.knock_on}
        for incident in self.incidents:
            if incident.ended is None and incident.id not in causes:
                incident.ended = row
        return [] if self.is_shelved(event) else [resolved(event, time, message)]

    def unshelve(self, over: Callable[[Subject, float], bool], time: float) -> list[Event]:
        """End some shelves. Their alerts fire again if they still stand."""
        hidden = [alert.event for alert in self.active.values() if self.is_shelved(alert.event)]
        self.shelves = [shelf for shelf in self.shelves if not over(*shelf)]
        return [replace(event, time=time) for event in hidden if not self.is_shelved(event)]


def resolved(event: Event, time: float, message: str) -> Event:
    return replace(event, state="resolved", time=time, message=message)


def _fell_together(incident: Incident, alert: Alert) -> bool:
    """Signals that go silent or freeze at one moment share a gateway."""
    both = all(kind.startswith("signal_") for kind in (alert.event.kind, incident.causes[0][0]))
    return both and incident.ended is None and abs(alert.onset - incident.onset) <= _TOGETHER


def _is_timely(incident: Incident, alert: Alert, displaced: bool) -> bool:
    if incident.ended is not None and alert.event.kind != "link_changed":
        return False  # only gains take a while to come back after a repair
    if -_EARLY <= alert.onset - incident.onset <= _SPREAD:
        return True
    if incident.ended is not None:
        return displaced and incident.onset <= alert.onset <= incident.ended + _SPREAD // 2
    return displaced or any((alert.event.source, alert.event.target) == cause[1:] for cause in incident.causes)


def _is_abrupt(incident: Incident, alert: Alert, row: int, displaced_before: bool) -> bool:
    """An effect builds up slowly, unless it touches the cause and begins with it. So this is a fault of its own."""
    ends = {alert.event.source, alert.event.target}
    if alert.event.kind != "link_lost" or any(ends == {source, target} for _, source, target in incident.causes):
        return False
    apart = ends.isdisjoint(incident.signals)
    if apart and row - incident.onset <= 1.25 * _ABRUPT:
        return True
    return row - alert.onset <= _ABRUPT and not displaced_before and (apart or alert.onset - incident.onset > _EARLY)


def _is_cause(incident: Incident, event: Event) -> bool:
    """The first alert is. So is the other direction of its pipe, and a link lost where only gains had moved."""
    ends = {event.source, event.target}
    return (
        not incident.causes
        or any(ends == {source, target} for _, source, target in incident.causes)
        or (
            event.kind in ("link_lost", "link_appeared")
            and all(kind == "link_changed" for kind, _, _ in incident.causes)
        )
    )
