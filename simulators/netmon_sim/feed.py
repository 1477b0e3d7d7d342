"""A simulation's rows, paced by the clock and published over MQTT."""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

import msgspec

from netmon_sim.hydraulics import Floats
from netmon_sim.simulation import Simulation

if TYPE_CHECKING:
    import aiomqtt


async def paced(
    simulation: Simulation, speed: float = 1.0, rows: int | None = None, start: float | None = None
) -> AsyncIterator[tuple[float, Floats]]:
    """Each row with its time, at `speed` times real time. The first is stamped `start`, or now.

    A row is made only when it is due, so a switch acts on the very next one.
    """
    period = simulation.plant.period
    start = time.time() // period * period if start is None else start
    began = time.monotonic()
    for count in itertools.islice(itertools.count(), rows):
        await asyncio.sleep(began + count * period / speed - time.monotonic())
        yield start + count * period, simulation.step()


async def publish(client: "aiomqtt.Client", topics: list[str], stamp: float, row: Floats) -> None:
    """Send each value of a row to its topic. A slow broker holds this up, once the connection's buffers are full."""
    for topic, value in zip(topics, row.tolist(), strict=True):
        await client.publish(topic, msgspec.json.encode({"value": value, "timestamp": stamp}))
