"""A real Prometheus and Alertmanager on the loopback address, run on the files in deploy/."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from tests.support.waiting import HOST, free_port, wait_for

DEPLOY = Path(__file__).parents[2] / "deploy"


def fetch(url):
    with build_opener(ProxyHandler({})).open(url, timeout=30) as reply:
        return reply.read()


def run(*command, **options):
    """The output of a command that must succeed."""
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@contextmanager
def running(*command, **options):
    process = subprocess.Popen(command, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def _serving(folder, port, *command):
    address = f"{HOST}:{port or free_port()}"
    with running(*command, f"--web.listen-address={address}", "--log.level=warn", cwd=folder):
        wait_for(lambda: fetch(f"http://{address}/-/ready"))
        yield f"http://{address}"


def alertmanager(folder, config="alertmanager.yml", port=None):
    """A context that gives its URL. Relative paths to secrets start at `folder`."""
    program = shutil.which("prometheus-alertmanager") or "alertmanager"
    options = f"--config.file={DEPLOY / 'alertmanager' / config}", "--storage.path=alerts", "--cluster.listen-address="
    return _serving(folder, port, program, *options)


def prometheus(folder, **targets):
    """A context that gives its URL. Only the lists of targets differ from those of the Compose stack."""
    copy = shutil.copytree(DEPLOY / "prometheus", folder / "prometheus")
    for job in ("netmon", "alertmanager"):
        addresses = [url.removeprefix("http://") for url in targets.get(job, [])]
        (copy / "targets" / f"{job}.yml").write_text(json.dumps([{"targets": addresses}]))
    return _serving(copy, None, "prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data")


def query(url, expression):
    return json.loads(fetch(f"{url}/api/v1/query?{urlencode({'query': expression})}"))["data"]["result"]


def active_alerts(url):
    """What an Alertmanager holds as firing."""
    return json.loads(fetch(f"{url}/api/v2/alerts"))
