"""Plants with known changes, and a way to drive a monitor through them."""

from functools import cache

import numpy as np

from netmon.model.knowledge import Knowledge
from netmon.model.recording import Recording
from netmon.monitor.config import MonitorConfig
from netmon.monitor.fits import run_fit
from netmon.monitor.monitor import Monitor
from netmon_sim import Simulation, preset
from netmon_sim.networks import Filter, Network

LEARN, CHANGE = 2000, 2600

# Two branches that share nothing: feed -> flow -> level -> spill, and steam -> heat. Each link is a lag.
_LAGS = {("feed", "flow"): 0.6, ("flow", "level"): 0.8, ("level", "spill"): 0.5, ("steam", "heat"): 0.7}
NAMES = ("feed", "flow", "level", "spill", "steam", "heat")
LINKS = set(_LAGS)


def works(rows, seed=0, *, more=None, **changes):
    """Rows of the two branches. `more` are further links, and `changes` are the options of `Network.simulate`."""
    modules = {link: Filter((0, 1.2 * (1 - pole)), (1, -pole)) for link, pole in _LAGS.items()}
    noise = {(name, name): Filter((1.0,), (1, -0.7)) for name in NAMES}
    return Network(NAMES, modules | (more or {}), noise).simulate(rows, seed, **changes).values + 50


def during(rows, start, stop=None, *, inside=0.0, outside=1.0):
    values = np.full(rows, outside)
    values[start:stop] = inside
    return values


@cache
def tanks(plant, rows, *scenarios, seed=0):
    simulation = Simulation(preset(plant), seed, scenarios)
    return simulation, simulation.run(rows)


class Rig:
    """A monitor whose fits are done at once."""

    def __init__(self, names=NAMES, inputs=(), **settings):
        defaults = {"learn": LEARN, "every": None, "knowledge": Knowledge.stated(inputs)}
        self.names, self.config = tuple(names), MonitorConfig(**defaults | settings)
        self.monitor, self.events, self.row = Monitor(self.config), [], 0
        self.parts, self.stored_rows = {}, []

    def feed(self, values, until=None, block=1000):
        """Go on through `values` from where the last call stopped. Gives the new events."""
        first, until = len(self.events), until or len(values)
        while self.row < until:
            rows, period = values[self.row : min(until, self.row + block)], self.config.period
            self.events += self.monitor.feed(Recording(self.names[: rows.shape[1]], rows, period, self.row * period))
            self.row += len(rows)
            self.fit()
        return self.events[first:]

    def fit(self):
        while requests := self.monitor.take_requests():
            for request in requests:
                self.events += self.monitor.deliver(run_fit(request))

    def save(self):
        saved = self.monitor.save()
        self.parts = {name: part for name, part in (self.parts | saved.parts).items() if part is not None}
        self.stored_rows = [
            rows for rows in [*self.stored_rows, saved.rows] if rows.time_of(len(rows.values)) > saved.keep_from
        ]
        return saved

    def restart(self, config=None):
        self.save()
        self.config = config or self.config
        self.monitor = Monitor.restore(self.config, self.parts, self.stored_rows)

    @property
    def links(self):
        return {(link.source, link.target): link for link in self.monitor.snapshot().links}

    @property
    def signals(self):
        return {signal.name: signal for signal in self.monitor.snapshot().signals}


def story(events):
    return [(event.kind, event.state, event.source, event.target) for event in events]


def causes(events):
    return {(e.kind, e.source, e.target) for e in events if e.state == "firing" and not e.knock_on}
