"""The cheap first stage: for all links and all pairs of signals at once, is the residual following something?

Each statistic looks back over a horizon from fixed rows, and is a function of the window alone. So what it finds does
not depend on how the rows arrived, and there is nothing of it to store.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from netmon.model.arrays import Bools, Floats, Ints
from netmon.monitor.learning.baseline import (
    BLOCK,
    Baseline,
    Input,
    Model,
    Weights,
    block_weights,
    mirrored,
    rows_in_regime,
    slowed,
)
from netmon.monitor.learning.profile import SUMMARY_COLUMNS, Cleaner
from netmon.monitor.window import Window

HORIZONS = (16, 32, 64, 128, 256, 512, 1024, 2048)
LONGEST = HORIZONS[-1]
SHORTEST_FOR_PAIRS = 64
_BOTH_ENDS = 1.15  # the bar for two χ² together, over that for one
_SIGNALS_AT_ONCE = 64
_CELLS_AT_ONCE = 2_000_000


def horizon_ends(horizon: int, after: int, until: int, overlap: int = 4) -> Ints:
    """The rows at which a horizon is looked at."""
    stride = max(BLOCK, horizon // overlap)
    return np.arange((after // stride + 1) * stride, until + 1, stride)


@dataclass(frozen=True, eq=False)
class Subject:
    """A model as it stands now."""

    model: Model
    weights: Weights  # with the changes that have been found
    changes: Mapping[str, Weights]
    settled: int  # the rows before this one belong to an earlier state


class Summaries:
    """Each signal's past in a few white columns, and then its last value. Single precision, to halve the cost."""

    def __init__(self, signals: int, rows: int) -> None:
        self.columns = np.empty((signals, SUMMARY_COLUMNS + 1, rows), np.float32)

    def fill(self, place: slice, maps: Floats, features: Floats, unreliable: Bools) -> None:
        self.columns[place] = maps @ features
        if unreliable.any():
            self.columns[place] *= ~unreliable[:, None]

    def scores(self, pushes: Floats, targets: Ints, ends: Ints, horizon: int) -> Iterator[tuple[int, Floats, Floats]]:
        """For each run of `ends`, ends × sources × targets of two χ²: on the source's past, and on a difference.

        `pushes` are the weighted residuals of `targets`. The second χ² takes the source's last value given the
        target's, which is all that a new pipe between two tanks that already move together adds.
        """
        signals, width, _ = self.columns.shape
        columns = sliding_window_view(self.columns.reshape(signals * width, -1), horizon, axis=1).transpose(1, 0, 2)
        residuals = sliding_window_view(pushes.astype(np.float32), horizon, axis=1).transpose(1, 0, 2)
        stride, ones = int(ends[1] - ends[0]) if len(ends) > 1 else 1, np.ones(horizon, np.float32)
        count = max(1, _CELLS_AT_ONCE // (signals * width * len(targets)))
        for first in range(0, len(ends), count):
            run = slice(ends[first] - horizon, ends[: first + count][-1] - horizon + 1, stride)
            pushed = residuals[run] - (residuals[run] @ ones / horizon)[..., None]
            pushed /= np.sqrt(np.vecdot(pushed, pushed) / horizon + 1e-12)[..., None]
            means = columns[run] @ ones / horizon
            energy = np.vecdot(columns[run], columns[run])
            # The floor keeps rounding errors from passing for movement.
            energy = np.maximum(energy - horizon * means**2, 1e-4 * energy + 1e-3)
            cross = columns[run] @ pushed.transpose(0, 2, 1)
            cross /= np.sqrt(energy)[..., None]
            cross = cross.reshape(len(cross), signals, width, -1)
            last = np.s_[:, width - 1 :: width]
            level = (columns[run][last] - means[last][..., None]) / np.sqrt(energy[last])[..., None]
            alike = level @ level[:, targets].transpose(0, 2, 1)
            own = cross[:, targets, -1, np.arange(len(targets))][:, None]
            difference = (cross[:, :, -1] - alike * own) ** 2 / np.maximum(1 - alike**2, 1e-3)
            yield first, np.einsum("esct,esct->est", cross[:, :, :-1], cross[:, :, :-1]), difference


def summary_maps(baseline: Baseline, names: Sequence[str]) -> Floats:
    last = np.eye(1, baseline.basis.size)
    return np.array([np.r_[baseline.profiles[n].summary, last / baseline.profiles[n].scale] for n in names])


@dataclass(frozen=True, eq=False)
class Sums:
    """What the statistics need of a run of rows."""

    start: int
    running: Floats  # of each column's Σw, Σwr, Σwr², Σwu, Σwur and Σwu², and its count of rows, block by block
    pushes: Floats
    summaries: Summaries


class LinkScores(NamedTuple):
    """Links × ends."""

    change: Floats  # χ² for its gain or its speed having moved
    loss: Floats  # twice the log likelihood ratio for its having gone
    energy: Floats  # of its contribution to a row


class Screen:
    def __init__(self, baseline: Baseline, subjects: Sequence[Subject], closed_pairs: Bools) -> None:
        """`closed_pairs`, sources × subjects, marks the pairs in which no link could appear."""
        self.subjects, self.names, self.closed_pairs = subjects, list(baseline.profiles), closed_pairs
        index = {name: k for k, name in enumerate(self.names)}
        self.targets = np.array([index[subject.model.target] for subject in subjects], int)
        self.links: list[tuple[int, str]] = []  # the subject's number and the source
        directions: list[Weights] = []
        for number, subject in enumerate(subjects):
            for source in {**subject.model.watched, **subject.changes}:
                weights = subject.model.weights_of(source) if source in subject.model.watched else {}
                weights = weights or subject.changes[source]
                weights = {each: values for each, values in weights.items() if each[0] == source}
                mirror = mirrored(weights, subject.model.target, baseline.profiles, baseline.basis)
                self.links.append((number, source))
                directions += [weights, weights | mirror, slowed(weights, baseline.basis)]
        self.owners = np.repeat([number for number, _ in self.links], 3).astype(int)
        self.pair_inflations = np.array([subject.model.inflation for subject in subjects])[:, None]
        self.link_inflations = np.array([subjects[k].model.inflation_of(source) for k, source in self.links])[:, None]
        losses = (subjects[k].model.watched.get(source) for k, source in self.links)
        self.loss_inflations = np.array([link.loss_inflation if link else np.inf for link in losses])[:, None]
        self._noise = np.array([subject.model.noise for subject in subjects])[:, None]
        self._learned = np.array([subject.model.rows for subject in subjects])[self.owners, None]
        filters = _as_matrices([*(s.weights for s in subjects), *directions], index, baseline.basis.size)
        self._reads = _as_matrices([dict.fromkeys(s.weights, np.ones(1)) for s in subjects], index, 1)
        self._groups = []
        for first in range(0, len(self.names), _SIGNALS_AT_ONCE):
            place = slice(first, first + _SIGNALS_AT_ONCE)
            columns = slice(first * baseline.basis.size, place.stop * baseline.basis.size)
            cleaner = Cleaner(self.names[place], baseline.profiles, baseline.basis)
            maps = summary_maps(baseline, self.names[place])
            parts = [matrix[:, columns].tocsr() for matrix in filters]
            touched = [np.flatnonzero(np.diff(part.indptr)) for part in parts]
            self._groups.append(
                (place, cleaner, maps, [(rows, part[rows]) for rows, part in zip(touched, parts, strict=True)])
            )

    def sums(self, window: Window, start: int, stop: int) -> Sums:
        count, shape = len(self.subjects), (len(self.names), stop - start)
        filtered = np.zeros((count + len(self.owners), stop - start))
        series, missing, unreliable = np.empty(shape), np.empty(shape, bool), np.empty(shape, bool)
        summaries = Summaries(*shape)
        for place, cleaner, maps, filters in self._groups:
            clean = cleaner.read(window, start, stop)
            series[place], missing[place], unreliable[place] = clean.series, clean.missing, clean.unreliable
            summaries.fill(place, maps, clean.features[..., :-1], clean.unreliable)
            features = clean.features.reshape(-1, stop - start + 1)
            for ahead, (rows, matrix) in enumerate(filters):
                if len(rows):
                    filtered[rows] += (matrix @ features)[:, ahead : ahead + stop - start]
        usable = ~missing[self.targets] & (self._reads[0] @ unreliable + self._reads[1] @ (unreliable | missing) == 0)
        for number, subject in enumerate(self.subjects):
            usable[number, : max(0, subject.settled - start)] = False
            if subject.model.regime:
                usable[number] &= rows_in_regime(window, subject.model.regime, start, stop)
        residuals = (series[self.targets] - filtered[:count]) / self._noise
        weights = block_weights(residuals, usable)
        # About the mean, since the sums' precision would not survive a signal that has moved far.
        columns = filtered[count:]
        columns -= columns.mean(axis=1, keepdims=True)
        columns /= self._noise[self.owners]
        pushes, weighted = weights * residuals, weights[self.owners] * columns
        each = [_blocks(weights), _blocks(pushes), _blocks(pushes, residuals), _blocks(usable)]
        sums = [total[self.owners] for total in each]
        sums += [_blocks(weighted), _blocks(weighted, residuals[self.owners]), _blocks(weighted, columns)]
        running = np.zeros((len(sums), len(self.owners), (stop - start) // BLOCK + 1))
        np.cumsum(sums, axis=2, out=running[..., 1:])
        return Sums(start, running, pushes, summaries)

    def link_scores(self, sums: Sums, ends: Ints, horizon: int, slack: float = 0) -> LinkScores:
        """A gain may move by the share `slack` for nothing."""
        last = (ends - sums.start) // BLOCK
        w, r, rr, rows, u, ur, uu = sums.running[..., last] - sums.running[..., last - horizon // BLOCK]
        w += 1e-9
        variance = np.maximum((rr - r * r / w) / np.maximum(rows, 1), 1)
        energy, pull = np.maximum(uu - u * u / w, 1e-6) / variance, (ur - u * r / w) / variance
        # The baseline's own error shows in a horizon that is long beside the rows learned from.
        doubt = 1 + rows / self._learned
        change = np.maximum(np.abs(pull) - slack * energy, 0) ** 2 / (energy * doubt)
        loss = (-2 * pull - energy) / doubt
        shape = (len(self.links), 3, len(ends))
        return LinkScores(
            change.reshape(shape).max(axis=1), loss.reshape(shape)[:, :2].max(axis=1), energy[::3] / horizon
        )

    def pair_scores(self, sums: Sums, ends: Ints, horizon: int, bars: tuple[float, float]) -> tuple[Floats, Ints]:
        """Subjects × ends: the best source's χ² as a share of its bar, and which source that is."""
        best, sources = np.empty((2, len(ends), len(self.subjects)))
        for first, past, difference in sums.summaries.scores(sums.pushes, self.targets, ends - sums.start, horizon):
            both_ends = difference[:, self.targets]
            both_ends = (both_ends + both_ends.transpose(0, 2, 1)) / _BOTH_ENDS
            difference[:, self.targets] = np.maximum(difference[:, self.targets], both_ends)
            scores = np.maximum(past / bars[0], difference / bars[1])
            scores *= ~self.closed_pairs
            run = slice(first, first + len(scores))
            best[run], sources[run] = scores.max(axis=1), scores.argmax(axis=1)
        return best.T, sources.T.astype(int)


def _blocks(series: Floats | Bools, times: Floats | None = None) -> Floats:
    shape = (len(series), series.shape[1] // BLOCK, BLOCK)
    return (series if times is None else series * times).reshape(shape) @ np.ones(BLOCK)


def _as_matrices(
    filters: Sequence[Mapping[Input, Floats]], index: Mapping[str, int], size: int
) -> list[sparse.csc_array]:
    """A row for each filter, over all signals' features: one matrix for their past and one for their present."""
    matrices = []
    for present in (False, True):
        entries = [
            (row, index[name], values)
            for row, weights in enumerate(filters)
            for (name, same_row), values in weights.items()
            if same_row == present
        ]
        rows = np.repeat([row for row, _, _ in entries], size).astype(int)
        columns = (np.array([signal for _, signal, _ in entries], int)[:, None] * size + np.arange(size)).ravel()
        values = np.array([values for _, _, values in entries]).ravel()
        matrices.append(sparse.csc_array((values, (rows, columns)), shape=(len(filters), len(index) * size)))
    return matrices
