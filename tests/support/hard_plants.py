"""Seeded plants, each with one of the troubles that real recordings have."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy.signal import lfilter

import netmon
from netmon_sim.networks import Filter, Network, lag_and_dead_time, random_network


@dataclass
class Plant:
    signals: dict
    links: set
    inputs: list = field(default_factory=list)

    def detect(self, **options):
        values = np.column_stack(list(self.signals.values()))
        return netmon.detect(values, names=list(self.signals), inputs=self.inputs, **options)

    def errors(self, topology=None):
        return directed(topology or self.detect()) ^ self.links


def directed(topology):
    sure = [link for link in topology.instant_links if link.directed]
    return {(link.source, link.target) for link in [*topology.links, *sure]}


def couplings(topology):
    return {frozenset((link.source, link.target)) for link in topology.instant_links}


def of_network(network, rows, seed, **options):
    run = network.simulate(rows, seed, **options)
    return Plant(dict(zip(run.names, run.values.T, strict=True)), network.links)


def ordinary(seed, rows=2000, size=8):
    return of_network(random_network(seed, size), rows, seed)


def drifting(rng, rows, pole=0.9):
    """Coloured noise of unit variance."""
    return lfilter([np.sqrt(1 - pole**2)], [1, -pole], rng.normal(size=rows))


def lag(source, settling, gain=1.0, dead_time=1):
    pole = np.exp(-1 / settling)
    return lfilter([0] * dead_time + [gain * (1 - pole)], [1, -pole], source)


def very_slow(seed):
    draw = partial(lag_and_dead_time, lag=(60, 150), dead_time=(10, 60))
    network = replace(random_network(seed, 6, draw, noise_poles=(0.98, 0.995)), warm_up=2000)
    plant, rng = of_network(network, 20_000, seed), np.random.default_rng(seed)
    plant.signals = {name: x + rng.normal(0, 0.05 * x.std(), len(x)) for name, x in plant.signals.items()}
    return plant


def fast_and_slow(seed, rows=16_000):
    rng = np.random.default_rng(seed)
    valve = drifting(rng, rows, 0.99)
    flow = lag(valve, 1.5) + 0.3 * drifting(rng, rows, 0.6)
    pressure = lag(flow, 0.8, -0.7, 2) + 0.3 * drifting(rng, rows, 0.5)
    steam = drifting(rng, rows, 0.995)
    jacket = lag(steam, 100, 1.0, 30) + 0.3 * drifting(rng, rows, 0.99)
    batch = lag(jacket, 150, 1.0, 50) + lag(flow, 80, -0.8, 10) + 0.2 * drifting(rng, rows, 0.99)
    signals = {"valve": valve, "flow": flow, "pressure": pressure, "steam": steam, "jacket": jacket, "batch": batch}
    links = {("valve", "flow"), ("flow", "pressure"), ("steam", "jacket"), ("jacket", "batch"), ("flow", "batch")}
    return Plant(signals, links)


def common_driver(seed, rows=4000):
    """Weather that nobody records, and that each sensor feels to its own degree."""
    plant, rng = ordinary(seed, rows, 12), np.random.default_rng(seed)
    weather = [drifting(rng, rows, pole) for pole in (0.3, 0.7)]
    plant.signals = {name: x + rng.uniform(0.3, 1.0, 2) @ weather for name, x in plant.signals.items()}
    return plant


def with_cycle(seed, period, rows=3000):
    network = random_network(seed, 8, lag_and_dead_time, noise_poles=(0.5, 0.9))
    plant, rng = of_network(network, rows, seed), np.random.default_rng(seed)
    day = 2 * np.pi * np.arange(rows) / period
    for x in plant.signals.values():
        x += x.std() * (2 * np.sin(day + rng.uniform(0, 2)) + 0.6 * np.sin(2 * day + rng.uniform(0, 6)))
    return plant


def with_drift(seed, rows=2000):
    plant, rng = ordinary(seed, rows), np.random.default_rng(seed)
    age = np.linspace(0, 1, rows)
    for x in plant.signals.values():
        x += x.std() * (rng.uniform(-10, 10) * age + rng.uniform(-5, 5) * age**2)
    return plant


def heavy_tails(seed, rows=2000):
    network, rng = random_network(seed, 8), np.random.default_rng(seed)
    levels = {node: np.sqrt(3 / rng.chisquare(3, rows)) for node in network.nodes}  # Student's t with 3 degrees
    return of_network(network, rows, seed, noise_levels=levels)


def spikes(seed):
    plant, rng = ordinary(seed), np.random.default_rng(seed)
    for x in plant.signals.values():
        x[rng.choice(len(x), 4)] += 60 * x.std()
    return plant


def gaps(seed):
    """Stray readings lost everywhere, and one gateway down for a fifth of the time."""
    plant, rng = ordinary(seed, 3000), np.random.default_rng(seed)
    for place, x in enumerate(plant.signals.values()):
        x[rng.random(len(x)) < 0.01] = np.nan
        if place < 3:
            x[1000:1600] = np.nan
    return plant


def mixed_rates(seed):
    network = random_network(seed, 8, lag_and_dead_time, noise_poles=(0.8, 0.95))
    plant = of_network(network, 6000, seed)
    for x in list(plant.signals.values())[::3]:
        x[np.arange(len(x)) % 5 > 0] = np.nan
    return plant


def coarse(seed):
    plant = ordinary(seed)
    plant.signals = {name: np.round(x / x.std() * 1.5) for name, x in plant.signals.items()}
    return plant


def few_rows(seed, rows=200):
    strong = Filter((0, 0.5), (1, -0.5))
    nodes = ("a", "b", "c", "d", "e")
    noise = {(node, node): Filter((1.0,), (1, -0.5)) for node in nodes}
    return of_network(Network(nodes, dict.fromkeys([("a", "b"), ("b", "c"), ("d", "c")], strong), noise), rows, seed)


def same_scan_control(seed, rows=2000, limits=(-np.inf, np.inf)):
    """A PI controller that reads the level and sets the valve within one row."""
    rng = np.random.default_rng(seed)
    setpoint, feed, upset = np.repeat(rng.normal(size=rows // 20), 20), drifting(rng, rows), rng.normal(0, 0.05, rows)
    level, valve, integral = np.zeros(rows), np.zeros(rows), 0.0
    for t in range(1, rows):
        level[t] = 0.95 * level[t - 1] + 0.2 * valve[t - 1] + 0.15 * feed[t - 1] + upset[t]
        integral = np.clip(integral + 0.05 * (setpoint[t] - level[t]), *limits)
        valve[t] = np.clip(integral + 0.8 * (setpoint[t] - level[t]), *limits)
    signals = {"valve": valve, "level": level, "feed": feed, "setpoint": setpoint}
    links = {("setpoint", "valve"), ("level", "valve"), ("valve", "level"), ("feed", "level")}
    return Plant(signals, links, ["setpoint"])


def on_off_pump(seed, rows=3000):
    """A pump between two level switches, with its run signal and its flow meter."""
    rng = np.random.default_rng(seed)
    demand, noise = 0.5 + 0.15 * drifting(rng, rows), rng.normal(0, 0.01, (2, rows))
    level, running, flow = np.zeros(rows), np.zeros(rows), np.zeros(rows)
    for t in range(1, rows):
        level[t] = level[t - 1] + 0.2 * (flow[t - 1] - demand[t - 1]) + noise[0, t]
        running[t] = level[t - 1] < (1 if running[t - 1] else -1)
        flow[t] = running[t] * (1 + 10 * noise[1, t])
    signals = {"flow": flow, "level": level, "running": running, "demand": demand}
    return Plant(signals, {("level", "running"), ("running", "flow"), ("flow", "level"), ("demand", "level")})


def totaliser(seed, rows=2000):
    plant = ordinary(seed, rows, 6)
    plant.signals["total"] = np.r_[0, np.cumsum(plant.signals["w1"][:-1] + 10)]
    plant.links.add(("w1", "total"))
    return plant


def noise_free(seed, rows=2000):
    """A soft sensor: an exact formula of two other signals' past."""
    plant = ordinary(seed, rows, 6)
    plant.signals["estimate"] = lag(plant.signals["w1"], 5) - 0.5 * lag(plant.signals["w2"], 2, dead_time=3)
    plant.links |= {("w1", "estimate"), ("w2", "estimate")}
    return plant


def river(seed, rows=4000):
    """Water passes each reach within a row."""
    rng = np.random.default_rng(seed)
    flow, signals = np.zeros(rows), {}
    for gauge in ("spring", "bridge", "weir", "mouth"):
        signals[gauge] = flow = 0.9 * flow + 0.6 * drifting(rng, rows, 0.8)
    return Plant(signals, {("spring", "bridge"), ("bridge", "weir"), ("weir", "mouth")})


def duplicated(seed):
    plant = ordinary(seed)
    plant.signals["copy"] = 1.8 * plant.signals["w1"] + 32
    return plant
