"""The daemon: the tasks that carry readings to the monitor, and its events to the disk and the receivers."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import NoReturn, TypeVar

import structlog

from netmon.model.action import Action, ActionRecord
from netmon.model.event import Event
from netmon.model.recording import Recording
from netmon.model.snapshot import Snapshot
from netmon.model.status import Status
from netmon.monitor.fits import FitRequest, FitResult, run_fit
from netmon.publish.delivery.deliveries import Deliveries
from netmon.service import store
from netmon.service.blindness import Blindness
from netmon.service.intake import Intake
from netmon.service.keeper import Keeper
from netmon.service.publisher import Publisher
from netmon.service.settings import Settings
from netmon.service.watch import FIRING, Outcome, Plant, Watch, firing_in
from netmon.service.workers import FitError, Workers

log = structlog.get_logger()

Result = TypeVar("Result")

RECENT_EVENTS = 2000
_STEP, _SAVE_EVERY = 0.25, 5.0  # seconds


class Daemon:
    """Takes over what was `found` in the state file, whose folder the caller has locked."""

    def __init__(self, settings: Settings, database: Path, found: store.Contents, page_url: str) -> None:
        self._settings = settings
        self._workers = Workers(settings.workers, settings.dask, settings.fit_timeout)
        self._keeper = Keeper(database, found)
        self._publisher = Publisher(settings.broker)
        self.deliveries = Deliveries(
            settings.all_subscriptions, self._keeper, self._publisher.publish, self._firing, page_url
        )

        plant = Plant.stored_in(found.parts)
        period = settings.period or plant.period
        self._intake = Intake(settings, period, plant.watched, found.parts)
        self._watch = Watch(partial(settings.monitor_config, signals=self._intake.signals), period, found.parts)
        self._blindness = Blindness(settings.blind_after, firing_in(found.parts))
        self._undelivered = dict(found.outbox)
        if self._watch.notes:
            copy = store.keep_copy(database)
            for note in self._watch.notes:
                log.warning(note, earlier_state=copy, kind="configuration_changed")

        # What the outside sees, which changes only once the events behind it are stored.
        self._snapshot = self._watch.snapshot
        self._own_alerts = self._blindness.firing
        self._recent = deque(found.history, RECENT_EVENTS)
        self._watching = self._snapshot.baseline is not None
        self.refused: Counter[str] = Counter()
        self.observers: list[Callable[[Snapshot, Sequence[Event]], None]] = []  # called after every step

        self._thread = ThreadPoolExecutor(1, "monitor")
        self._turn = asyncio.Lock()
        self._requests: asyncio.Queue[FitRequest] = asyncio.Queue()
        self._outcomes: list[Outcome] = []
        self._save_due = 0.0

    async def run(self, stop: asyncio.Event) -> None:
        with closing(self._keeper), self._thread, closing(self._workers):
            await self._resume_deliveries()
            async with asyncio.TaskGroup() as group:
                work = (self._intake.reader.run(), self._intake.decode(), self._fit(), self.deliveries.run())
                tasks = [group.create_task(each) for each in work]
                self._request(await self._aside(self._watch.requests))
                while not stop.is_set():
                    await self._step()
                    with suppress(TimeoutError):
                        await asyncio.wait_for(stop.wait(), _STEP)
                for task in tasks:
                    task.cancel()
            self._save_due = 0.0
            await self._step()
            await self._publisher.close()

    def snapshot(self) -> Snapshot:
        return self._snapshot

    def status(self) -> Status:
        return Status(
            self._watching,
            self._intake.connection_status(),
            self._intake.status(),
            self._workers.status,
            self._keeper.status,
            self.deliveries.status,
            self._own_alerts,
            dict(self.refused),
        )

    def problems(self) -> list[str]:
        failing = [f"{each.subscription}: {each.problem}" for each in self.deliveries.status if each.problem]
        return [*filter(None, (self._troubles() | {"fits": self._workers.status.problem}).values()), *failing]

    async def history(self) -> Sequence[Event]:
        return tuple(self._recent)

    async def trend(self, signal: str) -> Recording | None:
        return await self._aside(partial(self._watch.trend, signal))

    async def act(self, action: Action) -> ActionRecord:
        async with self._turn:
            record, events = await self._aside(partial(self._watch.act, action))
            await self._conclude(events, must_save=True)
        log.info(record.message, action=action.kind, id=record.id, note=action.note)
        return record

    async def _step(self) -> None:
        async with self._turn:
            blocks, outcomes, self._outcomes = self._intake.take(), self._outcomes, []
            events = await self._aside(partial(self._watch.advance, blocks, outcomes)) if blocks or outcomes else []
            events += self._blindness.update(self._troubles(), time.time(), time.monotonic())
            await self._conclude(events, must_save=any(each.request.purpose == "baseline" for each in outcomes))

    async def _conclude(self, events: list[Event], must_save: bool) -> None:
        """Stores what has happened, and only then tells of it. With a full disk it tells all the same."""
        snapshot = self._watch.snapshot
        if snapshot is not self._snapshot:
            self._request(await self._aside(self._watch.requests))
        letters: dict[int, store.Letter] = {}
        for event in events:
            letters |= self._keeper.record(event, self.deliveries.recipients(event))
        if events or must_save or self._keeper.delivered or time.monotonic() >= self._save_due:
            await self._save()
        self._snapshot, self._own_alerts = snapshot, self._blindness.firing
        self._recent.extend(events)
        for key, letter in letters.items():
            self.deliveries.enqueue(letter.subscription, key, letter.event)
        for observe in self.observers:
            observe(snapshot, events)

    async def _save(self) -> None:
        self._save_due = time.monotonic() + _SAVE_EVERY
        parts = self._intake.unsaved_parts()
        if (firing := (*self._blindness.firing, *self._watch.snapshot.alerts)) != self._firing():
            parts[FIRING] = firing
        # The earlier of the two clocks, so that one of them jumping ahead cannot erase the history.
        oldest = min(time.time(), self._watch.snapshot.time or 0) - self._settings.keep_history
        while self._recent and self._recent[0].time < oldest:
            self._recent.popleft()

        def write() -> bool:
            self._keeper.put(parts | self._watch.unsaved_parts())
            return self._keeper.save(forget_before=oldest)

        if await self._aside(write):
            self._watching = self._watch.snapshot.baseline is not None

    async def _resume_deliveries(self) -> None:
        known = {each.name for each in self._settings.all_subscriptions}
        for key, letter in self._undelivered.items():
            if letter.subscription in known:
                self.deliveries.enqueue(letter.subscription, key, letter.event)
            else:
                log.warning("Dropping an alert for a subscription that is gone", subscription=letter.subscription)
                await self._keeper.discard([key])
        self._undelivered.clear()

    def _request(self, requests: list[FitRequest]) -> None:
        for request in requests:
            self._requests.put_nowait(request)

    async def _fit(self) -> NoReturn:
        while True:
            request = await self._requests.get()
            result: FitResult | str
            try:
                result = await self._workers.run(partial(run_fit, request))
            except FitError as error:
                result = str(error)
            self._outcomes.append(Outcome(request, result))

    def _troubles(self) -> dict[str, str]:
        return {
            "data": self._intake.problem(),
            "overload": self._intake.overload(),
            "fits": self._workers.failure,
            "state": self._keeper.status.problem,
        }

    def _firing(self) -> tuple[Event, ...]:
        return (*self._own_alerts, *self._snapshot.alerts)

    async def _aside(self, work: Callable[[], Result]) -> Result:
        """The monitor and the store have a thread of their own: a large plant or a slow disk must not hold the loop."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)
