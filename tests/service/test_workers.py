import asyncio
import os
import signal
import subprocess
import sys
from contextlib import closing
from functools import partial

import psutil
import pytest

from netmon.service.workers import FitError, Workers
from tests.support import jobs
from tests.support.daemon import ended
from tests.support.waiting import eventually, wait_for


@pytest.fixture
def workers():
    with closing(Workers(2, None, timeout=100)) as workers:
        yield workers


async def test_jobs_share_one_other_process(workers):
    assert await workers.run(jobs.process_id) == await workers.run(jobs.process_id) != os.getpid()
    assert workers.status.finished == 2


async def test_a_failing_job_is_reported_until_the_next_succeeds(workers):
    with pytest.raises(FitError, match="not positive definite"):
        await workers.run(jobs.fail)
    assert (workers.status.failed, workers.status.worker_restarts) == (1, 0)
    assert "not positive definite" in workers.status.problem
    assert workers.failure
    await workers.run(jobs.process_id)
    assert not workers.status.problem


async def test_a_killed_worker_costs_only_time(workers, tmp_path):
    assert await workers.run(partial(jobs.once, tmp_path / "marker", signal.SIGKILL)) == "done"
    assert (workers.status.failed, workers.status.worker_restarts) == (0, 1)


async def test_a_hung_worker_is_killed_and_replaced(tmp_path):
    with closing(Workers(1, None, timeout=3)) as workers:
        first = await workers.run(jobs.process_id)
        running = asyncio.create_task(workers.run(partial(jobs.once, tmp_path / "marker", signal.SIGSTOP)))
        await eventually(lambda: workers.status.worker_restarts)
        assert "fit_timeout" in workers.failure or running.done()
        assert (await running, workers.failure) == ("done", "")
        assert ended(first)


async def test_a_job_that_always_kills_its_worker_is_given_up(workers):
    with pytest.raises(FitError, match="died"):
        await workers.run(jobs.die)


async def test_a_large_job_runs_on_several_threads_and_survives_losing_their_process(workers, tmp_path):
    job = partial(jobs.spread, partial(jobs.meet, tmp_path, 3), 2)
    running = asyncio.create_task(workers.run(job))
    await eventually(lambda: len(list(tmp_path.iterdir())) == 2)
    first = {int(path.name.partition("-")[0]) for path in tmp_path.iterdir()}
    os.kill(min(first), signal.SIGKILL)
    assert not first & set(await running)
    assert workers.status.workers == 2
    await eventually(lambda: all(map(ended, first)))


def test_busy_workers_end_when_the_daemon_is_killed(tmp_path):
    script = f"""
import asyncio, functools, pathlib
from netmon.service.workers import Workers
from tests.support import jobs
endless = functools.partial(jobs.meet, pathlib.Path({str(tmp_path)!r}), 3)
asyncio.run(Workers(2, None, 100).run(functools.partial(jobs.spread, endless, 2)))
"""
    parent = subprocess.Popen(
        [sys.executable, "-c", script], env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    )
    try:
        wait_for(lambda: len(list(tmp_path.iterdir())) == 2)
        family = [child.pid for child in psutil.Process(parent.pid).children(recursive=True)]
    finally:
        parent.kill()
        parent.wait()
    wait_for(lambda: all(map(ended, family)))
