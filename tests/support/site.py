"""A site for the page to show, made from a simulated plant's true links, and a real Chromium to show it in."""

import shutil
from contextlib import asynccontextmanager
from dataclasses import replace

import numpy as np
from aiohttp import web
from aiohttp.test_utils import TestServer

from netmon.model.action import ActionRecord
from netmon.model.errors import NetmonError
from netmon.model.event import Event
from netmon.model.recording import Recording
from netmon.model.signal import SignalInfo
from netmon.model.snapshot import LinkStatus, SignalStatus, Snapshot
from netmon.model.topology import Link, Response, Topology
from netmon.publish.web.routes import Page
from netmon.publish.web.site import Switch
from netmon_sim import Simulation, preset
from tests.support.waiting import HOST

START = 1_750_000_000.0
CLARIFIER, FILTER = "treatment/clarifier", "treatment/filter"
AWKWARD_NAMES = (
    "</script><img src=x onerror=alert(1)>",
    '=HYPERLINK("x";"y")',
    "two\nlines & a #hash%20+",
    "__proto__",
    r"$\nonsense{$",
    "Füllstand 水位",
)


def link(source, target, strength=0.3):
    step = 0.5 * (1 - 0.9 ** np.arange(60))
    impulse = np.diff(step, prepend=0)
    responses = (Response(mean, 0.9 * mean, 1.1 * mean) for mean in (impulse, step))
    return Link(source, target, 0.999, strength, 0.5, 1.0, *responses)


def topology_of(names, pairs, **fields):
    links = tuple(link(*pair, strength=0.05 + 0.1 * (index % 5)) for index, pair in enumerate(sorted(pairs)))
    return Topology(tuple(names), links, fit=dict.fromkeys(names, 0.9), rows=600, **fields)


def event(source=CLARIFIER, target=FILTER, **fields):
    usual = Event("a1", START + 500, "link_lost", "firing", source, target, "i1", "It no longer follows.", START + 470)
    return replace(usual, **{"step_before": (0.0, 0.2, 0.4), "step_after": (0.0, 0.0, 0.01)} | fields)


class ScriptedSite:
    """Both a Site and a Switchboard. A test changes `now` to change what the page shows."""

    def __init__(self, plant=None, names=None):
        self.simulation = simulation = Simulation(plant or preset("waterworks"))
        renamed = dict(zip(simulation.names, names or simulation.names, strict=True))
        self.recording = Recording(tuple(renamed.values()), simulation.run(600), start=START)
        topology = topology_of(self.recording.names, {(renamed[a], renamed[b]) for a, b in simulation.links()})
        self.events, self.trouble = [], []
        self.now = Snapshot(
            START + 599,
            600,
            baseline=topology,
            topology=topology,
            signals=tuple(SignalStatus(name, "ok", info=SignalInfo(unit="m")) for name in topology.signals),
            links=tuple(LinkStatus(each.source, each.target, "present", 0.1, 40.0) for each in topology.links),
            watched_share=1.0,
        )

    def change(self, **fields):
        self.now = replace(self.now, **fields)

    def fire(self, alert):
        self.events.append(alert)
        self.change(alerts=(*self.now.alerts, alert))
        if alert.source is not None:
            others = [each for each in self.now.links if (each.source, each.target) != (alert.source, alert.target)]
            status = LinkStatus(alert.source, alert.target, alert.kind.removeprefix("link_"), 2.0, None)
            self.change(links=(*others, status))

    def snapshot(self):
        return self.now

    def problems(self):
        return self.trouble

    async def trend(self, signal):
        return self.recording

    async def history(self):
        return self.events

    async def act(self, action):
        if action.note == "refuse":
            raise NetmonError("that incident is over")
        record = ActionRecord(f"act{len(self.now.actions) + 1}", self.now.time, action, f"Did {action.kind}.")
        self.change(actions=(*self.now.actions, record))
        return record

    def switches(self):
        on = self.simulation.switches
        return [Switch(v.name, "valve", on[v.name], ((v.source, v.target),)) for v in self.simulation.plant.valves]

    def switch(self, name, on):
        if name not in self.simulation.switches:
            raise NetmonError(f"there is no switch {name!r}")
        self.simulation.switch(name, on)


def serve(site, demo=False):
    app = web.Application()
    site.page = Page(site, site if demo else None)
    site.page.add_routes(app)
    return TestServer(app, host=HOST)


@asynccontextmanager
async def chromium():
    from playwright.async_api import async_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "chromium is not installed; scripts/test installs it"
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])
        yield browser
        await browser.close()
