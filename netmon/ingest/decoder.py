"""Messages to readings."""

from collections.abc import Iterable, Sequence
from math import isfinite, nan
from typing import Any

from netmon.ingest import limits
from netmon.ingest.drops import Drops, Refused
from netmon.ingest.formats.paths import PathFormat
from netmon.ingest.formats.recognise import SPARKPLUG, Formats
from netmon.ingest.formats.samples import WHOLE_DEVICE, Sample
from netmon.ingest.signals import Catalog, Signal, SignalSettings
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
        try:
            if len(topic) > limits.NAME_LENGTH:
                raise Refused("long_name")
            if len(payload) > limits.PAYLOAD_BYTES:
                raise Refused("too_large")
            if not payload:  # it only clears what the broker retains
                raise Refused("not_data")
            format, samples = self._formats.read(topic, payload)
            signals, on_change, counted = self.catalog.signals, format is SPARKPLUG, False
            dead: set[str] = set()
            for device, name, value, time in samples:
                signal = signals.get(name)
                if signal is None or type(value) is not float or not isfinite(value) or (retained and time is None):
                    if value is None and name == WHOLE_DEVICE:
                        dead.add(device)
                    if value is None and not self.catalog.knows(name):
                        continue
                    signal, value = self._screen(topic, format, (device, name, value, time), retained)
                    if signal is None:
                        counted = True
                        continue
                else:
                    self.readings += 1
                if time is None:
                    readings.append(Reading(signal.name, value, arrival, False, signal.device, on_change))
                else:
                    readings.append(Reading(signal.name, value, time, True, signal.device, on_change))
            for device in dead:
                readings += [Reading(each.name, nan, arrival, False, device) for each in self.catalog.of_device(device)]
            if not (readings or counted):
                raise Refused("not_data")
        except Refused as refusal:
            self.drops.add(refusal.args[0], topic)
        except RecursionError:
            self.drops.add("too_deep", topic)
        return readings

    def _screen(self, topic: str, format: str, sample: Sample, retained: bool) -> tuple[Signal | None, float]:
        """Counts a sample that is not simply a known signal's good value. Gives no signal where it is dropped."""
        device, name, value, time = sample
        if isinstance(value, str) or (retained and time is None and value is not None):
            self.drops.add(value if isinstance(value, str) else "unknown_age", topic)
            return None, nan
        signal = self.catalog.signals.get(name) or self.catalog.admit(name, device, format)
        if isinstance(signal, str):
            self.drops.add(signal, topic)
            return None, nan
        if value is None or not isfinite(value):
            self.drops.add("bad_quality", topic)
            return signal, nan
        self.readings += 1
        return signal, value

    def rebirth_requests(self) -> list[tuple[str, bytes]]:
        """The Sparkplug commands that are due, as topic and payload. Publish them only if the user asked for it."""
        return self._formats.sparkplug.rebirth_requests()

    @property
    def revision(self) -> int:
        """Changes whenever `state()` may have."""
        return self._formats.sparkplug.revision

    def state(self) -> dict[str, Any]:
        """What cannot be had from the broker again after a restart, as JSON data."""
        sparkplug = self._formats.sparkplug
        return {"sparkplug": sparkplug.state(self.catalog.knows), "alias_spans": sparkplug.spans()}

    def restore(self, state: dict[str, Any]) -> None:
        self._formats.sparkplug.restore(state["sparkplug"], state.get("alias_spans", {}))
