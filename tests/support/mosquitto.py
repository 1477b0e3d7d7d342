"""A real Mosquitto on the loopback address."""

import getpass
import os
import shutil
import subprocess

from tests.support.waiting import HOST, free_port, listening, wait_for


class Mosquitto:
    """`settings` are lines of mosquitto.conf, placed after the listener."""

    def __init__(self, folder, settings="allow_anonymous true"):
        self.port = free_port()
        self.url = f"mqtt://{HOST}:{self.port}"
        self.config = folder / f"mosquitto-{self.port}.conf"
        # Started as root it would switch to a user that cannot read the test's files.
        self.config.write_text(
            f"user {getpass.getuser()}\nmax_queued_messages 0\nlistener {self.port} {HOST}\n{settings}\n"
        )

    def start(self):
        program = shutil.which("mosquitto", path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
        assert program, "mosquitto is not installed; scripts/test installs it"
        self.process = subprocess.Popen([program, "-c", self.config], stderr=subprocess.DEVNULL)
        wait_for(lambda: listening(self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
