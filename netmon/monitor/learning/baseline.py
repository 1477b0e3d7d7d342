"""What was learned: for each signal a model that predicts it from its own past and its sources."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from netmon.identify.basis import LagBasis
from netmon.model.arrays import Bools, Floats
from netmon.model.topology import InstantLink, Link, NoiseLink, Topology
from netmon.monitor.learning.profile import Clean, Profile
from netmon.monitor.window import Window

Input = tuple[str, bool]  # a signal, and whether it is taken one row on so that its present value counts
Weights = dict[Input, Floats]  # on each input's features, in the data's units

BLOCK = 8  # the tests run once in this many rows
# Rows after a switch in which neither side's model holds.
SETTLING = 24


@dataclass(frozen=True, order=True)
class Position:
    """One side of a switch."""

    signal: str
    threshold: float
    above: bool


Regime = tuple[Position, ...]
ModelKey = tuple[str, Regime]
LinkKey = tuple[ModelKey, str]  # and the source
Switch = tuple[str, float]  # a signal and its threshold


@dataclass(frozen=True)
class Watched:
    """What the tests know of one link of the baseline."""

    energy: float  # the variance of its contribution, over the target's noise variance
    gain_variance: float  # how uncertain its size is, as a share of itself
    inflation: float = 1.0  # how far its evidence runs above theory on this plant
    loss_inflation: float = 1.0  # the same for its loss, which a gain that only wanders does not resemble


@dataclass(frozen=True, eq=False)
class Model:
    """A signal's predictor, which holds while its switches stand as in `regime`."""

    target: str
    regime: Regime
    weights: Weights  # its own past first
    spread: Floats  # the weights' posterior covariance is spread.T @ spread
    noise: float  # a standard deviation
    stand_ins: dict[str, Floats]  # for each source, the weights on the target's own past that best replace it
    alone: Floats  # the weights on its own past if it followed nothing
    watched: dict[str, Watched]  # an input that is not among these only helps to predict
    rows: int
    lesson: int
    inflation: float = 1.0  # as in Watched, for links that might appear
    links: tuple[Link, ...] = ()
    instant_links: tuple[InstantLink, ...] = ()
    revised: frozenset[str] = frozenset()  # sources of which the lesson's rows are no longer true

    @property
    def key(self) -> ModelKey:
        return self.target, self.regime

    @property
    def own(self) -> Input:
        return self.target, False

    def inflation_of(self, source: str) -> float:
        return self.watched[source].inflation if source in self.watched else self.inflation

    def weights_of(self, source: str) -> Weights:
        return {each: weights for each, weights in self.weights.items() if each[0] == source}


@dataclass(frozen=True, eq=False)
class Lesson:
    """The last of the rows that some models were learned from, to tell a new link from one that was always there."""

    names: tuple[str, ...]
    values: Floats
    noise_links: tuple[NoiseLink, ...]
    fit: dict[str, float]
    least_strength: float  # of a link worth showing


@dataclass(eq=False)
class Baseline:
    basis: LagBasis
    profiles: dict[str, Profile] = field(default_factory=dict)
    models: dict[ModelKey, Model] = field(default_factory=dict)
    lessons: dict[int, Lesson] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)

    def model_like(self, target: str, model: Model) -> Model | None:
        """Another signal's model for the same regime."""
        return self.models.get((target, model.regime)) or self.models.get((target, ()))

    def two_way(self, model: Model) -> list[str]:
        """The sources that the model's target acts on in turn."""
        others = ((source, self.model_like(source, model)) for source in model.watched)
        return [s for s, other in others if other and model.target in other.watched and (s, False) in model.weights]

    def share_units(self, source: str, target: str) -> bool:
        return unit_ratio(self.profiles[source], self.profiles[target]) == 1

    def pipes(self, model: Model) -> list[str]:
        """The sources that are tied to the model's target as two tanks are by a pipe: each pulls the other along."""
        return [
            source
            for source in self.two_way(model)
            for other in [self.model_like(source, model)]
            if other
            and self.share_units(source, model.target)
            and _pulls(model, source)
            and _pulls(other, model.target)
        ]

    def downstream(self, signals: Iterable[str]) -> set[str]:
        """The signals themselves, and all that they drive, however indirectly."""
        driven: dict[str, list[str]] = {}
        for model in self.models.values():
            for source in model.watched:
                driven.setdefault(source, []).append(model.target)
        reached, waiting = set(), list(signals)
        while waiting:
            if (name := waiting.pop()) not in reached:
                reached.add(name)
                waiting += driven.get(name, ())
        return reached

    def topology(self, period: float) -> Topology:
        models = self.models.values()
        noise_links = {
            frozenset((link.source, link.target)): link
            for lesson in self.lessons.values()
            for link in lesson.noise_links
            if link.source in self.profiles and link.target in self.profiles
        }
        fits = {m.target: self.lessons[m.lesson].fit.get(m.target, 0.0) for m in models}
        return Topology(
            signals=tuple({**self.profiles, **self.left_out}),
            links=tuple({(link.source, link.target): link for m in models for link in m.links}.values()),
            instant_links=tuple({frozenset((i.source, i.target)): i for m in models for i in m.instant_links}.values()),
            noise_links=tuple(noise_links.values()),
            left_out=dict(self.left_out),
            fit=fits,
            least_strength=max((lesson.least_strength for lesson in self.lessons.values()), default=0.0),
            period=period,
            rows=max((m.rows for m in models), default=0),
        )


