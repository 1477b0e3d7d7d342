"""Jobs for worker processes, which must be able to import them."""

import os
import signal
import threading
import time


def process_id(_executor):
    return os.getpid()


def fail(_executor):
    raise ArithmeticError("not positive definite")


def die(_executor):
    os.kill(os.getpid(), signal.SIGKILL)


def once(marker, signal_number, _executor):
    """Sends its own process a signal the first time, and succeeds the second."""
    if not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal_number)
    return "done"


def spread(job, count, executor):
    return [each.result() for each in [executor.submit(job, index) for index in range(count)]]


def meet(folder, count, _index):
    """Returns only once it has been started `count` times, each of which leaves its process and thread behind."""
    (folder / f"{os.getpid()}-{threading.get_native_id()}").touch()
    while len(list(folder.iterdir())) < count:
        time.sleep(0.02)
    return os.getpid()


def with_shared(job, executor):
    """Runs `job` on data that the executor shares."""
    return executor.submit(job, executor.share("data")).result()
