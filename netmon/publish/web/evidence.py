"""Each link's evidence for a change, over time, in fixed memory."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from netmon.model.knowledge import Pair
from netmon.model.snapshot import Snapshot

POINTS = 400
ROWS_APART = 5


class EvidenceLog:
    def __init__(self) -> None:
        # Points share one table of places for as long as the links stay the same.
        self._points: deque[tuple[float, dict[Pair, int], NDArray[np.float32]]] = deque(maxlen=POINTS)
        self._places: dict[Pair, int] = {}
        self._rows = -ROWS_APART

    def observe(self, snapshot: Snapshot) -> None:
        if snapshot.time is None or not snapshot.links or abs(snapshot.rows - self._rows) < ROWS_APART:
            return
        self._rows = snapshot.rows
        places = {(link.source, link.target): place for place, link in enumerate(snapshot.links)}
        if places != self._places:
            self._places = places
        evidence = np.array([link.evidence for link in snapshot.links], dtype=np.float32)
        self._points.append((snapshot.time, self._places, evidence))

    def of(self, pair: Pair) -> dict[str, list[float]]:
        points = [(time, float(values[places[pair]])) for time, places, values in self._points if pair in places]
        return {"times": [time for time, _ in points], "values": [round(value, 2) for _, value in points]}
