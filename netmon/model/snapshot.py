"""The monitor's view of the plant at one moment. It never changes once made, so any thread may read it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from netmon.model.action import ActionRecord
from netmon.model.event import Event
from netmon.model.signal import SignalInfo
from netmon.model.topology import Topology

Health = Literal["ok", "learning", "left_out", "stuck", "stale", "saturated", "erratic"]
LinkState = Literal["present", "lost", "appeared", "changed", "switched_off"]


@dataclass(frozen=True)
class Learning:
    progress: float  # 0 to 1
    waiting_for: str  # what holds it up, in words


@dataclass(frozen=True)
class SignalStatus:
    name: str
    health: Health
    reason: str = ""  # why it is not ok
    info: SignalInfo = field(default_factory=SignalInfo)


@dataclass(frozen=True)
class LinkStatus:
    """A link of the baseline, or one that has appeared since."""

    source: str
    target: str
    state: LinkState
    evidence: float  # for a change, as a share of what raises an alert
    noticed_within: float | None  # seconds until its loss would be noticed; None if it would not be
    unwatched_because: str = ""


@dataclass(frozen=True)
class Snapshot:
    time: float | None = None  # of the newest row
    rows: int = 0
    learning: Learning | None = None  # None once there is a baseline
    baseline: Topology | None = None
    topology: Topology | None = None  # from the newest window
    signals: tuple[SignalStatus, ...] = ()
    links: tuple[LinkStatus, ...] = ()
    alerts: tuple[Event, ...] = ()  # those firing now
    dropped: Mapping[str, int] = field(default_factory=dict)  # reason -> readings that got no place in a row
    skipped_fits: int = 0
    failed_fits: int = 0
    overload_rows: int = 0  # rows that could not be held back any longer for a late fit
    watched_share: float | None = None  # of the baseline's links, those whose loss would be noticed
    shelved: tuple[Event, ...] = ()  # would be firing, but for an operator's word
    actions: tuple[ActionRecord, ...] = ()  # the latest, oldest first
