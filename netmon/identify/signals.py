"""Make a recording fit for regression: grade each signal, take out spikes, bridge gaps and standardise."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from netmon.model.arrays import Bools, Floats
from netmon.model.errors import NetmonError
from netmon.model.knowledge import Knowledge
from netmon.model.recording import Recording
from netmon.model.text import did_you_mean

FEWEST_READINGS = 50
FEWEST_MOVES = 3
# A spike stands this many typical steps clear of both its neighbours.
_SPIKE = 8.0
_LONGEST_SPIKE = 3
# No real reading lies this many times the signal's usual range away from it.
_ABSURD = 1e3
_LARGEST = 1e30
_SAME = 0.99995


@dataclass(frozen=True, eq=False)
class Signals:
    """The signals that can be judged, one a row, each as (value - centre) / scale."""

    names: tuple[str, ...]
    series: Floats  # a missing reading holds the last value
    missing: Bools
    centre: Floats
    scale: Floats
    excitations: dict[int, Floats]  # what is added to a signal directly, on its scale; NaN where missing
    left_out: dict[str, str]


def prepare(recording: Recording, knowledge: Knowledge, refused: Mapping[str, str] = {}) -> Signals:
    """`refused` gives further signals to leave out, with the reasons."""
    check_names(recording.names, knowledge)
    column = {
        name: _without_codes(values) for name, values in zip(recording.names, recording.values.T.copy(), strict=True)
    }
    nodes = [name for name in recording.names if name not in knowledge.excitations.values()]
    left_out = {name: reason for name in nodes if (reason := refused.get(name) or why_unusable(column[name]))}
    names = tuple(name for name in nodes if name not in left_out)
    series = np.array([column[name] for name in names]).reshape(len(names), len(recording.values))
    missing = ~np.isfinite(series)
    series = hold_last(series, missing)
    missing |= _spikes(series)
    series = hold_last(series, missing)
    centre, scale = series.mean(axis=1), series.std(axis=1) + 1e-100
    excitations = {
        index: column[knowledge.excitations[name]] / scale[index]
        for index, name in enumerate(names)
        if name in knowledge.excitations
    }
    return Signals(names, (series - centre[:, None]) / scale[:, None], missing, centre, scale, excitations, left_out)


def check_names(names: tuple[str, ...], knowledge: Knowledge) -> None:
    """Refuse knowledge of signals that are not there, since a misspelt name would otherwise change nothing."""
    stated = {*knowledge.inputs, *knowledge.excitations, *knowledge.excitations.values()}
    if clash := [pair for pair in knowledge.required if pair in knowledge.forbidden or pair[1] in knowledge.inputs]:
        source, target = min(clash)
        raise NetmonError(f"the link from {source!r} to {target!r} is required, but also forbidden or into an input")
    if unknown := sorted(stated.union(*knowledge.required, *knowledge.forbidden) - set(names)):
        listed = ", ".join(map(repr, names[:12])) + (", ..." if len(names) > 12 else "")
        hint = did_you_mean(unknown[0], names) or f"; the signals are {listed}"
        raise NetmonError(f"there is no signal named {unknown[0]!r}{hint}")


def why_unusable(values: Floats) -> str | None:
    present = values[np.isfinite(values)]
    if len(present) < FEWEST_READINGS:
        return f"only {len(present)} readings; {FEWEST_READINGS} are needed" if len(present) else "no readings"
    steps = np.diff(present)
    moves = np.count_nonzero(np.abs(steps) > 1e-12 * np.abs(present[1:]) + 1 / _LARGEST)
    if moves == 0:
        return f"constant at {present[0]:g}"
    if moves < FEWEST_MOVES:
        return f"moved only {'once' if moves == 1 else 'twice'}, too little to judge"
    if np.ptp(steps) <= 1e-6 * np.abs(steps[0]):
        return "counts at a fixed rate, like a clock"
    return None


def find_copies(series: Floats) -> dict[int, int]:
    """For each standardised signal that repeats an earlier one in other units, that one's number."""
    steps = np.diff(series)
    steps /= np.sqrt(np.vecdot(steps, steps) + 1e-300)[:, None]
    # Copies agree on any few projections, which spares comparing all pairs in full.
    sketches = steps @ _projections(steps.shape[1])
    sketches /= np.sqrt(np.vecdot(sketches, sketches) + 1e-300)[:, None]
    copies: dict[int, int] = {}
    for later, earlier in np.argwhere(np.tril(np.abs(sketches @ sketches.T), -1) > 0.99).tolist():
        if later not in copies and abs(steps[later] @ steps[earlier]) > _SAME:
            copies[later] = earlier
    return copies


@lru_cache(maxsize=1)
def _projections(rows: int) -> Floats:
    return np.random.default_rng(0).standard_normal((rows, 12))


def hold_last(series: Floats, missing: Bools) -> Floats:
    """Fill each gap with the reading before it, which lets nothing of the future in; a leading gap with the first."""
    if not missing.any():
        return series
    filled = series.copy()
    for row in np.flatnonzero(missing.any(axis=1)):
        read_at = np.where(missing[row], np.argmin(missing[row]), np.arange(series.shape[1]))
        filled[row] = series[row, np.maximum.accumulate(read_at)]
    return filled


def _without_codes(values: Floats) -> Floats:
    """Gateways write numbers such as 3.4e38 for a failed reading. Those, like infinities, are missing."""
    values[np.abs(values) > _LARGEST] = np.nan
    sample = np.sort(values[:: 1 + len(values) // 500])
    if len(sample := sample[~np.isnan(sample)]):
        low, high = sample[len(sample) // 20], sample[-1 - len(sample) // 20]
        if high > low:
            values[np.abs(values - low) > _ABSURD * (high - low)] = np.nan
    return values


def _spikes(series: Floats) -> Bools:
    """Readings far from the neighbours on both sides. An on/off signal has no typical step, and no spikes."""
    spikes = np.zeros(series.shape, bool)
    for values, marked in zip(series, spikes, strict=True):
        # Mirrored, so that the first and last readings have two neighbours too.
        steps = np.diff(np.concatenate([values[1:2], values, values[-2:-1]]))
        sizes, rank = np.abs(steps), int(0.9 * len(steps))
        typical = np.partition(sizes, rank)[rank] / 1.645
        far = np.flatnonzero((sizes > _SPIKE * typical) & (typical > 0)).tolist()
        bursts = [
            (out, back) for out, back in pairwise(far) if back - out <= _LONGEST_SPIKE and steps[out] * steps[back] < 0
        ]
        # Where most far steps last, as a setpoint's do, those that return at once are real too.
        if 3 * len(bursts) > len(far):
            for out, back in bursts:
                marked[out:back] = True
    return spikes


def at_a_limit(values: Floats) -> Bools:
    """Rows at or just after a limit that the signal creeps up to and rests on, as a saturated valve does."""
    low, high = values.min(), values.max()
    pinned = np.zeros(len(values), bool)
    for limit in (low, high):
        if np.count_nonzero(resting := values == limit) > 0.02 * len(values):
            near = values[np.abs(values - limit) < 0.1 * (high - low)]
            pinned |= resting & (len(np.unique(near)) > 10)
    if not 0 < np.count_nonzero(pinned) <= 0.6 * len(values):
        return np.zeros_like(pinned)
    return pinned | np.roll(pinned, 1)
