"""Runs fits in other processes, so that they never stall intake or a scrape."""

import asyncio
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import structlog

from netmon.model.duration import format_duration
from netmon.model.status import Fits
from netmon.service.executors import cores, require_dask
from netmon.service.worker import Answer, Task

log = structlog.get_logger()

Result = TypeVar("Result")

_ATTEMPTS = 3
_CLUSTER_RETRY = 60.0
_WORKER_ENVIRONMENT = {
    # The matrices are small: cores are better spent on one signal each.
    **dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"),
    # Whatever a worker printed would land among the daemon's JSON lines.
    "PYTHONWARNINGS": "ignore",
    "DASK_LOGGING__DISTRIBUTED": "critical",
}


class FitError(Exception):
    """The message says why there is no result."""


class _WorkerLostError(FitError):
    pass


class _WorkerHungError(_WorkerLostError):
    pass


class Workers:
    """One job at a time. A worker that dies or hangs is replaced, and a cluster that fails is done without."""

    def __init__(self, threads: int | None, cluster: str | None, timeout: float) -> None:
        if cluster:
            require_dask()
        self._threads = threads or cores()
        self._cluster, self._timeout = cluster, timeout
        self._cluster_problem, self._cluster_due, self._cluster_size = "", 0.0, 0
        self._process: subprocess.Popen[bytes] | None = None
        self.status = Fits()
        self.failure = ""  # why fits do not get done; doing without the cluster is no failure

    async def run(self, job: Callable[[Executor | None], Result]) -> Result:
        """Calls `job` in the worker, with an executor over which it may spread."""
        started = time.monotonic()
        try:
            answer = await self._on_cluster(job) or await self._here(Task(job, self._threads))
        except FitError as error:
            log.error("A fit failed; the next window will be tried", problem=str(error))
            self.failure = str(error)
            self.status = replace(self.status, failed=self.status.failed + 1, problem=f"a fit failed: {error}")
            raise
        self.failure = ""
        self.status = replace(
            self.status,
            finished=self.status.finished + 1,
            seconds=self.status.seconds + time.monotonic() - started,
            last_finished=time.time(),
            workers=answer.workers,
            problem=self._cluster_problem,
        )
        return answer.result

    def close(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            with suppress(OSError), process:  # closes the pipes, and waits
                pass

    async def _on_cluster(self, job: Callable[[Executor | None], object]) -> Answer | None:
        if not self._cluster or time.monotonic() < self._cluster_due:
            return None
        try:
            answer = await self._ask(Task(job, cluster=self._cluster), self._timeout)
        except FitError as error:
            self.close()  # with whatever still waits for the cluster
            self._cluster_due = time.monotonic() + _CLUSTER_RETRY
            self._cluster_problem = f"fits run on this machine, and not on the cluster: {error}"
            log.warning("The Dask cluster cannot be used; fits run on this machine meanwhile", problem=str(error))
            return None
        if answer.workers < self._cluster_size:
            log.warning("The Dask cluster has lost workers", before=self._cluster_size, now=answer.workers)
        elif self._cluster_problem or not self._cluster_size:
            log.info("Large fits run on the Dask cluster", workers=answer.workers)
        self._cluster_problem, self._cluster_size = "", answer.workers
        return answer

    async def _here(self, task: Task) -> Answer:
        for attempt in range(_ATTEMPTS):
            try:
                # The limit grows, so that a fit that is only slow does finish.
                return await self._ask(task, self._timeout * 2**attempt)
            except _WorkerLostError as error:
                log.warning("Replacing a worker", problem=str(error))
                self.status = replace(self.status, worker_restarts=self.status.worker_restarts + 1)
                cause = str(error)
                if isinstance(error, _WorkerHungError):  # the retries may take an hour, which must not pass in silence
                    self.failure = cause
        raise FitError(f"{cause}, {_ATTEMPTS} times in a row")

    async def _ask(self, task: Task, seconds: float) -> Answer:
        try:
            self._process = self._process or _start_worker()
            async with asyncio.timeout(seconds):
                answer = await asyncio.to_thread(_exchange, self._process, task)
        except TimeoutError:
            self.close()
            raise _WorkerHungError(f"no answer came within fit_timeout, {format_duration(seconds)}") from None
        except (OSError, EOFError, pickle.UnpicklingError):
            self.close()
            raise _WorkerLostError("the worker died, perhaps for lack of memory") from None
        if answer.error:
            raise FitError(answer.error)
        return answer


def _start_worker() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-c", "from netmon.service.worker import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | _WORKER_ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        start_new_session=True,  # Ctrl-C is for the daemon alone
    )


def _exchange(process: subprocess.Popen[bytes], task: Task) -> Answer:
    assert process.stdin
    assert process.stdout
    pickle.dump(task, process.stdin)
    process.stdin.flush()
    return pickle.load(process.stdout)
