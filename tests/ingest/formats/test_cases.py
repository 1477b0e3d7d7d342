"""A table of cases for each format that needs no earlier message. All are model-composed from the formats' manuals."""

import base64
import json
import math
from pathlib import Path

import pytest

from netmon.ingest.decoder import Decoder
from tests.support.payloads import ISO, MISSING, MS, T, decode

BARE = [
    ("t", "+4", [("t", 4, None)]),
    ("t", '"2.5"', [("t", 2.5, None)]),
    ("t", b"\xef\xbb\xbf7.5\x00", [("t", 7.5, None)]),
    ("t", "Off", [("t", 0, None)]),
    ("t", "-inf", [("t", MISSING, None)]),
    ("t", "1e999", [("t", MISSING, None)]),
    ("t", "1_000", []),
    ("t", "21,5", []),
    ("t", "null", []),
    ("line/online", "true", [("line/online", 1, None)]),
]
PLAIN = [
    ("t", {"value": 1.5, "timestamp": MS}, [("t", 1.5, T)]),
    ("t", {"value": "1.5", "timestamp": str(MS + 250)}, [("t", 1.5, T + 0.25)]),
    ("t", {"value": 1, "timestamp": "soon"}, [("t", 1, None)]),
    ("t", {"value": 1, "timestamp": 10**40}, [("t", 1, None)]),
    ("t", {"value": 1, "timestamp": "2026-09-15 08:00:00.1234567+0200"}, [("t", 1, T + 0.123456)]),
    ("t", {"value": 1, "ts": T, "quality": "BAD", "unit": "bar"}, [("t", MISSING, T)]),
    ("t", {"value": 1, "q": False}, [("t", MISSING, None)]),
    ("t", {"value": 1, "quality": 192}, [("t", 1, None)]),
    ("t", {"q": 3.5, "t": 21.5, "quality": 98}, [("t/t", 21.5, None), ("t/q", 3.5, None), ("t/quality", 98, None)]),
    ("t", {"v": 1, "q": False, "t": MS}, [("t/v", MISSING, T)]),
    ("t", {"v": 230, "q": 0}, [("t/v", 230, None), ("t/q", 0, None)]),
    ("t", {"tags": {"line": "3", "TT1": 5}}, [("t/tags/TT1", 5, None)]),
    ("t", {"tags": [{"name": "TT1", "value": 5}]}, [("t/tags/TT1", 5, None)]),
    ("t", {"tags": ["3"]}, []),
    ("t", {"sensor": 512}, [("t/sensor", 512, None)]),
    ("t", {"sensor": "a", "device": 3, "value": 1}, [("t/3/a", 1, None)]),
    ("t", {"t": MS, "level": 2}, [("t/level", 2, T)]),
    ("t", {"cycle_time": 12.5, "startTime": MS, "sent_at": T}, [("t/cycle_time", 12.5, None)]),
    ("t", {"id": 7, "seq": 8, "batchId": 9, "errorCode": 3, "humid": 40}, [("t/humid", 40, None)]),
    ("t", {"run": True, "valve": "OFF"}, [("t/run", 1, None), ("t/valve", 0, None)]),
    ("t", {"ts": T, "a": {"ts": T + 1, "x": 1}, "b": {"x": 2}}, [("t/a/x", 1, T + 1), ("t/b/x", 2, T)]),
    ("t", {"a": {"value": 1, "unit": "K"}}, [("t/a", 1, None)]),
    ("t", {"device": "p1", "flow": 1}, [("t/p1/flow", 1, None)]),
    ("plant/p1", {"device": "p1", "flow": 1}, [("plant/p1/flow", 1, None)]),
    ("t", [{"name": "a", "value": 1}, {"name": "b", "value": 2}], [("t/a", 1, None), ("t/b", 2, None)]),
    ("t", [{"id": 4, "value": 1, "ts": T}, {"id": 5, "value": 2, "ts": T}], [("t/4", 1, T), ("t/5", 2, T)]),
    ("t", {"ts": T, "zones": [{"x": 1}, {"x": 2}]}, [("t/zones/0/x", 1, T), ("t/zones/1/x", 2, T)]),
    (
        "t",
        ' {"a": nan, "b": -Infinity, "c": 1e999, "d": 1}',
        [*((f"t/{k}", MISSING, None) for k in "abc"), ("t/d", 1, None)],
    ),
    ("t", b'{"unit": "\xb0C", "x": 1}\x00', [("t/x", 1, None)]),
    ("t", {"x": 10**400}, [("t/x", MISSING, None)]),
    ("t", {"Payload": {"x": 1}, "timestamp": T}, [("t/Payload/x", 1, T)]),
    ("t", {"Status": 1, "x": {"Value": 2}}, [("t/Status", 1, None), ("t/x", 2, None)]),
    ("homeassistant/number/x/config", {"min": 0, "max": 9}, []),
]
TASMOTA = [
    (
        "tele/m/SENSOR",
        {"Time": "2026-09-15T06:00:00", "ENERGY": {"TotalStartTime": ISO, "Power": [4, 5]}},
        [("tele/m/SENSOR/ENERGY/Power/0", 4, None), ("tele/m/SENSOR/ENERGY/Power/1", 5, None)],
    ),
    ("m/tele/SENSOR", {"Time": ISO, "DS": {"Id": "0000031E1234", "C": 1}}, [("m/tele/SENSOR/DS/C", 1, T)]),
    ("tele/m/STATE", {"Time": ISO, "UptimeSec": 9, "Heap": 25}, []),
    ("cmnd/m/POWER", "ON", []),
    ("stat/m/POWER", "ON", [("stat/m/POWER", 1, None)]),
]
ZIGBEE = [
    ("zigbee2mqtt/hall/a", {"lux": 3, "update": {"progress": 1}}, [("zigbee2mqtt/hall/a/lux", 3, None)]),
    ("zigbee2mqtt/a", {"lux": 3, "last_seen": MS, "elapsed": 50}, [("zigbee2mqtt/a/lux", 3, T)]),
    ("zigbee2mqtt/a/lux", "3", [("zigbee2mqtt/a/lux", 3, None)]),
    ("zigbee2mqtt/a/state", "ON", [("zigbee2mqtt/a/state", 1, None)]),
    ("zigbee2mqtt/settler", {"lux": 3}, [("zigbee2mqtt/settler/lux", 3, None)]),
    ("zigbee2mqtt/a/set", {"brightness": 3}, []),
    ("zigbee2mqtt/a/set/brightness", "3", []),
    ("zigbee2mqtt/bridge/info", {"channel": 11}, []),
]
SHELLY = [
    (
        "hall/status/switch:0",
        {"id": 0, "source": "init", "output": True, "aenergy": {"total": 6.5, "minute_ts": T}, "errors": ["overtemp"]},
        [("hall/switch:0/output", 1, None), ("hall/switch:0/aenergy/total", 6.5, None)],
    ),
    (
        "hall/events/rpc",
        {"method": "NotifyStatus", "params": {"ts": T + 0.5, "em:0": {"id": 0, "a_current": 2}, "wifi": {"rssi": -5}}},
        [("hall/em:0/a_current", 2, T + 0.5)],
    ),
    ("hall/events/rpc", {"method": "NotifyEvent", "params": {"ts": T, "events": [{"id": 0, "ts": T}]}}, []),
    ("hall/command/switch:0", "on", []),
    ("hall/rpc", {"id": 1, "src": "me", "method": "Switch.Set", "params": {"id": 0, "on": True}}, []),
    ("shellypro-1/status/sys", {"ram_free": 5}, []),
    ("shellypro-1/online", "true", []),
]
TELEGRAF = [
    (
        "t",
        {"name": "m", "tags": {"z": "1", "a": "2"}, "fields": {"id": 3, "up": True}, "timestamp": ISO},
        [("t/m/a=2/z=1/id", 3, T), ("t/m/a=2/z=1/up", 1, T)],
    ),
    ("t", [{"name": "m", "fields": {"x": 1}, "timestamp": T * 10**9}], [("t/m/x", 1, T)]),
    ("t/m", {"metrics": [{"name": "m", "tags": {}, "fields": {"x": 1}, "timestamp": T}]}, [("t/m/x", 1, T)]),
    ("t", '{"name":"m","fields":{"x":1}}\n{"name":"m","fields":{"y":2}}\n', [("t/m/x", 1, None), ("t/m/y", 2, None)]),
]
INFLUX = [
    ("t", f"m,z=1,a=2 id=3u,up=t {T}000000000", [("t/m/a=2/z=1/id", 3, T), ("t/m/a=2/z=1/up", 1, T)]),
    ("t", r"a\ b,c\,d=e\=f g\ h=-1e2", [("t/a b/c,d=e=f/g h", -100, None)]),
    ("t", f'm note="a, b=3 \\" c\nd=4",n="5",x=1i {T}', [("t/m/x", 1, T)]),
    ("t", "# note x=1\r\n\r\nm x=FALSE\r\nbroken\r\n  m y=2\r\n", [("t/m/x", 0, None), ("t/m/y", 2, None)]),
    ("t", "x=1", []),
]
KEPWARE = [
    ("iotgateway/write", [{"id": "a", "v": 1}], []),
    (
        "t",
        {"values": [{"id": "a", "v": 1, "q": True, "t": MS}, {"id": "a", "v": "2", "q": "true", "t": MS + 1000}]},
        [("t/a", 1, T), ("t/a", 2, T + 1)],
    ),
    ("t", {"timestamp": MS, "values": [{"id": "a", "v": True}]}, [("t/a", 1, T)]),
    ("t", {"values": [{"id": "a", "v": 0, "q": False, "t": MS}]}, [("t/a", MISSING, T)]),
    ("t", {"values": [{"id": "a", "v": "idle", "q": True}, {"id": "b", "v": [1], "q": True}]}, [("t/b/0", 1, None)]),
    ("t", {"timestamp": MS, "values": [{"id": "a", "q": False, "t": MS}, {"id": "b", "v": 1}]}, [("t/b", 1, T)]),
]
NEURON = [
    ("/neuron/app/write/req", {"uuid": "u", "node": "n", "group": "g", "tag": "a", "value": 1}, []),
    (
        "/neuron/app",
        {"node": "n", "group": "g", "timestamp": MS, "tags": [{"name": "a", "value": 1}, {"name": "b", "error": 2014}]},
        [("/neuron/app/n/g/a", 1, T)],
    ),
    (
        "t/n/g",
        {
            "node": "n",
            "group": "g",
            "timestamp": MS,
            "values": {"a": 1},
            "errors": {"b": 2014},
            "metas": {"a": {"q": 3}},
        },
        [("t/n/g/a", 1, T), ("t/n/g/b", MISSING, T)],
    ),
    ("t/n/g", {"node": "n", "group": "g", "timestamp": MS, "errors": {"b": 2014}}, [("t/n/g/b", MISSING, T)]),
]
UNCERTAIN, BAD, GOOD_OVERRIDDEN = 0x4000_0000, 0x8000_0000, 0x0096_0000
OPC_UA = [
    (
        "t",
        {"MessageType": "ua-data", "PublisherId": "p", "Messages": {"DataSetWriterId": 1, "Payload": {"a": 1.5}}},
        [("t/p/1/a", 1.5, None)],
    ),
    (
        "t",
        [{"DataSetWriterId": w, "Timestamp": ISO, "Payload": {"a": {"Type": 8, "Body": str(w)}}} for w in (1, 2)],
        [("t/1/a", 1, T), ("t/2/a", 2, T)],
    ),
    ("t", {"Timestamp": ISO, "Status": BAD, "Payload": {"a": 1}}, [("t/a", MISSING, T)]),
    ("t", {"a": {"UaType": 11, "Value": "NaN"}, "b": {"UaType": 12, "Value": "12"}}, [("t/a", MISSING, None)]),
    ("t", {"a": {"Value": 1, "SourceTimestamp": ISO, "Status": {"Code": UNCERTAIN}}}, [("t/a", MISSING, T)]),
    ("t", {"a": {"Value": 1, "SourceTimestamp": ISO, "StatusCode": {"Symbol": "Bad"}}}, [("t/a", MISSING, T)]),
    ("t", {"a": {"Value": 1, "SourceTimestamp": ISO, "Status": GOOD_OVERRIDDEN}}, [("t/a", 1, T)]),
    ("t", {"a": {"Value": 1, "SourceTimestamp": ISO, "Status": {}}}, [("t/a", 1, T)]),
    ("t", {"DataSetWriterId": 1, "Payload": {"a": {"Type": 19, "Body": BAD}, "b": {"Code": BAD}}}, []),
    (
        "opcua/json/data/p/g/w",
        {"a": [1, 2]},
        [("opcua/json/data/p/g/w/a/0", 1, None), ("opcua/json/data/p/g/w/a/1", 2, None)],
    ),
    ("t", {"MessageType": "ua-data", "Messages": [{"DataSetWriterId": 1, "SequenceNumber": 5}]}, []),
    ("t", {"MessageType": "ua-data", "Messages": [{"Timestamp": ISO, "MinorVersion": 5}]}, []),
    ("t", {"MessageType": "ua-metadata", "DataSetWriterId": 1, "MetaData": {"Fields": [{"BuiltInType": 11}]}}, []),
    ("opcua/json/status/p", {"MessageType": "ua-status", "Status": 2, "IsCyclic": False}, []),
]
UMH = [
    ("umh/v1/e/_raw/a", {"timestamp_ms": MS, "value": 1}, [("umh/v1/e/_raw/a", 1, T)]),
    ("umh/v1/e/_historian", {"timestamp_ms": MS, "pos": {"x": 1}, "note": "n"}, [("umh/v1/e/_historian/pos/x", 1, T)]),
]
THINGSBOARD = [
    ("v1/gateway/telemetry", {"A": [{"x": 1}]}, [("v1/gateway/telemetry/A/x", 1, None)]),
    ("v1/gateway/telemetry", {"A": {"ts": MS, "values": {"x": "1"}}}, [("v1/gateway/telemetry/A/x", 1, T)]),
    ("v1/devices/me/telemetry", {"ts": MS, "values": {"x": 1}}, [("v1/devices/me/telemetry/x", 1, T)]),
    ("v1/devices/me/telemetry", [{"ts": MS, "x": 1}], [("v1/devices/me/telemetry/x", 1, T)]),
    ("v1/gateway/attributes", {"A": {"port": 502}}, []),
    ("v1/devices/me/rpc/request/1", {"method": "set", "params": 5}, []),
]
TABLES = [BARE, PLAIN, TASMOTA, ZIGBEE, SHELLY, TELEGRAF, INFLUX, KEPWARE, NEURON, OPC_UA, UMH, THINGSBOARD]
CONVERSATIONS = json.loads(Path(__file__).with_name("payloads.json").read_text("utf-8"))


