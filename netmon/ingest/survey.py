"""Listens for a while, and keeps a bounded summary of each signal."""

import asyncio
import math
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field

from netmon.ingest.broker import BrokerSettings
from netmon.ingest.decoder import Decoder
from netmon.ingest.reader import Reader
from netmon.model.errors import NetmonError
from netmon.model.reading import Reading

_KEPT = 200


@dataclass(slots=True)
class Summary:
    readings: int = 0  # good ones
    missing: int = 0
    low: float = math.inf
    high: float = -math.inf
    clock_ahead: float = -math.inf  # the most by which a stamp was ahead of its arrival; a backlog is only ever behind
    on_change: bool = False
    times: deque[float] = field(default_factory=lambda: deque(maxlen=_KEPT))
    values: deque[float] = field(default_factory=lambda: deque(maxlen=_KEPT))


class Survey:
    def __init__(self, broker: BrokerSettings, decoder: Decoder) -> None:
        self.signals: dict[str, Summary] = defaultdict(Summary)
        self.decoder = decoder
        # The daemon may be running: taking its client id would cut it off, and use up what its session holds.
        client_id = broker.client_id and f"{broker.client_id}-survey"
        self.broker = broker.model_copy(update={"persistent": False, "client_id": client_id})
        self.reader = Reader(self.broker, decoder.drops)

    async def listen(self, seconds: float, on_readings: Callable[[list[Reading]], None] | None = None) -> None:
        """Listens for `seconds` from the subscription on. Raises NetmonError if there is none."""
        connection = asyncio.create_task(self.reader.listen())
        intake = asyncio.create_task(self._take(on_readings))
        try:
            while not (self.reader.connections or connection.done()):
                await asyncio.wait([connection], timeout=0.05)
            done, _ = await asyncio.wait([connection, intake], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
        finally:
            connection.cancel()
            intake.cancel()
            await asyncio.wait([connection, intake])
        if not self.reader.connections:
            raise NetmonError(f"{self.broker.address}: {self.reader.problem}")

    async def _take(self, on_readings: Callable[[list[Reading]], None] | None) -> None:
        while True:
            for message in await self.reader.inbox.take():
                readings = self.decoder.decode(*message)
                for reading in readings:
                    self._note(reading, arrival=message[3])
                if on_readings:
                    on_readings(readings)
            if self.broker.sparkplug_rebirth:
                for topic, payload in self.decoder.rebirth_requests():
                    await self.reader.publish(topic, payload)

    def _note(self, reading: Reading, arrival: float) -> None:
        summary = self.signals[reading.signal]
        if math.isnan(reading.value):
            summary.missing += 1
            return
        summary.readings += 1
        summary.low, summary.high = min(summary.low, reading.value), max(summary.high, reading.value)
        summary.clock_ahead = max(summary.clock_ahead, reading.time - arrival)
        summary.on_change = reading.on_change
        summary.times.append(reading.time)
        summary.values.append(reading.value)
