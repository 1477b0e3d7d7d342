"""Routine switching: a link that goes when its valve reads shut is a state of the plant, and no alert.

A switched signal has one model for each way in which its switches stand. The switches are given as gates, found in the
rows learned from, or found the first time that a change begins with a switch moving.
"""

from collections.abc import Sequence

import numpy as np

from netmon.model.arrays import Bools
from netmon.model.knowledge import Knowledge
from netmon.monitor.changes.scene import Scene
from netmon.monitor.changes.screen import Subject
from netmon.monitor.changes.verdict import Verdict
from netmon.monitor.changes.watch import build_screen
from netmon.monitor.config import MonitorConfig
from netmon.monitor.learning.baseline import BLOCK, Baseline, Lesson, Model, Position, Regime, Switch, rows_in_regime
from netmon.monitor.learning.profile import Profile
from netmon.monitor.window import Window

_SHORTEST_STAY = 100  # a signal that flips more often than this is an input, and no switch
_LIKELY = 25.0  # χ² for a link to differ between a switch's two sides
_COST_OF_AN_INPUT = 3.0  # nats that fitting its weights gains by chance
_APART = 0.4  # and by this share of its gain
_PLAUSIBLE = 6.0  # nats
_STOPPED = 0.02  # of its usual value, below which a pump is off
RECOVERY = 1000  # rows after a switch in which the plant may be on its way to another operating point


def given_switches(config: MonitorConfig, name: str) -> tuple[Switch, ...]:
    info = config.signals.get(name)
    area = info.area if info else ""
    return tuple(
        (gate.signal, gate.threshold)
        for gate in config.gates
        if gate.signal != name and (any(name in link for link in gate.links) or (area and area == gate.area))
    )


def switches_of(model: Model) -> tuple[Switch, ...]:
    return tuple((position.signal, position.threshold) for position in model.regime)


def regimes_in(window: Window, switches: Sequence[Switch], start: int, stop: int, fewest: int) -> list[Regime]:
    """Those that held for at least `fewest` of these rows."""
    if not switches:
        return [()]
    if not all(name in window.columns for name, _ in switches):
        return []
    sides, counts = np.unique(_sides(window, switches, start, stop), axis=1, return_counts=True)
    regimes = (_regime(switches, side) for side in sides.T[counts >= fewest])
    return [regime for regime in regimes if rows_in_regime(window, regime, start, stop).sum() >= fewest]


def find_switches(models: list[Model], window: Window, baseline: Baseline, knowledge: Knowledge) -> dict[str, Switch]:
    """For each signal whose links seem to differ between the two sides of an on/off signal: that switch."""
    rows = (window.end - 1) // BLOCK * BLOCK
    if not (switches := _on_off_signals(window, 0, rows)):
        return {}
    screen = build_screen(baseline, (Subject(model, model.weights, {}, 0) for model in models), knowledge)
    if not screen.links:
        return {}
    sums = screen.sums(window, 0, rows)
    blocks, changes, variances = np.diff(sums.running), [], []
    for above in (False, True):
        sides = [rows_in_regime(window, (Position(*switch, above),), 0, rows) for switch in switches]
        w, r, _, _, u, ur, uu = blocks @ np.reshape(sides, (len(switches), -1, BLOCK)).all(axis=2).T
        energy = np.maximum(uu - u * u / (w + 1e-9), 1e-6)
        changes.append((ur - u * r / (w + 1e-9)) / energy)
        variances.append(1 / energy)
    apart = np.abs(changes[0] - changes[1])
    scores = (apart**2 / (variances[0] + variances[1]) * (apart > _APART)).reshape(len(screen.links), 3, -1).max(axis=1)
    # A model that was fitted across both sides hides much, but it is apt to lean on the switch itself.
    scores += _LIKELY * np.array(
        [
            [
                (name, False) in screen.subjects[k].weights or (name, True) in screen.subjects[k].weights
                for name, _ in switches
            ]
            for k, _ in screen.links
        ]
    )
    found: dict[str, Switch] = {}
    for link, switch in sorted(zip(*np.nonzero(scores > _LIKELY), strict=True), key=lambda at: scores[at]):
        model = screen.subjects[screen.links[link][0]].model
        if switches[switch][0] not in (model.target, *(position.signal for position in model.regime)):
            found[model.target] = switches[switch]
    return found


def is_worth_splitting(whole: list[Model], split: list[Model], window: Window, baseline: Baseline) -> bool:
    """Do the models for each side of a further switch predict their rows better than those that ignore it?"""
    rows, gained = (window.end - 1) // BLOCK * BLOCK, 0.0
    for model in split:
        for before in (each for each in whole if set(each.regime) <= set(model.regime)):
            old, new = (Scene(window, baseline, Subject(m, m.weights, {}, 0), (), 0, rows) for m in (before, model))
            shared = old.usable & new.usable
            if shared.sum() > 1:
                ratio = (np.std(old.residuals[shared]) * before.noise + 1e-300) / (
                    np.std(new.residuals[shared]) * model.noise + 1e-300
                )
                gained += shared.sum() * np.log(ratio) - _COST_OF_AN_INPUT * len(model.weights)
    return gained > _LIKELY


