"""Fits on a real Dask scheduler, with a worker process on the loopback address."""

import asyncio
import os
import signal
from contextlib import closing
from functools import partial

import dask
import numpy as np
import pytest
from distributed import LocalCluster

from netmon.model.errors import NetmonError
from netmon.model.knowledge import Knowledge
from netmon.model.recording import Recording
from netmon.monitor.config import MonitorConfig
from netmon.monitor.fits import run_fit
from netmon.monitor.monitor import Monitor
from netmon.service import executors
from netmon.service.workers import Workers
from tests.support import jobs
from tests.support.daemon import LEARN
from tests.support.waiting import HOST, eventually, wait_for


@pytest.fixture
def cluster():
    private = {"host": HOST, "dashboard_address": f"{HOST}:0", "worker_dashboard_address": f"{HOST}:0"}
    with (
        dask.config.set({"distributed.comm.timeouts.connect": 5}),  # or closing waits long for a dead scheduler
        LocalCluster(n_workers=1, threads_per_worker=1, silence_logs="CRITICAL", **private) as cluster,
    ):
        yield cluster


async def test_a_dask_worker_that_dies_with_the_shared_data_costs_only_time(cluster, tmp_path):
    with closing(Workers(1, cluster.scheduler_address, timeout=200)) as workers:
        running = asyncio.create_task(workers.run(partial(jobs.with_shared, partial(jobs.meet, tmp_path, 2))))
        (first,) = await eventually(lambda: list(tmp_path.iterdir()))
        process = int(first.name.partition("-")[0])
        os.kill(process, signal.SIGKILL)
        assert await running == cluster.workers[0].pid != process
        assert (workers.status.problem, workers.status.worker_restarts) == ("", 0)


def test_a_cluster_with_no_workers_or_no_scheduler_is_named(cluster, monkeypatch):
    monkeypatch.setattr(executors, "_PATIENCE", 2)
    cluster.scale(0)
    wait_for(lambda: not cluster.scheduler.workers)

    def wait_while(mishap):
        with executors.open_executor(1, cluster.scheduler_address) as executor:
            waiting = executor.submit(abs, -1)
            mishap()
            waiting.result()

    with pytest.raises(NetmonError, match=r"cannot be used.*0/1 workers"):
        wait_while(lambda: None)
    with pytest.raises(NetmonError, match="cannot be used"):
        wait_while(lambda: cluster.sync(cluster.scheduler.close))


def test_the_daemon_learns_the_same_links_on_a_cluster_and_watches_on_without_it(cluster, daemon, gateway, tanks):
    def rows(count):  # enough signals for a fit to be shared out
        return np.hstack([tanks.run(count), noise.standard_normal((count, 130))])

    noise = np.random.default_rng(0)
    gateway.names += [f"noise{index}" for index in range(130)]
    daemon.flags += ["--dask", cluster.scheduler_address, "--workers", 1, "--every", 500]
    daemon.start()
    gateway.teach(daemon, (first := rows(LEARN + 200)))
    assert cluster.scheduler.n_tasks
    local = Monitor(MonitorConfig(learn=LEARN, knowledge=Knowledge.stated(["plant/pump1", "plant/pump2"])))
    local.feed(Recording(tuple(f"plant/{name}" for name in gateway.names), first))
    local.deliver(run_fit(*local.take_requests()))
    assert daemon.links() == {(link.source, link.target) for link in local.snapshot().baseline.links}

    cluster.close()
    tanks.switch("valve1-3", False)
    gateway.feed(daemon, rows(600))
    wait_for(lambda: gateway.heard(kind="link_lost") and daemon.metric("workers_failing"))
    assert any("Dask cluster cannot be used" in record["event"] for record in daemon.logs())
    assert not daemon.metric("fits_failed_total")
