"""When to learn what: the first baseline, its firming up, and signals that are new or to be learned again."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from netmon.identify.basis import LagBasis
from netmon.identify.signals import why_unusable
from netmon.model.arrays import Bools
from netmon.model.knowledge import Pair
from netmon.model.recording import Recording
from netmon.model.snapshot import Learning
from netmon.monitor.changes.screen import LONGEST
from netmon.monitor.config import MonitorConfig
from netmon.monitor.fits import FitRequest
from netmon.monitor.learning.baseline import BLOCK, Baseline, Model, Switch
from netmon.monitor.learning.lesson import Syllabus
from netmon.monitor.learning.switches import given_switches, regimes_in, switches_of
from netmon.monitor.window import NEVER, Window

_FIRST_ATTEMPT = 1000
_ATTEMPT_GROWTH = 1.5
_LONGEST_LEARNING = 3  # windows
_SURE = 0.01  # the variance of a link's size, as a share of itself, at which it is well enough known
_ENOUGH = 0.8  # of the links
_FIRMING_GROWTH = 3
_FIRMING_SECONDS = 86_400
_FIRMING_WINDOWS = 30  # at most, so that a slow change cannot hide in what is learned
_FIRMING_READINGS = 6_000_000
_DELAY = 16 * BLOCK  # watching goes on for this many rows while a later lesson is being fitted
_STANDSTILL = 100
_MOST_STILL = 0.3  # of a lesson's rows
_ATTEMPTS = 3


@dataclass(eq=False)
class Order:
    """A lesson that has been asked for. It takes effect at the row `due`, whenever its result comes."""

    number: int
    start: int
    stop: int
    due: int
    switches: dict[str, tuple[Switch, ...]]  # keyed by the signals to learn
    blanks: list[tuple[str, int, int]]  # a signal's rows that are not to be learned from
    firming: bool = False
    failures: int = 0


@dataclass(eq=False)
class Plan:
    """The learner's own state."""

    length: int  # of a lesson
    attempt: int  # the row at which to try for the first baseline
    order: Order | None = None
    orders: int = 0
    last_links: list[Pair] = field(default_factory=list)
    waiting_for: str = ""
    provisional: bool = False  # the baseline is from rows unlike the live ones, and is not tested against
    wanted: dict[str, int] = field(default_factory=dict)  # signal -> the first row that it may be learned from
    retry: dict[str, int] = field(default_factory=dict)  # signal -> the row before which it is not tried again
    firming: tuple[int, int, int] | None = None  # its first row, the last one of its next lesson, and the last lesson
    troubles: list[tuple[str, int, int]] = field(default_factory=list)  # while firming: a signal's rows under an alert

    @classmethod
    def starting(cls, config: MonitorConfig, row: int) -> "Plan":
        length = config.learn or min(_FIRST_ATTEMPT, config.window)
        return cls(length, _on_block(row + length))


