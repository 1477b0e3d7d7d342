import asyncio
import threading
from dataclasses import replace

import numpy as np
import pytest
from aiohttp.test_utils import TestClient

from netmon.model.action import Action
from netmon.model.signal import SignalInfo
from netmon.model.snapshot import Learning, SignalStatus, Snapshot
from netmon.publish.web.atlas import Atlas
from netmon.publish.web.evidence import POINTS
from tests.support.site import CLARIFIER, FILTER, START, ScriptedSite, event, link, serve


@pytest.fixture
def site():
    return ScriptedSite()


@pytest.fixture
async def client(site):
    async with TestClient(serve(site, demo=True)) as client:
        yield client


async def get(client, path, **query):
    response = await client.get(f"/api/v1/{path}", params=query)
    assert response.status == 200
    return await response.json()


async def test_the_page_allows_only_its_own_files(client):
    for path in "/", "/static/main.js", "/api/v1/status":
        policy = (await client.get(path)).headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'; script-src 'self';")
        assert "unsafe" not in policy


async def test_everything_answers_before_any_data(site, client):
    site.now = Snapshot(learning=Learning(0, "the first readings"))
    status = await get(client, "status")
    assert (status["watching"], status["learning"]["waiting_for"]) == (False, "the first readings")
    assert (await get(client, "graph"))["signals"] == []
    assert await get(client, "incidents") == {"incidents": [], "actions": []}


async def test_the_graph_keeps_a_lost_link_and_every_place(site, client):
    before = await get(client, "graph")
    site.fire(event())
    others = [each for each in site.now.topology.links if (each.source, each.target) != (CLARIFIER, FILTER)]
    site.change(topology=replace(site.now.topology, links=(*others, link("supply/reservoir", FILTER))))
    after = await get(client, "graph")
    unusual = {(each["source"], each["state"]) for each in after["links"] if each["state"] != "present"}
    assert unusual == {(CLARIFIER, "lost"), ("supply/reservoir", "unconfirmed")}
    assert after["layout"] == before["layout"]


async def test_a_configured_area_wins_over_the_folder(site, client):
    site.change(signals=(*site.now.signals, SignalStatus("intake/extra", "learning", info=SignalInfo(area="lab"))))
    areas = {signal["label"]: signal["area"] for signal in (await get(client, "graph"))["signals"]}
    assert (areas["extra"], areas["river_tank"]) == ("lab", "intake")


async def test_a_slow_layout_holds_up_nothing_else(client, monkeypatch):
    started, released, updated = threading.Event(), threading.Event(), Atlas.updated

    def slow(*arguments, **options):
        started.set()
        assert released.wait(30)
        return updated(*arguments, **options)

    monkeypatch.setattr(Atlas, "updated", slow)
    graph = asyncio.create_task(get(client, "graph"))
    await asyncio.to_thread(started.wait, 30)
    await get(client, "status")
    released.set()
    assert len((await graph)["layout"]["overview"]) == 12


async def test_a_link_has_its_band_its_last_alert_and_its_recent_evidence(site, client):
    for row in range(0, 10 * (POINTS + 50), 10):
        site.page.observe(replace(site.now, rows=row, time=START + row))
    site.fire(event())
    site.page.observe(replace(site.now, rows=9000, time=START + 9000))
    document = await get(client, "link", source=CLARIFIER, target=FILTER)
    assert document["baseline"]["step"]["upper"] == pytest.approx(link("", "").step.upper, abs=1e-4)
    assert document["last_alert"]["step_after"] == [0, 0, 0.01]
    assert document["evidence"]["values"] == [0.1] * (POINTS - 1) + [2.0]


async def test_a_link_that_came_and_went_still_shows_its_alert(site, client):
    appeared = event("supply/reservoir", kind="link_appeared")
    site.events += [appeared, replace(appeared, state="resolved")]
    document = await get(client, "link", source=appeared.source, target=appeared.target)
    assert (document["state"], document["last_alert"]["state"]) == ("absent", "firing")


async def test_a_shelved_alert_is_listed_whether_or_not_it_ever_fired(site, client):
    site.events += [event(), event(state="resolved")]
    site.change(shelved=(event(), event(id="a2")))
    (incident,) = (await get(client, "incidents"))["incidents"]
    assert [(alert["shelved"], alert["resolved"]) for alert in incident["alerts"]] == [(True, START + 500)] * 2


async def test_a_trend_keeps_spikes_and_gaps(site, client):
    values = site.recording.values[:, site.recording.names.index(FILTER)]
    values[100], values[300:400] = 9, np.nan
    trend = (await get(client, "signal", name=FILTER))["trend"]
    assert (trend["start"], trend["step"], len(trend["upper"])) == (START, 3, 200)
    assert (trend["upper"][33], trend["upper"][110]) == (9, None)


async def test_events_are_gathered_into_incidents_with_the_cause_first(site, client):
    site.events += [
        event(id="a0", incident="i0", state="resolved"),  # its firing is older than the history
        event(id="a2", knock_on=True),
        event(),
        event(id="a4"),
        event(state="resolved", time=START + 550, message="It is back."),
    ]
    site.change(alerts=(event(id="a2", knock_on=True), event(None, id="a3", incident="i2", kind="signal_stuck")))
    incidents = (await get(client, "incidents"))["incidents"]
    assert [(each["id"], [(alert["id"], alert["resolved"]) for alert in each["alerts"]]) for each in incidents] == [
        ("i2", [("a3", None)]),
        ("i1", [("a4", None), ("a2", None), ("a1", START + 550)]),
        ("i0", [("a0", START + 500)]),
    ]
    cause = incidents[1]["alerts"][-1]
    assert (cause["raised"], cause["message"], cause["resolution"]) == (START + 500, event().message, "It is back.")


async def test_an_action_reaches_the_site(site, client):
    response = await client.post("/api/v1/actions", json={"kind": "shelve", "subject": "i1", "until": START})
    assert (await response.json())["id"] == "act1"
    assert site.now.actions[0].action == Action("shelve", "i1", until=START)


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("link?source=a", None, 400, "needs the parameter 'target'"),
        ("link?source=a&target=b", None, 404, "no link from 'a' to 'b'"),
        ("signal?name=a", None, 404, "no signal named 'a'"),
        ("actions", b"{", 400, "not the JSON expected"),
        ("actions", b'{"kind": "accept", "subject": "\xff"}', 400, "not the JSON expected"),
        ("actions", b'{"kind": "ignore", "subject": "i1"}', 400, "$.kind"),
        ("actions", b'{"kind": "accept", "subject": "i1", "note": "refuse"}', 400, "that incident is over"),
        ("switches", b'{"name": "a", "on": true}', 400, "no switch 'a'"),
    ],
)
async def test_a_bad_request_is_told_why(client, path, body, status, message):
    response = await client.request("POST" if body else "GET", f"/api/v1/{path}", data=body)
    assert response.status == status
    assert message in (await response.json())["error"]


async def test_only_the_demo_has_switches(site):
    async with TestClient(serve(site)) as client:
        assert await get(client, "switches") == {"switches": []}
        assert (await client.post("/api/v1/switches", json={"name": "filter_inlet", "on": False})).status == 404
    assert site.simulation.switches["filter_inlet"]
