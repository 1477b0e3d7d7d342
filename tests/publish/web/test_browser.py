"""The live page and the report, in Chromium."""

import asyncio
import re
import sys
from dataclasses import replace
from urllib.parse import urlencode

import pytest
import pytest_asyncio
from playwright.async_api import expect

from netmon.model.action import Action
from netmon.model.snapshot import Learning, SignalStatus, Snapshot
from netmon.publish.report import replay_report, topology_report
from netmon_sim import preset, random_plant
from tests.support.site import AWKWARD_NAMES, CLARIFIER, FILTER, START, ScriptedSite, chromium, event, serve
from tests.support.waiting import HOST, free_port

pytestmark = pytest.mark.asyncio(loop_scope="module")
expect.set_options(timeout=60_000)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with chromium() as browser:
        yield browser


@pytest_asyncio.fixture(loop_scope="module")
async def page(browser):
    """A page that must end with no script error, and must not have broken its security policy."""
    page = await browser.new_page(viewport={"width": 1400, "height": 860}, timezone_id="Europe/Amsterdam")
    faults = []
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
    yield page
    await page.close()
    assert faults == []


async def places(page):
    return await page.locator("#map .node text.label").evaluate_all("all => all.map(text => text.outerHTML)")


async def test_it_follows_the_daemon_from_learning_to_no_contact(page):
    site = ScriptedSite()
    watching, site.now = site.now, Snapshot(learning=Learning(0.4, "the pumps to move"))
    site.trouble.append("the broker refuses the password")
    async with serve(site) as server:
        await page.goto(str(server.make_url("/")))
        await expect(page.locator("#learning")).to_have_text("Learning the plant: 40%Waiting for the pumps to move")
        await expect(page.locator("#problems")).to_have_text("the broker refuses the password")
        site.now, site.trouble = watching, []
        await expect(page.locator("#state")).to_have_text("Watching")
        await expect(page.locator("#map .edge")).to_have_count(17)
        await expect(page.get_by_role("switch")).to_have_count(0)
    await expect(page.locator("#state")).to_have_text("No contact")
    await expect(page.locator("#map .node")).to_have_count(12)


async def test_a_label_that_two_folders_share_is_listed_as_the_whole_name(page):
    site = ScriptedSite(preset("three_tanks"), names=["hx/temp", "tank/temp", "tank/level", "hx/steam", "tank/feed"])
    async with serve(site) as server:
        await page.goto(str(server.make_url("/")))
        rows = page.locator(".rows .name")
        await expect(rows.filter(has_text="hx/temp → level")).to_have_count(1)


async def test_changes_are_marked_without_moving_the_map_or_the_focus(page):
    site = ScriptedSite()
    async with serve(site, demo=True) as server:
        await page.goto(str(server.make_url("/")))
        switch = page.get_by_role("switch", name="filter inlet")
        await switch.click()
        await expect(switch).not_to_be_checked()
        assert not site.simulation.switches["filter_inlet"]
        before = await places(page)
        site.page.observe(replace(site.now, rows=400, time=START + 400))
        site.fire(event())
        site.fire(event("supply/reservoir", FILTER, id="a2", kind="link_appeared", knock_on=True))
        site.page.observe(site.now)
        await expect(page.locator("#map .edge.lost .mark")).to_have_text("✕")
        await expect(page.locator("#map .edge.appeared .mark")).to_have_text("+")
        await expect(page.locator("#state")).to_have_text("1 open incident")
        await expect(switch).to_be_focused()
        assert await places(page) == before

        await page.locator("#map .edge.lost .mark").click()
        await expect(page.locator("#details h2")).to_have_text("clarifier → filter")
        for part in ".before .band", ".after .line", ".evidence .line":
            await expect(page.locator(f"#details .chart {part}")).to_be_visible()
        await page.go_back()
        await expect(page.locator("#details")).to_contain_text("Changed links")


