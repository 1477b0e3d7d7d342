"""Tasmota, Zigbee2MQTT and Shelly: plain JSON, with their own topics, housekeeping and last wills."""

from collections.abc import Callable, Iterator
from typing import Any

from netmon.ingest.formats.plain import read_bare, read_json
from netmon.ingest.formats.samples import Sample, as_text, death, join, objects, parse_json, to_time


def read_tasmota(device: str, payload: bytes) -> Iterator[Sample]:
    return read_json(device, f"{device}/SENSOR", parse_json(payload))


def read_zigbee(topic: str, payload: bytes) -> Iterator[Sample]:
    if not payload.lstrip().startswith(b"{"):  # it can be set to send each field on a topic of its own
        return iter([read_bare(topic, as_text(payload))])
    state = parse_json(payload)
    if type(state) is dict:  # nested objects are settings, or describe the device and its firmware
        state = {key: value for key, value in state.items() if type(value) not in (dict, list)}
    return read_json(topic, topic, state)


def read_shelly_status(topic: str, payload: bytes) -> Iterator[Sample]:
    device, _, component = topic.rpartition("/status/")
    return read_json(device, join(device, component), parse_json(payload))


def read_shelly_event(device: str, payload: bytes) -> Iterator[Sample]:
    """Names the signals as the status topics do, since a device may send both."""
    for frame in objects(parse_json(payload)):
        params: Any = frame.get("params")
        if frame.get("method") in ("NotifyStatus", "NotifyFullStatus") and type(params) is dict:
            for component, status in params.items():
                if ":" in component:  # the others are the device's own: sys, wifi, cloud
                    yield from read_json(device, join(device, component), status, to_time(params.get("ts")))


def read_will(device: str, payload: bytes) -> Iterator[Sample]:
    text = as_text(payload).lower()
    if text == "false" or "offline" in text:
        yield death(device)


def read_online(prefix: str, payload: bytes, is_device: Callable[[str], bool]) -> Iterator[Sample]:
    """A Shelly's will, under a prefix that its owner may have changed. Elsewhere `online` is an ordinary switch."""
    if prefix.rpartition("/")[2].startswith("shelly") or is_device(prefix):
        return read_will(prefix, payload)
    return iter([read_bare(f"{prefix}/online", as_text(payload))])


def read_thingsboard_disconnect(gateway: str, payload: bytes) -> Iterator[Sample]:
    for notice in objects(parse_json(payload)):
        if type(name := notice.get("device")) is str:
            yield death(join(f"{gateway}/telemetry", name))
