import json

from tests.support.chatter import chatter, netmon
from tests.support.receiver import Receiver
from tests.support.waiting import HOST, free_port


def test_a_working_configuration_passes_with_its_doubts_and_alerts_nobody(mosquitto, tmp_path):
    (tmp_path / "tags.csv").write_text("tag,topic\nLI-1,plant/tank/level\nLI-2,plant/gone\n")
    with chatter(mosquitto.port), Receiver() as receiver:
        (path := tmp_path / "netmon.toml").write_text(f"""
            period = "1s"
            state = "state"
            inputs = ["LI-1", "typo"]
            broker = {{ url = "{mosquitto.url}", topics = ["plant/tank"] }}
            signals = {{ tag_list = "tags.csv", include = ["plant/*", "plant/#"] }}
            subscriptions = [{{ name = "hook", webhook = "{receiver.url}" }}]
        """)
        done = netmon("check", "--config", path, "--seconds", 1, "--json")
        assert not receiver.bodies
    outcomes = {
        each["subject"]: (each["verdict"], each["detail"].rpartition(" ")[2]) for each in json.loads(done.stdout)
    }
    assert done.returncode == 0
    assert {subject for subject, (verdict, _) in outcomes.items() if verdict == "ok"} == {
        *("settings", "state", "broker", "signals", "subscription hook")
    }
    assert [outcomes[subject] for subject in ("period", "names", "tag list", "patterns")] == [
        ("doubt", last_word) for last_word in ("s", "typo", "LI-2", "plant/#")
    ]
    assert not (tmp_path / "state").exists()


def test_a_baseline_under_other_names_fails(mosquitto, tmp_path):
    history = tmp_path / "history.csv"
    history.write_text(netmon("simulate", "three_tanks", "--rows", 500).stdout.replace("level1", "/tank/level", 1))
    netmon("learn", history, "--state", tmp_path / "state")
    with chatter(mosquitto.port):
        done = netmon("check", "--broker", mosquitto.url, "--state", tmp_path / "state", "--seconds", 1)
    (line,) = (line for line in done.stdout.splitlines() if " baseline:" in line)
    assert (done.returncode, line.split()[0]) == (1, "failed")
    assert line.endswith("did you mean 'plant/tank/level'?")


def test_every_failure_is_named_at_once_and_no_secret_shown(tmp_path):
    (path := tmp_path / "netmon.toml").write_text(f"""
        state = "netmon.toml/state"
        broker = "mqtt://me:hunter2@{HOST}:{free_port()}"
        subscriptions = [{{ name = "hook", webhook = "http://{HOST}:{free_port()}/hunter2" }}]
    """)
    done = netmon("check", "--config", path)
    failed = [line.removeprefix("failed ").partition(":")[0] for line in done.stdout.splitlines() if "failed" in line]
    assert (done.returncode, failed) == (1, ["state", "broker", "subscription hook"])
    assert "hunter2" not in done.stdout + done.stderr
