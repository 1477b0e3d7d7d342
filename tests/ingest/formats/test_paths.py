import pytest
from pydantic import ValidationError

from netmon.ingest.decoder import Decoder
from netmon.ingest.formats.paths import PathFormat
from tests.support.payloads import MISSING, T, decode

POINTS = {"head": {"at": T}, "body": {"points": [{"tag": "a", "pv": 1, "st": "ok"}, {"tag": "b", "pv": 2, "st": 7}]}}


@pytest.mark.parametrize(
    ("paths", "payload", "expected"),
    [
        (
            {"each": "body.points", "name": "tag", "value": "pv", "time": "$.head.at", "quality": "st", "good": "OK"},
            POINTS,
            [("t/a", 1, T), ("t/b", MISSING, T)],
        ),
        ({"each": "$.body.points", "name": "tag", "value": "pv"}, POINTS, [("t/a", 1, None), ("t/b", 2, None)]),
        ({"value": "body.points.1.pv", "time": ["sent", "head.at"]}, POINTS, [("t", 2, T)]),
        ({"value": "no.such.path"}, POINTS, []),
        ({"each": "*", "value": "pv"}, {"a": {"pv": 1}, "b": {"pv": 2}, "n": 2}, [("t/a", 1, None), ("t/b", 2, None)]),
        (
            {"device": "plc", "time": "when"},
            {"plc": 4, "when": T, "x": 1, "id": 2},
            [("t/4/x", 1, T), ("t/4/id", 2, T)],
        ),
        ({"quality": "q", "good": 0}, {"q": 0, "value": 1}, [("t", 1, None)]),
        ({"value": "value"}, {"value": 1, "timestamp": 12}, [("t", 1, None)]),
        ({"topic": "other/#", "value": "pv"}, {"x": 1}, [("t/x", 1, None)]),
    ],
)
def test_paths_lead_to_the_readings(paths, payload, expected):
    assert decode("t", payload, Decoder(formats=[PathFormat(**paths)])) == expected


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ({"quality": "q"}, "go together"),
        ({"value": "a.*.v"}, "only the path in `each`"),
        ({"topic": "a#"}, "whole level"),
    ],
)
def test_paths_that_cannot_work_are_refused(paths, message):
    with pytest.raises(ValidationError, match=message):
        PathFormat(**paths)
