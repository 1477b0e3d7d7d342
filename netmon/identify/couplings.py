"""Find the signals that move together within one row, from the partial correlations of their innovations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netmon.identify.priors import Edge
from netmon.identify.screening import unit_energy
from netmon.model.arrays import Bools, Floats

# Sampling leaves a faint coupling along every fast link; it is not worth a line in the graph.
LEAST_STRENGTH = 0.05
# A small cause shows only from its effect's side, once the larger causes are accounted for.
_CONVINCING_ALONE = 0.3
_CANDIDATES = 24
_MOST_NEIGHBOURS = 6
# Keeps exact copies invertible.
_RIDGE = 1e-3


class Coupling(NamedTuple):
    strength: float  # the squared partial correlation
    correlation: float  # the plain one


def find_couplings(innovations: Floats, usable: Sequence[Bools]) -> dict[Edge, Coupling]:
    """Pairs, the lower number first, that pick each other to explain their innovations, which have unit energy."""
    count, rows = innovations.shape
    single = innovations.astype(np.float32)
    correlations = single @ single.T
    least = max(LEAST_STRENGTH, (2 * np.log(count) + 16) / rows)
    near: list[dict[int, float]] = [{} for _ in range(count)]
    for j in np.flatnonzero((correlations**2 > least / 2).sum(axis=1) > 1).tolist():
        others = [k for k in np.argsort(-np.abs(correlations[j]))[:_CANDIDATES].tolist() if k != j]
        on_its_rows = unit_energy(innovations[[j, *others]] * usable[j])
        near[j] = {others[k - 1]: each for k, each in _neighbours(on_its_rows @ on_its_rows.T, least).items()}
    couplings = {}
    for i, j in sorted({(min(k, other), max(k, other)) for k in range(count) for other in near[k]}):
        strengths = [near[k][other] for k, other in ((i, j), (j, i)) if other in near[k]]
        if (convincing := max(strengths) > _CONVINCING_ALONE) or len(strengths) == 2:
            couplings[i, j] = Coupling(max(strengths) if convincing else min(strengths), float(correlations[i, j]))
    return couplings


def _neighbours(correlations: Floats, least: float) -> dict[int, float]:
    """Stepwise regression of the first signal on the others: each chosen one's squared partial correlation."""
    correlations = correlations + _RIDGE * np.eye(len(correlations))
    chosen: dict[int, float] = {}
    for _ in range(_MOST_NEIGHBOURS):
        picked = list(chosen)
        across = correlations[picked]
        left = correlations - across.T @ np.linalg.solve(across[:, picked], across)
        partial = left[0] ** 2 / (left[0, 0] * np.maximum(left.diagonal(), _RIDGE))
        partial[0] = 0
        if partial.max() < least:
            break
        members = [0, *picked, int(partial.argmax())]
        precision = np.linalg.inv(correlations[np.ix_(members, members)])
        strengths = precision[0] ** 2 / (precision[0, 0] * precision.diagonal())
        chosen = {k: float(each) for k, each in zip(members[1:], strengths[1:], strict=True) if each >= least}
    return chosen