async def test_the_operator_shelves_an_incident_and_undoes_it(page):
    site = ScriptedSite()
    site.fire(event())
    async with serve(site) as server:
        await page.goto(str(server.make_url("/")))
        await page.get_by_role("button", name="Shelve").click()
        dialog = page.get_by_role("dialog")
        await dialog.get_by_label("Until").fill("2025-06-16T17:06:40")  # a day after START, in the browser's zone
        await dialog.get_by_label("Note").fill("refuse")
        await dialog.get_by_role("button", name="Shelve").click()
        await expect(dialog).to_contain_text("that incident is over")
        await dialog.get_by_label("Note").fill("fitter called")
        await dialog.get_by_role("button", name="Shelve").click()
        await expect(page.locator(".log")).to_contain_text("fitter called")
        await page.get_by_role("button", name="Undo").click()
        await dialog.get_by_role("button", name="Undo").click()
        await expect(page.locator(".timeline .point")).to_have_count(2)
    expected = [Action("shelve", "i1", "fitter called", START + 86_400), Action("undo", "act1")]
    assert [record.action for record in site.now.actions] == expected


async def test_it_can_be_used_by_keyboard_alone(page):
    async with serve(ScriptedSite()) as server:
        await page.goto(str(server.make_url("/")))
        await expect(page.locator("#map .node")).to_have_count(12)
        await page.keyboard.type("/treat clar\n")
        await expect(page.locator("#details h2")).to_have_text("clarifier")
        await expect(page.locator(".trend .band")).to_be_visible()
        for key in "Tab", "Tab", "Enter":
            await page.keyboard.press(key)
        await expect(page.locator("#details h2")).to_contain_text("→ clarifier")
        await page.keyboard.press("Escape")
        await expect(page.locator("#details h2")).to_have_text("Which signals drive which")
        start = page.locator("#map").get_by_role("link", name=CLARIFIER, exact=True)
        await start.focus()
        await page.keyboard.press("ArrowRight")
        assert (await page.locator(".node:focus").bounding_box())["x"] > (await start.bounding_box())["x"]
        label = await page.locator(".node:focus .label").text_content()
        await page.keyboard.press("Enter")
        await expect(page.locator("#details h2")).to_have_text(label)


async def test_the_map_zooms_pans_and_changes_theme(page):
    async with serve(ScriptedSite()) as server:
        await page.goto(str(server.make_url("/")))
        node = page.locator("#map .node rect").first
        fitted = await node.bounding_box()
        await page.get_by_label("Zoom in").click()
        zoomed = await node.bounding_box()
        assert zoomed["width"] == pytest.approx(1.4 * fitted["width"], rel=0.02)
        await page.get_by_role("button", name="Fit").click()
        await page.mouse.move(400, 75)
        await page.mouse.down()
        await page.mouse.move(450, 75)
        await page.mouse.up()
        assert (await node.bounding_box())["x"] == pytest.approx(fitted["x"] + 50, abs=1)
        await page.get_by_label("light and dark").click()
        await page.reload()
        await expect(page.locator("body")).to_have_css("background-color", "rgb(13, 17, 23)")


async def test_a_thousand_signals_are_shown_by_area_and_neighbourhood(page):
    site = ScriptedSite(random_plant(667))
    site.fire(event("unit14/pump271", "unit14/level271"))
    async with serve(site) as server:
        await page.goto(str(server.make_url("/")))
        await expect(page.locator("#map .node.group")).to_have_count(34)
        await page.locator("#map .node.fault").click()
        await expect(page.locator("#trail")).to_have_text("Whole plantunit14")
        await expect(page.locator("#map .node:not(.outside)")).to_have_count(30)
        await expect(page.locator("#map .edge.lost")).to_have_count(1)
        await page.keyboard.type("/level601\n")
        await expect(page.locator("#trail")).to_have_text("Whole plantunit31Around level601")
        await expect(page.locator("#map .node").filter(has_text="pump601")).to_be_visible()


