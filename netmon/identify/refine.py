"""Second looks at the doubtful links, once the clear ones are known."""

from collections import defaultdict

from netmon.identify.network import Kind, Network, Trial
from netmon.identify.priors import learn_responses
from netmon.identify.search import Selection

_CLEAR = 2.0
# Between these log odds a better prior could turn the verdict.
_IN_DOUBT = (-2.5, 6.0)
# A link with less evidence than this may be standing in for a neighbour that has more than `_RIVAL` left.
_REPLACEABLE = 30.0
_RIVAL = -1.5


def refine(network: Network) -> None:
    _learn_link_odds(network)
    network.book = learn_responses(network.book, [found.verdicts for found in network.found])
    _search_again(network, *_IN_DOUBT)
    _swap_stand_ins(network)
    _learn_link_odds(network)
    _search_again(network, 0.0, 0.0)


def _learn_link_odds(network: Network) -> None:
    clear, evidence = {}, {}
    for target, found in enumerate(network.found):
        for channel, log_bayes_factor in found.log_bayes_factors.items():
            source, kind = network.channels[channel]
            if kind is not Kind.NOISE:
                evidence[source, target] = log_bayes_factor
                if channel in found.strengths and network.posterior_odds(channel, target) > _CLEAR:
                    clear[source, target] = found.strengths[channel]
    count = len(network.found)
    network.links.learn(clear, evidence, (count - len(network.inputs)) * (count - 1))


def _search_again(network: Network, low: float, high: float) -> None:
    """For each target with a candidate passed over at odds above `low`, or a source chosen at odds below `high`."""
    # Screening may have missed a link's return, which is worth a look where returns are common.
    returns = defaultdict(list)
    if network.links.mutual > -1:
        for source, target in network.edges():
            weighed = {network.channels[channel].signal for channel in network.found[source].log_bayes_factors}
            if network.may_drive(target, source) and target not in weighed:
                returns[source].append(target)
    trials = []
    for target, found in enumerate(network.found):
        odds = {channel: network.posterior_odds(channel, target) for channel in found.log_bayes_factors}
        if returns[target] or any(odds[c] < high if c in found.strengths else odds[c] > low for c in odds):
            trials.append(Trial(target, [*odds, *returns[target]], found.priors))
    network.update(trials)


def _swap_stand_ins(network: Network) -> None:
    """A greedy search can settle on a source's parent or child, which then keeps the source itself out."""
    neighbours = defaultdict(set)
    for source, target in network.edges():
        neighbours[source].add(target)
        neighbours[target].add(source)
    trials = []
    for target, found in enumerate(network.found):
        evidence = found.log_bayes_factors
        for channel in found.sources:
            near = neighbours[network.channels[channel].signal]
            rivals = [k for k in sorted(near) if k not in found.priors and evidence.get(k, _RIVAL) > _RIVAL]
            if rivals and evidence[channel] < _REPLACEABLE and network.log_odds(channel, target) < float("inf"):
                trials.append(Trial(target, [*(c for c in found.sources if c != channel), *rivals], found.priors))
    better: dict[int, Selection] = {}
    for (target, *_), swapped in zip(trials, network.run(trials), strict=True):
        if network.score(target, swapped) > network.score(target, better.get(target, network.found[target])):
            better[target] = swapped
    network.adopt(better)
