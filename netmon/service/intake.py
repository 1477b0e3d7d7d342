"""From the broker to finished rows."""

import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NoReturn

from netmon.ingest.decoder import Decoder
from netmon.ingest.reader import Reader
from netmon.ingest.signals import Catalog
from netmon.model import status
from netmon.model.duration import format_duration
from netmon.model.recording import Recording
from netmon.model.signal import SignalInfo
from netmon.monitor.align import Aligner
from netmon.service.settings import Settings

_STALL_SECONDS, _STALL_ROWS = 600, 30  # well past the longest that the aligner waits for a late signal
_OVERLOAD_SECONDS = 20


class SignalInfos(Mapping[str, SignalInfo]):
    """What the settings say of any signal, met yet or not."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def __getitem__(self, name: str) -> SignalInfo:
        return self._catalog.info(name)

    def __iter__(self) -> Iterator[str]:
        return iter(tuple(self._catalog.names))

    def __len__(self) -> int:
        return len(self._catalog.names)


class Intake:
    """Run `reader.run()` and `decode()` as tasks, and call `take()` a few times a second."""

    def __init__(self, settings: Settings, period: float | None, watched: Iterable[str], parts: Mapping[str, Any]):
        own_topics = [each.mqtt for each in settings.all_subscriptions if each.mqtt]
        self._decoder = Decoder(settings.signals, settings.formats, ignore=own_topics, watched=watched)
        self._aligner = Aligner(period, max(settings.signals.limit, len(self._decoder.catalog.names)))
        self._address, self._asks_rebirth = settings.broker.address, settings.broker.sparkplug_rebirth
        self.reader = Reader(settings.broker, self._decoder.drops)
        self.signals = SignalInfos(self._decoder.catalog)

        choice = settings.signals
        self._choice = [sorted(settings.broker.topics), list(choice.include), list(choice.exclude), choice.rename]
        # After another choice of signals, the earlier ones must not keep their places in the aligner.
        if (aligner := parts.get("aligner")) and aligner["choice"] == self._choice:
            self._aligner.restore(aligner["state"])
        if "decoder" in parts:
            self._decoder.restore(parts["decoder"])
        self._saved_revision, self._rows_since_save = self._decoder.revision, False

        self._last_reading: float | None = None
        self._decoded_to = time.time()  # every message that arrived before this has been decoded
        self._last_row, self._silence = time.monotonic(), 0.0
        self._overload_drops, self._overloaded_until = 0, 0.0

    @property
    def period(self) -> float | None:
        return self._aligner.period

    async def decode(self) -> NoReturn:
        decode, align = self._decoder.decode, self._aligner.add
        while True:
            for topic, payload, retained, arrival in await self.reader.inbox.take():
                self._decoded_to = arrival
                if readings := decode(topic, payload, retained, arrival):
                    align(readings, arrival)
                    self._last_reading = arrival
            if self._asks_rebirth:
                for topic, payload in self._decoder.rebirth_requests():
                    await self.reader.publish(topic, payload)

    def take(self) -> list[Recording]:
        if not self.reader.inbox:  # otherwise the aligner is behind the wall clock, and must not take that for silence
            self._decoded_to = time.time()
        self._silence = self._aligner.tick(self._decoded_to)
        blocks = self._aligner.take()
        self._rows_since_save |= bool(blocks)
        if blocks or self._silence or self.period is None:
            self._last_row = time.monotonic()
        return blocks

    def unsaved_parts(self) -> dict[str, Any]:
        parts: dict[str, Any] = {}
        if self._rows_since_save:
            parts["aligner"] = {"choice": self._choice, "state": self._aligner.state()}
        if self._decoder.revision != self._saved_revision:
            parts["decoder"] = self._decoder.state()
        self._saved_revision, self._rows_since_save = self._decoder.revision, False
        return parts

    def problem(self) -> str:
        """Why no rows come, or nothing if they do."""
        quiet = self._last_reading is None or self._silence
        if not self.reader.connected or (quiet and self.reader.problem):
            return f"{self._address}: {self.reader.problem or 'there is no connection to the broker yet'}"
        if self._last_reading is None:
            return "no reading has come from the broker; check the topics, their format, and this user's access list"
        if self._silence:
            return f"no reading has come for {format_duration(self._silence)}; check the gateways"
        if time.monotonic() - self._last_row > max(_STALL_SECONDS, _STALL_ROWS * (self.period or 0)):
            return "readings come, but their times do not advance; check the gateways' clocks"
        return ""

    def overload(self) -> str:
        """Says so if readings have lately been dropped for their number."""
        dropped, now = self._decoder.drops.counts["overload"] + self._aligner.dropped["overflow"], time.monotonic()
        if dropped > self._overload_drops:
            self._overload_drops, self._overloaded_until = dropped, now + _OVERLOAD_SECONDS
        return "readings are being dropped; subscribe to fewer topics" if now < self._overloaded_until else ""

    def connection_status(self) -> status.Connection:
        problem = self.reader.problem
        reason, detail = (problem.reason, str(problem)) if problem else ("", "")
        return status.Connection(self.reader.connected, reason, detail, self.reader.connections)

    def status(self) -> status.Intake:
        dropped = dict(self._decoder.drops.counts)
        for reason, count in self._aligner.dropped.items():
            dropped[reason] = dropped.get(reason, 0) + count
        counts = self.reader.messages, self._decoder.readings
        return status.Intake(*counts, self._last_reading, len(self.reader.inbox), dropped, self._aligner.offsets)
