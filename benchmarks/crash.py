"""Kills the daemon at random moments while a valve closes and opens, and checks its alerts and its state.

The moments fall in its start-up, its learning and its watching. Some are aimed at an alert on its way out, and in
some of its lives the receiver is down. Exits 1 if anything was lost or invented.
"""

import argparse
import json
import random
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from netmon.service import store
from netmon_sim import Simulation, preset
from tests.support.daemon import LEARN, TANKS, Daemon, Gateway
from tests.support.mosquitto import Mosquitto
from tests.support.receiver import Receiver
from tests.support.waiting import listening, wait_for

VALVE, ITS_TANKS = "valve1-3", {"plant/level1", "plant/level3"}
PHASE = 2000  # rows for which the valve stays shut, and then open
BURST, PAUSE = 10, 0.02  # 500 rows a second


class Scenario:
    def __init__(self, daemon, gateway, tanks, hook, seed):
        self.daemon, self.gateway, self.tanks, self.hook = daemon, gateway, tanks, hook
        self.random = random.Random(seed)
        self.database = daemon.state / "state.db"
        self.closings = []  # the times at which the valve closed
        self.next_switch = None

    def play(self, rows):
        if self.next_switch is not None and self.tanks.row >= self.next_switch:
            if was_open := self.tanks.switches[VALVE]:
                self.closings.append(self.gateway.start + self.gateway.row)
            self.tanks.switch(VALVE, not was_open)
            self.next_switch += PHASE
        self.gateway.publish(self.tanks.run(rows))

    def live_and_die(self, longest):
        self.hook.status = self.random.choice([200, 200, 503])
        aimed, requests = self.random.random() < 0.3, len(self.hook.requests)
        end, up = time.monotonic() + self.random.uniform(0, longest), False
        self.daemon.spawn()
        while time.monotonic() < end and not (aimed and len(self.hook.requests) > requests):
            up = up or listening(self.daemon.port)
            self.play(BURST if up else 1)
            time.sleep(PAUSE)
        assert self.daemon.process.poll() is None, self.daemon.log.read_text()
        self.daemon.kill()
        if self.database.exists():
            store.read(self.database)  # raises if it does not open

    def learn(self):
        self.daemon.start()
        self.gateway.teach(self.daemon, self.tanks.run(LEARN + 500))
        self.daemon.kill()
        self.next_switch = self.tanks.row + PHASE // 4

    def settle(self):
        """Ends the present closing with the daemon left alone."""
        self.hook.status = 200
        self.daemon.start()
        assert self.daemon.metric("watching"), "the baseline was lost"
        if not self.closings:
            self.play(self.next_switch - self.tanks.row)
            self.play(0)
        if not self.tanks.switches[VALVE]:
            self.gateway.feed(self.daemon, self.tanks.run(self.next_switch - self.tanks.row))
            self.tanks.switch(VALVE, True)
        self.gateway.feed(self.daemon, self.tanks.run(PHASE))
        last = self.gateway.start + self.gateway.row
        wait_for(lambda: json.loads(self.daemon.request("/api/v1/status")[1])["time"] > last - 50)
        wait_for(lambda: not self.daemon.metric("alert_active") and not store.read(self.database).outbox)
        self.daemon.stop()


def judge(scenario):
    history = store.read(scenario.database).history
    stored = {(event.id, event.state) for event in history}
    posted = [(alert["labels"]["alert_id"], alert["status"]) for alert in scenario.hook.alerts()]
    published = [(alert["id"], alert["state"]) for alert in scenario.gateway.alerts]
    fired = [event for event in history if event.state == "firing" and event.kind.startswith(("link", "signal"))]
    causes = [event for event in fired if {event.source, event.target} == ITS_TANKS]

    def during(closing, event):
        return closing <= event.time <= closing + 1.1 * PHASE

    print(f"{len(scenario.closings)} closings, {len(history)} events, {len(posted) - len(set(posted))} posted again")
    return {
        "events that a receiver never got": len(stored - set(posted)) + len(stored - set(published)),
        "events sent but not stored": len({*posted, *published} - stored),
        "events stored twice": len(history) - len(stored),
        "alerts while the valve was open": sum(not any(during(c, event) for c in scenario.closings) for event in fired),
        "alerts that never resolved": sum((event.id, "resolved") not in stored for event in fired),
        "closings with no alert": sum(not any(during(c, event) for event in causes) for c in scenario.closings),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--longest", type=float, default=7, help="the most seconds that the daemon is left alive")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    tanks = Simulation(preset("three_tanks"), options.seed)
    with (
        tempfile.TemporaryDirectory() as folder,
        Mosquitto(Path(folder)) as broker,
        Receiver() as hook,
        Gateway(broker.port, tanks.names) as gateway,
        closing(Daemon(Path(folder), broker.url, *TANKS)) as daemon,
    ):
        daemon.config = f"subscriptions = [{{ name = 'hook', webhook = '{hook.url}' }}]"
        hook.handle_error = lambda *_: None  # a killed daemon leaves requests unfinished
        scenario = Scenario(daemon, gateway, tanks, hook, options.seed)
        for kill in range(options.kills):
            if kill == max(1, options.kills // 20):
                scenario.learn()
            scenario.live_and_die(options.longest)
        scenario.settle()
        print(f"{options.kills} kills; the state opened after each")
        faults = judge(scenario)
    for name, count in faults.items():
        print(f"{count:5} {name}")
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
