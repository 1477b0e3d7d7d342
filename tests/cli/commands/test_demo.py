import json
import re
import signal
import socket
import subprocess
import sys
import urllib.request
from contextlib import contextmanager, suppress

from netmon.service.settings import DEFAULT_ADDRESS


@contextmanager
def demo(*flags):
    command = [sys.executable, "-m", "netmon", "demo", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(stream, words):
    lines = []
    while not lines or words not in lines[-1]:
        lines.append(stream.readline())
        assert lines[-1], "".join(lines)
    return "".join(lines)


def test_the_demo_tells_its_story_and_then_hands_over_the_switches():
    with demo("--json") as process:
        story = read_until(process.stderr, "Your turn")
        found, true, false = map(int, re.search(r"(\d+) of (\d+) true links found, and (\d+) false", story).groups())
        assert true - found + false <= 2
        url, token = re.search(r"(http://127.0.0.1:\d+)/\?token=(\S+)", story).groups()
        flip = json.dumps({"name": "intake/well_pump", "on": False}).encode()
        request = urllib.request.Request(f"{url}/api/v1/switches", flip, {"Authorization": f"Bearer {token}"})
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()
        events = [json.loads(line) for line in read_until(process.stdout, '"source":"intake/well_pump"').splitlines()]
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
        assert process.stderr.read() == "Ctrl-C ends the demo.\n"
    first = events[0]
    assert (first["kind"], first["state"]) == ("link_lost", "firing")
    assert {first["source"], first["target"]} == {"treatment/clarifier", "treatment/filter"}
    assert (first["id"], "resolved") in [(event["id"], event["state"]) for event in events]
    assert (events[-1]["kind"], events[-1]["target"]) == ("link_lost", "intake/well_tank")


def test_with_its_port_busy_it_takes_another_and_ends_on_time():
    with socket.socket() as busy:
        busy.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        with suppress(OSError):  # busy already
            busy.bind(DEFAULT_ADDRESS)
            busy.listen()
        with demo("--seconds", "1") as process:
            story, errors = process.communicate()
    assert (process.returncode, errors) == (0, "")
    assert int(re.search(r"http://127.0.0.1:(\d+)", story)[1]) != DEFAULT_ADDRESS.port
