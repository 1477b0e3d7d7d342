"""Siemens Industrial Edge's Common Databus format, whose values are named by a separate metadata message."""

from collections.abc import Iterator

from netmon.ingest import limits
from netmon.ingest.drops import Refused
from netmon.ingest.formats.samples import Sample, death, dropped, join, leaves, objects, parse_json, to_time

_NOT_NUMBERS = ("Char", "WChar", "String", "WString", "DateTime", "Date", "Time_Of_Day", "LTime_Of_Day")
_GOOD = (2, 3, "2", "3")


class Siemens:
    def __init__(self) -> None:
        # By connector app, then by (connection, id): the signal, or None where it is no number.
        self._names: dict[str, dict[tuple[str, str], str | None]] = {}
        self._held = 0

    def read_metadata(self, app: str, payload: bytes) -> Iterator[Sample]:
        names = {}
        for message in objects(parse_json(payload)):
            for connection in objects(message.get("connections")):
                device = join(app, connection.get("name"))
                for collection in objects(connection.get("dataPoints")):
                    for point in objects(collection.get("dataPointDefinitions")):
                        numeric = point.get("dataType") not in _NOT_NUMBERS
                        names[device, join("", point.get("id"))] = join(device, point.get("name")) if numeric else None
        self._held -= len(self._names.pop(app, ()))
        if self._held + len(names) > limits.ANNOUNCED_NAMES:
            raise Refused("too_many_signals")
        if names:
            self._names[app] = names
            self._held += len(names)
        return iter(())

    def read_values(self, path: str, payload: bytes) -> Iterator[Sample]:
        """`path` is `<app>/dp/r/<connection>/<collection>`."""
        app, _, _, connection, *_ = path.split("/")
        device, names = f"{app}/{connection}", self._names.get(app, {})
        for message in objects(parse_json(payload)):
            # A time series is a list of records, each like a bulk message with one time for its values.
            for record in objects(message.get("records", message)):
                for point in objects(record.get("vals")):
                    key = device, f"/{point.get('id')}"
                    if key not in names:
                        yield dropped("unknown_id")
                    elif name := names[key]:
                        time = to_time(point.get("ts") or record.get("ts"))
                        yield from leaves(device, name, point.get("val"), time, point.get("qc", 3) in _GOOD)

    def read_status(self, app: str, payload: bytes) -> Iterator[Sample]:
        for message in objects(parse_json(payload)):
            if any(connector.get("status") == "unavailable" for connector in objects(message.get("connector"))):
                yield from map(death, {device for device, _ in self._names.get(app, ())})
                return
            for connection in objects(message.get("connections")):
                if connection.get("status") in ("bad", "stopped"):
                    yield death(join(app, connection.get("name")))
