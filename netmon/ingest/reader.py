"""Keeps a subscription alive, and knows why when it is not."""

import asyncio
import contextlib
import logging
import random
import ssl
import time
from collections.abc import Callable
from typing import Any, NoReturn

import aiomqtt
import structlog

from netmon.ingest.broker import BrokerSettings, create_client
from netmon.ingest.drops import Drops
from netmon.ingest.inbox import Inbox
from netmon.ingest.problems import Problem, diagnose
from netmon.ingest.topics import compile_filters

log = structlog.get_logger()

_FIRST_WAIT, _LONGEST_WAIT = 0.25, 15.0
_REMIND_EVERY = 300.0
_SILENT_KEEPALIVES = 4
_RUN = 200  # packets
# MQTT does not mark what a session kept for us. It comes first and at once, so it has ended at the first pause.
_BACKLOG_PAUSE, _BACKLOG_LONGEST = 0.5, 5.0


class Reader:
    """Run `run()` as a task, and take the messages from `inbox`."""

    def __init__(self, broker: BrokerSettings, drops: Drops) -> None:
        self.inbox = Inbox(drops)
        self.connected = False  # and subscribed
        self.problem: Problem | None = None  # some hold while connected: a refused topic, or silence
        self.messages = 0
        self.connections = 0
        self._broker, self._drops = broker, drops
        self._wanted = compile_filters(broker.topics).fullmatch
        self._client: aiomqtt.Client | None = None
        self._session_outdated = False
        self._backlog_until = self._backlog_deadline = self._remind_at = 0.0

    async def run(self) -> NoReturn:
        """Connects again and again, until it is cancelled."""
        wait = _FIRST_WAIT
        while True:
            started = time.monotonic()
            await self.listen()
            if time.monotonic() - started > 2 * _LONGEST_WAIT:
                wait = _FIRST_WAIT
            await asyncio.sleep(wait * random.uniform(0.5, 1))
            wait = min(2 * wait, _LONGEST_WAIT)

    async def listen(self) -> None:
        """One connection, to its end. `problem` then says what ended it."""
        tls_errors = _TlsErrors()
        try:
            if self._session_outdated:
                # A session's subscriptions cannot be listed, so the only way to be rid of one is a clean start.
                async with create_client(self._broker):
                    self._session_outdated = False
            client = create_client(
                self._broker, resume=self._broker.persistent, queue_type=_handing_to(self._receive), logger=tls_errors
            )
            self._read_in_runs(client)
            self._backlog_until = self._backlog_deadline = float("inf")
            async with client:
                await self._stay(client)
        except (aiomqtt.MqttError, OSError, ValueError) as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from None  # the goodbye to a silent broker failed
            self._report(diagnose(tls_errors.last or error))

    async def publish(self, topic: str, payload: bytes) -> None:
        """Sends a message if there is a connection, with no promise that it arrives."""
        if self._client:
            with contextlib.suppress(aiomqtt.MqttError):
                await self._client.publish(topic, payload)

    async def _stay(self, client: aiomqtt.Client) -> None:
        # Acknowledgements buy something only where the broker keeps messages for a session.
        topics, qos = self._broker.topics, int(self._broker.persistent)
        codes: Any = await client.subscribe([(topic, qos) for topic in topics])
        refused = [topic for topic, code in zip(topics, codes, strict=False) if code.is_failure]
        refusal = Problem("subscription_refused", ", ".join(refused)) if refused else None
        if len(refused) == len(topics):
            return self._report(refusal)
        heard, heard_at = self.messages, time.monotonic()
        self._backlog_until, self._backlog_deadline = heard_at + _BACKLOG_PAUSE, heard_at + _BACKLOG_LONGEST
        self._client, self.connected = client, True
        self.connections += 1
        log.info("subscribed", broker=self._broker.address, topics=list(topics))
        self._report(refusal)
        # aiomqtt's queue stays empty, so this ends only with the connection.
        lost = asyncio.ensure_future(anext(client.messages))
        try:
            while not (await asyncio.wait([lost], timeout=0.5))[0]:
                now = time.monotonic()
                if self.messages > heard:
                    heard, heard_at = self.messages, now
                silent = now - heard_at > _SILENT_KEEPALIVES * self._broker.keepalive
                self._report(refusal or (Problem("no_messages") if silent else None))
                if self._session_outdated and now > self._backlog_until:
                    return None
            lost.result()
        finally:
            self._client, self.connected = None, False
            lost.cancel()

    def _read_in_runs(self, client: aiomqtt.Client) -> None:
        """aiomqtt reads one packet a turn of the event loop, and in a burst the turns cost a quarter of the CPU."""
        paho: Any = client._client
        read_packet = paho.loop_read

        def read_run() -> None:
            for _ in range(_RUN):
                before = self.messages
                if read_packet() or self.messages == before:
                    return

        paho.loop_read = read_run

    def _receive(self, message: aiomqtt.Message) -> None:
        self.messages += 1
        topic, old = message.topic.value, message.retain
        if self._broker.persistent:
            if (now := time.monotonic()) < self._backlog_until:
                old = True
                self._backlog_until = min(max(self._backlog_until, now + _BACKLOG_PAUSE), self._backlog_deadline)
            if not self._wanted(topic):
                self._session_outdated = True
                return self._drops.add("old_subscription", topic)
        return self.inbox.put((topic, message.payload, old, time.time()))

    def _report(self, problem: Problem | None) -> None:
        if problem and (problem != self.problem or time.monotonic() > self._remind_at):
            self._remind_at = time.monotonic() + _REMIND_EVERY
            log.warning(str(problem), reason=problem.reason, broker=self._broker.address)
        self.problem = problem


def _handing_to(receive: Callable[[aiomqtt.Message], None]) -> type[asyncio.Queue[aiomqtt.Message]]:
    """A queue that passes each message straight on. aiomqtt's iterator would start a task for every one."""

    class Handover(asyncio.Queue[aiomqtt.Message]):
        def put_nowait(self, item: aiomqtt.Message) -> None:
            receive(item)

    return Handover


class _TlsErrors(logging.Logger):
    """TLS 1.3 refuses a client's certificate after the handshake, and paho tells only its logger."""

    def __init__(self) -> None:
        super().__init__("mqtt", logging.ERROR)
        self.last: ssl.SSLError | None = None

    def handle(self, record: logging.LogRecord) -> None:
        for argument in record.args or ():
            if isinstance(argument, ssl.SSLError) and "ALERT" in str(argument.reason):
                self.last = argument
