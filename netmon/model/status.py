"""The service's own health at one moment. It never changes once made, so any thread may read it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from netmon.model.event import Event


@dataclass(frozen=True)
class Connection:
    connected: bool = False  # and subscribed
    problem: str = ""  # one of a few fixed words, such as `password` or `certificate`; empty while all is well
    detail: str = ""  # the problem as a sentence
    connections: int = 0  # made since the start


@dataclass(frozen=True)
class Intake:
    messages: int = 0
    readings: int = 0  # decoded
    last_reading: float | None = None  # when it arrived, in epoch seconds
    queued: int = 0  # messages that wait to be decoded
    dropped: Mapping[str, int] = field(default_factory=dict)  # one of a few fixed words -> messages or readings
    clock_offsets: Mapping[str, float] = field(default_factory=dict)  # device -> seconds that its clock is ahead


@dataclass(frozen=True)
class Fits:
    finished: int = 0
    failed: int = 0
    seconds: float = 0.0  # that the finished ones took together
    last_finished: float | None = None  # epoch seconds
    workers: int = 0
    worker_restarts: int = 0
    problem: str = ""  # a sentence, such as that the cluster is gone; empty while all is well


@dataclass(frozen=True)
class Storage:
    size: int = 0  # bytes
    last_saved: float | None = None  # epoch seconds
    failures: int = 0
    problem: str = ""  # why the latest save failed; empty if it did not


@dataclass(frozen=True)
class Delivery:
    """How one subscription is doing."""

    subscription: str
    delivered: int = 0  # events
    queued: int = 0
    dropped: int = 0  # events that the receiver called invalid, or that overflowed the queue
    failures: int = 0  # attempts
    problem: str = ""  # why the latest attempt failed; empty if it did not
    alertmanager: bool = False  # it takes netmon's alerts about itself to an Alertmanager


@dataclass(frozen=True)
class Status:
    watching: bool = False  # a baseline is stored
    connection: Connection = Connection()
    intake: Intake = field(default_factory=Intake)
    fits: Fits = Fits()
    storage: Storage = Storage()
    deliveries: tuple[Delivery, ...] = ()
    alerts: tuple[Event, ...] = ()  # firing about netmon itself; those about the plant are in the snapshot
    refused: Mapping[str, int] = field(default_factory=dict)  # one of a few fixed words -> HTTP requests
