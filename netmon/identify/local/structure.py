"""The orders and the dead time of a module, which the paper takes as known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.signal import correlate

from netmon.identify.thesis.prediction_error import denominators, fit_module
from netmon.identify.thesis.rational import Rational, Structure
from netmon.model.arrays import Bools, Floats

USUAL_ORDERS = ((1, 1), (2, 1), (1, 2), (2, 2), (3, 3))

_DEAD_TIME_COST = 2.0  # nats
_CONTENDERS = 4
_WITHIN = 6.0  # nats


@dataclass(frozen=True)
class Choices:
    orders: Sequence[tuple[int, int]]
    delays: range

    def penalty(self, structure: Structure, rows: int) -> float:
        """In nats: Hannan and Quinn's for the parameters, and a prior on the dead time that is flat in its log."""
        dead_time = structure.delay - self.delays[0]
        for_delay = _DEAD_TIME_COST + np.log(dead_time) if dead_time else 0.0
        return (structure.taps + structure.poles) * np.log(np.log(rows)) + for_delay


def contenders(choices: Choices, source: Floats, output: Floats, rows: Bools) -> list[Rational]:
    """The few modules from `source` to `output`, under white noise, that deserve a full fit. The best is first."""
    count, output = int(rows.sum()), output - output[rows].mean()
    apparent, floor = _apparent_delay(choices.delays, source, output * rows), 1e-9 * output.var()
    tried: dict[Structure, tuple[float, Rational]] = {}

    def score(structure: Structure) -> float:
        if structure not in tried:
            module, error = fit_module(structure, source, output, rows)
            tried[structure] = count / 2 * np.log(error + floor) + choices.penalty(structure, count), module
        return tried[structure][0]

    for taps, poles in choices.orders:
        score(Structure(taps, poles, choices.delays[0]))
        delay, before = apparent, -1
        while delay != before:
            near = [Structure(taps, poles, d) for d in (delay, delay + 1, delay - 1) if d in choices.delays]
            delay, before = min(near, key=score).delay, delay
    ranked = sorted(tried.values(), key=lambda fit: fit[0])
    return [module for score, module in ranked[:_CONTENDERS] if score <= ranked[0][0] + _WITHIN]


def _apparent_delay(delays: range, source: Floats, output: Floats) -> int:
    """The delay at which a single tap over one of a few fixed denominators explains most."""
    explained = np.zeros(len(delays))
    for module in denominators(Structure(1, 2, 0)):
        response = module.at(np.r_[1.0, module.parameters[1:]]).apply(source)
        overlap = correlate(output, response, method="fft")[len(source) - 1 :][delays]
        explained = np.maximum(explained, overlap**2 / np.var(response))
    return delays[int(np.argmax(explained))]
