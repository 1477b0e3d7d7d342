import json

import pytest

from netmon.ingest.decoder import Decoder
from netmon.ingest.formats.sparkplug import Sparkplug
from netmon.ingest.formats.sparkplug_schema import payload_class
from netmon.ingest.signals import SignalSettings
from tests.support.payloads import ARRIVAL, MISSING, MS, T, decode, dropped, metric, sparkplug

DOUBLE = 10
DATA = sparkplug(metric(alias=1, double=2.0))


def send(decoder, kind, *metrics, **fields):
    return decode(f"spBv1.0/g/{kind}/n{'/d' * (kind[0] == 'D')}", sparkplug(*metrics, **fields), decoder)


def session(number):
    return metric("bdSeq", type=4, long=number)


@pytest.fixture
def born():
    decoder = Decoder()
    send(decoder, "NBIRTH", session(5), metric("volts", alias=0, type=DOUBLE, double=24), seq=0)
    send(decoder, "DBIRTH", metric("flow", alias=1, type=DOUBLE, double=1), seq=1)
    return decoder


@pytest.mark.parametrize(
    ("datatype", "field", "expected"),
    [
        (1, {"int": 0xFB}, -5),
        (1, {"int": 0xFFFF_FFFB}, -5),
        (2, {"int": 0xFFFB}, -5),
        (3, {"long": 2**64 - 5}, -5),
        (4, {"long": 2**64 - 5}, -5),
        (5, {"int": 251}, 251),
        (7, {"long": 2**32 - 5}, 2**32 - 5),
        (9, {"single": 0.5}, 0.5),
        (DOUBLE, {"double": 0.0}, 0),
        (DOUBLE, {"double": float("inf")}, MISSING),
        (DOUBLE, {"double": 1, "null": True}, MISSING),
        (DOUBLE, {"double": 1, "quality": 192}, 1),
        (DOUBLE, {"double": 1, "quality": 0}, MISSING),
        (DOUBLE, {"double": 1, "quality": 500}, MISSING),
        (11, {"boolean": False}, 0),
        (12, {"text": "12"}, None),
        (13, {"long": MS}, None),
    ],
)
def test_the_birth_says_how_to_read_a_value(datatype, field, expected):
    decoder = Decoder()
    send(decoder, "NBIRTH", metric("m", alias=9, type=datatype, null=True))
    for reference in (metric(alias=9, **field), metric("m", **field)):
        assert send(decoder, "NDATA", reference) == ([] if expected is None else [("g/n/m", expected, T)])


def test_readings_name_their_device_and_stand_until_the_next(born):
    [reading] = born.decode("spBv1.0/g/DDATA/n/d", DATA, False, ARRIVAL)
    assert (reading.device, reading.on_change) == ("g/n/d", True)


def test_alias_zero_differs_from_no_alias(born):
    assert send(born, "NDATA", metric(alias=0, double=23), metric(double=9)) == [("g/n/volts", 23, T)]


def test_named_data_needs_no_birth_unless_its_sign_is_in_doubt():
    readings = send(Decoder(), "NDATA", metric("a", double=1), metric("b", int=7), metric("c", int=2**32 - 1))
    assert readings == [("g/n/a", 1, T), ("g/n/b", 7, T)]


def test_a_stored_value_without_its_own_time_is_no_sample(born):
    assert send(born, "DDATA", metric(alias=1, double=3, historical=True)) == []


def test_commands_and_host_states_are_no_readings(born):
    assert send(born, "DCMD", metric("flow", type=DOUBLE, double=3)) == []
    assert decode("spBv1.0/STATE/host", {"online": True, "timestamp": MS}, born) == []


def test_a_device_dies_alone_and_a_node_with_its_devices(born):
    assert send(born, "DDEATH") == [("g/n/d/flow", MISSING, None)]
    assert send(born, "DDATA", metric("flow", double=3)) == []
    assert send(born, "DBIRTH", metric("flow", type=DOUBLE, double=4)) == [("g/n/d/flow", 4, T)]
    assert send(born, "NDEATH", session(5)) == [("g/n/volts", MISSING, None), ("g/n/d/flow", MISSING, None)]


