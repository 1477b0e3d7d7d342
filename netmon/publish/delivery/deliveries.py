"""All the subscriptions, each with a task of its own, so that a slow receiver holds up nothing else."""

import asyncio
import secrets
from collections.abc import Iterable

from netmon.model.event import Event
from netmon.model.status import Delivery
from netmon.publish.delivery.courier import Courier, Outbox, Parcel, notice
from netmon.publish.delivery.receivers import Firing, Publish, receiver_for
from netmon.publish.delivery.subscription import Subscription


class Deliveries:
    """`firing` gives the alerts that fire now. `page_url` goes into each alert, so it must hold no token."""

    def __init__(
        self, subscriptions: Iterable[Subscription], outbox: Outbox, publish: Publish, firing: Firing, page_url: str
    ) -> None:
        self._subscriptions = tuple(subscriptions)
        self._couriers = {
            each.name: Courier(each, receiver_for(each, publish, firing, page_url), outbox)
            for each in self._subscriptions
        }

    @property
    def status(self) -> tuple[Delivery, ...]:
        return tuple(courier.status for courier in self._couriers.values())

    def recipients(self, event: Event) -> list[str]:
        """The names of the subscriptions that want this event."""
        return [subscription.name for subscription in self._subscriptions if subscription.wants(event)]

    def enqueue(self, subscription: str, key: int | None, event: Event) -> None:
        """Queues an event that the outbox holds under `key`, or None if it could not be stored. Never waits."""
        self._couriers[subscription].enqueue(Parcel(key, event))

    async def run(self) -> None:
        """Delivers until cancelled."""
        async with asyncio.TaskGroup() as tasks:
            for courier in self._couriers.values():
                tasks.create_task(courier.run())

    async def test(self) -> dict[str, str]:
        """Fires and resolves a test alert past every filter. Gives each subscription's problem, empty if none."""
        event = notice("test", f"test-{secrets.token_hex(4)}", "This is a test of netmon's alerts. Nothing is wrong.")
        problems = await asyncio.gather(*(courier.test(event) for courier in self._couriers.values()))
        return dict(zip(self._couriers, problems, strict=True))
