"""The real `netmon run`, on a real Mosquitto."""

import json
import signal
import socket
import subprocess
import sys
from contextlib import closing

import numpy as np
import psutil

import netmon
from netmon.service import store
from tests.support.daemon import LEARN, Daemon, ended
from tests.support.waiting import HOST, wait_for

VALVE = {("plant/level1", "plant/level3"), ("plant/level3", "plant/level1")}


def netmon_state(*words):
    return subprocess.run([sys.executable, "-m", "netmon", "state", *words], capture_output=True, text=True)


def test_a_live_run_gives_the_events_of_a_replay_and_the_topology_follows_the_plant(daemon, gateway, tanks):
    daemon.flags += ["--every", 250]
    daemon.start()
    gateway.teach(daemon, normal := tanks.run(LEARN + 500))
    wait_for(lambda: daemon.links() >= VALVE)

    tanks.switch("valve1-3", False)
    gateway.feed(daemon, closed := tanks.run(3500))
    wait_for(lambda: daemon.links("alert_active", kind="link_lost") & VALVE)
    wait_for(lambda: (links := daemon.links()) and not links & VALVE)

    tanks.switch("valve1-3", True)
    gateway.feed(daemon, opened := tanks.run(3500))
    wait_for(lambda: daemon.links() >= VALVE and not daemon.metric("alert_active"))

    names = [f"plant/{name}" for name in tanks.names]
    replayed = netmon.replay(np.vstack([normal, closed, opened]), names, inputs=names[3:], learn=LEARN)
    assert {event.state for event in replayed} == {"firing", "resolved"}
    wait_for(lambda: len(gateway.alerts) >= len(replayed))
    assert [(a["time"] - gateway.start, a["kind"], a["state"], a["source"], a["target"]) for a in gateway.alerts] == [
        (event.time, event.kind, event.state, event.source, event.target) for event in replayed
    ]
    workers = psutil.Process(daemon.process.pid).children()
    assert daemon.stop() == 0
    assert workers
    assert all(ended(worker.pid) for worker in workers)
    assert daemon.logs(event="Learning")
    assert daemon.logs(kind="link_lost", state="firing")


def test_a_kill_loses_no_baseline_alert_delivery_or_action(daemon, gateway, tanks, hook):
    daemon.start()
    gateway.teach(daemon, tanks.run(LEARN + 500))
    daemon.kill()
    gateway.publish(tanks.run(200))  # to nobody
    assert daemon.start().metric("watching")
    gateway.feed(daemon, tanks.run(500))
    wait_for(lambda: daemon.metric("rows_total") > LEARN + 900)
    assert not gateway.alerts

    hook.status = 503
    tanks.switch("valve1-3", False)
    gateway.feed(daemon, tanks.run(300))
    fired = wait_for(lambda: gateway.heard(kind="link_lost"))[0]
    daemon.kill()
    hook.status = 200
    assert (fired["source"], fired["target"]) in daemon.start().links("alert_active", kind="link_lost")
    wait_for(lambda: any(alert["labels"]["alert_id"] == fired["id"] for alert in hook.alerts()))

    accept = {"kind": "accept", "subject": fired["incident"], "note": "shut for good"}
    assert daemon.request("/api/v1/actions", accept)[0] == 401
    assert daemon.request("/api/v1/actions", accept, daemon.token)[0] == 200
    daemon.kill()
    assert not daemon.start().metric("alert_active")
    wait_for(lambda: gateway.heard(id=fired["id"], state="resolved"))
    wait_for(lambda: not store.read(daemon.state / "state.db").outbox)


