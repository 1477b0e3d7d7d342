"""The first search for some targets' sources, which is most of a fit's work and needs nothing from other targets."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from netmon.identify.design import Design
from netmon.identify.kernels import Dictionary
from netmon.identify.screening import shortlists
from netmon.identify.search import Selection, Task, select
from netmon.identify.threads import one_blas_thread
from netmon.model.arrays import Bools, Floats

_SCREENINGS = 4
_NEW_AT_ONCE = 4
_TARGETS_AT_ONCE = 32
_FEWEST_ROWS = 0.25  # as a share of the target's own


class Target(NamedTuple):
    own: int  # its channel
    barred: frozenset[int] | None  # the signals that may not drive it; None for all
    required: frozenset[int]
    start: Mapping[int, Floats]  # the channels that an earlier fit chose, and their priors; may be empty


class Window(NamedTuple):
    """What all targets' searches share."""

    design: Design
    book: Dictionary
    signals: int
    log_odds: float
    whitened: NDArray[np.float32] | None  # for screening; None where all pairs are weighed


def discover(window: Window, targets: Sequence[Target]) -> list[tuple[Selection, Floats]]:
    """Each target's selection and residuals."""
    results = []
    with one_blas_thread():
        for first in range(0, len(targets), _TARGETS_AT_ONCE):
            results += _Discovery(window, targets[first : first + _TARGETS_AT_ONCE]).run()
    return results


class _Discovery:
    def __init__(self, window: Window, targets: Sequence[Target]) -> None:
        self.window, self.targets = window, targets
        self.found: dict[int, Selection] = {}
        self.residuals: dict[int, Floats] = {}

    def run(self) -> list[tuple[Selection, Floats]]:
        if self.window.whitened is None:
            self._search(
                {place: self._allowed(place, range(self.window.signals)) for place in range(len(self.targets))}
            )
        else:
            self._screen_and_search(self.window.whitened)
        # Only the chosen sources' gaps need cost any rows.
        rows = {place: self._rows(place, found.sources, 1.0) for place, found in self.found.items()}
        changed = {place: each for place, each in rows.items() if not np.array_equal(each, self.found[place].usable)}
        self._search({place: list(self.found[place].log_bayes_factors) for place in changed}, changed)
        return [(self.found[place], self.residuals[place]) for place in range(len(self.targets))]

    def _screen_and_search(self, whitened: NDArray[np.float32]) -> None:
        """Search among the signals that the residual follows, and screen again whenever it has changed."""
        tried: list[set[int]] = [set() for _ in self.targets]
        moving = list(range(len(self.targets)))
        self._search({place: self._allowed(place, list(t.start)) for place, t in enumerate(self.targets) if t.start})
        left = np.array([self.residuals.get(place, whitened[t.own]) for place, t in enumerate(self.targets)], float)
        for _ in range(_SCREENINGS):
            offers = {}
            for place, listed in zip(moving, shortlists(whitened, left, self.window.design.basis.span), strict=True):
                new = [k for k in self._allowed(place, listed) if k not in tried[place]][:_NEW_AT_ONCE]
                tried[place].update(new)
                if new or place not in self.found:
                    offers[place] = [*self._sources(place), *new]
            before = {place: self._sources(place) for place in offers}
            self._search(offers)
            moving = [place for place in offers if self._sources(place) != before[place]]
            if not moving:
                break
            left = np.array([self.residuals[place] for place in moving])

    def _sources(self, place: int) -> list[int]:
        return self.found[place].sources if place in self.found else []

    def _allowed(self, place: int, signals: Sequence[int]) -> list[int]:
        barred = self.targets[place].barred
        return [] if barred is None else [k for k in signals if k < self.window.signals and k not in barred]

    def _rows(self, place: int, signals: list[int], at_most: float) -> Bools:
        """The target's rows less the signals' gaps, in which others would stand in for them.

        The gaps stay in if too little would be left, or more than the share `at_most`.
        """
        own = self.targets[place].own
        alone, together = (self.window.design.usable_rows(channels) for channels in ([own], [own, *signals]))
        share = int(np.count_nonzero(together)) / max(int(np.count_nonzero(alone)), 1)
        return together if _FEWEST_ROWS < share <= at_most else alone

    def _search(self, offers: dict[int, list[int]], rows: dict[int, Bools] | None = None) -> None:
        design = self.window.design
        tasks = [
            Task(
                self.targets[place].own,
                dict.fromkeys(signals, self.window.log_odds) | dict.fromkeys(self.targets[place].required, np.inf),
                rows[place] if rows else self._rows(place, signals, 0.9),
                self.found[place].priors if place in self.found else self.targets[place].start,
            )
            for place, signals in offers.items()
        ]
        for place, found in zip(offers, select(design, self.window.book, tasks), strict=True):
            self.found[place] = found
            self.residuals[place] = design.residuals(found.channels, found.weights, found.usable)