def _pulls(model: Model, source: str) -> bool:
    weights = model.weights.get((source, False))
    return weights is not None and bool(weights[0] > np.abs(weights[1:]).max() / 2)


def combined(*parts: tuple[float, Weights]) -> Weights:
    """The sum of some weights, each times its factor."""
    total: Weights = {}
    for factor, weights in parts:
        for each, values in weights.items():
            total[each] = total.get(each, 0.0) + factor * values
    return total


def usable_rows(clean: Clean, target: str, inputs: Iterable[Input]) -> Bools:
    usable = ~clean.missing[clean.index[target]]
    for name, same_row in inputs:
        usable &= ~clean.unreliable[clean.index[name]]
        if same_row:
            usable &= ~clean.missing[clean.index[name]]
    return usable


def rows_in_regime(window: Window, regime: Regime, start: int, stop: int, settling: int = SETTLING) -> Bools:
    """Where the switches have stood as in `regime` for long enough, and still do on the next row."""
    holds = np.ones(stop - start + settling + 1, bool)
    for position in regime:
        (held,) = window.stretch([position.signal], start - settling, stop + 1).held
        holds &= held > position.threshold if position.above else held <= position.threshold
    broken = np.r_[0, np.cumsum(~holds)]
    return broken[settling + 2 :] == broken[: -settling - 2]


def block_weights(residuals: Floats, usable: Bools) -> Floats:
    """A weight for each row: none if it is not usable, and less where its block is far noisier than the baseline."""
    shape = (*residuals.shape[:-1], -1, BLOCK)
    blocks, ones = (residuals * usable).reshape(shape), np.ones(BLOCK)
    count = np.maximum(usable.reshape(shape) @ ones, 1)
    # A block of a row or two has no spread about its own mean, so the mean is only partly taken off.
    variance = (blocks**2 @ ones - (blocks @ ones) ** 2 / count * (count > 3)) / count
    return np.repeat(1 / np.maximum(1, variance / 2), BLOCK, axis=-1) * usable


def mirrored(weights: Weights, target: str, profiles: Mapping[str, Profile], basis: LagBasis) -> Weights:
    """The weights on the target's own past that go with a source's, if the flow follows the two signals' difference."""
    own = np.zeros(basis.size)
    for (source, same_row), values in weights.items():
        if not same_row:
            own -= np.sign(values @ basis.widths) * values * unit_ratio(profiles[source], profiles[target])
    return {(target, False): own}


def unit_ratio(source: Profile, target: Profile) -> float:
    """The source's units in one of the target's: signals of much the same size are taken to share their units."""
    ratio = source.scale / target.scale
    return 1.0 if 0.2 < ratio < 5 else ratio


def slowed(weights: Weights, basis: LagBasis) -> Weights:
    """What is added to a source's weights when its response becomes about twice as slow."""
    change, lags = {}, np.arange(basis.span)
    for each, values in weights.items():
        response = basis.per_lag(values)
        pole = np.exp(-1 / np.clip(response**2 @ (lags + 1) / (response @ response + 1e-300), 1.5, basis.span / 4))
        change[each] = basis.averaged(np.convolve(response, (1 - pole) * pole**lags)[: basis.span]) - values
    return change
