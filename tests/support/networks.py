"""Simulated linear networks as netmon takes them."""

import numpy as np
from scipy.signal import lfilter

from netmon.model.knowledge import Knowledge
from netmon.model.recording import Recording
from netmon.model.topology import Link, NoiseLink, Topology


def recorded(network, samples, seed=0):
    run = network.simulate(samples, seed)
    return Recording(tuple(run.names), run.values), Knowledge(excitations=run.excitations)


def known_topology(network):
    links = tuple(Link(*link, 1.0, 1.0, 1.0, 1.0, None, None) for link in network.links)
    return Topology(network.nodes, links, noise_links=tuple(NoiseLink(*pair, 1.0) for pair in network.noise_pairs))


def pairs(topology):
    return {(link.source, link.target) for link in topology.links}


def relative_error(module, truth):
    """Of an identified module's impulse response."""
    true = truth.impulse(400)
    return np.linalg.norm(lfilter(module.numerator, module.denominator, np.eye(1, 400)[0]) - true) / np.linalg.norm(
        true
    )


def finite_differences(function, point, step=1e-6):
    """The derivative by each entry of `point`, along the last axis."""
    nudges = step * np.eye(point.size).reshape(-1, *point.shape)
    return np.stack([(function(point + nudge) - function(point - nudge)) / (2 * step) for nudge in nudges], axis=-1)
