"""The three kinds of destination."""

import math
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Protocol

from netmon.model.event import Event
from netmon.publish.delivery.bodies import Json, alert, webhook_body
from netmon.publish.delivery.http import DeliveryError, Endpoint, in_time
from netmon.publish.delivery.subscription import Subscription
from netmon.publish.export import to_json

Publish = Callable[[str, bytes], Awaitable[None]]  # topic and payload; returns once acknowledged, or raises OSError
Firing = Callable[[], Iterable[Event]]

REPEAT_EVERY = 60.0  # as Prometheus does
FIRES_AT_LEAST = 60.0  # an alert that ends within Alertmanager's group_wait, 30 s by default, notifies nobody
REPEAT_RESOLVED_FOR = 300.0
# Alertmanager resolves an alert that is not repeated. That must not happen just because netmon is down for a while.
VALID_FOR = 3600.0


class Receiver(Protocol):
    repeat_every: float  # seconds between calls with no events, for a receiver that forgets

    async def send(self, events: Sequence[Event]) -> None:
        """The events share their incident and their state. Raises DeliveryError."""


class Mqtt:
    repeat_every = math.inf

    def __init__(self, topic: str, publish: Publish) -> None:
        self._topic, self._publish = topic, publish

    async def send(self, events: Sequence[Event]) -> None:
        try:
            for event in events:
                await self._publish(self._topic, to_json(event).encode())
        except OSError as error:
            raise DeliveryError(f"cannot publish to the broker: {error}") from None


class Webhook:
    repeat_every = math.inf

    def __init__(self, url: str, subscription: Subscription, page_url: str) -> None:
        self._endpoint, self._name, self._page_url = Endpoint(url, subscription), subscription.name, page_url

    async def send(self, events: Sequence[Event]) -> None:
        await self._endpoint.post(webhook_body(events, self._name, self._page_url))


class Alertmanager:
    """Alertmanager keeps alerts in memory only, so all that is firing or just resolved is posted again and again."""

    def __init__(self, url: str, subscription: Subscription, page_url: str, firing: Firing) -> None:
        self.repeat_every = REPEAT_EVERY
        self._endpoint = _alerts_endpoint(url, subscription)
        self._subscription, self._page_url, self._firing = subscription, page_url, firing
        self._fired: dict[str, tuple[Event, float]] = {}  # id -> the event as first posted, and when
        self._resolved: dict[str, tuple[Event, float]] = {}  # id -> the same event, and when it ends

    async def send(self, events: Sequence[Event]) -> None:
        now = time.time()
        alerts = [self._note(event, now) for event in events] if events else self._repeats(now)
        # An empty list is posted too: a dead Alertmanager should be noticed before an alert needs it.
        await self._endpoint.post(alerts)
        for event in events:
            if event.state == "firing":
                self._fired.setdefault(event.id, (event, now))

    def _note(self, event: Event, now: float) -> Json:
        if event.state == "firing":
            self._resolved.pop(event.id, None)
            heartbeat = self._subscription.heartbeat if event.kind == "heartbeat" else None
            return self._alert(event, now, now + (3 * heartbeat if heartbeat else VALID_FOR))
        if event.id not in self._resolved:
            # Alertmanager ignores an earlier end that is still to come, so then it is a repeat that ends the alert.
            first, fired = self._fired.pop(event.id, (event, -math.inf))
            self._resolved[event.id] = (first, max(now, fired + FIRES_AT_LEAST))
        first, ends = self._resolved[event.id]
        return self._alert(first, now, ends)

    def _repeats(self, now: float) -> list[Json]:
        self._resolved = {key: each for key, each in self._resolved.items() if now < each[1] + REPEAT_RESOLVED_FOR}
        firing = [event for event in self._firing() if self._subscription.wants(event)]
        return [self._alert(event, now, now + VALID_FOR) for event in firing if event.id not in self._resolved] + [
            self._alert(event, now, ends) for event, ends in self._resolved.values()
        ]

    def _alert(self, event: Event, now: float, ends: float) -> Json:
        # The plant's clock may be ahead of ours, and an alert that ends before it starts is refused.
        return alert(event, self._page_url, min(event.time, now, ends), ends)


def _alerts_endpoint(url: str, subscription: Subscription) -> Endpoint:
    return Endpoint(url.rstrip("/").removesuffix("/api/v2/alerts") + "/api/v2/alerts", subscription)


async def probe(subscription: Subscription) -> str:
    """What keeps an HTTP receiver from being reached, or nothing. It notifies nobody."""
    try:
        async with in_time():
            if subscription.alertmanager:
                await _alerts_endpoint(subscription.alertmanager.get_secret_value(), subscription).post([])
            elif subscription.webhook:  # most refuse HEAD, but any answer shows that it is there
                await Endpoint(subscription.webhook.get_secret_value(), subscription).request("HEAD")
    except DeliveryError as error:
        return str(error)
    return ""


def receiver_for(subscription: Subscription, publish: Publish, firing: Firing, page_url: str) -> Receiver:
    if subscription.alertmanager:
        return Alertmanager(subscription.alertmanager.get_secret_value(), subscription, page_url, firing)
    if subscription.webhook:
        return Webhook(subscription.webhook.get_secret_value(), subscription, page_url)
    assert subscription.mqtt
    return Mqtt(subscription.mqtt, publish)
