"""SSEH in its fast form, which needs no threshold."""

from concurrent.futures import Executor

import numpy as np
from scipy.special import expit

from netmon.identify.basis import LagBasis
from netmon.identify.design import Design
from netmon.identify.kernels import dictionary
from netmon.identify.predictor import NetworkFit, Predictor, Term
from netmon.identify.response import link_from_response, module_responses
from netmon.identify.search import Problem, select
from netmon.identify.signals import prepare
from netmon.model.knowledge import Knowledge
from netmon.model.recording import Recording
from netmon.model.topology import Topology


def fit_network(recording: Recording, knowledge: Knowledge, executor: Executor | None = None) -> NetworkFit:
    signals = prepare(recording, knowledge)
    names, (count, rows) = signals.names, signals.series.shape
    basis = LagBasis.for_rows(rows)
    trends = np.polynomial.legendre.legvander(np.linspace(-1, 1, rows), min(8, rows // 400)).T
    design = Design(basis, signals.series, signals.missing, trends)
    own = list(range(count))
    for node, added in signals.excitations.items():
        (own[node],) = design.add(np.nan_to_num(signals.series[node] - added)[None], np.isnan(added)[None])
    links, predictors, fits = [], {}, {}
    for node, name in enumerate(names):
        others = [] if name in knowledge.inputs else [k for k in range(count) if k != node]
        channels = (own[node], *others)
        usable = design.usable_rows(channels[:1])
        odds = np.r_[np.inf, np.full(len(others), np.log(1.5 / max(count, 4)))]
        problem = Problem(channels, design.gram(channels, usable), usable.sum() - len(trends), odds)
        found = select(problem, dictionary(basis))
        units = signals.scale[node] / signals.scale[[node, *found.sources]]
        terms = tuple(
            Term(names[k], False, weights * unit, prior * found.noise_variance * unit**2)
            for k, weights, prior, unit in zip((node, *found.sources), found.weights, found.priors, units, strict=True)
        )
        predictors[name] = Predictor(terms, found.noise_variance * signals.scale[node] ** 2)
        fits[name] = max(0.0, 1 - found.noise_variance)
        if found.sources:
            responses = module_responses(basis, found.weights, found.posterior.root * np.sqrt(found.noise_variance))
            for k, (impulse, spread, gain), unit in zip(found.sources, responses, units[1:], strict=True):
                link = link_from_response(
                    names[k],
                    name,
                    probability=float(expit(found.log_odds[k])),
                    strength=found.strengths[k],
                    impulse=impulse * unit,
                    spread=spread * unit,
                    period=recording.period,
                    gain=gain * unit,
                )
                links.append(link)
    topology = Topology(
        (*names, *signals.left_out), tuple(links), (), (), signals.left_out, fits, recording.period, rows
    )
    return NetworkFit(topology, basis, predictors)
