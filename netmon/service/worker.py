"""The worker process: takes pickled tasks on standard input, and answers each on standard output."""

import multiprocessing
import os
import pickle
import queue
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor, wait
from functools import cache
from typing import Any, NamedTuple

_CLUSTER_PATIENCE = 5  # seconds


class Task(NamedTuple):
    job: Callable[[Executor | None], Any]
    processes: int = 1  # that the job may spread over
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
        if task.cluster:
            return _on_cluster(task)
        return Answer(task.job(_pool(task.processes) if task.processes > 1 else None), workers=task.processes)
    except BrokenExecutor:
        os._exit(1)  # the daemon starts afresh, as it does when this process is killed
    except Exception as error:
        return Answer(error=f"{type(error).__name__}: {error}")


@cache
def _pool(processes: int) -> Executor:
    return ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _end_with_parent)


def _end_with_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(task: Task) -> Answer:
    from distributed import Client

    client: Any = Client(task.cluster, timeout=_CLUSTER_PATIENCE, set_as_default=False)  # type: ignore[no-untyped-call]
    running = ThreadPoolExecutor(1).submit(task.job, client.get_executor(pure=False))
    while True:
        finished = wait([running], timeout=1).done
        # Dask gives a dead worker's tasks to the others, but with none left it would wait for ever.
        client.wait_for_workers(1, timeout=_CLUSTER_PATIENCE)
        if finished:
            answer = Answer(running.result(), workers=len(client.nthreads()))
            client.close()
            return answer
