"""The monitor: rows and actions in, events and fit requests out. It has no I/O and no clock.

Everything that bears on an event happens at a fixed row. So the events depend on the rows alone: not on how they were
split into blocks, and not on how long a fit took.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from netmon.model.action import Action, ActionRecord
from netmon.model.errors import NetmonError
from netmon.model.event import Event
from netmon.model.recording import Recording
from netmon.model.signal import SignalInfo
from netmon.model.snapshot import SignalStatus, Snapshot
from netmon.model.topology import Topology
from netmon.monitor import state, status
from netmon.monitor.actions import Deed, Desk
from netmon.monitor.alerts import Alerts, resolved
from netmon.monitor.backgrounds import LEVEL_ROWS
from netmon.monitor.baseline import BLOCK, Baseline, Lesson, Model
from netmon.monitor.config import MonitorConfig
from netmon.monitor.fits import FitRequest, FitResult
from netmon.monitor.learner import Learner, Plan
from netmon.monitor.profile import Profile
from netmon.monitor.reconcile import reconcile
from netmon.monitor.screen import LONGEST
from netmon.monitor.sentry import Sentry
from netmon.monitor.state import Head, Saved
from netmon.monitor.switches import RECOVERY
from netmon.monitor.window import Clock, Window

REVIEW = 512  # rows between the slow checks: coverage, and whether anything is to be learned
_SCAN_READINGS = 60_000  # the screen takes about this many at once
_HELD_READINGS = 20_000_000
_LONGEST_GAP = 2 * LONGEST  # a longer one counts as this long: nothing looks back across it


class Monitor:
    def __init__(self, config: MonitorConfig) -> None:
        self.config = config
        self.notes: list[str] = []  # what a changed configuration could not keep
        self._window, self._clock = Window(), Clock(config.period, [])
        self._learner = Learner(config, self._window, Plan.starting(config, 0))
        self._sentry: Sentry | None = None
        self._deeds: list[Deed] = []
        self._row = 0  # the rows before this one have been judged
        self._counts: Counter[str] = Counter()
        self._waiting: list[Event] = []
        self._topology: Topology | None = None
        self._shown: tuple[int, Topology] | None = None
        self._requests = 0
        self._lesson: tuple[int, int] | None = None  # the request that is out for a lesson, and the lesson's number
        self._taught: tuple[int, Baseline | None] | None = None  # its result; None if it has failed for good
        self._survey: int | None = None  # the request that is out for a topology
        self._surveyed = 0
        self._stored: dict[str, object] = {}
        self._stored_end = 0

    @property
    def held(self) -> int:
        """How many rows wait for a fit."""
        return max(0, self._window.end - self._row - BLOCK)

    @property
    def watching(self) -> bool:
        return self._sentry is not None

    def feed(self, block: Recording) -> list[Event]:
        """Take in more rows. A block that does not start where the last one ended follows a gap."""
        window, period = self._window, self.config.period
        if not len(block.values):
            return []
        if gap := round((block.start - self._clock.time_of(window.end)) / period) if self._clock.jumps else 0:
            window.append((), np.empty((gap if 0 < gap < _LONGEST_GAP else _LONGEST_GAP if gap > 0 else 32, 0)))
        self._clock.set(window.end, block.start)
        window.append(block.names, block.values)
        return self._advance()

    def act(self, action: Action) -> tuple[ActionRecord, list[Event]]:
        if self._sentry is None:
            raise NetmonError("netmon is still learning, so there is nothing to act on yet")
        return Desk(self._sentry, self._deeds, self._row).act(action)

    def hold_as_provisional(self) -> None:
        """Show the baseline, but test nothing against it until it has been learned again from the rows to come."""
        plan = self._learner.plan
        plan.provisional, plan.firming = True, None
        plan.wanted = dict.fromkeys(self._window.names, self._window.end)

    def take_requests(self) -> list[FitRequest]:
        """The fits that are wanted now. Hand each one's result to `deliver`, or tell `fail` why there is none."""
        requests, order, every = [], self._learner.plan.order, self.config.every
        if order and order.number not in (self._lesson and self._lesson[1], self._taught and self._taught[0]):
            self._requests += 1
            self._lesson = (self._requests, order.number)
            requests.append(self._learner.request(self._requests, self._sentry and self._sentry.baseline))
        if every and self._sentry and self._survey is None and (due := (self._row - self._surveyed) // every):
            self._counts["skipped_fits"] += due - 1
            self._requests += 1
            self._survey, self._surveyed = self._requests, self._surveyed + due * every
            requests.append(FitRequest(self._requests, self.recent(self.config.window), self.config.knowledge))
        return requests

    def deliver(self, result: FitResult) -> list[Event]:
        if isinstance(result.found, Topology):
            if result.id == self._survey:
                self._survey, self._topology = None, result.found
        elif self._lesson and result.id == self._lesson[0]:
            self._taught, self._lesson = (self._lesson[1], result.found), None
        return self._advance()

    def fail(self, request: int, reason: str) -> list[Event]:
        """A fit has failed. A lesson is asked for again, and a topology waits for its next turn."""
        self._counts["failed_fits"] += 1
        if request == self._survey:
            self._survey = None
        elif self._lesson and request == self._lesson[0]:
            number, self._lesson, order = self._lesson[1], None, self._learner.plan.order
            if order and order.number == number and self._learner.give_up(reason):
                self._taught = (number, None)
        return self._advance()

    def recent(self, rows: int, names: Sequence[str] | None = None) -> Recording:
        window = self._window
        known = tuple(name for name in (window.names if names is None else names) if name in window.columns)
        start = max(window.first, window.end - rows)
        begun = self._clock.time_of(window.end - 1) - (window.end - 1 - start) * self.config.period
        return Recording(known, window.readings(known, start, window.end), self.config.period, begun)

    def snapshot(self) -> Snapshot:
        sentry, window = self._sentry, self._window
        if sentry is None:
            infos = self.config.signals
            signals = tuple(
                SignalStatus(name, "learning", info=infos.get(name) or SignalInfo()) for name in window.columns
            )
            watching: dict = {
                "learning": self._learner.progress(self._row),
                "signals": signals,
                "topology": self._topology,
            }
        else:
            if self._shown is None or self._shown[0] != sentry.revision:
                self._shown = (sentry.revision, sentry.baseline.topology(self.config.period))
            links, alerts = status.link_statuses(sentry, self._row), [a.event for a in sentry.alerts.active.values()]
            watching = {
                "baseline": self._shown[1],
                "topology": self._topology or self._shown[1],
                "signals": status.signal_statuses(sentry),
                "links": links,
                "watched_share": status.watched_share(links),
                "alerts": tuple(event for event in alerts if not sentry.alerts.is_shelved(event)),
                "shelved": tuple(event for event in alerts if sentry.alerts.is_shelved(event)),
                "actions": tuple(deed.record for deed in self._deeds),
            }
        time = self._clock.time_of(window.end - 1) if window.end else None
        return Snapshot(time=time, rows=window.end, **watching, **self._counts)

    def save(self, whole: bool = False) -> Saved:
        """What has changed since the last call, or with `whole` everything."""
        config, window, sentry = self.config, self._window, self._sentry
        head = Head(
            *(config.period, config.knowledge, config.gates, config.learn, window.names, self._row, window.end),
            *(self._clock.jumps, self._learner.plan, dict(self._counts)),
        )
        parts: dict[str, object] = {"head": head}
        if sentry:
            baseline = sentry.baseline
            head.basis, head.left_out, head.alerts = baseline.basis, baseline.left_out, sentry.alerts
            head.profiles, head.models = list(baseline.profiles), list(baseline.models)
            head.attention, head.ailments = sentry.watch.attention, sentry.health.ailments
            head.deeds = [deed.record.id for deed in self._deeds]
            parts |= {f"profile/{name}": profile for name, profile in baseline.profiles.items()}
            parts |= {state.model_part(key): model for key, model in baseline.models.items()}
            parts |= {f"lesson/{number}": lesson for number, lesson in baseline.lessons.items()}
            parts |= {f"action/{deed.record.id}": deed for deed in self._deeds}
        # All but the head are frozen, so one that is the same object has not changed.
        stored, start = ({}, window.first) if whole else (self._stored, max(self._stored_end, window.first))
        changed: dict[str, bytes | None] = dict.fromkeys(stored.keys() - parts.keys())
        changed |= {name: state.encode(part) for name, part in parts.items() if stored.get(name) is not part}
        self._stored, self._stored_end = parts, window.end
        rows = Recording(
            window.names, window.readings(window.names, start, window.end), config.period, start * config.period
        )
        return Saved(changed, rows, (window.first - 1) * config.period)

    @classmethod
    def restore(cls, config: MonitorConfig, parts: Mapping[str, bytes], rows: Iterable[Recording]) -> "Monitor":
        monitor, head = cls(config), state.decode(parts, "head", Head)
        monitor._stored = dict.fromkeys(parts)
        same_period = abs(head.period / config.period - 1) < 1e-6
        window = monitor._window = _stored_window(head, rows if same_period else ())
        monitor._row, monitor._surveyed, monitor._stored_end = head.row, head.row, window.end
        monitor._clock, monitor._counts = Clock(config.period, head.jumps), Counter(head.counts)
        monitor._learner = Learner(config, window, head.plan)
        if head.basis:
            baseline = Baseline(head.basis, left_out=head.left_out)
            baseline.profiles = {name: state.decode(parts, f"profile/{name}", Profile) for name in head.profiles}
            baseline.models = {key: state.decode(parts, state.model_part(key), Model) for key in head.models}
            monitor._deeds = [state.decode(parts, f"action/{name}", Deed) for name in head.deeds]
            baseline.lessons = {
                n: state.decode(parts, f"lesson/{n}", Lesson) for n in monitor._lessons_in_use(baseline)
            }
            sentry = Sentry(config, window, monitor._clock, monitor._learner, baseline, head.alerts, head.ailments)
            monitor._sentry, sentry.watch.attention = sentry, head.attention
            sentry.refresh()
            monitor._surveyed -= config.every or 0
        if not same_period:
            note = f"the period has changed from {head.period:g} s to {config.period:g} s, so all is learned again"
            ended = monitor._sentry.alerts.active.values() if monitor._sentry else ()
            monitor._waiting = [
                resolved(a.event, Clock(head.period, head.jumps).time_of(head.row), f"Ended: {note}.") for a in ended
            ]
            monitor.notes, monitor._sentry, monitor._deeds, monitor._clock.jumps = [note], None, [], []
            monitor._row = window.end // BLOCK * BLOCK
            monitor._learner.plan = Plan.starting(config, window.end)
        elif monitor._sentry:
            monitor.notes, monitor._waiting = reconcile(monitor._sentry, head, monitor._row)
        elif head.learn != config.learn:
            monitor._learner.replan(window.first, monitor._row)
        return monitor

    def _advance(self) -> list[Event]:
        events, self._waiting = self._waiting, []
        learner, window = self._learner, self._window
        # A row is judged once the next has come, which tells a spike from a step.
        last, signals = (window.end - 1) // BLOCK * BLOCK, max(1, len(window.columns))
        while True:
            order = learner.plan.order
            if order and self._taught and self._taught[0] == order.number and self._row >= order.due:
                events += self._apply(self._taught[1])
                continue
            late = order is not None and self._row >= order.due
            if self._row >= last or (late and self.held <= max(_HELD_READINGS // signals, 2 * LONGEST)):
                break
            limit = min(last, (self._row // REVIEW + 1) * REVIEW, order.due if order and not late else last)
            before = self._row
            if self._sentry:
                events += self._watch(
                    self._sentry, limit, min(last, limit + _SCAN_READINGS // signals // REVIEW * REVIEW)
                )
            else:
                self._row = limit if order else min(limit, learner.plan.attempt)
                if not order and self._row >= learner.plan.attempt:
                    learner.order_first(self._row)
            if late:
                self._counts["overload_rows"] += self._row - before
        span = self._sentry.baseline.basis.span if self._sentry else 0
        reach = max(self.config.window, LONGEST + max(LEVEL_ROWS + span, LONGEST // 3 + RECOVERY) + 8 * BLOCK)
        window.forget_before(min(self._row - reach, learner.first_row_needed(self._row)))
        self._clock.forget_before(window.first)
        return events

    def _watch(self, sentry: Sentry, limit: int, available: int) -> list[Event]:
        """Go on to the next row at which something happens."""
        for _, until in sentry.alerts.shelves:
            blocks = np.ceil((until - self._clock.time_of(self._row)) / self.config.period / BLOCK)
            limit = min(limit, self._row + BLOCK * max(1, int(blocks)))
        row = self._row = sentry.next_row(self._row, limit, available)
        now = self._clock.time_of(row)
        events = sentry.check(row, review=row % REVIEW == 0)
        events += sentry.alerts.unshelve(lambda _, until: until <= now, now)
        if row % REVIEW == 0:
            self._learner.review(sentry.baseline, row, sentry.troubled())
        return events

    def _apply(self, taught: Baseline | None) -> list[Event]:
        learner, order = self._learner, self._learner.plan.order
        assert order
        learner.plan.order = self._taught = None
        if self._sentry is None:
            if learner.suffices(taught, self._row) and taught:
                self._sentry = Sentry(self.config, self._window, self._clock, learner, taught, Alerts(), {})
                self._topology, self._surveyed = None, self._row
            elif taught:
                self._topology = taught.topology(self.config.period)
            return []
        if taught is None:
            return []
        baseline = self._sentry.baseline
        events = self._sentry.install(taught, order.switches, self._row, firming=order.firming)
        baseline.lessons = {number: baseline.lessons[number] for number in self._lessons_in_use(baseline)}
        if order.switches.keys() >= baseline.profiles.keys():
            learner.plan.provisional = False
        if order.firming:
            learner.firmed(order)
        return events

    def _lessons_in_use(self, baseline: Baseline) -> list[int]:
        return sorted({m.lesson for m in [*baseline.models.values(), *(m for d in self._deeds for m in d.models)]})


def _stored_window(head: Head, blocks: Iterable[Recording]) -> Window:
    """Rows that were not stored are a gap."""
    window = None
    for block in blocks:
        first = round(block.start / head.period)
        window = window or Window(first, head.names)
        window.append((), np.empty((max(0, min(first, head.end) - window.end), 0)))
        window.append(block.names, block.values[max(0, window.end - first) : max(0, head.end - first)])
    window = window or Window(head.end, head.names)
    window.append((), np.empty((max(0, head.end - window.end), 0)))
    return window
