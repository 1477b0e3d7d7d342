"""Transfer functions B(q)/F(q) that are stable for any value of their parameters."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import hankel
from scipy.signal import lfilter

from netmon.model.arrays import Floats

_LARGEST_REFLECTION = 1 - 1e-7


class Structure(NamedTuple):
    taps: int  # coefficients of B
    poles: int  # order of F
    delay: int = 1  # lag of B's first coefficient


@dataclass(frozen=True, eq=False)
class Rational:
    """The parameters are B's coefficients, then the inverse tanh of F's reflection coefficients."""

    structure: Structure
    parameters: Floats

    @classmethod
    def silent(cls, structure: Structure, reflections: Floats) -> Self:
        """B = 0, and F from its first reflection coefficients."""
        padded = np.r_[reflections, np.zeros(structure.poles)][: structure.poles]
        return cls(structure, np.r_[np.zeros(structure.taps), np.arctanh(padded)])

    def at(self, parameters: Floats) -> Self:
        return replace(self, parameters=parameters)

    @property
    def numerator(self) -> Floats:
        return np.concatenate([np.zeros(self.structure.delay), self.parameters[: self.structure.taps]])

    @property
    def denominator(self) -> Floats:
        return self._stepped_up[0]

    @property
    def denominator_slopes(self) -> Floats:
        """F's coefficients after the leading 1 (rows), differentiated by the parameters that set them."""
        return self._stepped_up[1][1:]

    @cached_property
    def _stepped_up(self) -> tuple[Floats, Floats]:
        """Levinson's recursion, with its derivative."""
        reflections = _LARGEST_REFLECTION * np.tanh(self.parameters[self.structure.taps :])
        f, slopes = np.eye(1, len(reflections) + 1)[0], np.zeros((len(reflections) + 1, len(reflections)))
        for i, k in enumerate(reflections):
            slopes[: i + 2] += k * slopes[i + 1 :: -1]
            slopes[: i + 2, i] = f[i + 1 :: -1] * (1 - k * k)
            f[: i + 2] += k * f[i + 1 :: -1]
        return f, slopes

    def apply(self, signal: Floats) -> Floats:
        return lfilter(self.numerator, self.denominator, signal)

    def impulse(self, length: int) -> Floats:
        return self.apply(np.eye(1, length)[0])

    def sensitivities(self, signal: Floats) -> Floats:
        """The derivative of `apply(signal)`: samples × parameters."""
        taps, poles, delay = self.structure
        through_poles = lfilter([1.0], self.denominator, signal)
        by_f = -delayed(self.apply(through_poles), 1, poles) @ self.denominator_slopes
        return np.hstack([delayed(through_poles, delay, taps), by_f])


def delayed(signal: Floats, first: int, count: int) -> Floats:
    """The signal at `count` lags from `first` on, as columns. It was zero before it began."""
    columns = np.zeros((count, len(signal)))
    for column, lag in zip(columns, range(first, len(signal)), strict=False):
        column[lag:] = signal[: len(signal) - lag]
    return columns.T


def spread_of(covariance: Floats) -> Floats:
    """S with S Sᵀ = covariance, which may be singular."""
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.sqrt(np.maximum(values, 0))


def dominant_pole(response: Floats) -> float:
    """Magnitude of the slowest pole of an FIR estimate (lags from 1) after balanced truncation ([R] §3.2.1).

    The order is where the Hankel singular values fall furthest.
    """
    left, values, right = np.linalg.svd(hankel(response))
    leading = values[:7] + 1e-12 * values[0] + 1e-300
    order = 1 + int(np.argmax(leading[:-1] / leading[1:]))
    # An FIR's state matrix is a shift, which in balanced coordinates is this.
    root = np.sqrt(leading[:order])
    shifted = left[:, :order].T @ hankel(np.r_[response[1:], 0.0]) @ right[:order].T
    return float(np.abs(np.linalg.eigvals(shifted / np.outer(root, root))).max())
