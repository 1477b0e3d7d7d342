"""Events and snapshots to publish, and deliveries to publish them with."""

import asyncio
import time
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import numpy as np

from netmon.model.event import Event
from netmon.model.signal import SignalInfo
from netmon.model.snapshot import LinkStatus, SignalStatus, Snapshot
from netmon.model.topology import Link, Response, Topology
from netmon.publish.delivery.deliveries import Deliveries
from netmon.publish.delivery.subscription import Subscription

AWKWARD = 'a "b" \\ <b>&</b>\n<!channel> @here [x](http://y) {{ .Status }} °C'
PAGE = "http://127.0.0.1:8765"


def an_event(id="a1", **changes):
    now = time.time()
    event = Event(id, now - 60, "link_lost", "firing", "pump", "tank", "i1", "pump no longer moves tank.", now - 90)
    return replace(event, **changes)


def a_snapshot(names, parents=2, seed=0):
    """Each signal is driven by the `parents` signals before it."""
    response = Response(*np.zeros((3, 1)))
    pairs = [(source, target) for at, target in enumerate(names) for source in names[max(0, at - parents) : at]]
    rng = np.random.default_rng(seed)
    links = tuple(Link(*pair, *rng.random(4).tolist(), response, response) for pair in pairs)
    topology = Topology(tuple(names), links, fit=dict(zip(names, rng.random(len(names)).tolist(), strict=True)))
    return Snapshot(
        baseline=topology,
        topology=topology,
        watched_share=1.0,
        signals=tuple(SignalStatus(name, "ok", info=SignalInfo(area="north")) for name in names),
        links=tuple(LinkStatus(*pair, "present", rng.random(), 60.0) for pair in pairs),
    )


class Post:
    """Deliveries with the parts that the daemon gives them, kept in memory."""

    def __init__(self, subscriptions, publish, page_url=PAGE):
        self.stored, self.firing, self._keys = {}, [], iter(range(10**6))
        settings = [Subscription(**{"name": f"s{number}"} | each) for number, each in enumerate(subscriptions)]
        self.deliveries = Deliveries(settings, self, publish, lambda: self.firing, page_url)

    def send(self, *events):
        for event in events:
            for name in self.deliveries.recipients(event):
                key = next(self._keys)
                self.stored[key] = (name, event)
                self.deliveries.enqueue(name, key, event)

    async def discard(self, keys):
        for key in keys:
            del self.stored[key]

    @property
    def status(self):
        return self.deliveries.status[0]


@asynccontextmanager
async def delivering(*subscriptions, publish=None, page_url=PAGE):
    post = Post(subscriptions, publish, page_url)
    task = asyncio.create_task(post.deliveries.run())
    try:
        yield post
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task
