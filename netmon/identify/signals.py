"""Make a recording fit for regression: grade each signal, take out spikes, bridge gaps and standardise."""

from dataclasses import dataclass

import numpy as np

from netmon.model.arrays import Bools, Floats
from netmon.model.errors import NetmonError
from netmon.model.knowledge import Knowledge
from netmon.model.recording import Recording

FEWEST_READINGS = 50
FEWEST_MOVES = 3
# A spike stands this many typical steps clear of both its neighbours.
_SPIKE = 8.0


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


def prepare(recording: Recording, knowledge: Knowledge) -> Signals:
    check_names(recording.names, knowledge)
    column = dict(zip(recording.names, np.ascontiguousarray(recording.values.T), strict=True))
    nodes = [name for name in recording.names if name not in knowledge.excitations.values()]
    left_out = {name: reason for name in nodes if (reason := why_unusable(column[name]))}
    names = tuple(name for name in nodes if name not in left_out)
    series = np.array([column[name] for name in names]).reshape(len(names), len(recording.values))
    missing = ~np.isfinite(series)
    series = hold_last(series, missing)
    missing |= _spikes(series)
    series = hold_last(series, missing)
    centre, scale = series.mean(axis=1), series.std(axis=1)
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
        raise NetmonError(f"there is no signal named {unknown[0]!r}; the signals are {listed}")


def why_unusable(values: Floats) -> str | None:
    present = values[np.isfinite(values)]
    if len(present) < FEWEST_READINGS:
        return f"only {len(present)} readings; {FEWEST_READINGS} are needed" if len(present) else "no readings"
    steps = np.diff(present)
    moves = np.count_nonzero(np.abs(steps) > 1e-12 * np.abs(present[1:]))
    if moves == 0:
        return f"constant at {present[0]:g}"
    if moves < FEWEST_MOVES:
        return f"moved only {'once' if moves == 1 else 'twice'}, too little to judge"
    if np.ptp(steps) <= 1e-6 * np.abs(steps[0]):
        return "counts at a fixed rate, like a clock"
    return None


def hold_last(series: Floats, missing: Bools) -> Floats:
    """Fill each gap with the reading before it, which lets nothing of the future in; a leading gap with the first."""
    if not missing.any():
        return series
    filled = series.copy()
    for row in np.flatnonzero(missing.any(axis=1)):
        read_at = np.where(missing[row], np.argmin(missing[row]), np.arange(series.shape[1]))
        filled[row] = series[row, np.maximum.accumulate(read_at)]
    return filled


def _spikes(series: Floats) -> Bools:
    """Lone readings far from both neighbours. An on/off signal has no typical step, and so no spikes."""
    steps = np.diff(series)
    sizes = np.abs(steps)
    spikes = np.zeros(series.shape, bool)
    if series.size:
        rank = int(0.9 * sizes.shape[1])
        typical = np.partition(sizes, rank, axis=1)[:, rank, None] / 1.645
        far = (sizes > _SPIKE * typical) & (typical > 0)
        spikes[:, 1:-1] = far[:, :-1] & far[:, 1:] & (steps[:, :-1] * steps[:, 1:] < 0)
        # Where most far steps last, as a setpoint's do, those that return at once are real too.
        spikes &= (4 * spikes.sum(axis=1) > far.sum(axis=1))[:, None]
    return spikes
