"""A few sensors that keep publishing, and the `netmon` command to listen to them."""

import contextlib
import json
import math
import subprocess
import sys
import threading
import time

import paho.mqtt.client as mqtt

from tests.support.waiting import HOST

ODD_NAME = 'plant/odd/[red]"x"\x1b[2J\n'


@contextlib.contextmanager
def chatter(port):
    """Their own clock runs at 5 s a reading, so what is found does not hang on this machine's load."""
    client, stop = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2), threading.Event()
    client.connect(HOST, port)

    def publish():
        start, row = int(time.time()) - 86_400, 0
        while not stop.wait(0.01):
            row += 1
            stamp = {"timestamp": start + 5 * row}
            fields = {"level": math.sin(row), "setpoint": 4, "total": row, "broken": math.nan, "pump": row % 2 == 0}
            client.publish("plant/tank", json.dumps(stamp | fields))
            client.publish("plant/odd", json.dumps(stamp | {ODD_NAME.removeprefix("plant/odd/"): math.cos(row)}))
            client.publish("plant/note", "all is well")

    thread = threading.Thread(target=publish)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
        client.disconnect()


def netmon(*arguments):
    return subprocess.run([sys.executable, "-m", "netmon", *map(str, arguments)], capture_output=True, text=True)