def test_the_will_of_an_earlier_session_is_ignored(born):
    assert send(born, "NDEATH", session(4)) == []
    assert send(born, "DDATA", metric(alias=1, double=3)) == [("g/n/d/flow", 3, T)]


def test_the_will_of_a_session_whose_birth_was_missed_counts(born):
    send(born, "DDATA", metric(alias=1, double=3), seq=40)
    assert len(send(born, "NDEATH", session(6))) == 2


def test_a_metric_that_a_new_birth_leaves_out_goes_missing(born):
    readings = send(born, "DBIRTH", metric("level", alias=1, type=DOUBLE, double=2))
    assert readings == [("g/n/d/flow", MISSING, None), ("g/n/d/level", 2, T)]


def test_a_node_birth_voids_the_aliases_of_its_devices(born):
    send(born, "NBIRTH", session(6))
    assert decode("spBv1.0/g/DDATA/n/d", DATA, born) == []


def test_the_sequence_wraps_and_a_gap_is_counted(born):
    for seq in [*range(2, 256), 0, 1, 3]:
        send(born, "DDATA", metric(alias=1, double=3), seq=seq)
    assert dropped(born) == {"sequence_gap": 1}


def restarted(decoder, signals=None):
    again = Decoder(signals, watched=decoder.catalog.names)
    again.restore(json.loads(json.dumps(decoder.state())))
    return again


def test_aliases_and_deaths_outlast_a_restart(born):
    again = restarted(born)
    assert again.state() == born.state()
    assert decode("spBv1.0/g/DDATA/n/d", DATA, again) == [("g/n/d/flow", 2, T)]
    assert len(send(again, "NDEATH", session(9))) == 2


@pytest.mark.parametrize("restart", [True, False])
@pytest.mark.parametrize(
    "sign", [metric(alias=2, double=7), metric(alias=1, boolean=True), metric("valve", alias=1, null=True)]
)
def test_a_sign_of_a_missed_birth_voids_all_the_nodes_aliases_until_the_next(born, restart, sign):
    decoder = restarted(born) if restart else born
    readings = send(decoder, "DDATA", metric(alias=1, double=3), sign, seq=77)
    assert readings == [("g/n/volts", MISSING, None), ("g/n/d/flow", MISSING, None)]
    assert send(restarted(decoder), "NDATA", metric(alias=0, double=3)) == []
    assert decoder.rebirth_requests()
    assert send(decoder, "DBIRTH", metric("flow", alias=2, type=DOUBLE, double=4)) == [("g/n/d/flow", 4, T)]


def test_the_alias_of_an_excluded_metric_is_no_sign_of_a_missed_birth():
    signals = SignalSettings(include="*/a")
    decoder = Decoder(signals)
    send(decoder, "NBIRTH", *(metric(name, alias=ord(name), type=DOUBLE, double=1) for name in "ab"))
    readings = send(restarted(decoder, signals), "NDATA", metric(alias=97, double=2), metric(alias=98, double=3))
    assert readings == [("g/n/a", 2, T)]


def test_only_the_signals_in_use_are_stored():
    decoder = Decoder(SignalSettings(include="*/a"))
    send(decoder, "NBIRTH", *(metric(name, alias=ord(name), type=DOUBLE, double=1) for name in "ab"))
    assert decoder.state()["sparkplug"] == {"g/n": [("a", DOUBLE, 97)]}


def test_a_rebirth_is_asked_for_only_when_needed_and_ever_more_rarely(born):
    decode("spBv1.0/g/DDATA/n/d", DATA, born)
    assert born.rebirth_requests() == []

    now, asked = 0, {}
    listener = Sparkplug(clock=lambda: now)
    for now in range(0, 600, 10):
        list(listener.read("g/DDATA/n/d", DATA))
        for request in listener.rebirth_requests():
            asked[now] = request
    assert list(asked) == [0, 60, 180, 420]
    topic, payload = asked[0]
    [command] = payload_class().FromString(payload).metrics
    assert (topic, command.name, command.boolean_value) == ("spBv1.0/g/NCMD/n", b"Node Control/Rebirth", True)
