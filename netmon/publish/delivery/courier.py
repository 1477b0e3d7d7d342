"""One subscription's queue, and the task that empties it. Each event arrives at least once, and in order."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, takewhile
from typing import NamedTuple, NoReturn, Protocol

import structlog

from netmon.model.event import Event, Kind
from netmon.model.status import Delivery
from netmon.publish.delivery.http import DeliveryError, RejectedError, in_time
from netmon.publish.delivery.receivers import Receiver
from netmon.publish.delivery.subscription import Subscription

QUEUE_LIMIT = 10_000  # past it, the oldest event is dropped
BATCH_LIMIT = 50
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 60.0

log = structlog.get_logger()


class Outbox(Protocol):
    """Keeps each subscription's events, under keys of its own, through a crash."""

    async def discard(self, keys: Sequence[int]) -> None:
        """Forgets events that need no more delivering."""


class Parcel(NamedTuple):
    key: int | None  # None where the outbox could not store it
    event: Event


def notice(kind: Kind, identity: str, message: str) -> Event:
    """An event about delivery itself."""
    now = time.time()
    return Event(identity, now, kind, "firing", None, None, identity, message, since=now, severity="info")


class Courier:
    def __init__(self, subscription: Subscription, receiver: Receiver, outbox: Outbox) -> None:
        self._subscription, self._receiver, self._outbox = subscription, receiver, outbox
        self._queue: deque[Parcel] = deque()
        self._finished: list[Parcel] = []  # which the outbox has yet to hear of
        self._wake = asyncio.Event()
        self._status = Delivery(subscription.name, alertmanager=subscription.tells_alertmanager)
        self._repeat_due = 0.0 if receiver.repeat_every < math.inf else math.inf
        self._heartbeat_due = 0.0 if subscription.heartbeat else math.inf

    @property
    def status(self) -> Delivery:
        return replace(self._status, queued=len(self._queue))

    def enqueue(self, parcel: Parcel) -> None:
        self._queue.append(parcel)
        if len(self._queue) > QUEUE_LIMIT:
            self._finished.append(self._queue.popleft())
            self._status = replace(self._status, dropped=self._status.dropped + 1)
        self._wake.set()

    async def run(self) -> NoReturn:
        pause = FIRST_PAUSE
        while True:
            await self._wait_for_work()
            try:
                await self._send_next()
                pause = FIRST_PAUSE
            except DeliveryError:
                await asyncio.sleep(pause)
                pause = min(2 * pause, LONGEST_PAUSE)
            await self._tell_outbox()

    async def test(self, event: Event) -> str:
        """Fires and resolves the event past the queue, and gives the problem, if any.

        The status does not keep that problem: nothing tries again, so it would outlast the receiver's mending.
        """
        try:
            for each in (event, replace(event, state="resolved")):
                async with in_time():
                    await self._receiver.send([each])
                self._note_delivered(1)
        except DeliveryError as error:
            self._status = replace(self._status, failures=self._status.failures + 1)
            return str(error)
        return ""

    async def _send(self, events: Sequence[Event]) -> None:
        try:
            async with in_time():
                await self._receiver.send(events)
        except DeliveryError as error:
            if str(error) != self._status.problem:
                log.warning("Cannot deliver alerts", subscription=self._subscription.name, problem=str(error))
            self._status = replace(self._status, failures=self._status.failures + 1, problem=str(error))
            raise
        self._note_delivered(len(events))

    def _note_delivered(self, count: int) -> None:
        if self._status.problem:
            log.info("Alerts are delivered again", subscription=self._subscription.name)
        self._status = replace(self._status, delivered=self._status.delivered + count, problem="")

    async def _wait_for_work(self) -> None:
        while not self._queue and (idle := min(self._repeat_due, self._heartbeat_due) - time.monotonic()) > 0:
            self._wake.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(idle if idle < math.inf else None):
                    await self._wake.wait()

    async def _send_next(self) -> None:
        now = time.monotonic()
        if self._queue:
            await self._send_batch()
        elif self._subscription.heartbeat and self._heartbeat_due <= min(now, self._repeat_due):
            await self._send([notice("heartbeat", "heartbeat", "netmon is running.")])
            self._heartbeat_due = now + self._subscription.heartbeat
        else:
            await self._send([])
            self._repeat_due = now + self._receiver.repeat_every

    async def _send_batch(self) -> None:
        first = self._queue[0].event
        oldest = islice(self._queue, BATCH_LIMIT)
        batch = list(takewhile(lambda p: (p.event.incident, p.event.state) == (first.incident, first.state), oldest))
        try:
            await self._send([parcel.event for parcel in batch])
        except RejectedError:
            refused = [parcel.event.id for parcel in batch]
            log.error("The receiver will not take these alerts", subscription=self._subscription.name, dropped=refused)
            self._status = replace(self._status, dropped=self._status.dropped + len(batch))
        for parcel in batch:
            if self._queue and self._queue[0] is parcel:  # unless an overflow took it meanwhile
                self._finished.append(self._queue.popleft())

    async def _tell_outbox(self) -> None:
        finished, self._finished = self._finished, []
        if keys := [parcel.key for parcel in finished if parcel.key is not None]:
            await self._outbox.discard(keys)
