"""OPC UA PubSub in JSON, 1.04 and 1.05: OPC 10000-14 for the messages, and 10000-6 §5.4.2 for the values."""

from collections.abc import Iterator
from typing import Any

from netmon.ingest.formats.samples import Sample, death, deeper, join, leaves, objects, to_number, to_time

_NUMERIC_TYPES = [*range(1, 12), "Boolean", "SByte", "Byte", "Float", "Double"] + [
    f"{sign}Int{bits}" for sign in ("", "U") for bits in (16, 32, 64)
]
_WRAPPER_KEYS = {"Value", "Body", "UaType", "Status", "StatusCode", "SourceTimestamp", "ServerTimestamp"}
_PLAIN_KEYS = {"Value", "UaType", "SourceTimestamp"}  # of the commonest field, which has a short cut
_HEADER_KEYS = {
    *("Payload", "MessageType", "PublisherId", "WriterGroupName", "DataSetWriterId", "DataSetWriterName"),
    *("SequenceNumber", "MetaDataVersion", "MinorVersion", "Timestamp", "Status"),
}
_UNCERTAIN = 0x4000_0000  # from here up, the top two bits are not both zero


def is_opcua(message: dict[str, Any]) -> bool:
    return (
        str(message.get("MessageType")).startswith("ua-")
        or "DataSetWriterId" in message
        or (type(message.get("Payload")) is dict and message.keys() <= _HEADER_KEYS)
        or ("Messages" in message and any("Payload" in data_set for data_set in objects(message["Messages"])))
        or any(type(field) is dict and _is_typed(field) for field in message.values())
    )


def read_opcua(topic: str, document: Any) -> Iterator[Sample]:
    """Takes a network message, data set messages without that wrapper, or a data set's bare fields."""
    for message in objects(document):
        if message.get("MessageType", "ua-data") not in ("ua-data", "ua-keyframe", "ua-deltaframe"):
            continue
        for data_set in objects(message.get("Messages", message)):
            if data_set.get("MessageType") not in ("ua-event", "ua-keepalive"):
                yield from _read_data_set(topic, data_set.get("PublisherId", message.get("PublisherId")), data_set)


def _read_data_set(topic: str, publisher: object, data_set: dict[str, Any]) -> Iterator[Sample]:
    # Several writers may share a topic, with fields of the same name.
    device = topic
    if type(publisher) in (str, int) and f"/{publisher}/" not in f"/{topic}/":
        device = join(device, publisher)
    writer = data_set.get("DataSetWriterName", data_set.get("DataSetWriterId"))
    if type(writer) in (str, int) and not topic.endswith(f"/{writer}"):
        device = join(device, writer)
    if "Payload" not in data_set and not data_set.keys() <= _HEADER_KEYS:  # the fields alone, with no header
        data_set = {"Payload": data_set}
    time, good = to_time(data_set.get("Timestamp")), _is_good(data_set)
    if type(fields := data_set.get("Payload")) is dict:
        for key, field in fields.items():
            if (
                good
                and type(field) is dict
                and field.keys() <= _PLAIN_KEYS
                and type(value := field.get("Value")) is float
            ):
                yield device, f"{device}/{key}", value, to_time(field.get("SourceTimestamp")) or time
            else:
                yield from _read_field(device, join(device, key), field, time, good, 0)
    elif not good:
        yield death(device)


def _read_field(device: str, name: str, field: Any, time: float | None, good: bool, depth: int) -> Iterator[Sample]:
    if type(field) is not dict:
        yield from leaves(device, name, field, time, good, depth)
    elif _WRAPPER_KEYS.isdisjoint(field) and type(field.get("Type")) is not int:
        if not field.keys() <= {"Code", "Symbol"}:  # else a failed field, sent as its status code alone
            for key, member in field.items():
                yield from _read_field(device, join(name, key), member, time, good, deeper(depth))
        else:
            yield device, name, None, time
    else:
        numeric = field.get("UaType", field.get("Type", 11)) in _NUMERIC_TYPES
        value = field.get("Value", field.get("Body")) if numeric else None
        time = to_time(field.get("SourceTimestamp")) or time or to_time(field.get("ServerTimestamp"))
        yield from _read_field(device, name, value, time, good and _is_good(field), deeper(depth))


def _is_typed(field: dict[str, Any]) -> bool:
    return "UaType" in field or "SourceTimestamp" in field or field.keys() == {"Type", "Body"}


def _is_good(holder: dict[str, Any]) -> bool:
    status = holder.get("Status", holder.get("StatusCode"))
    if type(status) is dict:
        status = status.get("Code", status.get("Symbol"))
    if status is None:
        return True
    code = to_number(status)
    return str(status).startswith("Good") if code is None else 0 <= code < _UNCERTAIN
