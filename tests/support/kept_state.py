"""Makes the state file that later versions must open. Once per state format: `python -m tests.support.kept_state`."""

import subprocess
import sys
import tempfile
from pathlib import Path

from netmon.service.store import VERSION
from netmon_sim import Simulation, preset
from tests.support.daemon import LEARN, TANKS, Daemon, Gateway
from tests.support.mosquitto import Mosquitto
from tests.support.payloads import metric, sparkplug
from tests.support.receiver import Receiver
from tests.support.waiting import wait_for

FOLDER = Path(__file__).parents[1] / "service" / "states"
START, DOUBLE = 1_750_000_000, 10
FLAGS = (*TANKS, "--window", 500)


def subscription(hook):
    return f"subscriptions = [{{ name = 'hook', webhook = '{hook.url}' }}]\nkeep_history = '1000w'"


def make(path):
    """A baseline, a firing alert that was shelved and unshelved, undelivered events, and a Sparkplug alias."""
    tanks = Simulation(preset("three_tanks"))
    with (
        tempfile.TemporaryDirectory() as folder,
        Mosquitto(Path(folder)) as broker,
        Receiver() as hook,
        Daemon(Path(folder), broker.url, *FLAGS, config=subscription(hook)) as daemon,
        Gateway(broker.port, tanks.names, start=START) as gateway,
    ):
        hook.status = 503
        gateway.teach(daemon, tanks.run(LEARN + 300))
        tanks.switch("valve1-3", False)
        gateway.feed(daemon, tanks.run(200))
        fired = wait_for(lambda: gateway.heard(kind="link_lost"))[0]
        for action in (
            {"kind": "shelve", "subject": fired["id"], "until": START + 9e3},
            {"kind": "undo", "subject": "n-1"},
        ):
            assert daemon.request("/api/v1/actions", action, daemon.token)[0] == 200
        birth = sparkplug(metric("volts", alias=7, type=DOUBLE, double=24), seq=0, time=1000 * (START + gateway.row))
        gateway.client.publish("spBv1.0/site/NBIRTH/node", birth)
        gateway.feed(daemon, tanks.run(20))
        daemon.stop()
        subprocess.run([sys.executable, "-m", "netmon", "state", "export", path, "--state", daemon.state], check=True)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    make(FOLDER / f"format-{VERSION}.db")
