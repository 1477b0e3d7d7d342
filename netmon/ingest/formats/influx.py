"""InfluxDB's line protocol: `measurement,tag=value field=1.5,count=3i 1789452100500000000`."""

import re
from collections.abc import Iterator
from functools import lru_cache

from netmon.ingest import limits
from netmon.ingest.drops import Refused
from netmon.ingest.formats.samples import Sample, dropped, extend, to_number, to_time

# Possessive throughout, so that no text makes them backtrack.
_KEY = r"(?:[^\s\\,=]++|\\.)++"
_VALUE = r'"(?:[^"\\]++|\\[\s\S])*+"|[^\s,"]++'
_FIELD = re.compile(rf"({_KEY})=({_VALUE})")
_LINE = re.compile(
    rf"\#.*+|((?:[^\s\\]++|\\.)++) ++((?:{_KEY}=(?:{_VALUE}),?)++)(?: ++(-?\d++))?[ \t\r]*+$|(\S.*+)", re.MULTILINE
)
_SERIES_PART = re.compile(r"(?:[^\\,]++|\\.)++")
_ESCAPE = re.compile(r"\\([ ,=])")
_SWITCHES = {"t": 1.0, "T": 1.0, "f": 0.0, "F": 0.0}


def read_lines(topic: str, text: str) -> Iterator[Sample]:
    for series, fields, stamp, unreadable in _LINE.findall(text):
        if unreadable:
            yield dropped("unreadable")
        elif series:
            if len(series) > limits.NAME_LENGTH:
                raise Refused("long_name")
            device, prefix = _name_series(topic, series)
            time = to_time(stamp) if stamp else None
            for key, value in _FIELD.findall(fields):
                name = prefix + (_ESCAPE.sub(r"\1", key) if "\\" in key else key)
                yield device, name, _SWITCHES[value] if value in _SWITCHES else to_number(value.rstrip("iu")), time


@lru_cache(maxsize=limits.CACHED_NAMES)
def _name_series(topic: str, series: str) -> tuple[str, str]:
    """The device and the start of its signals' names, as Telegraf's JSON of the same metric gives them."""
    measurement, *tags = (_ESCAPE.sub(r"\1", part) for part in _SERIES_PART.findall(series) or [series])
    device = extend(topic, measurement)
    tags.sort(key=lambda tag: tag.partition("=")[0])
    return device, "/".join([device, *tags, ""])
