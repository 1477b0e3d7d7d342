"""What an engineer reads of a fitted module: gain, time constants, and responses over time and frequency."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from netmon.identify.response import band
from netmon.identify.thesis.rational import Rational, spread_of
from netmon.model.arrays import Floats
from netmon.model.module import Bode, Estimate
from netmon.model.topology import Response

_DRAWS = 400
_FREQUENCIES = 200
_LONGEST_RESPONSE = 5000


class Summary:
    """Bands follow from the covariance to first order; those of the time constants from seeded draws."""

    def __init__(self, module: Rational, covariance: Floats, unit: float, period: float) -> None:
        """`unit` takes the module from the scale of its parameters to the data's units."""
        scale = np.r_[np.full(module.structure.taps, unit), np.ones(module.structure.poles)]
        self.module, self.period = module.at(module.parameters * scale), period
        self._spread = scale[:, None] * spread_of(covariance)

    def settling(self) -> int:
        """Samples until the response has died out."""
        slowest = time_constants(self.module).max(initial=0)
        return int(min(len(self.module.numerator) + 10 + 6 * slowest, _LONGEST_RESPONSE))

    def coefficient_spread(self) -> Floats:
        """The covariance of the numerator's coefficients and then the denominator's is this times its transpose."""
        taps, poles, delay = self.module.structure
        by_f = np.vstack([np.zeros((1, poles)), self.module.denominator_slopes])
        return block_diag(np.eye(delay + taps, taps, -delay), by_f) @ self._spread

    def impulse(self, length: int) -> Response:
        pulse = np.eye(1, length)[0]
        return band(self.module.apply(pulse), self.module.sensitivities(pulse) @ self._spread)

    def step(self, length: int) -> Response:
        ones = np.ones(length)
        return _skewed(band(self.module.apply(ones), self.module.sensitivities(ones) @ self._spread))

    def gain(self) -> Response:
        value, spread = self._at(np.zeros(1))
        return _skewed(band(value.real, spread.real))

    def time_constants(self) -> tuple[Estimate, ...]:
        offsets = np.random.default_rng(0).standard_normal((_DRAWS, len(self._spread))) @ self._spread.T
        draws = [time_constants(self.module.at(self.module.parameters + offset)) for offset in offsets]
        values, (lower, upper) = time_constants(self.module), np.quantile(draws, [0.025, 0.975], axis=0)
        table = self.period * np.c_[values, np.minimum(lower, values), np.maximum(upper, values)]
        return tuple(Estimate(*row) for row in table.tolist())

    def magnitude(self, angles: Floats) -> Response:
        value, spread = self._at(angles)
        size = _skewed(band(np.abs(value), (spread * np.exp(-1j * np.angle(value))[:, None]).real))
        return replace(size, lower=np.maximum(size.lower, 0))

    def phase(self, angles: Floats) -> Response:
        """In degrees. A negative gain starts at −180."""
        value, spread = self._at(angles)
        # The delay's share is taken out for unwrapping, since it can turn by more than π from point to point.
        turn = angles * self.module.structure.delay
        phase = np.unwrap(np.angle(value * np.exp(1j * (turn + np.pi / 2)))) - turn - np.pi / 2
        return band(np.degrees(phase), np.degrees((spread / value[:, None]).imag))

    def _at(self, angles: Floats) -> tuple[np.ndarray, np.ndarray]:
        """B/F on the unit circle, and its spread."""
        b, f = self.module.numerator, self.module.denominator
        by_b, by_f = (np.exp(-1j * np.outer(angles, np.arange(len(p)))) for p in (b, f))
        below = by_f @ f
        value = by_b @ b / below
        return value, np.hstack([by_b, -value[:, None] * by_f]) / below[:, None] @ self.coefficient_spread()


def time_constants(module: Rational) -> Floats:
    """In samples, the slowest first."""
    sizes = np.clip(np.sort(np.abs(np.roots(module.denominator)))[::-1], 1e-12, 1 - 1e-12)
    return -1 / np.log(sizes)


def envelope(responses: Iterable[Response]) -> Response:
    """The first response, in a band that holds the bands of them all."""
    first, *_ = every = list(responses)
    return Response(first.mean, np.min([r.lower for r in every], axis=0), np.max([r.upper for r in every], axis=0))


def bode(summaries: Sequence[Summary]) -> Bode:
    angles = np.geomspace(min(0.01, 0.1 / summaries[0].settling()), np.pi, _FREQUENCIES)
    magnitude = envelope(summary.magnitude(angles) for summary in summaries)
    phases = [summary.phase(angles) for summary in summaries]
    turns = [360 * np.round((phase.mean - phases[0].mean) / 360) for phase in phases]
    phase = envelope(Response(p.mean - t, p.lower - t, p.upper - t) for p, t in zip(phases, turns, strict=True))
    return Bode(angles / (2 * np.pi * summaries[0].period), magnitude, phase)


def _skewed(response: Response) -> Response:
    """An error in a pole multiplies the gain, so the side away from zero gets a logarithm's second-order term."""
    margin = response.upper - response.mean
    more = margin**2 / (2 * np.maximum(np.abs(response.mean), margin) + 1e-300)
    return Response(
        response.mean, response.lower - more * (response.mean < 0), response.upper + more * (response.mean > 0)
    )
