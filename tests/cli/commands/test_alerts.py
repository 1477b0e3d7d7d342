import json
import re
from datetime import datetime

import pytest
from typer.testing import CliRunner

from netmon.cli.main import app
from netmon.model.errors import NetmonError
from netmon.service.folder import StateFolder
from netmon_sim import Scenario, Simulation, preset
from tests.support.daemon import ALERT_TOPIC, Daemon, Gateway
from tests.support.receiver import Receiver
from tests.support.waiting import HOST, free_port, wait_for


def alerts(state, *words, exit_code=0):
    result = CliRunner().invoke(app, ["alerts", *words, "--state", str(state)], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return json.loads(result.stdout) if "--json" in words else result.stdout


def test_an_operator_answers_an_incident_in_each_way_and_takes_it_back(tmp_path, mosquitto):
    plant = Simulation(preset("waterworks"), 0, [Scenario("valve_closes", 3300, part="filter_inlet")])
    daemon = Daemon(tmp_path, mosquitto.url, "--period", "1s", "--learn", 3000, "--workers", 1)
    with daemon, Gateway(mosquitto.port, plant.names) as gateway:
        state = daemon.state
        assert alerts(state, "list").startswith("Learning, 0% done")
        with pytest.raises(NetmonError, match="no subscription"):
            alerts(state, "test")
        gateway.feed(daemon, plant.run(4000))
        wait_for(lambda: daemon.metric("alert_active", kind="link_lost") and daemon.metric("rows_total") > 3990)
        (incident,) = alerts(state, "list", "--json")["incidents"]
        assert incident["alerts"][0]["message"] in alerts(state, "list")

        for answer in (["accept"], ["false"], ["shelve", "--until", "8h"], ["shelve", "--until", "2100-05-01T07:00"]):
            said = alerts(state, *answer, incident["id"], "--note", "[red]planned\x1b[2J")
            listed = alerts(state, "list")
            assert "Alerts firing: 0" in listed
            assert ("Incident" in listed) == ("  shelved" in listed) == (answer[0] == "shelve")
            assert "Note: [red]planned\\x1b[2J" in listed
            ended = re.findall(r"Ended .*: (Accepted|Marked false)", alerts(state, "list", "--all"))
            assert bool(ended) == (answer[0] != "shelve")
            alerts(state, *said.partition("netmon alerts ")[2].split())
            listed = alerts(state, "list")
            assert f"Incident {incident['id']}" in listed
            assert "Actions" not in listed
            assert "  shelved" not in listed

        assert alerts(state, "list", "--all").count(incident["alerts"][0]["id"]) == 1
        found = alerts(state, "list", "--all", "--json")
        brief, dated = (each["action"]["until"] for each in found["actions"] if each["action"]["kind"] == "shelve")
        assert brief - found["status"]["time"] == pytest.approx(8 * 3600, abs=20)  # the plant's clock is a day behind
        assert dated == datetime(2100, 5, 1, 7).timestamp()
        assert alerts(state, "relearn", "plant/supply/reservoir", "--json")["action"]["kind"] == "relearn"
        with pytest.raises(NetmonError, match="did you mean 'plant/supply/reservoir'"):
            alerts(state, "relearn", "plant/supply/resevoir")
        with pytest.raises(NetmonError, match="nonesuch"):
            alerts(state, "accept", "nonesuch")
        with pytest.raises(NetmonError, match="'8' is not a time"):
            alerts(state, "shelve", incident["id"], "--until", "8")


def test_a_test_alert_goes_through_each_subscription_and_a_failure_shows_no_secret(tmp_path, mosquitto):
    with Receiver() as hook:
        config = f"""subscriptions = [
            {{ name = "up", webhook = "{hook.url}/s3cret", kinds = ["link_lost"] }},
            {{ name = "down", webhook = {{ env = "DOWN" }} }},
        ]"""
        env = {"DOWN": f"http://{HOST}:{free_port()}/s3cret"}
        daemon = Daemon(tmp_path, mosquitto.url, "--alert-topic", ALERT_TOPIC, config=config, env=env)
        with daemon, Gateway(mosquitto.port, []) as gateway:
            assert alerts(daemon.state, "test", exit_code=1).splitlines() == [
                "up: delivered",
                "down: FAILED, cannot connect to the receiver: Connection refused",
                "alert-topic: delivered",
            ]
            wait_for(lambda: gateway.heard(kind="test", state="resolved"))
            assert [alert["status"] for alert in hook.alerts()] == ["firing", "resolved"]
            assert daemon.metric("delivery_failures_total", subscription="down") == 1
            assert daemon.metric("delivery_failing", subscription="down") == 0
            shown = daemon.log.read_text() + daemon.request("/metrics")[1] + alerts(daemon.state, "list")
            assert "s3cret" not in shown

            (daemon.state / "token").write_text("another-daemons-token")
            with pytest.raises(NetmonError, match="refuses the token"):
                alerts(daemon.state, "test")


def test_a_missing_daemon_is_explained(tmp_path):
    with pytest.raises(NetmonError, match="give its --state"):
        alerts(tmp_path, "list")
    folder = StateFolder(tmp_path)
    folder.own_token()
    folder.announce(f"http://{HOST}:{free_port()}")
    with pytest.raises(NetmonError, match="no netmon answers"):
        alerts(tmp_path, "list")
