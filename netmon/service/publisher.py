"""The connection on which alerts go to the broker. It is made only once there is something to send."""

import asyncio
from contextlib import AsyncExitStack, suppress

import aiomqtt

from netmon.ingest.broker import BrokerSettings, create_client
from netmon.ingest.problems import diagnose
from netmon.model.errors import NetmonError


class Publisher:
    def __init__(self, broker: BrokerSettings) -> None:
        self._broker = broker
        self._client: aiomqtt.Client | None = None
        self._connection = AsyncExitStack()
        self._turn = asyncio.Lock()

    async def publish(self, topic: str, payload: bytes) -> None:
        """Returns once the broker has acknowledged the message. Raises ConnectionError."""
        async with self._turn:
            # The client is kept only after a success: one that was interrupted may be waiting on a dead broker.
            kept, self._client = self._client, None
            if kept:
                with suppress(aiomqtt.MqttError):  # the broker may have restarted since the last alert
                    await kept.publish(topic, payload, qos=1)
                    self._client = kept
                    return
            await self.close()
            try:
                client = await self._connection.enter_async_context(create_client(self._broker, "alerts"))
                await client.publish(topic, payload, qos=1)
            except (aiomqtt.MqttError, NetmonError) as error:
                raise ConnectionError(str(diagnose(error))) from None
            self._client = client

    async def close(self) -> None:
        with suppress(aiomqtt.MqttError, TimeoutError):
            async with asyncio.timeout(1):
                await self._connection.aclose()