class Learner:
    def __init__(self, config: MonitorConfig, window: Window, plan: Plan) -> None:
        self.config, self.window, self.plan = config, window, plan

    def first_row_needed(self, row: int) -> int:
        plan = self.plan
        return min(row - plan.length - BLOCK, plan.order.start if plan.order else row, (plan.firming or (row,))[0])

    def progress(self, row: int) -> Learning:
        plan = self.plan
        to_go, window = max(0, plan.attempt - row), self.config.window
        done = max(0, plan.length - to_go)
        # How long the evidence will take is not known, so without `learn` this only nears 1.
        expected = self.config.learn or done + max(window - done, window / 4)
        if plan.order:
            waiting_for = "the fit"
        else:
            waiting_for = f"{to_go} more samples" + (f", since {plan.waiting_for}" if plan.waiting_for else "")
        return Learning(min(0.99, done / expected), waiting_for)

    def order_first(self, row: int) -> None:
        plan, start = self.plan, row - self.plan.length
        if self._is_lively(start, row):
            self._order(self._present(self.window.names, start, row), start, row, row, None)
        else:
            plan.attempt, plan.waiting_for = row + _on_block(plan.length // 4), "the plant stood still or was silent"

    def suffices(self, taught: Baseline | None, row: int) -> bool:
        """Is this good enough for the first baseline? If not, another attempt is planned."""
        plan, models = self.plan, taught.models.values() if taught else ()
        links = {(source, model.target): link for model in models for source, link in model.watched.items()}
        sure = {pair for pair, link in links.items() if link.gain_variance < _SURE}
        longest = self.config.learn or _LONGEST_LEARNING * self.config.window
        if len({model.target for model in models}) < 2:
            plan.waiting_for = "fewer than two signals have moved" if taught else plan.waiting_for
        elif plan.length >= longest:
            return self._begin_firming(row)
        elif not links:
            plan.waiting_for = "no link has shown yet"
        elif len(sure) < _ENOUGH * len(links):
            plan.waiting_for = f"only {len(sure)} of {len(links)} links are well known"
        elif len(links.keys() ^ plan.last_links) > (1 - _ENOUGH) / 2 * len(links):
            plan.waiting_for = "the links have not settled"
        else:
            return self._begin_firming(row)
        more = _on_block(round(plan.length * (_ATTEMPT_GROWTH - 1)))
        more = min(more, _on_block(longest - plan.length)) or more
        plan.length, plan.attempt, plan.last_links = min(plan.length + more, longest), row + more, sorted(links)
        return False

    def review(self, baseline: Baseline, row: int, troubled: Mapping[str, int]) -> None:
        """Ask for a lesson if one is due. The `troubled` signals have had alerts since some row, and are left be."""
        plan, start = self.plan, row - self.plan.length
        if plan.order:
            return
        learned: dict[str, list[Model]] = {}
        for model in baseline.models.values():
            learned.setdefault(model.target, []).append(model)
        due = [name for name, first in plan.wanted.items() if first <= start]
        for name in self.window.columns:
            if name in plan.wanted or name in troubled or plan.retry.get(name, 0) > row:
                continue
            if name not in learned:
                (readings,) = self.window.readings([name], start, row).T
                if np.isfinite(readings[: plan.length // 8]).any() and not why_unusable(readings):
                    due.append(name)
            elif switches := switches_of(learned[name][0]):
                seen = regimes_in(self.window, switches, start, row, self.fewest_rows)
                due += [name] if set(seen) - {model.regime for model in learned[name]} else []
        if due and self._is_lively(start, row):
            plan.retry |= dict.fromkeys(due, row + plan.length)
            self._order(due, start, row, row + _DELAY, baseline)
        elif plan.firming and row >= plan.firming[1] + LONGEST:
            first, last, lesson = plan.firming
            plan.troubles += [(name, onset, row) for name, onset in troubled.items()]
            firm = [name for name, models in learned.items() if all(model.lesson == lesson for model in models)]
            self._order(
                [name for name in firm if name not in troubled and plan.retry.get(name, 0) <= row],
                first,
                last,
                row + _DELAY,
                baseline,
                firming=True,
            )
            self._plan_firming(first, last - first, lesson)

    def firmed(self, order: Order) -> None:
        """A firming lesson has been taken in. The next one follows on from it."""
        if self.plan.firming:
            self.plan.firming = (*self.plan.firming[:2], order.number)
        else:
            self.plan.troubles.clear()

    def replan(self, first: int, row: int) -> None:
        """`learn` has changed before there was a baseline."""
        orders, self.plan = self.plan.orders, Plan.starting(self.config, first)
        self.plan.orders, self.plan.attempt = orders, max(self.plan.attempt, row)

    def keep_from_firming(self, name: str, row: int) -> None:
        """An operator has had a say on this signal, which learning it again would undo."""
        if self.plan.firming:
            self.plan.retry[name] = row + _FIRMING_WINDOWS * self.config.window + LONGEST

    def note_trouble(self, name: str, start: int, stop: int) -> None:
        if self.plan.firming:
            self.plan.troubles.append((name, start, stop))

    @property
    def fewest_rows(self) -> int:
        return max(self.plan.length // 4, 100)

    def request(self, identity: int, baseline: Baseline | None) -> FitRequest:
        assert self.plan.order
        order, config = self.plan.order, self.config
        names = tuple(self._present(self.window.names, order.start, order.stop))
        values = self.window.readings(names, order.start, order.stop)
        values[self._standstill(order.start, order.stop)] = np.nan
        for name, start, stop in order.blanks:
            if name in names:
                values[max(0, start - order.start) : max(0, stop - order.start), names.index(name)] = np.nan
        syllabus = Syllabus(
            number=order.number,
            basis=baseline.basis if baseline else LagBasis.for_rows(max(len(values), config.window)),
            switches={name: switches for name, switches in order.switches.items() if name in names},
            profiles={name: p for name, p in baseline.profiles.items() if name in names} if baseline else {},
            gates=config.gates,
            fewest_rows=self.fewest_rows,
        )
        return FitRequest(identity, Recording(names, values, config.period), config.knowledge, syllabus)

    def give_up(self, reason: str) -> bool:
        """Count a failure of the lesson that was ordered. Was it the last try?"""
        assert self.plan.order
        self.plan.order.failures += 1
        self.plan.waiting_for = f"the fit failed: {reason}"
        return self.plan.order.failures >= _ATTEMPTS

    def _order(
        self, names: list[str], start: int, stop: int, due: int, baseline: Baseline | None, firming: bool = False
    ) -> None:
        plan = self.plan
        found = {model.target: switches_of(model) for model in baseline.models.values()} if baseline else {}
        switches = {
            name: tuple(dict.fromkeys((*found.get(name, ()), *given_switches(self.config, name)))) for name in names
        }
        plan.orders += 1
        plan.order = Order(plan.orders, start, stop, due, switches, list(plan.troubles) if firming else [], firming)

    def _standstill(self, start: int, stop: int) -> Bools:
        """The rows of each long spell in which nothing moved. They teach nothing."""
        still = self.window.stretch(self._present(self.window.names, start, stop), start, stop).flat.min(
            axis=0, initial=NEVER
        )
        rows = np.zeros(stop - start, bool)
        for end in np.flatnonzero((still >= _STANDSTILL) & (np.r_[still[1:], 0] <= still)):
            rows[max(0, end - still[end]) : end + 1] = True
        return rows

    def _is_lively(self, start: int, stop: int) -> bool:
        return bool(self._standstill(start, stop).mean() < _MOST_STILL)

    def _present(self, names: Collection[str], start: int, stop: int) -> list[str]:
        ages = self.window.stretch(list(names), stop - 1, stop).age[:, 0]
        return [name for name, age in zip(names, ages, strict=True) if age < stop - start]

    def _begin_firming(self, row: int) -> bool:
        self._plan_firming(row - self.plan.length, self.plan.length, self.plan.orders)
        return True

    def _plan_firming(self, first: int, learned: int, lesson: int) -> None:
        # A day of slow samples is too few to matter, so a slow plant firms up for longer.
        rows = max(_FIRMING_SECONDS / self.config.period, _FIRMING_GROWTH * self.plan.length)
        signals = max(1, len(self._present(self.window.names, first, first + learned)))
        rows = int(
            min(rows, _FIRMING_GROWTH * learned, _FIRMING_WINDOWS * self.config.window, _FIRMING_READINGS / signals)
        )
        self.plan.firming = (first, first + rows, lesson) if rows > 1.5 * learned else None


def _on_block(row: int) -> int:
    return -(-row // BLOCK) * BLOCK
