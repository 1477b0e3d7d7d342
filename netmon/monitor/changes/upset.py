"""A plant far from where it was learned. Its models are then extrapolating, and an alert takes more evidence."""

import numpy as np

from netmon.model.arrays import Floats
from netmon.monitor.changes.look import Finding
from netmon.monitor.learning.baseline import Baseline, Model
from netmon.monitor.window import Window

_ROWS, _LONG = 32, 256
_FOR_THROUGHPUT = 10.0
_DISPLACED = 1.5  # standard deviations
_USUAL_SHARE = 0.1
# The evidence needed grows by this many times itself if all the neighbours, or all the sources, are out of range.
_FOR_NEIGHBOURS, _FOR_SOURCES = 8.0, 4.0


def sternness(finding: Finding, model: Model, near: list[str], window: Window, baseline: Baseline, row: int) -> float:
    """How many times the usual evidence a finding needs. `near` are the signals around its target."""
    onset = row - finding.likeliest_ago
    # A cause begins while its neighbours are still in range, and its effects only once they have left.
    # The link's own two ends may have moved for reasons of their own.
    left = (_outside(near, window, baseline, onset - _ROWS, onset).sum() - 2) / len(near)
    stern = 1 + _FOR_NEIGHBOURS * max(0.0, left - _USUAL_SHARE)
    # Nor does a change in a link take its source out of range, unless the target acts back on it.
    others = {source: baseline.model_like(source, model) for source in finding.sources}
    one_way = [source for source, other in others.items() if not (other and other.weights_of(model.target))]
    if one_way and not finding.among_flows and (finding.outcome == "appeared" or len(one_way) > 1):
        stern += _FOR_SOURCES * _outside(one_way, window, baseline, onset, row).mean()
    # A new throughput moves every head, and a pipe's gain goes with the square root of its head.
    if finding.outcome == "changed" and finding.sources[0] in baseline.pipes(model) and -0.65 < finding.size < 1.5:
        stern += _FOR_THROUGHPUT * _throughput_moved(near, window, baseline, onset, row)
    return float(stern)


def is_displaced(ends: list[str], window: Window, baseline: Baseline, start: int, stop: int) -> bool:
    """Over these rows, is a signal far from its usual mean, or is the head between two?"""
    profiles = [baseline.profiles[name] for name in ends]
    shifts = window.stretch(ends, start, stop).held.mean(axis=1) - np.array([profile.centre for profile in profiles])
    scales = np.array([profile.scale for profile in profiles])
    head = len(ends) == 2 and baseline.share_units(*ends) and abs(shifts[0] - shifts[1]) > scales.min()
    return bool(head or (np.abs(shifts) > _DISPLACED * scales).any())


def _throughput_moved(near: list[str], window: Window, baseline: Baseline, start: int, stop: int) -> bool:
    """Has a signal that nothing drives been far from its usual mean?"""
    driven = {model.target for model in baseline.models.values() if model.watched}
    for name in set(near) - driven:
        (held,), profile = window.stretch([name], min(start, stop - _LONG), stop).held, baseline.profiles[name]
        if abs(np.mean(held) - profile.centre) > 0.8 * profile.scale:
            return True
    return False


def _outside(names: list[str], window: Window, baseline: Baseline, start: int, stop: int) -> Floats:
    """For each signal, the share of these rows in which it was outside the range that it was learned in."""
    held = window.stretch(names, start, stop).held
    low, high = np.array([(baseline.profiles[name].low, baseline.profiles[name].high) for name in names]).T[..., None]
    return ((held < low) | (held > high)).mean(axis=1)
