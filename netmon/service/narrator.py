"""Tells the log, and systemd, what the daemon is doing."""

import time
from collections.abc import Sequence, Set

import structlog

from netmon.model.duration import format_duration
from netmon.model.event import Event
from netmon.model.snapshot import Snapshot
from netmon.service.daemon import Daemon
from netmon.service.systemd import notify

log = structlog.get_logger()

_PROGRESS_STEP, _PROGRESS_SECONDS = 0.1, 60
_CLOCK_JUMP = 5  # seconds


class Narrator:
    """Call it after each of the daemon's steps, so that the watchdog is fed only while all of them go round."""

    def __init__(self, daemon: Daemon, named: Set[str]) -> None:
        """`named` are the signals that the settings speak of."""
        self._daemon, self._named = daemon, named
        self._wrong_clocks: set[str] = set()
        self._last = Snapshot()
        self._progress, self._progress_due, self._notify_due = 0.0, 0.0, 0.0
        self._clock_offset = time.time() - time.monotonic()

    def __call__(self, snapshot: Snapshot, events: Sequence[Event]) -> None:
        now, last, self._last = time.monotonic(), self._last, snapshot
        if learning := snapshot.learning:
            if learning.progress >= self._progress + _PROGRESS_STEP or now >= self._progress_due:
                self._progress, self._progress_due = learning.progress, now + _PROGRESS_SECONDS
                log.info("Learning", progress=f"{learning.progress:.0%}", waiting_for=learning.waiting_for)
        elif (baseline := snapshot.baseline) and not last.baseline:
            couplings = len(baseline.instant_links)
            log.info("Watching", signals=len(baseline.signals), links=len(baseline.links), same_sample_links=couplings)
            if unheard := sorted(self._named - set(baseline.signals)):
                log.warning("The settings name signals that have not been heard; check their spelling", names=unheard)
        if snapshot.skipped_fits > last.skipped_fits and last.time is not None:
            log.warning("Fits are behind; skipping to the newest window", skipped=snapshot.skipped_fits)

        for event in events:
            tell = log.warning if event.state == "firing" else log.info
            tell(event.message, kind=event.kind, state=event.state, id=event.id, incident=event.incident)

        if now >= self._notify_due:
            self._notify_due = now + 1
            self._tell_of_clocks()
            doing = f"Learning, {learning.progress:.0%}" if learning else f"Watching, {len(snapshot.alerts)} alerts"
            notify(WATCHDOG=1, STATUS="; ".join([doing, *self._daemon.problems()]))

    def _tell_of_clocks(self) -> None:
        before, self._clock_offset = self._clock_offset, time.time() - time.monotonic()
        if abs(jump := self._clock_offset - before) > _CLOCK_JUMP:
            log.warning("The system clock jumped", **_shift(jump))
        offsets = self._daemon.status().intake.clock_offsets
        for device in offsets.keys() - self._wrong_clocks:
            log.warning("A device's clock is off; netmon corrects for it", device=device, **_shift(offsets[device]))
        self._wrong_clocks = set(offsets)


def _shift(seconds: float) -> dict[str, str]:
    return {"direction": "ahead" if seconds > 0 else "back", "by": format_duration(abs(seconds))}
