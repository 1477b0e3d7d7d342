"""Where a large fit's jobs run: on this machine's cores, or on a Dask cluster."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from netmon.model.errors import NetmonError

_PATIENCE = 5  # seconds, for a scheduler or for its first worker
_ATTEMPTS = 3


class _ClusterError(Exception):
    """No NetmonError until it has left the fit, which would take one for a fault of the data."""


@contextmanager
def open_executor(workers: int | None, cluster: str | None) -> Iterator[Executor | None]:
    """Cores are used by threads: numpy frees the interpreter's lock, and processes would have to be sent the rows."""
    executor: Executor | None = None
    try:
        if cluster:
            executor = Cluster(cluster)
        elif (workers := workers or cores()) > 1:
            executor = ThreadPoolExecutor(workers, "fit")
        yield executor
    except _ClusterError as error:
        raise NetmonError(f"the Dask cluster at {cluster} cannot be used: {error}") from None
    finally:
        if executor:
            executor.shutdown(cancel_futures=True)


def cores() -> int:
    return min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def require_dask() -> None:
    if not find_spec("distributed"):
        raise NetmonError("--dask needs Dask; install netmon with its extra, as netmon[dask]")


@contextmanager
def _talking() -> Iterator[None]:
    try:
        yield
    except _ClusterError:
        raise
    except Exception as error:  # Dask has many kinds, and passes on those of its workers
        raise _ClusterError(f"{type(error).__name__}: {error}") from None


@dataclass
class _Shared:
    data: object
    future: Any = None


class Cluster(Executor):
    def __init__(self, address: str) -> None:
        require_dask()
        from distributed import Client

        with _talking():
            self._client: Any = Client(address, timeout=_PATIENCE, set_as_default=False)  # type: ignore[no-untyped-call]

    def size(self) -> int:
        """The number of workers. Dask gives a dead one's jobs to the others, but with none it would wait for ever."""
        with _talking():
            self._client.wait_for_workers(1, timeout=_PATIENCE)
            return len(self._client.nthreads())

    def share(self, data: object) -> object:
        """Stands for `data` in a job's arguments, and sends it to each worker once."""
        return _Shared(data)

    def submit(self, job: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        def start() -> Any:
            with _talking():
                return self._client.submit(job, *map(self._send, arguments), pure=False, **options)

        return _Job(self, start)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._client.close()

    def _send(self, argument: object) -> object:
        if not isinstance(argument, _Shared):
            return argument
        if argument.future is None or argument.future.status != "finished":
            self.size()
            (argument.future,) = self._client.scatter([argument.data], broadcast=True, hash=False)
        return argument.future


class _Job:
    def __init__(self, cluster: Cluster, start: Callable[[], Any]) -> None:
        self._cluster, self._start, self._future = cluster, start, start()

    def result(self) -> Any:
        attempts = 1
        with _talking():
            while True:
                try:
                    return self._future.result(timeout=1)
                except TimeoutError:
                    self._cluster.size()
                except CancelledError:  # shared data is lost with the last worker that held it
                    if (attempts := attempts + 1) > _ATTEMPTS:
                        raise
                    self._cluster.size()
                    self._future = self._start()
