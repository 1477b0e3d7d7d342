"""Outputs predicted from the past of channels, with every filter a Gaussian process and the noise covariance full."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from netmon.identify.basis import LagBasis
from netmon.identify.thesis.marginal import Kernel, Marginal, Moments, marginal, priors_of, tune
from netmon.identify.thesis.regression import columns_of
from netmon.model.arrays import Bools, Floats, Ints

_SINGLE_LAGS = 16
_BIN_GROWTH = 1.3
_LONGEST_PAST = 500
_NUGGET = 1e-9  # of a signal's variance: noise-free data would be singular


def basis_for(rows: int) -> LagBasis:
    """Finer than the detector's basis, since the shape of a response counts here."""
    edges = list(range(_SINGLE_LAGS + 1))
    while edges[-1] * _BIN_GROWTH < min(rows / 8, _LONGEST_PAST):
        edges.append(round(edges[-1] * _BIN_GROWTH))
    return LagBasis(tuple(edges))


def first_order_spline(lags: Floats, beta: float) -> Floats:
    """The first-order stable spline, exp(−β max(s, t)), scaled to 1 at lag 1."""
    size = np.exp(-beta * (lags - 1))
    return np.minimum(size[:, None], size)


@dataclass(frozen=True, eq=False)
class Layout:
    """The Gram matrix has a block of columns per channel, then one column per output."""

    basis: LagBasis
    blocks: tuple[tuple[int, int], ...]  # (output, channel): one filter each
    rows: Bools

    @cached_property
    def kernel(self) -> Kernel:
        return partial(first_order_spline, np.array(self.basis.edges[1:]) - (self.basis.widths - 1) / 2)

    @cached_property
    def columns(self) -> Ints:
        return columns_of([channel for _, channel in self.blocks], self.basis.size)

    @cached_property
    def owners(self) -> Ints:
        return np.repeat([output for output, _ in self.blocks], self.basis.size)

    def centred(self, series: Floats) -> Floats:
        """The rows in use, each series less its mean."""
        used = series[..., self.rows]
        return used - used.mean(axis=-1, keepdims=True)

    def past(self, channels: Sequence[Floats]) -> Floats:
        return np.vstack([self.centred(self.basis.features(channel)) for channel in channels])

    def gram(self, columns: Floats) -> Floats:
        return columns @ columns.T + _NUGGET * columns.shape[1] * np.eye(len(columns))


@dataclass(frozen=True, eq=False)
class Processes:
    layout: Layout
    gram: Floats
    hyper: Floats  # per block: log λ, log β
    noise: Floats  # Σ

    @classmethod
    def untuned(cls, layout: Layout, gram: Floats) -> "Processes":
        outputs = layout.owners.max() + 1
        hyper = np.tile(np.log([0.3, 0.4]), (len(layout.blocks), 1))
        noise = np.diag(gram.diagonal()[-outputs:]) / layout.rows.sum()
        return cls(layout, gram, hyper, noise).with_noise_fitted().with_noise_fitted()

    @cached_property
    def precision(self) -> Floats:
        return np.linalg.inv(self.noise).astype(float)

    @cached_property
    def moments(self) -> Moments:
        """Of the stacked outputs, whose noise covariance is Σ ⊗ I."""
        columns, owners, count = self.layout.columns, self.layout.owners, len(self.noise)
        return Moments(
            self.precision[owners][:, owners] * self.gram[columns][:, columns],
            (self.precision[owners] * self.gram[columns, -count:]).sum(axis=1),
            float(np.vdot(self.precision, self.gram[-count:, -count:])),
        )

    @cached_property
    def fitted(self) -> Marginal:
        return marginal(self.moments, priors_of(self.layout.kernel, self.hyper))

    @property
    def cost(self) -> float:
        """J of [R] (4.18) with γ = 0, up to a constant."""
        return self.fitted.cost + self.layout.rows.sum() / 2 * np.linalg.slogdet(self.noise).logabsdet

    @property
    def weights(self) -> Floats:
        return self.fitted.mean.reshape(len(self.hyper), -1)

    @cached_property
    def error_weights(self) -> Floats:
        """Per output, the combination of the Gram matrix's columns that is its prediction error."""
        weights = np.eye(len(self.gram))[-len(self.noise) :]
        weights[self.layout.owners, self.layout.columns] = -self.fitted.mean
        return weights

    def with_noise_fitted(self) -> "Processes":
        """Σ as the errors' expected scatter. Where this changes nothing, J is least over Σ."""
        columns, owned = self.layout.columns, np.eye(len(self.noise))[self.layout.owners]
        doubt = (self.fitted.root.T @ self.fitted.root) * self.gram[columns][:, columns]
        scatter = self.error_weights @ self.gram @ self.error_weights.T + owned.T @ doubt @ owned
        return replace(self, noise=scatter / self.layout.rows.sum())

    def tuned(self) -> "Processes":
        return replace(self, hyper=tune(self.moments, self.layout.kernel, self.hyper)).with_noise_fitted()
