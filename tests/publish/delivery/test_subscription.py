import pytest
from pydantic import TypeAdapter, ValidationError

from netmon.publish.delivery.subscription import Subscription, Subscriptions
from tests.support.outputs import an_event

BLIND = {"kind": "netmon_blind", "source": None, "target": None, "severity": "critical"}
URL = "https://hooks.example/s3cret"


@pytest.mark.parametrize(
    ("filters", "event", "wanted"),
    [
        ({}, {}, True),
        ({"areas": ["north"]}, {"area": "north"}, True),
        ({"areas": ["north"]}, {"area": "south"}, False),
        ({"areas": ["north"]}, {"area": None}, False),
        ({"areas": ["north"], "signals": ["x"]}, BLIND, True),
        ({"areas": ["north"]}, {"kind": "coverage_low", "source": None, "target": None, "area": "south"}, False),
        ({"signals": ["pump"]}, {}, True),
        ({"signals": ["t*"]}, {}, True),
        ({"signals": ["valve"]}, {}, False),
        ({"signals": ["[plc]level[1]"]}, {"target": "[plc]level[1]"}, True),
        ({"signals": ["level[1]"]}, {"target": "level1"}, False),
        ({"kinds": ["link_lost"]}, {}, True),
        ({"kinds": ["link_lost"]}, BLIND, False),
        ({"severity": "warning"}, {"severity": "info"}, False),
        ({"severity": "warning"}, {"severity": "critical"}, True),
        ({"signals": ["pump"], "kinds": ["link_appeared"]}, {}, False),
    ],
)
def test_filters(filters, event, wanted):
    assert Subscription(name="s", mqtt="alerts", **filters).wants(an_event(**event)) is wanted


def test_secrets_come_from_a_file_as_notepad_saves_it_or_from_the_environment(tmp_path, monkeypatch):
    (tmp_path / "url").write_bytes(f"\ufeff{URL}\r\n".encode())
    monkeypatch.setenv("HOOK_TOKEN", "s3cret-too")
    subscription = Subscription(name="s", webhook={"file": str(tmp_path / "url")}, token={"env": "HOOK_TOKEN"})
    assert (subscription.webhook.get_secret_value(), subscription.token.get_secret_value()) == (URL, "s3cret-too")
    assert "s3cret" not in repr(subscription) + subscription.model_dump_json()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "exactly one of"),
        ({"webhook": URL, "mqtt": "alerts"}, "exactly one of"),
        ({"webhook": "hooks.example/s3cret"}, "write a URL"),
        ({"webhook": "https://user:s3cret/"}, "write a URL"),
        ({"webhook": {"file": "no/such/file"}}, "cannot read no/such/file: No such file"),
        ({"webhook": {"env": "NO_SUCH_VARIABLE"}}, "NO_SUCH_VARIABLE must hold"),
        ({"webhook": URL, "token": "s3cret"}, "so that the secret stays out"),
        ({"webhook": "https://a:s3cret@hooks.example", "token": {"env": "PATH"}}, "not both"),
        ({"webhok": URL}, "Extra inputs"),
        ({"mqtt": "alerts/#"}, "cannot be published to"),
        ({"mqtt": "alerts", "token": {"env": "PATH"}}, "remove token"),
        ({"mqtt": "alerts", "kinds": ["lost"]}, "link_lost"),
        ({"mqtt": "alerts", "heartbeat": "often"}, "not a duration"),
    ],
)
def test_a_bad_setting_is_explained_without_its_secret(settings, message):
    with pytest.raises(ValidationError, match=message) as refusal:
        Subscription(name="s", **settings)
    assert "s3cret" not in str(refusal.value)


def test_names_must_differ():
    with pytest.raises(ValidationError, match="two subscriptions are named 's'"):
        TypeAdapter(Subscriptions).validate_python([{"name": "s", "mqtt": "a"}, {"name": "s", "mqtt": "b"}])
