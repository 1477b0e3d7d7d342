import base64
import gc
import json
import math
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from structlog.testing import capture_logs

from netmon.ingest import limits, signals
from netmon.ingest.decoder import Decoder
from netmon.ingest.formats.paths import PathFormat
from netmon.ingest.signals import SignalSettings
from tests.support.payloads import ARRIVAL, MISSING, T, decode, dropped, metric, sparkplug


def test_a_retained_value_counts_only_with_a_time_of_its_own():
    decoder = Decoder()
    assert decode("a", "1", decoder, retained=True) == []
    assert decode("a", {"value": 1, "timestamp": T}, decoder, retained=True) == [("a", 1, T)]
    assert dropped(decoder) == {"unknown_age": 1}


@pytest.mark.parametrize("payload", [{"value": None}, {"value": "I/O Timeout"}, "unavailable", "null"])
def test_no_value_is_a_missing_reading_only_of_a_known_signal(payload):
    decoder = Decoder()
    assert decode("a", payload, decoder) == []
    decode("a", "1", decoder)
    assert decode("a", payload, decoder) == [("a", MISSING, None)]
    assert decoder.readings == 1


def test_own_alerts_are_not_read():
    decoder = Decoder(ignore=["netmon/alerts"])
    for topic in ("netmon/alerts", "netmon/alerts/x", "netmon/alerts2"):
        decode(topic, {"evidence": 1}, decoder)
    assert list(decoder.catalog.names) == ["netmon/alerts2/evidence"]


def test_unreadable_messages_are_all_counted_but_logged_once_and_without_their_content():
    decoder = Decoder()
    with capture_logs() as logs:
        for n in range(1000):
            decode(f"t/{n}", "{secret", decoder)
    assert dropped(decoder) == {"unreadable": 1000}
    assert len(logs) == 1
    assert "secret" not in str(logs)


HOSTILE = {
    "large": ("t", b"1" * (limits.PAYLOAD_BYTES + 1), "too_large"),
    "many values": ("t", b"[" + b"{}," * limits.VALUES_PER_MESSAGE + b"{},{}]", "too_large"),
    "many lines": ("t", b"m x=1\n" * (limits.VALUES_PER_MESSAGE + 2), "too_large"),
    "many metrics": ("spBv1.0/g/NDATA/n", b"\x12\0" * (limits.VALUES_PER_MESSAGE + 1), "too_large"),
    "deep": ("t", b'{"a":' * 17 + b"1" + b"}" * 17, "too_deep"),
    "very deep": ("t", b"[" * 500_000, "too_deep"),
    "deep OPC UA": ("t", b'{"DataSetWriterId":1,"Payload":' + b'{"Value":' * 99 + b"1" + b"}" * 100, "too_deep"),
    "waveform": ("t", json.dumps([0.5] * 2000).encode(), "long_array"),
    "long topic": ("t" * 401, b"1", "long_name"),
    "long key": ("t", json.dumps({"k" * 10**6: {"a": 1}}).encode(), "long_name"),
    "long metric": ("spBv1.0/g/NDATA/n", sparkplug(metric("m" * 401, double=1)), "long_name"),
    "long shared name": (
        "t",
        json.dumps({"node": "n" * 10**6, "group": "g", "tags": [{}] * 50_000}).encode(),
        "long_name",
    ),
    "open quotes": ("t", b'm x="' + b'\\"' * 500_000, "unreadable"),
    "spaces": ("t", b'{"a":' + b" " * 10**6 + b"x", "unreadable"),
    "equal signs": ("t", b"m " + b"=" * 10**6, "unreadable"),
}


@pytest.mark.parametrize("case", HOSTILE)
def test_what_is_past_a_limit_is_refused_and_counted(case):
    topic, payload, reason = HOSTILE[case]
    decoder = Decoder()
    assert decode(topic, payload, decoder) == []
    assert dropped(decoder) == {reason: 1}


def test_a_long_key_costs_only_its_own_value():
    decoder = Decoder()
    assert decode("t", {"k" * 400: 1.0, "x": 2}, decoder) == [("t/x", 2, None)]
    assert dropped(decoder) == {"long_name": 1}


def test_a_death_told_many_times_in_a_message_counts_once():
    decoder = Decoder()
    decode("v1/gateway/telemetry", {"A": [{"x": 1}]}, decoder)
    assert len(decode("v1/gateway/disconnect", [{"device": "A"}] * 100, decoder)) == 1


def test_new_signals_cannot_push_out_those_met_or_watched():
    decoder = Decoder(SignalSettings(limit=3), watched=["watched"])
    for topic in ("met", "x1", "x2", "x3"):
        decode(topic, "1", decoder)
    assert decode("watched", "1", decoder) + decode("met", "2", decoder) == [("watched", 1, None), ("met", 2, None)]
    assert dropped(decoder) == {"too_many_signals": 2}


