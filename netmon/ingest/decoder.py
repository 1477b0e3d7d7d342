"""Messages to readings."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from netmon.ingest import limits
from netmon.ingest.drops import Drops, Refused
from netmon.ingest.formats.paths import PathFormat
from netmon.ingest.formats.recognise import SPARKPLUG, Formats
from netmon.ingest.formats.samples import WHOLE_DEVICE
from netmon.ingest.signals import Catalog, SignalSettings
from netmon.model.reading import Reading


class Decoder:
    """Never raises on a message: what it cannot use is counted in `drops`.

    The topics in `ignore`, and all below them, are not read. The `watched` signals always have room.
    """

    def __init__(
        self,
        signals: SignalSettings | None = None,
        formats: Sequence[PathFormat] = (),
        *,
        ignore: Iterable[str] = (),
        watched: Iterable[str] = (),
    ) -> None:
        self.catalog = Catalog(signals or SignalSettings(), watched)
        self.drops = Drops()
        self.readings = 0  # those with a value
        self._formats = Formats(formats, ignore, is_device=lambda name: bool(self.catalog.of_device(name)))

    def decode(self, topic: str, payload: bytes, retained: bool, arrival: float) -> list[Reading]:
        """`retained` marks a message of unknown age, whose values count only where they have a time of their own."""
        readings: list[Reading] = []
        signals, drop, counted = self.catalog.signals, self.drops.add, False
        try:
            if len(topic) > limits.NAME_LENGTH:
                raise Refused("long_name")
            if len(payload) > limits.PAYLOAD_BYTES:
                raise Refused("too_large")
            if not payload:  # it only clears what the broker retains
                raise Refused("not_data")
            format, samples = self._formats.read(topic, payload)
            on_change = format is SPARKPLUG
            for device, name, value, time in samples:
                if value is None:
                    if name == WHOLE_DEVICE:
                        dead = self.catalog.of_device(device)
                        readings += [Reading(signal.name, math.nan, arrival, False, device) for signal in dead]
                    if not self.catalog.knows(name):
                        continue
                    value = math.nan
                elif isinstance(value, str) or (retained and time is None):
                    drop(value if isinstance(value, str) else "unknown_age", topic)
                    counted = True
                    continue
                signal = signals.get(name) or self.catalog.admit(name, device, format)
                if isinstance(signal, str):
                    drop(signal, topic)
                    counted = True
                    continue
                if math.isfinite(value):
                    self.readings += 1
                else:
                    value = math.nan
                    drop("bad_quality", topic)
                stamped = time is not None
                readings.append(
                    Reading(signal.name, value, arrival if time is None else time, stamped, signal.device, on_change)
                )
            if not (readings or counted):
                drop("not_data", topic)
        except Refused as refusal:
            drop(refusal.args[0], topic)
        return readings

    def rebirth_requests(self) -> list[tuple[str, bytes]]:
        """The Sparkplug commands that are due, as topic and payload. Publish them only if the user asked for it."""
        return self._formats.sparkplug.rebirth_requests()

    @property
    def revision(self) -> int:
        """Changes whenever `state()` may have."""
        return self._formats.sparkplug.revision

    def state(self) -> dict[str, Any]:
        """What cannot be had from the broker again after a restart, as JSON data."""
        return {"sparkplug": self._formats.sparkplug.state(self.catalog.knows)}

    def restore(self, state: dict[str, Any]) -> None:
        self._formats.sparkplug.restore(state["sparkplug"])
