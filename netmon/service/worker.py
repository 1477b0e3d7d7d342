"""The worker process: takes pickled tasks on standard input, and answers each on standard output."""

import os
import pickle
import queue
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, NamedTuple

from netmon.model.errors import NetmonError
from netmon.service.executors import Cluster, open_executor


class Task(NamedTuple):
    job: Callable[[Executor | None], Any]
    threads: int = 1  # that the job may spread over
    cluster: str | None = None  # a Dask scheduler, in their place


class Answer(NamedTuple):
    result: Any = None
    error: str = ""
    workers: int = 0


def serve() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a stray print must not garble an answer
    tasks: queue.SimpleQueue[Task] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                tasks.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)  # the pipe closes however the daemon ends

    threading.Thread(target=listen, daemon=True).start()
    while True:
        pickle.dump(_perform(tasks.get()), answers)
        answers.flush()


def _perform(task: Task) -> Answer:
    try:
        with open_executor(task.threads, task.cluster) as executor:
            result = task.job(executor)
            return Answer(result, workers=executor.size() if isinstance(executor, Cluster) else task.threads)
    except Exception as error:
        return Answer(error=str(error) if isinstance(error, NetmonError) else f"{type(error).__name__}: {error}")
