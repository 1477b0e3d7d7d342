"""Readings, as they come, to rows on a regular grid of plant time."""

from netmon.monitor.align.aligner import Aligner
from netmon.monitor.align.period import choose_period, typical_interval

__all__ = ["Aligner", "choose_period", "typical_interval"]