def siemens_metadata(n):
    points = [{"dataPointDefinitions": [{"id": n, "name": n}]}]
    return f"ie/m/j/simatic/v1/{n}/dp", {"connections": [{"name": "c", "dataPoints": points}]}


@pytest.mark.parametrize(
    "message",
    [
        lambda n: (f"t/{n}", "1"),
        lambda n: ("t", {f"k{n}": 1, f"note{n}": "text"}),
        lambda n: ("t", f"m,tag={n} x=1"),
        lambda n: (f"spBv1.0/g/DDATA/n{n}/d", sparkplug(metric(alias=1, double=1))),
        lambda n: ("spBv1.0/g/NBIRTH/n", sparkplug(metric(f"m{n}", alias=n, type=10, double=1))),
        siemens_metadata,
    ],
)
def test_ever_new_names_do_not_grow_memory(message, monkeypatch):
    monkeypatch.setattr(limits, "ANNOUNCED_NAMES", 100)
    monkeypatch.setattr(signals, "_VERDICTS_KEPT", 100)
    decoder = Decoder(SignalSettings(limit=10))

    def blocks_after(numbers):
        for n in numbers:
            decode(*message(n), decoder)
        gc.collect()
        return sys.getallocatedblocks()

    full = blocks_after(range(limits.CACHED_NAMES + 1000))
    assert blocks_after(range(10**5, 10**5 + 3000)) - full < 600


# Fuzzing. Random bytes rarely get past a format's first check, so valid messages are damaged instead.

CASES = json.loads(Path(__file__).with_name("formats").joinpath("payloads.json").read_text("utf-8"))
MESSAGES = [
    [(m["topic"], base64.b64decode(m["base64"]) if "base64" in m else m["text"].encode()) for m in case["messages"]]
    for case in CASES
] + [
    [("h/events/rpc", b'{"method":"NotifyStatus","params":{"ts":1,"em:0":{"id":0,"x":1}}}')],
    [("t", b'{"node":"n","group":"g","timestamp":1,"tags":[{"name":"a","value":1}]}')],
    [("ie/s/j/simatic/v1/a/status", b'{"connector":{"status":"bad"},"connections":[{"name":"c","status":"bad"}]}')],
    [("v1/gateway/disconnect", b'{"device":"a"}')],
    [("custom", b'{"a":{"b":[{"n":"x","v":[1],"t":1,"q":1,"f":{"x":1}}]}}')],
]
CUSTOM = PathFormat(topic="custom", each="*.b", name="n", value="v.0", time="t", quality="q", good=1, failed="f")
KEYS = st.sampled_from(
    ["value", "Value", "Body", "Code", "Status", "Payload", "name", "id", "ts", "values", "Type", ""]
)
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
    | st.sampled_from([10**400, "1e999", "0001-01-01T00:00+23:59", "9999-12-31T23:59-23:59", "\ud800"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=4,
)  # fmt: skip


def places(node):
    for key in range(len(node)) if isinstance(node, list) else list(node) if isinstance(node, dict) else ():
        yield node, key
        yield from places(node[key])


def damage(draw, payload):
    if payload.endswith((b"}", b"]")) and payload.startswith((b"{", b"[")) and draw(st.integers(0, 4)):
        holder = [json.loads(payload)]
        parent, key = draw(st.sampled_from(list(places(holder))))
        parent[key] = draw(JUNK)
        return json.dumps(holder[0]).encode()
    start = draw(st.integers(0, len(payload)))
    return payload[:start] + draw(st.binary(max_size=4)) + payload[start + draw(st.integers(0, 4)) :]


def assert_sound(decoder, topic, payload):
    for reading in decoder.decode(topic, payload, False, ARRIVAL):
        assert type(reading.value) is type(reading.time) is float
        assert not math.isinf(reading.value)
        assert math.isfinite(reading.time)
        assert 0 < len(reading.signal) <= limits.NAME_LENGTH
        reading.signal.encode()


@pytest.mark.parametrize("messages", MESSAGES, ids=lambda messages: messages[-1][0])
@settings(max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_damaged_messages_give_sound_readings_or_none(messages, data):
    decoder, victim = Decoder(formats=[CUSTOM]), data.draw(st.integers(0, len(messages) - 1))
    for index, (topic, payload) in enumerate(messages):
        assert_sound(decoder, topic, damage(data.draw, payload) if index == victim else payload)
    Decoder().restore(json.loads(json.dumps(decoder.state())))


@given(st.sampled_from([topic for each in MESSAGES for topic, _ in each]) | st.text(min_size=1), st.binary())
def test_any_bytes_on_any_topic_give_sound_readings_or_none(topic, payload):
    assert_sound(Decoder(), topic, payload)
