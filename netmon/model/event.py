"""An alert firing or resolving."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "link_lost",
    "link_appeared",
    "link_changed",
    "signal_stuck",
    "signal_stale",
    "signal_saturated",
    "signal_erratic",  # it swings far more than it ever did
    "coverage_low",  # few of the links can be watched
    "netmon_blind",  # no broker, or no data
    "heartbeat",
    "test",
]
State = Literal["firing", "resolved"]
Severity = Literal["info", "warning", "critical"]


@dataclass(frozen=True)
class Event:
    """Times are on the plant's clock: epoch seconds, or the row for an array."""

    id: str  # the alert's own: the same when it fires and when it resolves
    time: float
    kind: Kind
    state: State
    source: str | None  # None unless the alert is about a link
    target: str | None  # None where the alert is about netmon or the whole plant
    incident: str  # shared by the alerts of one physical event
    message: str  # a sentence for the operator
    since: float  # when the change began, as estimated
    severity: Severity = "warning"
    knock_on: bool = False  # an effect of another alert of its incident, and not the cause
    confidence: float | None = None
    area: str | None = None
    step_before: tuple[float, ...] = ()  # the link's step response, one value a period
    step_after: tuple[float, ...] = ()
