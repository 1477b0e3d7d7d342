"""States that released versions wrote. Never remake one: users' files are like them."""

import pytest

from netmon.service import store
from netmon.service.folder import StateFolder
from tests.support.kept_state import FLAGS, FOLDER, START, subscription
from tests.support.payloads import metric, sparkplug
from tests.support.waiting import wait_for


@pytest.mark.parametrize("version", range(1, store.VERSION + 1))
def test_this_version_goes_on_from_a_kept_state(version, daemon, gateway, tanks, hook):
    kept = store.read(FOLDER / f"format-{version}.db")
    store.install(StateFolder(daemon.state), kept)
    daemon.flags, daemon.config = FLAGS, subscription(hook)
    daemon.start()
    assert not daemon.logs(kind="configuration_changed")
    assert len(daemon.links()) == 6
    assert daemon.links("alert_active", kind="link_lost") >= {(kept.history[0].source, kept.history[0].target)}
    assert "shelve" in daemon.request("/api/v1/incidents")[1]
    wait_for(lambda: len(hook.alerts()) == len(kept.history))

    gateway.start = START + 2100
    gateway.client.publish("spBv1.0/site/NDATA/node", sparkplug(metric(alias=7, double=23), time=1000 * gateway.start))
    wait_for(lambda: daemon.metric("readings_total") == 1)
    gateway.feed(daemon, tanks.run(2000))  # with the valve open
    wait_for(lambda: gateway.heard(id=kept.history[-1].id, state="resolved"))
