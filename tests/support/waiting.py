"""Waiting for real processes without fixed sleeps."""

import asyncio
import socket
import time

HOST = "127.0.0.1"


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def wait_for(holds, seconds=60):
    """The first true result of `holds()`. A connection error counts as not yet."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if result := holds():
                return result
        except OSError:
            pass
        time.sleep(0.05)
    raise AssertionError(f"still not true after {seconds} s: {holds}")


async def eventually(holds, seconds=60):
    """`wait_for`, leaving the event loop free."""
    return await asyncio.to_thread(wait_for, holds, seconds)
