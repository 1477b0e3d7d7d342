"""The bounded buffer between the socket and the decoder."""

import asyncio
from collections import deque
from collections.abc import Iterator
from time import monotonic

from netmon.ingest import limits
from netmon.ingest.drops import Drops

Message = tuple[str, bytes, bool, float]  # topic, payload, whether it is of unknown age, arrival

_GATHER, _TURN = 0.02, 0.05  # seconds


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

    async def take(self) -> Iterator[Message]:
        """Waits for messages, and gives the oldest for as long as the caller may hold the event loop."""
        await self._filled.wait()
        # The pause spreads the cost of a wake-up over many messages. Under load it leaves the socket its turn,
        # so that a backlog forms here, where arrivals are stamped and drops counted, and not at the broker.
        await asyncio.sleep(_GATHER)
        return self._until(monotonic() + _TURN)

    def _until(self, deadline: float) -> Iterator[Message]:
        while self._waiting:
            yield self._pop()
            if monotonic() > deadline:
                break
        if not self._waiting:
            self._filled.clear()

    def _pop(self) -> Message:
        message = self._waiting.popleft()
        self._bytes -= len(message[1])
        return message
