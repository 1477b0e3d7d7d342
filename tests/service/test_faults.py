"""What can go wrong around the real `netmon run`."""

import json
import os
import resource
import signal
import subprocess
import time
from contextlib import closing
from datetime import datetime

import numpy as np
import psutil
import pytest
import trustme

from netmon.service import store
from tests.support.daemon import LEARN, Daemon, Gateway
from tests.support.mosquitto import Mosquitto
from tests.support.waiting import HOST, wait_for

# The system's clock cannot be set from a test, so the process gets one that a file moves.
SHIFTED_CLOCK = """
import os, time
real = time.time
time.time = lambda: real() + os.stat({path!r}).st_mtime - 1e6
"""


def blindness(hook, status):
    alerts = [alert for alert in hook.alerts() if alert["labels"]["kind"] == "netmon_blind"]
    return [alert["annotations"]["summary"] for alert in alerts if alert["status"] == status]


def assert_finds_the_valve(daemon, gateway, tanks):
    assert not gateway.heard(kind="link_lost")
    tanks.switch("valve1-3", False)
    gateway.feed(daemon, tanks.run(400))
    lost = wait_for(lambda: gateway.heard(kind="link_lost", state="firing"))[0]
    assert {lost["source"][-6:], lost["target"][-6:]} == {"level1", "level3"}
    return lost


def test_a_broker_that_is_absent_then_restarts_then_freezes(mosquitto, daemon, gateway, tanks, hook):
    daemon.config += "blind_after = '0.5s'\nbroker = { keepalive = 2, client_id = 'netmon', persistent = true }"
    mosquitto.stop()
    daemon.start(connected=False)
    assert "nothing listens" in wait_for(lambda: blindness(hook, "firing"))[0]
    assert daemon.metric("mqtt_problem", reason="refused")

    def recover():
        wait_for(lambda: daemon.metric("mqtt_connected"))
        gateway.feed(daemon, tanks.run(LEARN // 2))
        wait_for(lambda: len(blindness(hook, "resolved")) == len(blindness(hook, "firing")))

    mosquitto.start()
    recover()
    mosquitto.stop()  # and with it goes the session
    wait_for(lambda: len(blindness(hook, "firing")) >= 2)
    mosquitto.start()
    recover()
    mosquitto.process.send_signal(signal.SIGSTOP)
    wait_for(lambda: daemon.metric("mqtt_problem", reason="not_answering") and daemon.metric("alert_active"))
    mosquitto.process.send_signal(signal.SIGCONT)
    recover()
    wait_for(lambda: daemon.metric("watching"))
    assert_finds_the_valve(daemon, gateway, tanks)


@pytest.mark.parametrize("reason", ["login_refused", "certificate_expired", "no_messages"])
def test_a_broker_that_shuts_netmon_out_is_named_in_the_log_and_the_metrics(tmp_path, reason):
    users, acl, ca_file, pem = (tmp_path / name for name in ("users", "acl", "ca.pem", "broker.pem"))
    password = "another" if reason == "login_refused" else "hunter2"
    subprocess.run(["mosquitto_passwd", "-b", "-c", users, "netmon", password], check=True)
    acl.write_text("user netmon\ntopic read elsewhere/#\n")
    dates = {"not_before": datetime(2001, 1, 1), "not_after": datetime(2002, 1, 1)} if "expired" in reason else {}
    (authority := trustme.CA()).cert_pem.write_to_path(ca_file)
    authority.issue_cert(HOST, **dates).private_key_and_cert_chain_pem.write_to_path(pem)
    with (
        Mosquitto(tmp_path, f"certfile {pem}\nkeyfile {pem}\npassword_file {users}\nacl_file {acl}") as broker,
        closing(Daemon(tmp_path, f"mqtts://netmon@{HOST}:{broker.port}", "--log-level", "debug")) as daemon,
    ):
        daemon.config = "broker = { ca_file = 'ca.pem', keepalive = 1 }"
        daemon.env = {"NETMON_BROKER__PASSWORD": "hunter2"}
        daemon.start(connected=False)
        wait_for(lambda: daemon.metric("mqtt_problem", reason=reason) and daemon.logs(reason=reason))
        shown = daemon.log.read_text() + daemon.request("/metrics")[1] + daemon.request("/api/v1/status")[1]
        assert "hunter2" not in shown
        assert daemon.token not in shown


def test_a_worker_that_is_killed_or_hangs_and_signals_that_cannot_be_fitted(daemon, gateway, tanks):
    daemon.config = "fit_timeout = '4s'\nevery = 500"
    daemon.start()
    gateway.names += ["absurd", "tiny", "sine"]
    noise = np.random.default_rng(0).standard_normal(LEARN + 500)
    odd = [1.7e308 * np.sign(noise), 1e-200 * noise, np.sin(np.arange(len(noise)) / 3)]
    gateway.teach(daemon, np.column_stack([tanks.run(len(noise)), *odd]))
    del gateway.names[-3:]
    for mishap in (signal.SIGKILL, signal.SIGSTOP):
        restarts, fits = daemon.metric("worker_restarts_total"), daemon.metric("fits_total")
        wait_for(psutil.Process(daemon.process.pid).children)[0].send_signal(mishap)
        gateway.feed(daemon, tanks.run(600))
        wait_for(lambda n=restarts: daemon.metric("worker_restarts_total") > n)
        wait_for(lambda n=fits: daemon.metric("fits_total") > n)
    assert not daemon.metric("fits_failed_total")
    assert daemon.logs(event="Replacing a worker")
    assert_finds_the_valve(daemon, gateway, tanks)


def test_with_a_full_disk_alerts_still_go_out_and_are_stored_later(daemon, gateway, tanks, hook):
    daemon.config += "blind_after = '2s'"
    daemon.start()
    gateway.teach(daemon, tanks.run(LEARN + 500))
    unlimited = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (0, unlimited[1]))  # its log's too
    lost = assert_finds_the_valve(daemon, gateway, tanks)
    wait_for(lambda: any("cannot be saved" in summary for summary in blindness(hook, "firing")))
    assert daemon.metric("state_failing")

    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, unlimited)
    wait_for(lambda: "netmon saves its state again." in blindness(hook, "resolved"))
    daemon.kill()
    assert lost["id"] in {event.id for event in store.read(daemon.state / "state.db").history}
    assert daemon.start().metric("alert_active", kind="link_lost")


