import os

import pytest

from netmon.model.errors import NetmonError
from netmon.service.settings import load_settings


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("NETMON_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", **flags):
        (tmp_path / "netmon.toml").write_text(text, encoding)
        return load_settings(tmp_path / "netmon.toml", flags)

    return load


def test_the_default_is_to_listen_on_loopback_and_to_publish_nothing():
    settings = load_settings()
    assert settings.listen.host == "127.0.0.1"
    assert settings.all_subscriptions == ()


def test_flags_come_before_variables_and_those_before_the_file(load, monkeypatch):
    monkeypatch.setenv("NETMON_WINDOW", "2000")
    monkeypatch.setenv("NETMON_LEARN", "2000")
    settings = load("every = 100\nwindow = 1000\nlearn = 1000\nperiod = '2s'", learn="1h", window=None)
    config = settings.monitor_config(settings.period, {})
    assert (config.every, config.window, config.learn) == (100, 2000, 1800)


def test_each_source_may_give_a_part_of_a_section(load, monkeypatch):
    monkeypatch.setenv("NETMON_BROKER__USERNAME", "netmon")
    monkeypatch.setenv("NETMON_BROKER__PASSWORD", "[1234")
    broker = load("broker = 'mqtt://plant:1884'", broker={"url": None, "topics": ["a/#"]}).broker
    assert (broker.url, broker.topics, broker.username) == ("mqtt://plant:1884", ("a/#",), "netmon")
    assert broker.password.get_secret_value() == "[1234"


def test_variables_are_named_like_the_flags(monkeypatch):
    given = {"BROKER": "mqtt://plant", "TOPIC": "a/#, b/+", "INPUTS": '["x,1"]', "LISTEN": "[::1]:81", "DASK": ""}
    for name, value in given.items():
        monkeypatch.setenv(f"NETMON_{name}", value)
    settings = load_settings()
    assert (settings.broker.url, settings.broker.topics) == ("mqtt://plant", ("a/#", "b/+"))
    assert (settings.inputs, settings.listen, settings.dask) == (("x,1",), ("::1", 81), None)


def test_paths_start_from_the_files_folder(load, tmp_path):
    (tmp_path / "secret").write_text("a-token-of-some-length\n")
    settings = load(
        """
        state = 'state'
        token_file = 'secret'
        signals.rename = { level_file = 'level' }
        subscriptions = [{ name = 'chat', webhook = 'http://127.0.0.1/hook', token = { file = 'secret' } }]
        """,
        "utf-8-sig",
    )
    assert settings.state == tmp_path / "state"
    assert settings.configured_token() == "a-token-of-some-length"
    assert settings.signals.rename == {"level_file": "level"}
    assert set(settings.secrets()) == {"a-token-of-some-length", "http://127.0.0.1/hook"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("peroid = '1s'", "no setting 'peroid'; did you mean period?"),
        ("topics = ['a']", "did you mean broker.topics?"),
        ("[broker]\ntopic = 'a'", "did you mean broker.topics?"),
        ("[broker]\nperiod = '1s'", "did you mean period?"),
        ("[broker]\npasword = 'hunter2hunter2'", "did you mean broker.password?"),
        ("[[gates]]\nsignal = 'v'\ntreshold = 1", "no setting 'gates.1.treshold'"),
        ("_env_prefix = 'X'", "no setting '_env_prefix'"),
        ("period = 1s", "not valid TOML"),
        ("period = 'soon'", "setting period: 'soon' is not a duration"),
        ("window = 10", "window comes to 10 samples"),
        ("learn = 2.5", "setting learn:"),
        ("budget = 'rarely'", "not a budget"),
        ("listen = 'localhost'", "host:port"),
        ("listen = 70000", "host:port"),
        ("inputs = 'a'", "a list"),
        ("broker = 5", "setting broker:"),
        ("token = 'hunter2'", "16 or more"),
        ("broker = 'mqt://me:hunter2@host'", "mqtt://host:1883"),
        ("alert_topic = 'a/#'", "setting alert_topic:"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is_quoted(load, text, message):
    with pytest.raises(NetmonError) as refusal:
        load(text)
    assert message in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_a_file_that_cannot_be_read_is_named(load, tmp_path):
    with pytest.raises(NetmonError, match=r"missing\.toml: No such file"):
        load_settings(tmp_path / "missing.toml")
    with pytest.raises(NetmonError, match="save it as UTF-8"):
        load("period = '1s'", "utf-16")
