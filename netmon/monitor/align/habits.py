"""How each signal reports, and so which row a reading belongs to and how long its value stands."""

import numpy as np

from netmon.model.arrays import Bools, Floats, Ints

# One record per signal. Lengths of time are in rows.
HABIT = np.dtype(
    [
        ("value", float),  # of its last reading
        ("age", float),  # of its last reading
        ("phase", float),  # where within a row its readings come; NaN until they show it
        ("gaps", float),  # how many gaps between its readings were seen
        ("usual", float),  # gap
        ("longest", float),  # gap
        ("seen", float),  # the fading total of its gaps
        ("uneven", float),  # the part of that total in gaps unlike the usual one
        ("deadband", float),  # 1 where small changes are never reported
    ]
)
UNKNOWN = np.array((np.nan, np.nan, np.nan, 0, 1, 1, 0, 0, 0), dtype=HABIT)

MAX_PHASE = 1.35
_ENOUGH_GAPS = 8
_TALKATIVE_GAPS = 50  # with fewer, as of a setpoint, no silence is long enough to mean that a device is dead
_MEMORY = 2000  # rows
_GAP_WEIGHT = 16  # no gap counts for more rows, so one outage does not make a periodic signal look irregular


def common_phase(habits: np.ndarray) -> float:
    known = habits["phase"][np.isfinite(habits["phase"])]
    return float(np.median(known)) if known.size else 0.0


def phases(habits: np.ndarray) -> Floats:
    return np.nan_to_num(habits["phase"], nan=common_phase(habits))


def mean_phase(offsets: Floats, columns: Ints, signals: int) -> Floats:
    """Each signal's circular mean of `offsets` from the grid, or NaN where they do not cluster."""
    angle, count = 2 * np.pi * offsets, np.bincount(columns, minlength=signals)
    sine, cosine = (np.bincount(columns, part, signals) for part in (np.sin(angle), np.cos(angle)))
    clustered = (count >= 3) & (np.hypot(sine, cosine) > 0.3 * count + 0.7 * np.sqrt(count))
    return np.where(clustered, np.arctan2(sine, cosine) / (2 * np.pi), np.nan)


def follow_phases(habits: np.ndarray, offsets: Floats) -> None:
    """Moves each phase after its readings. Signals that drift together slip a row together, and never slip back."""
    rows, columns = np.nonzero(np.isfinite(offsets))
    moved = phases(habits) + mean_phase(offsets[rows, columns], columns, len(habits))
    phase = habits["phase"]
    np.copyto(phase, moved, where=np.isfinite(moved))
    if abs(centre := common_phase(habits)) > 0.6:
        phase -= round(centre)
    apart = phase - common_phase(habits)
    phase -= np.where(np.abs(apart) > 0.75, np.round(apart), 0)
    np.clip(phase, -MAX_PHASE, MAX_PHASE, out=phase)


def learn_cadence(habits: np.ndarray, gaps: Floats, changes: Floats) -> None:
    """Takes in rows × signals of the gap before each reading and of its change in value, NaN where there is none."""
    count = np.isfinite(gaps).sum(axis=0)
    ordered, signals = np.sort(gaps, axis=0), np.arange(len(habits))
    median, longest = ordered[(count - 1) // 2, signals], ordered[count - 1, signals]
    usual = np.where(count >= 3, median, habits["usual"])
    even = np.abs(gaps - usual) <= np.where(usual > 1, np.maximum(0.25 * usual, 1), 0)
    weight = np.minimum(np.nan_to_num(gaps), _GAP_WEIGHT)
    fade = np.exp(-weight.sum(axis=0) / _MEMORY)
    habits["seen"] = fade * habits["seen"] + weight.sum(axis=0)
    habits["uneven"] = fade * habits["uneven"] + (weight * ~even).sum(axis=0)
    habits["usual"] = np.where(count > 0, median, usual)
    most = np.where(habits["gaps"] >= _ENOUGH_GAPS, 4 * habits["longest"], np.inf)  # an outage is no habit
    habits["longest"] = np.fmax(fade * habits["longest"], np.minimum(longest, most))
    habits["gaps"] += count

    # Without a deadband, the least of n changes is about their mean over n.
    sized = even & np.isfinite(changes)
    n = sized.sum(axis=0)
    least, total = changes.min(axis=0, where=sized, initial=np.finfo("f4").max), changes.sum(axis=0, where=sized)
    habits["deadband"] = np.where(n >= 32, least * n * n > 10 * total, habits["deadband"])


def standing(habits: np.ndarray, ages: Floats, devices: Ints, on_change: Bools) -> Bools:
    """Where a value of the given age (rows × signals) still stands, so that silence means no change.

    A periodic signal is unknown between its readings. Any other stands while its device, and the plant, is heard from.
    """
    even = (habits["gaps"] >= _ENOUGH_GAPS) & (habits["uneven"] < 0.25 * habits["seen"])
    periodic = even & (habits["deadband"] == 0) & ~on_change
    known = periodic | (habits["gaps"] >= _TALKATIVE_GAPS)
    if periodic.all() or not known.any():
        return ~periodic
    heard = known & (ages <= np.where(periodic, 10 * habits["usual"], np.maximum(5 * habits["longest"], 20)))
    order = np.argsort(devices, kind="stable")
    _, firsts, group = np.unique(devices[order], return_index=True, return_inverse=True)
    silent = np.logical_or.reduceat(known[order], firsts) & ~np.logical_or.reduceat(heard[:, order], firsts, axis=1)
    dead = silent[:, group[np.argsort(order)]] & ~on_change
    return ~periodic & ~dead & heard.any(axis=1, keepdims=True)
