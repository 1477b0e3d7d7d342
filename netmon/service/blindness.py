"""Alerts about netmon itself, so that it never falls silent without saying so."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import replace

from netmon.model.event import Event

# Each cause, with how its alert begins and how it ends.
_WORDING = {
    "data": ("netmon is blind", "netmon receives data again."),
    "overload": ("netmon is overloaded", "netmon keeps up with the data again."),
    "fits": ("netmon cannot fit its models", "netmon fits its models again."),
    "state": ("netmon would lose its work in a restart", "netmon saves its state again."),
}


class Blindness:
    """A problem fires once it has lasted `patience` seconds, and resolves when it is gone."""

    def __init__(self, patience: float, firing: Iterable[Event] = ()) -> None:
        self._patience = patience
        self._began: dict[str, float] = {}
        self._firing = {event.id.partition("-")[0]: event for event in firing if event.kind == "netmon_blind"}

    @property
    def firing(self) -> tuple[Event, ...]:
        return tuple(self._firing.values())

    def update(self, problems: Mapping[str, str], now: float, uptime: float) -> list[Event]:
        """`problems` gives each cause's sentence, empty if all is well. `uptime` is on a clock that never jumps."""
        events = []
        for cause, (beginning, ending) in _WORDING.items():
            if not (problem := problems[cause]):
                self._began.pop(cause, None)
                if fired := self._firing.pop(cause, None):
                    events.append(replace(fired, state="resolved", time=max(now, fired.time), message=ending))
                continue
            lasted = uptime - self._began.setdefault(cause, uptime)
            if lasted >= self._patience and cause not in self._firing:
                name, message = f"{cause}-{secrets.token_hex(4)}", f"{beginning}: {problem}."
                event = Event(name, now, "netmon_blind", "firing", None, None, name, message, now - lasted, "critical")
                self._firing[cause] = event
                events.append(event)
        return events
