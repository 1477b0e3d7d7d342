"""How each signal usually behaves by itself, and its readings made fit for a test in that light."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from netmon.identify.basis import LagBasis
from netmon.identify.kernels import dictionary
from netmon.model.arrays import Bools, Floats
from netmon.model.recording import Recording
from netmon.monitor.window import NEVER, Window

SUMMARY_COLUMNS = 8
SWING_ROWS = 32
RESTS_FOR_EVER = NEVER // 4
# A spike stands this many typical steps clear of both its neighbours.
_SPIKE = 7.0
# A signal that has rested for this share of what was learned may rest for ever, as a setpoint does.
_RESTS = 0.05
_LEVELS = 50  # a signal with more values than this is analogue
_BENT = 0.75
_FURTHEST = 1e6  # standard deviations


@dataclass(frozen=True, eq=False)
class Profile:
    centre: float
    scale: float
    step: float  # the typical move from one row to the next; zero for a signal that mostly rests
    liveliest: float  # the same for its liveliest stretch of rows
    low: float
    high: float
    usual_age: int  # how long it goes without a reading as a matter of course
    longest_gap: int
    longest_flat: int
    summary: Floats  # maps its features to a few white columns, which hold most of what it could do to another signal
    tolerated_flat: int = 0  # an operator has said that it may stand still for this many rows

    def is_exceeded(self, values: Floats) -> bool:
        """Is much of this outside the range that was learned?"""
        return bool(np.mean((values < self.low) | (values > self.high)) > 0.25)


def is_smoothed(recording: Recording) -> bool:
    """Do most analogue signals run in straight lines or have holes, as after a historian's compression?"""
    straight = []
    for column in recording.values.T:
        if len(levels := np.unique(column[np.isfinite(column)])) > _LEVELS:
            steps = np.diff(column)
            bends, moves = np.abs(np.diff(steps))[steps[1:] != 0], np.abs(steps[1:])[steps[1:] != 0]
            # An export rounds its numbers, so a line is straight only to a small share of a step, or to the last digit.
            closely, to_a_digit = np.mean(bends > 0.02 * moves), np.mean(bends > 1.5 * np.diff(levels).min())
            straight.append(closely < _BENT or to_a_digit < _BENT / 2)
    return sum(straight) > len(straight) / 2


def learn_profile(window: Window, name: str, basis: LagBasis, *, is_input: bool) -> Profile:
    rows = window.stretch([name], window.first, window.end)
    read = rows.age[0] == 0
    values, spacing = rows.held[0, read], np.diff(np.flatnonzero(read)) - 1
    # In readings, so that a gap does not pass for a rest.
    rest = int(np.diff(np.flatnonzero(np.r_[True, values[1:] != values[:-1], True])).max() - 1)
    usual_age = int(np.quantile(spacing, 0.9))
    rough = Profile(
        centre=float(np.median(values)),
        scale=float(values.std()) or 1.0,
        step=float(np.quantile(np.abs(np.diff(values)), 0.9) / 1.645),
        liveliest=0.0 if is_input else _liveliest(np.abs(np.diff(values))),
        low=0.0,
        high=0.0,
        usual_age=usual_age,
        longest_gap=int(min(spacing.max(), len(read) // 20)),
        longest_flat=RESTS_FOR_EVER if is_input or rest > _RESTS * len(values) else (rest + 1) * (usual_age + 1) - 1,
        summary=np.empty((0, 0)),
    )
    clean = Cleaner([name], {name: rough}, basis).read(window, window.first, window.end - 1)
    kept, known = clean.series[0, ~clean.missing[0]], ~clean.unreliable[0]
    features = clean.features[0, :, :-1][:, known if known.sum() > basis.size else slice(None)]
    prior = np.linalg.cholesky(dictionary(basis).kernels.mean(axis=0))
    sizes, directions = np.linalg.eigh(prior.T @ np.cov(features) @ prior)
    leading = np.s_[..., : -SUMMARY_COLUMNS - 1 : -1]
    whitened = directions[leading] / np.sqrt(sizes[leading] + 1e-9 * sizes[-1] + 1e-200)
    return replace(
        rough,
        centre=rough.centre + float(kept.mean()),
        scale=float(kept.std()) or rough.scale,
        low=rough.centre + float(kept.min()),
        high=rough.centre + float(kept.max()),
        summary=(prior @ whitened).T,
    )


def _liveliest(steps: Floats) -> float:
    stretches = steps[: len(steps) // SWING_ROWS * SWING_ROWS].reshape(-1, SWING_ROWS)
    return float(np.median(stretches, axis=1).max(initial=0))


@dataclass(frozen=True, eq=False)
class Clean:
    """Signals × rows, each about its centre, with gaps and spikes bridged by the reading before."""

    index: Mapping[str, int]
    series: Floats
    features: Floats  # signals × columns × (rows + 1): the extra row gives each signal taken one row on
    missing: Bools  # this row's value is made up
    unreliable: Bools  # too much of the past before this row is made up

    def past(self, name: str, same_row: bool = False) -> Floats:
        features = self.features[self.index[name]]
        return features[:, 1:] if same_row else features[:, :-1]


class Cleaner:
    """What it gives for a row depends on no later row but the next, which tells a spike from a step."""

    def __init__(self, names: Sequence[str], profiles: Mapping[str, Profile], basis: LagBasis) -> None:
        self.names, self.basis = names, basis
        self.index = {name: k for k, name in enumerate(names)}
        table = [(p.centre, p.scale, p.step, p.usual_age, p.longest_flat) for p in map(profiles.__getitem__, names)]
        self._centre, scale, step, usual_age, longest_flat = np.array(table).reshape(-1, 5).T[..., None]
        self._furthest, self._spike = _FURTHEST * scale, np.where(step > 0, _SPIKE * step, np.inf)
        self._usual_age, self._usual_flat = usual_age.astype(np.int32), (2 * longest_flat + 3).astype(np.int32)

    def read(self, window: Window, start: int, stop: int) -> Clean:
        lead = self.basis.span + 3
        rows = window.stretch(self.names, start - lead - 1, stop + 1)
        series = np.fmax(np.minimum(rows.held - self._centre, self._furthest), -self._furthest)
        series[rows.age == NEVER] = 0.0
        steps = np.diff(series)
        far = np.abs(steps) > self._spike
        spikes = far[:, :-1] & far[:, 1:]
        if spikes.any():
            spikes &= steps[:, :-1] * steps[:, 1:] < 0
            # A spike comes out of calm: a signal that swings wildly is telling the truth.
            spikes[:, 2:] &= ~far[:, 1:-2] & ~far[:, :-3]
            series[:, 1:-1] = np.where(spikes, series[:, :-2], series[:, 1:-1])
        series, frozen = series[:, 1:-1], rows.flat[:, 1:-1] - self._usual_flat
        overdue = np.maximum(rows.age[:, 1:-1] - self._usual_age, frozen)
        made_up = spikes | (overdue > 0)
        unreliable = made_up[:, lead - 1 : -1].copy()
        for longer_than, spoils in ((3, 8), (16, self.basis.span)):
            if len(affected := np.flatnonzero(overdue.max(axis=1) > longer_than)):
                count = np.cumsum(overdue[affected] > longer_than, axis=1)
                unreliable[affected] |= (
                    count[:, lead - 1 : -1] > count[:, lead - 1 - min(spoils, lead - 1) :][:, : stop - start]
                )
        features = self.basis.features(np.c_[series, series[:, -1]])[..., lead:]
        missing = made_up | (rows.age[:, 1:-1] > 0)
        return Clean(self.index, series[:, lead:], features, missing[:, lead:], unreliable)
