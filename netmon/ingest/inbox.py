"""The bounded buffer between the socket and the decoder."""

import asyncio
from collections import deque

from netmon.ingest import limits
from netmon.ingest.drops import Drops

Message = tuple[str, bytes, bool, float]  # topic, payload, whether it is of unknown age, arrival

_BATCH_MESSAGES, _BATCH_BYTES = 5000, 2**19  # some tens of milliseconds of decoding
_GATHER = 0.02


class Inbox:
    """When it is full the oldest message goes, so that netmon is current again as soon as an overload ends."""

    def __init__(self, drops: Drops) -> None:
        self._drops = drops
        self._waiting: deque[Message] = deque()
        self._bytes = 0
        self._filled = asyncio.Event()

    def __len__(self) -> int:
        return len(self._waiting)

    def put(self, message: Message) -> None:
        topic, payload, _, _ = message
        if len(topic) > limits.NAME_LENGTH:
            return self._drops.add("long_name", topic)
        if len(payload) > limits.PAYLOAD_BYTES:
            return self._drops.add("too_large", topic)
        self._waiting.append(message)
        self._bytes += len(payload)
        while self._bytes > limits.WAITING_BYTES or len(self._waiting) > limits.WAITING_MESSAGES:
            self._drops.add("overload", self._pop()[0])
        return self._filled.set()

    async def take(self) -> list[Message]:
        """Waits for messages, and gives the oldest. Cancelling it loses none."""
        await self._filled.wait()
        # The pause spreads the cost of a wake-up over many messages. Under load it leaves the socket its turn,
        # so that a backlog forms here, where arrivals are stamped and drops counted, and not at the broker.
        await asyncio.sleep(_GATHER)
        batch: list[Message] = []
        leave = max(0, self._bytes - _BATCH_BYTES)
        while self._waiting and (self._bytes > leave or not leave) and len(batch) < _BATCH_MESSAGES:
            batch.append(self._pop())
        if not self._waiting:
            self._filled.clear()
        return batch

    def _pop(self) -> Message:
        message = self._waiting.popleft()
        self._bytes -= len(message[1])
        return message
