"""A finished fit in the data's names and units."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit

from netmon.identify.couplings import LEAST_STRENGTH, Coupling
from netmon.identify.network import Kind, Network
from netmon.identify.orientation import NEAR_COPY
from netmon.identify.predictor import NetworkFit, Predictor, Term
from netmon.identify.priors import Edge
from netmon.identify.response import link_from_response, module_responses
from netmon.model.topology import InstantLink, Link, NoiseLink, Topology


def summarise(
    network: Network, couplings: Mapping[Edge, Coupling], directed: set[Edge], floor: float, period: float
) -> NetworkFit:
    signals, names = network.signals, network.signals.names
    # Which of two near copies gets a lagged link from the other is chance: the coupling says it all.
    copies = {
        edge for (i, j), each in couplings.items() if each.correlation**2 > NEAR_COPY for edge in ((i, j), (j, i))
    }
    variances = np.array([found.noise_variance for found in network.found])
    # The floor was measured before same-row sources shrank the noise, beside which a strength is taken.
    floors = floor * np.maximum(1.0, network.noise_scale**2 / variances)
    shown = {
        edge
        for edge, strength in network.edges().items()
        if edge in network.links.required or (strength >= floors[edge[1]] and edge not in copies)
    }
    topology = Topology(
        signals=(*names, *signals.left_out),
        links=tuple(link for target in range(len(names)) for link in _links(network, target, shown, period)),
        instant_links=_instant_links(network, couplings, directed),
        noise_links=_noise_links(network),
        left_out=signals.left_out,
        cautions={
            names[k]: f"moved only {network.moves[k]} times, too little to tell what drives it"
            for k in sorted(network.still)
        },
        fit=dict(zip(names, np.maximum(0.0, 1 - variances).tolist(), strict=True)),
        least_strength=floor,
        period=period,
        rows=signals.series.shape[1],
    )
    predictors = {name: _predictor(network, target, shown) for target, name in enumerate(names)}
    return NetworkFit(topology, network.design.basis, predictors)


def _links(network: Network, target: int, shown: set[Edge], period: float) -> list[Link]:
    found, names, scale = network.found[target], network.signals.names, network.signals.scale
    if not any((channel, target) in shown for channel in found.sources):
        return []
    root = found.posterior.root * np.sqrt(found.noise_variance)
    responses = dict(zip(found.sources, module_responses(network.design.basis, found.weights, root), strict=True))
    links = []
    for source, (impulse, spread, gain) in sorted(responses.items()):
        if (source, target) in shown:
            unit = float(scale[target] / scale[source])
            link = link_from_response(
                names[source],
                names[target],
                probability=float(expit(network.posterior_odds(source, target))),
                strength=found.strengths[source],
                impulse=impulse * unit,
                spread=spread * unit,
                period=period,
                gain=gain * unit,
            )
            links.append(link)
    return links


def _instant_links(
    network: Network, couplings: Mapping[Edge, Coupling], directed: set[Edge]
) -> tuple[InstantLink, ...]:
    names, scale = network.signals.names, network.signals.scale
    fitted = {
        (network.channels[channel].signal, target): (found.strengths[channel], weights[0])
        for target, found in enumerate(network.found)
        for channel, weights in zip(found.sources, found.weights[1:], strict=True)
        if network.channels[channel].kind is Kind.PRESENT
    }
    causes = {j: {i for i, target in fitted if target == j} for _, j in fitted}
    links = []
    for pair, coupling in couplings.items():
        source, target = edge = pair[::-1] if pair[::-1] in fitted else pair
        if edge in fitted:
            strength, gain = fitted[edge]
        elif {pair, pair[::-1]} <= network.forbidden:
            continue
        elif coupling.correlation**2 < coupling.strength / 2 and any(set(pair) <= each for each in causes.values()):
            continue  # two causes of one effect seem coupled once that effect is accounted for
        else:
            strength = coupling.strength
            gain = coupling.correlation * network.noise_scale[target] / network.noise_scale[source]
        if strength < LEAST_STRENGTH and edge not in directed:
            continue
        sure = edge in directed and edge in fitted
        links.append(
            InstantLink(names[source], names[target], sure, strength, float(gain * scale[target] / scale[source]))
        )
    for copy, first in network.copies.items():
        sign = np.sign(network.signals.series[copy] @ network.signals.series[first])
        links.append(InstantLink(names[first], names[copy], False, 1.0, float(sign * scale[copy] / scale[first])))
    return tuple(links)


def _noise_links(network: Network) -> tuple[NoiseLink, ...]:
    odds: dict[Edge, float] = {}
    for target, found in enumerate(network.found):
        for channel in found.sources:
            source, kind = network.channels[channel]
            if kind is Kind.NOISE:
                pair = min(source, target), max(source, target)
                odds[pair] = odds.get(pair, 0.0) + network.posterior_odds(channel, target)
    names = network.signals.names
    return tuple(NoiseLink(names[i], names[j], float(expit(each))) for (i, j), each in sorted(odds.items()))


def _predictor(network: Network, target: int, shown: set[Edge]) -> Predictor:
    found, names, scale = network.found[target], network.signals.names, network.signals.scale
    terms = []
    for (channel, prior), weights in zip(found.priors.items(), found.weights, strict=True):
        source, kind = network.channels[channel]
        if kind is not Kind.NOISE:
            unit, same_row = scale[target] / scale[source], kind is Kind.PRESENT
            reported = same_row or source == target or (source, target) in shown
            terms.append(
                Term(names[source], same_row, weights * unit, prior * found.noise_variance * unit**2, reported)
            )
    return Predictor(tuple(terms), found.noise_variance * scale[target] ** 2)
