"""The monitor: rows and actions in, events and fit requests out. It has no I/O and no clock.

Everything that bears on an event happens at a fixed row. So the events depend on the rows alone: not on how they were
split into blocks, and not on how long a fit took.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from netmon.identify.predictor import NetworkFit, Predictor
from netmon.model.action import Action, ActionRecord
from netmon.model.errors import NetmonError
from netmon.model.event import Event
from netmon.model.recording import Recording
from netmon.model.snapshot import Snapshot
from netmon.model.topology import Topology
from netmon.monitor import state, status
from netmon.monitor.alerting.actions import Deed, Desk
from netmon.monitor.alerting.alerts import Alerts
from netmon.monitor.changes.backgrounds import LEVEL_ROWS
from netmon.monitor.changes.screen import LONGEST
from netmon.monitor.config import MonitorConfig
from netmon.monitor.fits import FitRequest, FitResult
from netmon.monitor.learning.baseline import BLOCK, Baseline
from netmon.monitor.learning.learner import Learner, Plan
from netmon.monitor.learning.switches import RECOVERY
from netmon.monitor.reconcile import reconcile, start_again
from netmon.monitor.sentry import Sentry
from netmon.monitor.state import Head, Saved
from netmon.monitor.window import Clock, Window

REVIEW = 512  # rows between the slow checks: coverage, and whether anything is to be learned
_SCAN_READINGS = 60_000  # the screen takes about this many at once
_HELD_READINGS = 20_000_000
_SETBACK_GAP = 32  # stands for a clock that was set back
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
        self._predictors: Mapping[str, Predictor] = {}  # that go with it, for the next fit to start from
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
            window.skip(skipped := min(gap, _LONGEST_GAP) if gap > 0 else _SETBACK_GAP)
            self._surveyed += skipped  # no fit was due in an outage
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
            requests.append(self._learner.request(self._requests, self._sentry.baseline if self._sentry else None))
        if every and self._sentry and self._survey is None and (due := (self._row - self._surveyed) // every) > 0:
            self._counts["skipped_fits"] += due - 1
            self._requests += 1
            self._survey, self._surveyed = self._requests, self._surveyed + due * every
            rows = self.recent(self.config.window)
            requests.append(FitRequest(self._requests, rows, self.config.knowledge, earlier=self._predictors))
        return requests

    def deliver(self, result: FitResult) -> list[Event]:
        if isinstance(result.found, NetworkFit):
            if result.id == self._survey:
                self._survey, self._topology, self._predictors = None, result.found.topology, result.found.predictors
        elif self._lesson and result.id == self._lesson[0]:
            self._taught, self._lesson = (self._lesson[1], result.found), None
        return self._advance()

    def fail(self, request: int, reason: str) -> list[Event]:
        """A fit has failed. A lesson is asked for again, and a topology waits for its next turn."""
        self._counts["failed_fits"] += 1
        if request == self._survey:
            self._survey, self._predictors = None, {}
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
        window, counts = self._window, self._counts
        view = Snapshot(
            time=self._clock.time_of(window.end - 1) if self._clock.jumps else None,
            rows=window.end,
            topology=self._topology,
            actions=tuple(deed.record for deed in self._deeds),
            skipped_fits=counts["skipped_fits"],
            failed_fits=counts["failed_fits"],
            overload_rows=counts["overload_rows"],
        )
        if self._sentry:
            return status.while_watching(view, self._sentry, self._row)
        return status.while_learning(view, self._learner, self._row)

    def save(self, whole: bool = False) -> Saved:
        """What has changed since the last call, or with `whole` everything."""
        window, period = self._window, self.config.period
        parts = state.parts_of(self._learner, self._clock, self._sentry, self._deeds, self._row, self._counts)
        # All but the head are frozen, so one that is the same object has not changed.
        stored, start = ({}, window.first) if whole else (self._stored, max(self._stored_end, window.first))
        changed: dict[str, bytes | None] = dict.fromkeys(stored.keys() - parts.keys())
        changed |= {name: state.encode(part) for name, part in parts.items() if stored.get(name) is not part}
        self._stored, self._stored_end = parts, window.end
        rows = Recording(window.names, window.readings(window.names, start, window.end), period, start * period)
        return Saved(changed, rows, (window.first - 1) * period)

    @classmethod
    def restore(cls, config: MonitorConfig, parts: Mapping[str, bytes], rows: Iterable[Recording]) -> "Monitor":
        monitor, head = cls(config), state.decode(parts, "head", Head)
        monitor._stored = dict.fromkeys(parts)
        if abs(head.period / config.period - 1) > 1e-6:
            note, monitor._waiting = start_again(head, config)
            monitor.notes = [note]
            # The rows go on being counted, so that the stored ones fall behind and are dropped.
            first = math.ceil((head.end * head.period / config.period + _LONGEST_GAP) / BLOCK) * BLOCK
            monitor._window, monitor._row = Window(first, head.names), first
            monitor._learner = Learner(config, monitor._window, Plan.starting(config, first))
            return monitor
        window = monitor._window = state.window_of(head, rows)
        monitor._row, monitor._stored_end = head.row, window.end
        monitor._surveyed = head.row - (config.every or 0)
        monitor._clock, monitor._counts = Clock(config.period, head.jumps), Counter(head.counts)
        monitor._learner = Learner(config, window, head.plan)
        if head.basis:
            monitor._sentry, monitor._deeds = state.sentry_of(head, parts, monitor._learner, monitor._clock)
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
            blocks = math.ceil((until - self._clock.time_of(self._row)) / self.config.period / BLOCK)
            limit = min(limit, self._row + BLOCK * max(1, blocks))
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
                self._sentry = Sentry(learner, self._clock, taught, Alerts(), {})
                self._topology, self._surveyed = None, self._row
            elif taught:
                self._topology = taught.topology(self.config.period)
            return []
        if taught is None:
            return []
        baseline = self._sentry.baseline
        events = self._sentry.install(taught, order.switches, self._row, firming=order.firming)
        baseline.lessons = {number: baseline.lessons[number] for number in state.lessons_in_use(baseline, self._deeds)}
        if order.switches.keys() >= baseline.profiles.keys():
            learner.plan.provisional = False
        if order.firming:
            learner.firmed(order)
        return events
