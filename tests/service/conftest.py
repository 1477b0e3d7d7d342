from contextlib import closing

import pytest

from netmon_sim import Simulation, preset
from tests.support.daemon import TANKS, Daemon, Gateway
from tests.support.receiver import Receiver


@pytest.fixture
def tanks():
    return Simulation(preset("three_tanks"), seed=0)


@pytest.fixture
def gateway(mosquitto, tanks):
    with Gateway(mosquitto.port, tanks.names) as gateway:
        yield gateway


@pytest.fixture
def daemon(tmp_path, mosquitto):
    """Not yet started."""
    with closing(Daemon(tmp_path, mosquitto.url, *TANKS)) as daemon:
        yield daemon


@pytest.fixture
def hook(daemon):
    """A webhook that the daemon delivers to."""
    with Receiver() as hook:
        daemon.config += f"subscriptions = [{{ name = 'hook', webhook = '{hook.url}/hunter2' }}]\n"
        yield hook