async def check_names_stay_text(page, address):
    for name in AWKWARD_NAMES:
        await page.goto(f"{address}#{urlencode({'signal': name})}")
        await expect(page.locator("#details h2")).to_have_text(name)
        await page.locator("#details .rows a").first.click()
        await expect(page.locator("#details h2 a").filter(has_text=name)).to_have_count(1)
    await expect(page.locator(".log")).to_contain_text(AWKWARD_NAMES[0])
    assert await page.locator("img").count() == 0


def awkward_site():
    site = ScriptedSite(preset("quadruple"), AWKWARD_NAMES)
    site.fire(event(AWKWARD_NAMES[2], AWKWARD_NAMES[0], message=AWKWARD_NAMES[0]))
    return site


async def test_names_stay_text_on_the_page(page):
    async with serve(awkward_site()) as server:
        await check_names_stay_text(page, server.make_url("/"))


async def test_a_replays_report_stands_alone_and_keeps_names_as_text(page, tmp_path):
    site, report = awkward_site(), tmp_path / "report.html"
    report.write_text(replay_report([site.now], site.events, site.recording, AWKWARD_NAMES[0]), encoding="utf-8")
    requests = set()
    page.on("request", lambda request: requests.add(request.url.partition("#")[0]))
    await check_names_stay_text(page, report.as_uri())
    await expect(page.locator("#state")).to_have_text(AWKWARD_NAMES[0])
    await expect(page.locator("#incidents button")).to_have_count(0)
    assert requests == {report.as_uri()}


async def test_a_topologys_report_shows_links_trends_and_what_was_left_out(page, tmp_path):
    site, report = ScriptedSite(), tmp_path / "report.html"
    site.recording.values[:, 0], site.recording.values[:, 1] = 5, float("nan")
    constant, empty = site.recording.names[:2]
    topology = replace(site.now.topology, left_out={constant: "it never moves", empty: "it has no readings"})
    report.write_text(topology_report(topology, replace(site.recording, start=0), "plant.csv"), encoding="utf-8")
    await page.goto(report.as_uri())
    await expect(page.locator("#incidents")).to_be_hidden()
    await expect(page.locator("#map .edge.present")).to_have_count(17)
    for name, reason in topology.left_out.items():
        await page.locator("#map .node.idle").filter(has_text=name).click()
        await expect(page.locator("#details .callout")).to_have_text(reason)
        assert "NaN" not in await page.locator("#details").inner_html()
    await page.locator("#details .rows a").first.click()
    await expect(page.locator(".chart .before .band")).to_be_visible()


async def test_a_faulty_signal_is_marked_and_a_retired_one_is_not_found(page):
    site = ScriptedSite()
    site.change(signals=(*site.now.signals, SignalStatus("supply/flow", "stale", "no reading for 5 min")))
    site.recording = None
    async with serve(site) as server:
        await page.goto(str(server.make_url("/")))
        await page.locator("#map .node.fault").click()
        await expect(page.locator("#details .callout")).to_have_text("no reading for 5 min")
        site.change(signals=site.now.signals[:-1])
        await expect(page.locator("#details")).to_contain_text("no such signal")


async def test_in_the_real_demo_a_click_on_a_valve_shows_its_link_as_lost(page):
    command = sys.executable, "-m", "netmon", "demo", "--no-browser", "--listen", f"{HOST}:{free_port()}"
    demo = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    try:
        async for line in demo.stdout:
            if address := re.search(r"http://\S+", line.decode()):
                break
        await page.goto(address[0])
        await expect(page.locator("#figures")).to_contain_text("watched", timeout=120_000)
        await page.get_by_role("switch", name="river gate").click()
        lost = page.locator("#map .edge.lost").filter(has_text="intake/river_tank")
        await expect(lost.first).to_contain_text("treatment/mixer")
        await page.get_by_role("button", name="Accept").first.click()
        await page.get_by_role("dialog").get_by_role("button", name="Accept").click()
        await expect(page.get_by_role("button", name="Undo")).to_be_visible()
    finally:
        demo.terminate()
        await demo.communicate()
