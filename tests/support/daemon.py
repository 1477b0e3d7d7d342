"""The real `netmon run` in a process of its own, and a plant that publishes to it."""

import json
import os
import subprocess
import sys
import time
import urllib.error
import urllib.request

import paho.mqtt.client as mqtt
import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.support.waiting import HOST, free_port, wait_for

ALERT_TOPIC = "netmon/alerts"
LEARN = 1500
# For netmon_sim's three tanks, through a Gateway.
TANKS = ("--period", "1s", "--learn", LEARN, "--inputs", "plant/pump1,plant/pump2", "--alert-topic", ALERT_TOPIC)

_HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Daemon:
    """`flags` are added to the command line, and `config` is the text of its TOML file. Change either, and restart.

    As a context it is started, and killed at the end. `contextlib.closing` leaves the start to the caller.
    """

    def __init__(self, folder, broker_url, *flags, config="", env=None):
        self.port = free_port()
        self.url = f"http://{HOST}:{self.port}"
        self.state, self.log, self.config_file = (folder / f"{name}-{self.port}" for name in ("state", "log", "toml"))
        self.broker_url, self.flags, self.config, self.env = broker_url, list(flags), config, env or {}
        self.prelude = ""  # Python that runs first in its process
        self.process = None

    def spawn(self):
        self.config_file.write_text(self.config)
        flags = ["--broker", self.broker_url, "--listen", f"{HOST}:{self.port}", "--state", self.state, *self.flags]
        env = {name: value for name, value in os.environ.items() if not name.startswith("NETMON_")} | self.env
        with self.log.open("a") as log:
            program = f"{self.prelude}\nfrom netmon.cli.main import main\nmain()"
            command = [sys.executable, "-c", program, "run", "--config", self.config_file, *flags]
            self.process = subprocess.Popen(list(map(str, command)), stderr=log, env=env)

    def start(self, connected=True):
        self.spawn()
        wait_for(lambda: self.request("/-/ready")[0] == 200)
        if connected:
            wait_for(lambda: self.metric("mqtt_connected"))
        return self

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    close = kill

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.kill()

    @property
    def token(self):
        return (self.state / "token").read_text().strip()

    def request(self, path, body=None, token=None):
        """The status and the text of the answer. A `body` is posted as JSON."""
        assert self.process.poll() is None, self.log.read_text()
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        request = urllib.request.Request(self.url + path, None if body is None else json.dumps(body).encode(), headers)
        try:
            reply = _HTTP.open(request, timeout=30)
        except urllib.error.HTTPError as refusal:
            reply = refusal
        with reply:
            return reply.status, reply.read().decode()

    def series(self, name, **labels):
        """The samples of `netmon_NAME` that have these labels."""
        text = "\n".join(line for line in self.request("/metrics")[1].split("\n") if line.startswith(f"netmon_{name}"))
        samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
        return [each for each in samples if each.name == f"netmon_{name}" and labels.items() <= each.labels.items()]

    def metric(self, name, **labels):
        return sum(sample.value for sample in self.series(name, **labels))

    def links(self, name="link_probability", **labels):
        samples = self.series(name, **labels)
        return {(sample.labels["source"], sample.labels["target"]) for sample in samples if sample.value > 0.5}

    def logs(self, **fields):
        """The log's records that have these fields. Every whole line must be JSON."""
        records = [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]
        return [record for record in records if fields.items() <= record.items()]


class Gateway:
    """Publishes a plant's rows, one message each, as the signals `plant/NAME`, and hears the alerts."""

    def __init__(self, port, names, period=1.0, start=None):
        self.names, self.period = list(names), period
        self.start = (time.time() - 86_400) // period * period if start is None else start
        self.row = 0
        self.alerts = []
        self.subscribed = False
        self.client = client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        client.on_connect = lambda *_: client.subscribe(ALERT_TOPIC, qos=1)
        client.on_subscribe = lambda *_: setattr(self, "subscribed", True)
        client.on_disconnect = lambda *_: setattr(self, "subscribed", False)
        client.on_message = lambda _client, _data, message: self.alerts.append(json.loads(message.payload))
        client.reconnect_delay_set(1, 1)
        client.connect(HOST, port)
        client.loop_start()
        wait_for(lambda: self.subscribed)

    def publish(self, rows):
        for row in rows:
            values = dict(zip(self.names, map(float, row), strict=True))
            self.client.publish("plant", json.dumps({"timestamp": self.start + self.row * self.period} | values))
            self.row += 1

    def feed(self, daemon, rows):
        """Publishes, and waits until the daemon has read it all."""
        wait_for(lambda: self.subscribed)
        expected = daemon.metric("readings_total") + len(rows) * len(self.names)
        self.publish(rows)
        wait_for(lambda: daemon.metric("readings_total") >= expected)

    def teach(self, daemon, rows):
        self.feed(daemon, rows)
        wait_for(lambda: daemon.metric("watching"))

    def heard(self, **fields):
        return [alert for alert in self.alerts if fields.items() <= alert.items()]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()