@pytest.mark.parametrize(("topic", "payload", "expected"), [case for table in TABLES for case in table])
def test_a_message_gives_exactly_its_readings(topic, payload, expected):
    assert sorted(decode(topic, payload), key=str) == sorted(
        [(name, value if value is MISSING else float(value), time and float(time)) for name, value, time in expected],
        key=str,
    )


@pytest.mark.parametrize("case", CONVERSATIONS, ids=lambda case: case["name"])
def test_a_run_of_messages_gives_exactly_its_readings(case):
    decoder, readings = Decoder(), []
    for message in case["messages"]:
        payload = base64.b64decode(message["base64"]) if "base64" in message else message["text"]
        readings += decode(message["topic"], payload, decoder, message["retain"])
    good = [reading for reading in readings if reading[1] is not MISSING]
    for (signal, value, time), expected in zip(good, case["expect"], strict=True):
        assert expected["signal"] in signal
        assert math.isclose(value, expected["value"])
        assert time == expected["time"]


@pytest.mark.parametrize(
    ("topic", "payload", "will_topic", "will"),
    [
        ("tele/m/SENSOR", {"A": {"x": 1}}, "tele/m/LWT", "Offline"),
        ("zigbee2mqtt/a/b", {"x": 1}, "zigbee2mqtt/a/b/availability", {"state": "offline"}),
        ("shelly-1/status/em:0", {"x": 1}, "shelly-1/online", "false"),
        ("hall/status/em:0", {"x": 1}, "hall/online", "false"),
        ("v1/gateway/telemetry", {"A": [{"x": 1}]}, "v1/gateway/disconnect", {"device": "A"}),
    ],
)
def test_a_last_will_makes_the_signals_of_its_device_missing(topic, payload, will_topic, will):
    decoder = Decoder()
    decode("other", "1", decoder)
    [(signal, _, _)] = decode(topic, payload, decoder)
    assert decode(will_topic, will, decoder) == [(signal, MISSING, None)]
