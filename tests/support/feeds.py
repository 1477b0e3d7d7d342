"""Rows of a plant as the readings that a broker would deliver, and those back to rows."""

from dataclasses import dataclass, replace

import numpy as np

from netmon.model.reading import Reading
from netmon.model.recording import Recording
from netmon.monitor.align import Aligner

START = 1_790_000_000.0


@dataclass
class Feed:
    """Rows × signals of what is sent, for a test to spoil. At first, each signal is a device of its own."""

    names: list
    values: np.ndarray
    stamps: np.ndarray
    arrivals: np.ndarray
    sent: np.ndarray
    devices: list
    stamped: np.ndarray
    on_change: bool = False

    @classmethod
    def of(cls, values, names=None, period=1.0):
        rows, signals = values.shape
        names = list(names or (f"s{column}" for column in range(signals)))
        stamps = START + period * np.arange(rows)[:, None] + np.zeros(signals)
        arrivals = stamps + 0.02 + 1e-4 * np.arange(signals)
        return cls(
            names, values.copy(), stamps, arrivals, np.ones(values.shape, bool), names[:], np.ones(signals, bool)
        )

    def hurried(self, speed):
        return replace(self, arrivals=START + 86_400 + (self.arrivals - START) / speed)

    def messages(self):
        """(arrival, reading), in order of arrival."""
        rows, columns = np.nonzero(self.sent)
        order = np.argsort(self.arrivals[self.sent], kind="stable")
        return [
            (
                float(self.arrivals[r, c]),
                Reading(
                    self.names[c],
                    float(self.values[r, c]),
                    float(self.stamps[r, c]),
                    bool(self.stamped[c]),
                    self.devices[c],
                    self.on_change,
                ),
            )
            for r, c in zip(rows[order].tolist(), columns[order].tolist(), strict=True)
        ]


def run(aligner, messages, take_every=500, flush=True):
    blocks = []
    for count, (arrival, reading) in enumerate(messages):
        aligner.add([reading], arrival)
        if count % take_every == 0:
            blocks += aligner.take()
    return blocks + (aligner.flush() if flush else aligner.take())


def joined(blocks, names=None):
    """One recording, with a missing row for each that is skipped, or 100 where time jumps further or back."""
    names, period, parts = tuple(names or blocks[-1].names), blocks[0].period, []
    expected = blocks[0].start
    for block in blocks:
        skipped = round((block.start - expected) / period)
        parts.append(np.full((skipped if 0 <= skipped < 10_000 else 100, len(names)), np.nan))
        part = np.full((len(block.values), len(names)), np.nan)
        part[:, [names.index(name) for name in block.names]] = block.values
        parts.append(part)
        expected = block.time_of(len(block.values))
    return Recording(names, np.vstack(parts), period, blocks[0].start)


def aligned(feed, period=1.0):
    aligner = Aligner(period)
    return joined(run(aligner, feed.messages()), feed.names), aligner


def beyond_deadband(values, deadbands):
    """Where a device that reports by exception would send."""
    sent, last = np.zeros(values.shape, bool), np.full(values.shape[1], np.inf)
    for row, value in enumerate(values):
        sent[row] = np.abs(value - last) > deadbands
        last = np.where(sent[row], value, last)
    return sent