@pytest.fixture
def set_clock(daemon, tmp_path):
    (path := tmp_path / "clock").touch()
    daemon.prelude = SHIFTED_CLOCK.format(path=str(path))

    def set_clock(offset):
        os.utime(path, (0, 1e6 + offset))

    set_clock(0)
    return set_clock


def test_jumps_of_the_system_clock_do_not_disturb_stamped_readings(daemon, gateway, tanks, set_clock):
    daemon.start()
    gateway.teach(daemon, tanks.run(LEARN + 500))
    for offset, direction in ((86_400, "ahead"), (-400_000, "back")):
        set_clock(offset)
        wait_for(lambda direction=direction: daemon.logs(direction=direction))
        gateway.feed(daemon, tanks.run(300))
    assert not gateway.alerts
    assert_finds_the_valve(daemon, gateway, tanks)
    assert daemon.metric("rows_total") > gateway.row - 50


def test_readings_without_a_stamp_follow_the_system_clock_both_ways(daemon, gateway, set_clock):
    daemon.flags += ["--period", "1ms", "--learn", 100_000]
    daemon.start()

    def rows_after_a_reading():
        gateway.client.publish("level", str(np.random.default_rng().random()))
        return json.loads(daemon.request("/api/v1/status")[1])["time"] or 0

    for offset in (0, 3600, -3600):
        set_clock(offset)
        wait_for(lambda offset=offset: abs(rows_after_a_reading() - time.time() - offset) < 100)


def test_a_flood_is_shed_and_counted_and_watching_recovers(daemon, gateway, tanks):
    daemon.prelude = "from netmon.ingest import limits; limits.WAITING_BYTES = 2**21"  # to fill it cheaply
    daemon.config = "signals.exclude = 'flood*'"
    daemon.start()
    gateway.teach(daemon, tanks.run(LEARN + 500))
    before = daemon.metric("messages_total"), psutil.Process(daemon.process.pid).memory_info().rss
    payload = json.dumps({f"tag{index}": 1.5 for index in range(8000)})
    for _ in range(count := 1000):
        gateway.client.publish("flood", payload)
    wait_for(lambda: daemon.metric("messages_total") >= before[0] + count and not daemon.metric("messages_queued"))
    assert daemon.metric("dropped_total", reason="overload") > count / 2
    assert psutil.Process(daemon.process.pid).memory_info().rss - before[1] < count * len(payload) / 3
    assert_finds_the_valve(daemon, gateway, tanks)


def test_rubbish_and_endless_new_topics_neither_push_out_nor_garble_hostile_names(mosquitto, daemon, tanks, hook):
    hostile = '=1+1 <img src=x> "@channel"\n\x1b[2J'
    daemon.flags += ["--inputs", f"plant/{hostile}pump1,plant/{hostile}pump2"]
    daemon.config += "signals.limit = 20"
    with Gateway(mosquitto.port, [hostile + name for name in tanks.names]) as gateway:
        daemon.start()
        gateway.teach(daemon, tanks.run(LEARN + 500))
        daemon.kill()
        daemon.start()
        for index in range(2000):  # before any of the plant's own readings
            gateway.client.publish(f"new/{index}", "1.5")
            gateway.client.publish(f"rubbish/{index}", b"\xff{[" * 100)
        wait_for(lambda: daemon.metric("dropped_total", reason="unreadable") == 2000)
        assert daemon.metric("dropped_total", reason="too_many_signals") >= 2000 - 15
        assert len(daemon.logs(level="warning")) < 10
        gateway.feed(daemon, tanks.run(300))
        lost = assert_finds_the_valve(daemon, gateway, tanks)
    assert hostile in lost["source"]
    assert (lost["source"], lost["target"]) in daemon.links("alert_active")
    wait_for(lambda: any(alert["labels"].get("source") == lost["source"] for alert in hook.alerts()))
    assert all(record["event"].isprintable() for record in daemon.logs())


def test_a_device_whose_clock_is_off_is_named(daemon, gateway, tanks):
    daemon.start()
    for row in tanks.run(200):
        gateway.publish([row])
        for topic, ahead in (("right", 0), ("wrong", 300)):
            gateway.client.publish(
                topic, json.dumps({"value": row[0], "timestamp": gateway.start + gateway.row + ahead})
            )
    wait_for(lambda: daemon.logs(device="wrong", direction="ahead"))
    assert daemon.metric("clock_offset_seconds", device="wrong") == pytest.approx(300, abs=2)
