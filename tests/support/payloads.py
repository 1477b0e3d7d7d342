"""Feeding a decoder, and writing Sparkplug B by hand, so that the tests do not share the product's schema."""

import json
import math
import struct

from netmon.ingest.decoder import Decoder

ARRIVAL = 1_800_000_000.0
T = 1_789_452_000  # 2026-09-15T06:00:00Z
MS, ISO = T * 1000, "2026-09-15T06:00:00Z"
MISSING = "missing"


def decode(topic, payload, decoder=None, retained=False):
    """Each reading as (signal, value or MISSING, its own time or None)."""
    if not isinstance(payload, bytes):
        payload = (payload if isinstance(payload, str) else json.dumps(payload)).encode()
    readings = (decoder or Decoder()).decode(topic, payload, retained, ARRIVAL)
    assert all(each.stamped or each.time == ARRIVAL for each in readings)
    return [
        (each.signal, MISSING if math.isnan(each.value) else each.value, each.time if each.stamped else None)
        for each in readings
    ]


async def take(inbox, count):
    messages = []
    while len(messages) < count:
        messages += await inbox.take()
    return messages


def dropped(decoder):
    return {reason: count for reason, count in decoder.drops.counts.items() if count}


_NUMBERS = {"alias": 2, "time": 3, "type": 4, "historical": 5, "null": 7, "int": 10, "long": 11, "boolean": 14}


def metric(name=None, *, double=None, single=None, text=None, quality=None, **numbers):
    parts = [_field(_NUMBERS[key], int(number)) for key, number in numbers.items()]
    if name is not None:
        parts.append(_field(1, name.encode()))
    if quality is not None:
        unit, code = _field(1, 12) + _field(8, b"bar"), _field(1, 3) + _field(3, quality)
        parts.append(_field(9, _field(1, b"engUnit") + _field(1, b"Quality") + _field(2, unit) + _field(2, code)))
    if single is not None:
        parts.append(_varint(12 << 3 | 5) + struct.pack("<f", single))
    if double is not None:
        parts.append(_varint(13 << 3 | 1) + struct.pack("<d", double))
    if text is not None:
        parts.append(_field(15, text.encode()))
    return _field(2, b"".join(parts))


def sparkplug(*metrics, seq=None, time=MS):
    return (_field(1, time) if time else b"") + b"".join(metrics) + (b"" if seq is None else _field(3, seq))


def _field(number, value):
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
