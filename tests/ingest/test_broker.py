import pytest
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.client import topic_matches_sub
from pydantic import ValidationError

from netmon.ingest.broker import BrokerSettings
from netmon.ingest.topics import compile_filters


def test_a_login_in_the_url_is_taken_out_of_it_and_never_shown():
    broker = BrokerSettings.model_validate("wss://me:hunter2/%23@x@host:9001/mqtt?token=hunter2")
    assert (broker.username, broker.password.get_secret_value()) == ("me", "hunter2/#@x")
    assert broker.address == "wss://host:9001"
    assert "hunter2" not in f"{broker} {broker!r}"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"url": "me:hunter2@host"}, "like mqtt://"),
        ({"url": "mqtt://host:hunter2"}, "like mqtt://"),
        ({"url": "http://me:hunter2@host"}, "like mqtt://"),
        ({"url": "mqtt://a..b"}, "like mqtt://"),
        ({"password": "hunter2"}, "needs a username"),
        ({"ca_file": __file__}, "mqtts://"),
        ({"url": "mqtts://host", "ca_file": __file__}, "PEM"),
        ({"url": "mqtts://host", "cert_file": __file__}, "PEM"),
        ({"persistent": True}, "client_id"),
        ({"topics": ["a/#/b"]}, "comes last"),
    ],
)
def test_settings_that_cannot_work_are_refused_without_their_secrets(fields, message):
    with pytest.raises(ValidationError, match=message) as refusal:
        BrokerSettings(**fields)
    assert "hunter2" not in str(refusal.value)


@given(
    st.lists(st.sampled_from(["a", "a.", "", "+"]), max_size=3), st.booleans(), st.text("a./", min_size=1, max_size=5)
)
def test_topic_filters_match_as_pahos_do(levels, open_ended, topic):
    topic_filter = "/".join(levels + ["#"] * open_ended) or "a"
    assert bool(compile_filters([topic_filter]).fullmatch(topic)) == topic_matches_sub(topic_filter, topic)
