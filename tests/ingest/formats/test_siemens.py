import pytest

from netmon.ingest.decoder import Decoder
from tests.support.payloads import ISO, MISSING, T, decode, dropped

VALUES, STATUS = "ie/d/j/simatic/v1/s7c1/dp/r/A/default", "ie/s/j/simatic/v1/s7c1/status"


def announce(decoder, **connections):
    def connection(name, points):
        definitions = [{"id": str(n), "name": point, "dataType": kind} for n, (point, kind) in enumerate(points, 1)]
        return {"name": name, "dataPoints": [{"name": "default", "dataPointDefinitions": definitions}]}

    metadata = {"seq": 1, "connections": [connection(*each) for each in connections.items()]}
    assert decode("ie/m/j/simatic/v1/s7c1/dp", metadata, decoder, retained=True) == []


@pytest.fixture
def decoder():
    decoder = Decoder()
    announce(decoder, A=[("flow", "Real"), ("batch", "String")], B=[("level", "Int")])
    return decoder


@pytest.mark.parametrize(
    ("topic", "payload", "expected"),
    [
        (
            VALUES,
            {"vals": [{"id": "1", "val": "2.5", "ts": "2026-09-15T06:00:00.2500000Z"}]},
            [("A/flow", 2.5, T + 0.25)],
        ),
        (VALUES, {"vals": [{"id": 1, "val": 2, "qc": 1}]}, [("A/flow", MISSING, None)]),
        (VALUES, {"vals": [{"id": "2", "val": "4711", "qc": 3}]}, []),
        (VALUES, {"records": [{"ts": ISO, "rseq": 1, "vals": [{"id": "1", "val": 2}]}]}, [("A/flow", 2, T)]),
        (VALUES.replace("/A/", "/B/"), {"vals": [{"id": "1", "val": 2}]}, [("B/level", 2, None)]),
        (VALUES.replace("/r/", "/w/"), {"vals": [{"id": "1", "val": 2}]}, []),
    ],
)
def test_values_are_named_by_the_metadata(decoder, topic, payload, expected):
    assert decode(topic, payload, decoder) == [(f"s7c1/{name}", value, time) for name, value, time in expected]


def test_new_metadata_replaces_the_old(decoder):
    announce(decoder, A=[("speed", "Real")])
    assert decode(VALUES, {"vals": [{"id": "1", "val": 2}, {"id": "2", "val": 3}]}, decoder) == [
        ("s7c1/A/speed", 2, None)
    ]
    assert dropped(decoder)["unknown_id"] == 1


@pytest.mark.parametrize(
    ("status", "dead"),
    [
        ({"connector": {"status": "good"}, "connections": [{"name": "A", "status": "good"}]}, False),
        ({"connector": {"status": "bad"}, "connections": [{"name": "B", "status": "bad"}]}, False),
        ({"connector": {"status": "good"}, "connections": [{"name": "A", "status": "stopped"}]}, True),
        ({"connector": {"status": "unavailable"}, "connections": []}, True),
    ],
)
def test_a_failed_connection_makes_its_signals_missing(decoder, status, dead):
    decode(VALUES, {"vals": [{"id": "1", "val": 2}]}, decoder)
    assert decode(STATUS, status, decoder) == [("s7c1/A/flow", MISSING, None)] * dead
