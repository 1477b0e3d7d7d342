"""Where a large fit's jobs run: on this machine's cores, or on a Dask cluster."""

import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

from netmon.model.errors import NetmonError


@contextmanager
def open_executor(workers: int | None, cluster: str | None) -> Iterator[Executor | None]:
    """The processes start only once a job is submitted, so a small plant pays nothing."""
    if cluster:
        with _Cluster(cluster) as executor:
            yield executor
    elif (workers := workers or cores()) > 1:
        with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
            yield pool
    else:
        yield None


def cores() -> int:
    return min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


class _Cluster(Executor):
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client

            self._client: Any = Client(address, timeout=5, set_as_default=False)  # type: ignore[no-untyped-call]
        except ImportError:
            raise NetmonError("--dask needs Dask; install netmon with its extra, as netmon[dask]") from None
        except (OSError, ValueError) as error:
            raise NetmonError(f"cannot reach the Dask scheduler at {address}: {error}") from None

    def share(self, data: object) -> object:
        return self._client.scatter([data], broadcast=True, hash=False)[0]

    def submit(self, job: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        return self._client.submit(job, *arguments, pure=False, **options)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._client.close()
