"""What silence means: how soon the loss of each link would be noticed, or why it would not be."""

from netmon.monitor.changes.screen import LONGEST
from netmon.monitor.learning.baseline import BLOCK, Watched

FALLEN, RECOVERED = 0.5, 0.75  # of the share of links that were watched when they were learned


def rows_to_notice(link: Watched, energy: float, bar: float) -> float | None:
    """After n rows a lost link has 1 / (2 / (n · energy) + 2 · gain_variance) nats against it. When is that the bar?"""
    needed = 2 * (bar - _HEAD_START) * link.loss_inflation
    room = 1 / max(needed, 1.0) - link.gain_variance
    # A strong link's loss is told apart from mere noise no faster than the logarithm of its energy allows.
    rate = energy / (1 + energy / 2)
    if room * rate * LONGEST <= 1:
        return None
    return 2 * BLOCK + 1 / (room * rate)


# Nats that a test gets from the many rows at which a change could have begun, less what the other hypotheses cost.
_HEAD_START = 1.0