def test_an_export_holds_no_secret_and_brings_back_a_damaged_state(daemon, gateway, tanks, hook, tmp_path):
    daemon.start()
    gateway.teach(daemon, tanks.run(LEARN + 500))
    tanks.switch("valve1-3", False)
    gateway.feed(daemon, tanks.run(300))
    fired = wait_for(lambda: gateway.heard(kind="link_lost"))[0]
    export, where = tmp_path / "export.db", f"--state={daemon.state}"
    assert fired["message"] in netmon_state("show", where).stdout
    assert netmon_state("export", export, where).returncode == 0
    with socket.create_connection((HOST, daemon.port)) as client:  # aiohttp logs a malformed request
        client.sendall(f"GET /?token={daemon.token} HTTQ/1.1\r\n\r\n".encode())
        assert b" 400 " in client.recv(1000)
    assert daemon.token not in daemon.log.read_text()
    assert b"hunter2" not in export.read_bytes()
    assert daemon.token.encode() not in export.read_bytes()
    assert "another netmon is using" in netmon_state("restore", export, where).stderr

    daemon.stop()
    (database := daemon.state / "state.db").write_bytes(damaged := database.read_bytes()[:5000])
    daemon.spawn()
    assert daemon.process.wait() == 1
    assert "is damaged" in daemon.log.read_text().splitlines()[-1]
    assert database.read_bytes() == damaged

    assert netmon_state("restore", export, where).returncode == 0
    assert [path.read_bytes() for path in daemon.state.glob("earlier-*.db")] == [damaged]
    assert fired in json.loads(netmon_state("show", "--json", where).stdout)["history"]
    assert daemon.start().links("alert_active", kind="link_lost") & VALVE


def test_a_changed_configuration_keeps_what_applies_and_says_what_does_not(daemon, gateway, tanks):
    daemon.config = "broker = { topics = ['plant', 'old'], client_id = 'netmon', persistent = true }"
    daemon.start()
    gateway.teach(daemon, tanks.run(LEARN + 500))
    daemon.stop()

    gateway.client.publish("old", "1.5", qos=1).wait_for_publish()
    daemon.config = daemon.config.replace(", 'old'", "")
    daemon.flags += ["--window", 2000, "--budget", "one a year"]
    assert daemon.start().metric("watching")
    wait_for(lambda: daemon.metric("dropped_total", reason="old_subscription") == 1)
    wait_for(lambda: daemon.metric("mqtt_connections_total") == 2)
    tanks.switch("valve1-3", False)
    gateway.feed(daemon, tanks.run(500))
    wait_for(lambda: gateway.heard(kind="link_lost"))
    daemon.stop()

    daemon.flags += ["--period", "5s"]
    assert not daemon.start().metric("watching")
    note = daemon.logs(kind="configuration_changed")[-1]
    assert "period" in note["event"]
    assert store.read(daemon.state / note["earlier_state"]).parts["plant"]["period"] == 1
    gateway.feed(daemon, tanks.run(1000))
    wait_for(lambda: {a["id"] for a in gateway.heard(state="resolved")} == {a["id"] for a in gateway.alerts})


def test_systemd_hears_of_readiness_life_and_a_clean_stop_on_ctrl_c(daemon):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0netmon-test-{daemon.port}")
        systemd.settimeout(60)
        daemon.env = {"NOTIFY_SOCKET": f"@netmon-test-{daemon.port}"}
        daemon.spawn()
        assert systemd.recv(1000) == b"READY=1"
        assert daemon.request("/-/ready")[0] == daemon.request("/-/healthy")[0] == 200
        assert all(systemd.recv(1000).startswith(b"WATCHDOG=1\nSTATUS=Learning") for _ in range(2))
        daemon.process.send_signal(signal.SIGINT)
        wait_for(lambda: systemd.recv(1000) == b"STOPPING=1")
    assert daemon.process.wait() == 0
    assert daemon.logs()[-1]["event"] == "Stopped"


def test_a_second_daemon_on_the_same_folder_or_port_is_refused_in_one_line(daemon, tmp_path):
    daemon.start()
    for *flags, message in (("--state", daemon.state, "another netmon"), ("--listen", daemon.port, "port is in use")):
        with closing(Daemon(tmp_path, daemon.broker_url, *flags)) as second:
            second.spawn()
            assert second.process.wait() == 1
        (line,) = second.log.read_text().splitlines()
        assert message in line


def test_the_period_comes_from_the_readings_and_a_span_too_short_for_it_is_named(daemon, gateway, tanks):
    daemon.flags, gateway.period = ["--learn", "5m"], 10
    daemon.start()
    gateway.publish(tanks.run(300))
    assert daemon.process.wait() == 1
    assert daemon.log.read_text().splitlines()[-1] == "netmon: learn comes to 30 samples; give at least 100"


def test_a_fault_of_its_own_is_logged_and_ends_it_for_systemd_to_restart(daemon):
    daemon.prelude = "from netmon.service.intake import Intake; Intake.take = lambda self: 1 / 0"
    daemon.spawn()
    assert daemon.process.wait() == 70
    assert "ZeroDivisionError" in daemon.logs(level="critical")[0]["exception"]
