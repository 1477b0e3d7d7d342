import json
import re
import tomllib

import pytest

from netmon.cli.discovery import configuration
from netmon.service.settings import load_settings
from tests.support.chatter import ODD_NAME, chatter, netmon
from tests.support.daemon import Daemon
from tests.support.waiting import HOST, free_port, wait_for


@pytest.fixture
def plant(mosquitto):
    with chatter(mosquitto.port):
        yield mosquitto.url


def test_signals_are_listed_and_the_written_configuration_runs(plant, tmp_path):
    path = tmp_path / "netmon.toml"
    done = netmon("discover", "--broker", plant, "--topic", "plant/#", "--seconds", 2, "--write", path)
    rows = {cells[0]: cells[1:] for cells in (re.split(r"\s{2,}", line.strip()) for line in done.stdout.splitlines())}
    assert rows["plant/tank/setpoint"][:4] == ["JSON", "5 s", "4", "4"]
    fitness = {name.removeprefix("plant/tank/"): cells[-1].partition(", ")[0] for name, cells in rows.items()}
    assert re.fullmatch(r"clock [\d.]+ h behind", fitness["level"])
    assert [fitness[name] for name in ("setpoint", "total", "broken", "pump")] == [
        *("constant", "only rises: a counter?", "no good value", "on/off")
    ]
    assert r'plant/odd/[red]"x"\x1b[2J\n' in rows
    assert "as on plant/note: a payload is in no known format" in done.stderr
    assert tomllib.loads(path.read_text()) == {"period": "5s", "broker": {"url": plant, "topics": ["plant/#"]}}

    with Daemon(tmp_path, plant, config=path.read_text()) as daemon:
        wait_for(lambda: daemon.metric("readings_total"))
    assert "exists already" in netmon("discover", "--broker", plant, "--write", path).stderr


def test_readings_are_json_lines_of_good_values(plant):
    lines = netmon("discover", "--broker", plant, "--seconds", 1, "--readings").stdout.splitlines()
    readings = [json.loads(line) for line in lines]
    assert {tuple(each) for each in readings} == {("signal", "value", "time")}
    assert {each["signal"] for each in readings} == {
        ODD_NAME,
        *(f"plant/tank/{name}" for name in ("level", "setpoint", "total", "pump")),
    }


def test_no_broker_and_no_messages_each_get_a_short_message(mosquitto):
    for url, cause in ((f"mqtt://{HOST}:{free_port()}", "nothing listens"), (mosquitto.url, "delivers nothing")):
        done = netmon("discover", "--broker", url, "--seconds", 0.1)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
        assert cause in done.stderr


def test_a_star_in_a_topic_gets_a_hint(plant):
    assert "# for the rest" in netmon("discover", "--broker", plant, "--topic", "plant/*", "--seconds", 0.1).stderr


def test_the_configuration_keeps_the_choices_but_no_secret(tmp_path):
    flags = {
        "broker": {"url": "ws://me:hunter2@host/mqtt?key=hunter2", "version": 5, "keepalive": "1m"},
        "signals": {"include": ["a/*"], "rename": {"a/*": "*"}, "areas": {'x "y"': ["*"]}},
        "formats": [{"topic": "a/#", "value": "v", "quality": "q", "good": [0, "ok"]}],
    }
    settings = load_settings(None, flags)
    (path := tmp_path / "netmon.toml").write_text(configuration(settings, [], 0.25))
    again = load_settings(path)
    assert "hunter2" not in path.read_text()
    assert (again.period, again.signals, again.formats) == (0.25, settings.signals, settings.formats)
    assert (again.broker.username, again.broker.version, again.broker.keepalive) == ("me", "5", 60)