def explaining_position(verdict: Verdict, window: Window, baseline: Baseline, row: int) -> Position | None:
    """Where a switch stood before it moved and brought this change about, if one did."""
    model, finding, known = verdict.model, verdict.finding, switches_of(verdict.model)
    for switch in _stopped_pumps(window, baseline, row):
        if switch not in known and model.target in baseline.downstream([switch[0]]):
            return Position(*switch, above=True)
    # How much less likely the change is to have begun at each row than at its likeliest.
    ago = np.arange(finding.onsets.reach + 2 * BLOCK, 0, -1)
    shortfall = finding.evidence.max() - np.interp(ago, finding.onsets.ago, finding.evidence)
    shortfall[np.abs(row - ago - verdict.onset) < 2 * BLOCK + (row - verdict.onset) // 3] = 0.0
    timely = {}
    for switch in {*known, *_on_off_signals(window, row - len(ago) - RECOVERY, row)}:
        (side,) = _sides(window, [switch], row - len(ago) - 1, row)
        flips = np.flatnonzero((side[1:] != side[:-1]) & (shortfall < max(_PLAUSIBLE, finding.evidence.max() / 4)))
        if len(flips) and switch[0] not in (model.target, *finding.sources):
            # If a switch that is known to matter has moved, the model for its new side is wrong: a valve is stuck.
            if switch in known:
                return None
            if verdict.outcome == "changed" or not _was_tried(switch, baseline.lessons[model.lesson]):
                flip = flips[np.argmin(shortfall[flips])]
                timely[Position(*switch, above=bool(side[flip]))] = shortfall[flip]
    return min(sorted(timely), key=timely.__getitem__, default=None)


def _was_tried(switch: Switch, lesson: Lesson) -> bool:
    """Did it stand on both sides for long enough, while a model was learned, to have shown that it matters?"""
    values = lesson.values[:, lesson.names.index(switch[0])] if switch[0] in lesson.names else np.empty(0)
    return bool(min(np.sum(values > switch[1]), np.sum(values <= switch[1])) > len(values) / 4)


def is_recovering(verdict: Verdict, window: Window, baseline: Baseline, row: int) -> bool:
    """Is the link outside the range that it was learned in, because something upstream was switched a while ago?"""
    ends = [verdict.model.target, *verdict.finding.sources]
    held = window.stretch(ends, verdict.onset, row).held
    if not any(baseline.profiles[name].is_exceeded(values) for name, values in zip(ends, held, strict=True)):
        return False
    switched: dict[Switch, set[str]] = {}
    for model in baseline.models.values():
        for switch in switches_of(model):
            switched.setdefault(switch, set()).add(model.target)
    for earlier in range(row - RECOVERY, row, RECOVERY // 16):
        switched |= {switch: {switch[0]} for switch in _stopped_pumps(window, baseline, earlier)}
    moved = [switch for switch in switched if np.ptp(_sides(window, [switch], row - RECOVERY, row).astype(int))]
    # A link's own valve, stuck, is what puts it out of range.
    if verdict.outcome != "changed":
        moved = [switch for switch in moved if switch[0] in switched[switch]]
    return ends[0] in baseline.downstream(name for switch in moved for name in switched[switch])


def is_off(profile: Profile, value: float) -> bool:
    return abs(value) <= _STOPPED * abs(profile.centre)


def _stopped_pumps(window: Window, baseline: Baseline, row: int) -> list[Switch]:
    """Signals at zero that never were while learning. A driven one that is at zero all alone has failed instead."""
    names = [name for name, profile in baseline.profiles.items() if profile.low > _STOPPED * profile.centre > 0]
    now = window.stretch(names, row - 1, row)
    stopped = [name for name, (value,) in zip(names, now.held, strict=True) if is_off(baseline.profiles[name], value)]
    driven = {model.target for model in baseline.models.values() if model.watched}
    return [(n, _STOPPED * baseline.profiles[n].centre) for n in stopped if len(stopped) > 1 or n not in driven]


def _on_off_signals(window: Window, start: int, stop: int) -> list[Switch]:
    """Those that took just two values in these rows, one of them zero, and stayed with each for a while."""
    held = window.stretch(window.names, start, stop).held
    low, high = np.fmin.reduce(held, axis=1, keepdims=True), np.fmax.reduce(held, axis=1, keepdims=True)
    flips = np.count_nonzero(np.abs(np.diff(held)) > 0, axis=1)
    slow = (flips > 0) & (flips * _SHORTEST_STAY <= stop - start) & ~((held > low) & (held < high)).any(axis=1)
    return [(window.names[k], float(high[k, 0]) / 2) for k in np.flatnonzero(slow & (low[:, 0] == 0))]


def _sides(window: Window, switches: Sequence[Switch], start: int, stop: int) -> Bools:
    return window.stretch([name for name, _ in switches], start, stop).held > [[limit] for _, limit in switches]


def _regime(switches: Sequence[Switch], sides: Bools) -> Regime:
    return tuple(sorted(Position(*switch, bool(above)) for switch, above in zip(switches, sides, strict=True)))
