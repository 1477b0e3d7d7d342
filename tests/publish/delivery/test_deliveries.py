import asyncio
import json
import ssl
from base64 import b64decode
from dataclasses import replace

import numpy as np
import pytest
import trustme
from structlog.testing import capture_logs

from netmon.model.errors import NetmonError
from netmon.model.snapshot import Snapshot
from netmon.model.status import Status
from netmon.publish.delivery import courier, http, receivers
from netmon.publish.delivery.subscription import Subscription
from netmon.publish.metrics import Metrics
from tests.support.outputs import AWKWARD, Post, an_event, delivering
from tests.support.prometheus import active_alerts, alertmanager
from tests.support.receiver import Receiver
from tests.support.waiting import HOST, eventually, free_port


@pytest.fixture(autouse=True)
def _hurry(monkeypatch):
    monkeypatch.setattr(courier, "FIRST_PAUSE", 0.01)
    monkeypatch.setattr(courier, "LONGEST_PAUSE", 0.1)
    monkeypatch.setattr(receivers, "REPEAT_EVERY", 0.1)


@pytest.fixture
def hook():
    with Receiver() as receiver:
        yield receiver


def ids(hook):
    return [alert["labels"]["alert_id"] for alert in hook.alerts()]


async def test_a_webhook_gets_alertmanagers_body_for_each_incident_and_state(hook, monkeypatch):
    monkeypatch.setenv("HOOK_TOKEN", "t0ken")
    cause = an_event(target=AWKWARD, since=1e9, time=1e9 + 60, confidence=np.float64(0.999))
    async with delivering({"webhook": f"{hook.url}/in?key=%2Fa%3D", "token": {"env": "HOOK_TOKEN"}}) as post:
        post.send(cause, an_event("a2", knock_on=True), replace(cause, state="resolved", time=1e9 + 120))
        await eventually(lambda: not post.stored)
    path, headers = hook.requests[0]
    assert (path, headers["Authorization"]) == ("/in?key=%2Fa%3D", "Bearer t0ken")
    firing, resolved = hook.bodies
    assert (firing["version"], firing["status"], resolved["status"]) == ("4", "firing", "resolved")
    assert firing["commonLabels"]["alertname"] == "NetmonLinkLost"
    assert "target" not in firing["commonLabels"]
    first, second, last = hook.alerts()
    assert first["labels"]["target"] == AWKWARD
    assert (first["startsAt"], first["endsAt"]) == ("2001-09-09T01:46:40.000Z", "0001-01-01T00:00:00Z")
    assert last["endsAt"] == "2001-09-09T01:48:40.000Z"
    assert second["annotations"]["knock_on"] == "true"
    assert first["fingerprint"] == last["fingerprint"] != second["fingerprint"]


async def test_a_login_in_the_url_is_basic_authentication(hook):
    await Post([{"webhook": hook.url.replace("//", "//user:p%40ss@") + "/a b"}], None).deliveries.test()
    path, headers = hook.requests[0]
    assert (path, b64decode(headers["Authorization"].removeprefix("Basic "))) == ("/a%20b", b"user:p@ss")


async def test_an_absurd_time_does_not_stop_delivery(hook):
    async with delivering({"webhook": hook.url}) as post:
        post.send(an_event(since=-1e18, time=1e18, state="resolved"))
        await eventually(lambda: hook.bodies)


@pytest.mark.parametrize("status", [302, 401, 404, 429, 503])
async def test_events_wait_in_order_until_the_receiver_is_mended(hook, status):
    hook.status = status
    async with delivering({"webhook": hook.url}) as post:
        post.send(an_event("a1"), an_event("a2", incident="i2"))
        await eventually(lambda: post.status.failures >= 2)
        assert str(status) in post.status.problem
        assert post.status.queued == len(post.stored) == 2
        hook.status = 200
        await eventually(lambda: not post.stored)
    assert ids(hook) == ["a1", "a2"]
    assert {path for path, _ in hook.requests} == {"/"}
    assert (post.status.delivered, post.status.problem) == (2, "")


async def test_an_hour_of_failures_backs_off_and_logs_once_without_the_url(monkeypatch):
    monkeypatch.undo()
    port, pauses, sleep = free_port(), [], asyncio.sleep

    async def skip(seconds):
        pauses.append(seconds)
        await sleep(0.01 if sum(pauses) > 3600 else 0)

    monkeypatch.setattr(asyncio, "sleep", skip)
    with capture_logs() as logs:
        async with delivering({"webhook": f"http://user:s3cret@{HOST}:{port}/s3cret"}) as post:
            post.send(an_event())
            await eventually(lambda: sum(pauses) > 3600)
            problem = post.status.problem
            with Receiver(port) as hook:
                await eventually(lambda: not post.stored)
    assert ids(hook) == ["a1"]
    assert pauses[:8] == [1, 2, 4, 8, 16, 32, 60, 60]
    assert problem == "cannot connect to the receiver: Connection refused"
    assert [entry["log_level"] for entry in logs] == ["warning", "info"]
    assert "s3cret" not in str(logs)


async def test_an_event_that_the_receiver_calls_invalid_does_not_block_the_next(hook):
    hook.status = 400
    async with delivering({"webhook": hook.url}) as post:
        post.send(an_event("a1"))
        await eventually(lambda: not post.stored)
        hook.status = 200
        post.send(an_event("a2"))
        await eventually(lambda: not post.stored)
    assert (ids(hook), post.status.dropped) == (["a2"], 1)


async def test_a_hanging_receiver_times_out_and_holds_up_no_other(hook, monkeypatch):
    monkeypatch.setattr(http, "TIMEOUT", 0.5)
    hook.answering.clear()
    with Receiver() as other:
        async with delivering({"webhook": hook.url}, {"webhook": other.url}) as post:
            post.send(an_event())
            await eventually(lambda: "did not answer" in post.status.problem and len(post.stored) == 1)
    assert "a1" in ids(other)
    assert [name for name, _ in post.stored.values()] == ["s0"]


