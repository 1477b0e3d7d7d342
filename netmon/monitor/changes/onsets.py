"""The rows at which a look allows a change to have begun."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from netmon.model.arrays import Floats, Ints
from netmon.monitor.learning.baseline import BLOCK

_GRID = BLOCK * np.array([1, 2, 3, 4, 6, 8, 11, 15, 20, 27, 36, 48, 64, 85, 112, 148, 196, 256])
_SHARP_ROWS = 3  # that an onset found in the data stands for


@dataclass(frozen=True, eq=False)
class Onsets:
    ago: Ints  # rising
    log_rows: Floats  # how many rows each stands for

    @classmethod
    def reaching(cls, rows: int) -> "Onsets":
        ago = _GRID[: np.searchsorted(_GRID, rows) + 1]
        return cls(ago, np.log(np.diff(ago, prepend=0)))

    @property
    def reach(self) -> int:
        return int(self.ago[-1])

    def with_sharp(self, found: Iterable[int]) -> "Onsets":
        """A valve's first moments can say more than all the rest, and the grid is too coarse to catch them."""
        extra = sorted({ago for ago in found if BLOCK < ago < self.reach} - set(self.ago.tolist()))
        order = np.argsort(ago := np.array([*self.ago, *extra]))
        return Onsets(ago[order], np.r_[self.log_rows, np.full(len(extra), np.log(_SHARP_ROWS))][order])

    def total(self, evidence: Floats) -> float:
        """The log of the Bayes factors' sum over every row at which the change could have begun."""
        return float(log_sum(evidence + self.log_rows))

    def likeliest(self, evidence: Floats) -> int:
        return int(np.argmax(evidence + self.log_rows))

    def expected(self, evidence: Floats) -> int:
        return round(float(np.exp(evidence + self.log_rows - self.total(evidence)) @ self.ago))


def running_fit(directions: Floats, residuals: Floats, weights: Floats, reach: int) -> tuple[Floats, Floats, Floats]:
    """Over the last 1 to `reach` rows: each direction's Σur and Σu² about their means, and what an offset explains."""
    w, u, r = weights[: -reach - 1 : -1], directions[:, : -reach - 1 : -1], residuals[: -reach - 1 : -1]
    r = r - weights[:-reach] @ residuals[:-reach] / (weights[:-reach].sum() + 1e-9)
    u = u - u[:, :1]
    weighted = w * u
    count, offset, total = np.cumsum(w) + 1e-9, np.cumsum(w * r), np.cumsum(weighted, axis=1)
    pull = np.cumsum(weighted * r, axis=1) - total * (offset / count)
    energy = np.cumsum(weighted * u, axis=1) - total**2 / count
    return pull, np.maximum(energy, 0), offset**2 / (count + 1)


def sharpest(directions: Floats, residuals: Floats, weights: Floats, reach: int) -> list[int]:
    """How many rows ago the two likeliest directions, each with an offset, would best begin to explain the residual."""
    pull, energy, by_offset = running_fit(directions, residuals, weights, reach)
    size = np.clip(pull / (energy + 1e-9), 0, 2)
    explained = size * (2 * pull - size * energy) + by_offset
    return (explained.argmax(axis=1)[np.argsort(-explained.max(axis=1))[:2]] + 1).tolist()


def log_sum(values: Floats, axis: int = 0) -> Floats:
    return np.logaddexp.reduce(values, axis=axis)
