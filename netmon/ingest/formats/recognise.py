"""Tells a message's format: by its topic where the format has topics of its own, and else by its shape."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

from netmon.ingest import limits
from netmon.ingest.formats import devices, presets
from netmon.ingest.formats.influx import read_lines
from netmon.ingest.formats.opcua import is_opcua, read_opcua
from netmon.ingest.formats.paths import PathFormat, PathReader
from netmon.ingest.formats.plain import read_bare, read_json
from netmon.ingest.formats.samples import Sample, as_text, check_count, parse_json, to_time
from netmon.ingest.formats.siemens import Siemens
from netmon.ingest.formats.sparkplug import Sparkplug
from netmon.ingest.topics import compile_filters

SPARKPLUG = "Sparkplug B"

Read = Callable[[str, bytes], Iterable[Sample]]
Found = tuple[str, Iterable[Sample]]  # the format's name, and the samples


class Formats:
    def __init__(
        self, configured: Sequence[PathFormat], ignore: Iterable[str], is_device: Callable[[str], bool]
    ) -> None:
        self.sparkplug, siemens = Sparkplug(), Siemens()
        ignored = "|".join(re.escape(topic.rstrip("/")) for topic in ignore) or "(?!)"
        # The first pattern that fits decides. Its group, or else the whole topic, goes to the reader.
        routes: list[tuple[str, str, Read]] = [
            ("", f"(?:{ignored})(?:/.*)?", _nothing),
            *(("configured", compile_filters([each.topic]).pattern, _json(PathReader(each))) for each in configured),
            (
                SPARKPLUG,
                r"spBv1\.0/([^/]+/(?:N(?:BIRTH|DATA|DEATH)|D(?:BIRTH|DATA|DEATH)/[^/]+)/[^/]+)",
                self.sparkplug.read,
            ),
            ("", r"spBv1\.0/.*|\$sparkplug/.*", _nothing),
            ("", r"ie/m/j/simatic/v1/([^/]+)/dp(?:/r)?", siemens.read_metadata),
            ("Siemens", r"ie/d/j/simatic/v1/([^/]+/dp/r/.+)", siemens.read_values),
            ("", r"ie/s/j/simatic/v1/([^/]+)/status", siemens.read_status),
            ("", r"ie/./j/simatic/.*", _nothing),
            ("", r"/?neuron/.+/(?:(?:read|write)/re(?:q|sp)|state/update)|iotgateway/write", _nothing),
            ("ThingsBoard", r"v1/gateway/telemetry", _json(presets.THINGSBOARD_GATEWAY)),
            ("ThingsBoard", r"v1/devices/me/telemetry", _json(presets.THINGSBOARD_DEVICE)),
            ("", r"(v1/gateway)/disconnect", devices.read_thingsboard_disconnect),
            ("", r"v1/(?:gateway|devices/me)/(?:connect|attributes|rpc|claim)(?:/.*)?", _nothing),
            ("", r"(zigbee2mqtt[^/]*/.+)/availability", devices.read_will),
            ("", r"zigbee2mqtt[^/]*/(?:bridge|.+/[gs]et)(?:/.*)?", _nothing),
            ("Zigbee2MQTT", r"zigbee2mqtt[^/]*/.+", devices.read_zigbee),
            ("Tasmota", r"(tele/.+|.+/tele)/SENSOR", devices.read_tasmota),
            ("", r"(tele/.+|.+/tele)/LWT", devices.read_will),
            ("", r"(?:tele/.+|.+/tele)/INFO\d|(?:.+/)?cmnd/.+|tasmota/discovery/.+", _nothing),
            ("Shelly", r".+/status/[a-z]\w*:\d+", devices.read_shelly_status),
            ("Shelly", r"(.+)/events/rpc", devices.read_shelly_event),
            ("bare", r"(.+)/online", partial(devices.read_online, is_device=is_device)),
            ("", r".*shell[yi].*/(?:announce|command(?:/.*)?|status/(?:sys|wifi|cloud|mqtt|ble|eth|ws))", _nothing),
            ("", r".+/command/[a-z]\w*:\d+|homeassistant/.+/config", _nothing),
        ]
        self._routes = [(name, re.compile(pattern, re.DOTALL), read) for name, pattern, read in routes]
        self._route = lru_cache(maxsize=limits.CACHED_NAMES)(self._find_route)

    def read(self, topic: str, payload: bytes) -> Found:
        if route := self._route(topic):
            name, read = route
            return name, read(payload)
        if payload[:1] != b"{":
            text = as_text(payload)
            if not text.startswith(("{", "[")):
                if "=" not in text:
                    return "bare", (read_bare(topic, text),)
                check_count(payload)
                return "Influx", read_lines(topic, text)
        return _read_by_shape(topic, parse_json(payload))

    def _find_route(self, topic: str) -> tuple[str, Callable[[bytes], Iterable[Sample]]] | None:
        for name, pattern, read in self._routes:
            if match := pattern.fullmatch(topic):
                return name, partial(read, match[pattern.groups])
        return None


def _read_by_shape(topic: str, document: Any) -> Found:
    head = _head(document)
    if head is document and len(head) == 2 and type(value := head.get("value")) is float and "timestamp" in head:
        return "JSON", ((topic, topic, value, to_time(head["timestamp"])),)  # the commonest of all
    if type(values := head.get("values")) is list and "id" in _head(values) and _head(values).keys() & {"v", "q"}:
        return "Kepware", presets.KEPWARE(topic, document)
    if "node" in head and "group" in head:
        if type(head.get("tags")) is list:
            return "Neuron", presets.NEURON_TAGS(topic, document)
        if type(head.get("values", head.get("errors"))) is dict:
            return "Neuron", presets.NEURON_VALUES(topic, document)
    if _is_telegraf(head):
        return "Telegraf", presets.TELEGRAF(topic, document)
    if _is_telegraf(_head(head.get("metrics"))):
        return "Telegraf", presets.TELEGRAF_BATCH(topic, document)
    if "timestamp_ms" in head and topic.startswith(("umh/", "umh.")):
        return "UMH", presets.UMH(topic, document)
    if "opcua/json/" in topic or is_opcua(head):
        return "OPC UA", read_opcua(topic, document)
    if ("UptimeSec" in head and topic.endswith("/STATE")) or ("src" in head and topic.endswith("/rpc")):
        return "", ()  # Tasmota's housekeeping, and Shelly's requests and replies
    return "JSON", read_json(topic, topic, document)


def _head(node: Any) -> dict[str, Any]:
    """An object, or the first of a list of them."""
    first = node[0] if type(node) is list and node else node
    return first if type(first) is dict else {}


def _is_telegraf(metric: dict[str, Any]) -> bool:
    return "name" in metric and type(metric.get("fields")) is dict


def _json(read: Callable[[str, Any], Iterator[Sample]]) -> Read:
    return lambda topic, payload: read(topic, parse_json(payload))


def _nothing(_topic: str, _payload: bytes) -> Iterable[Sample]:
    return ()