async def test_a_full_queue_drops_the_oldest_even_during_a_send(hook, monkeypatch):
    monkeypatch.setattr(courier, "QUEUE_LIMIT", 3)
    hook.answering.clear()
    async with delivering({"webhook": hook.url}) as post:
        post.send(an_event("a0"))
        await eventually(lambda: hook.requests)
        post.send(*(an_event(f"a{number}") for number in range(1, 6)))
        assert (post.status.queued, post.status.dropped) == (3, 3)
        hook.answering.set()
        await eventually(lambda: not post.stored)
    assert ids(hook) == ["a0", "a3", "a4", "a5"]


async def test_an_event_that_could_not_be_stored_is_still_sent(hook):
    async with delivering({"webhook": hook.url}) as post:
        post.deliveries.enqueue("s0", None, an_event())
        await eventually(lambda: post.status.delivered == 1)


async def test_tls_is_verified(tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(HOST).configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Receiver(tls=context) as hook:
        post = Post([{"webhook": hook.url}, {"webhook": hook.url, "ca_file": tmp_path / "ca.pem"}], None)
        problems = await post.deliveries.test()
    assert "certificate" in problems["s0"]
    assert problems["s1"] == ""
    with pytest.raises(NetmonError, match="save it as PEM"):
        Post([{"webhook": hook.url, "ca_file": __file__}], None)


async def test_a_probe_finds_a_wrong_address_and_notifies_nobody(hook):
    assert await receivers.probe(Subscription(name="s", webhook=hook.url)) == ""
    assert "refused" in await receivers.probe(Subscription(name="s", webhook=f"http://{HOST}:{free_port()}"))
    assert await receivers.probe(Subscription(name="s", alertmanager=hook.url)) == ""
    assert hook.bodies == [[]]


async def test_mqtt_gets_each_event_as_json_once_the_broker_is_back():
    published, outages = [], [ConnectionError("no connection")]

    async def publish(topic, payload):
        if outages:
            raise outages.pop()
        published.append((topic, json.loads(payload)))

    async with delivering({"mqtt": "netmon/alerts"}, publish=publish) as post:
        post.send(an_event(target=AWKWARD, step_after=tuple(np.ones(2))))
        await eventually(lambda: not post.stored)
    ((topic, event),) = published
    assert (topic, event["kind"], event["target"], event["step_after"]) == (
        "netmon/alerts",
        "link_lost",
        AWKWARD,
        [1, 1],
    )


async def test_heartbeats_and_tests_pass_every_filter(hook):
    async with delivering({"webhook": hook.url, "severity": "critical", "heartbeat": "1s"}) as post:
        post.send(an_event())
        assert await post.deliveries.test() == {"s0": ""}
        await eventually(lambda: ids(hook).count("heartbeat") >= 2)
    others = [(alert["labels"]["kind"], alert["status"]) for alert in hook.alerts()]
    assert [each for each in others if each[0] != "heartbeat"] == [("test", "firing"), ("test", "resolved")]


@pytest.mark.parametrize("clock_error", [0, 86_400])
async def test_alertmanager_holds_an_alert_through_its_restart_until_it_resolves(tmp_path, monkeypatch, clock_error):
    monkeypatch.setattr(receivers, "FIRES_AT_LEAST", 0)
    port, event = free_port(), an_event(target=AWKWARD)
    event = replace(event, time=event.time + clock_error)
    async with delivering({"alertmanager": f"http://{HOST}:{port}/"}) as post:
        post.firing = [event]
        post.send(event)
        with alertmanager(tmp_path, port=port) as url:
            await eventually(lambda: not post.stored)
            assert [alert["labels"]["target"] for alert in active_alerts(url)] == [AWKWARD]
        with alertmanager(tmp_path, port=port):
            await eventually(lambda: active_alerts(url))
            post.send(replace(event, state="resolved", time=event.time + 1))
            await eventually(lambda: not active_alerts(url))
            post.send(event)  # as when a shelved alert comes back
            await eventually(lambda: active_alerts(url))
    assert post.status.dropped == 0


async def test_a_brief_alert_is_held_long_enough_for_alertmanager_to_notify(tmp_path, monkeypatch):
    with alertmanager(tmp_path) as url:
        async with delivering({"alertmanager": url}) as post:
            assert await post.deliveries.test() == {"s0": ""}
            monkeypatch.setattr(receivers, "FIRES_AT_LEAST", 0.5)
            post.send(an_event(), an_event(state="resolved"))
            await eventually(lambda: not post.stored and len(active_alerts(url)) == 1)
            assert active_alerts(url)[0]["labels"]["alertname"] == "NetmonTest"


async def test_a_failed_test_is_counted_but_does_not_leave_the_subscription_failing(hook):
    hook.status = 503
    async with delivering({"webhook": hook.url}) as post:
        assert "503" in (await post.deliveries.test())["s0"]
    assert (post.status.failures, post.status.problem) == (1, "")


async def test_the_rules_keep_quiet_only_while_an_alertmanager_hears_of_blindness(hook):
    def reached(post):
        status = Status(deliveries=post.deliveries.status)
        return b"\nnetmon_alertmanager_reached 1" in Metrics().render(Snapshot(), status)

    assert not reached(Post([{"webhook": hook.url}, {"alertmanager": hook.url, "kinds": ["link_lost"]}], None))
    async with delivering({"alertmanager": hook.url, "areas": ["north"], "severity": "critical"}) as post:
        assert reached(post)
        hook.status = 503
        await eventually(lambda: not reached(post))
