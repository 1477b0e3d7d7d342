"""Find the signals that move together within one row, from the partial correlations of their innovations."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from netmon.identify.priors import Edge
from netmon.model.arrays import Floats

# Sampling leaves a faint coupling along every fast link; it is not worth a line in the graph.
_LEAST_STRENGTH = 0.05
_MOST_NEIGHBOURS = 6
# Keeps exact copies invertible.
_RIDGE = 1e-3


class Coupling(NamedTuple):
    strength: float  # the squared partial correlation
    correlation: float  # the plain one


def find_couplings(innovations: Floats) -> dict[Edge, Coupling]:
    """Pairs, the lower number first, each of which picks the other to explain its own innovations of unit energy."""
    count, rows = innovations.shape
    single = innovations.astype(np.float32)
    correlations = single @ single.T
    least = max(_LEAST_STRENGTH, (2 * np.log(count) + 16) / rows)
    near = [_neighbours(correlations, j, least) for j in range(count)]
    return {
        (i, j): Coupling(min(strength, near[j][i]), float(correlations[i, j]))
        for i in range(count)
        for j, strength in near[i].items()
        if i < j and i in near[j]
    }


def _neighbours(correlations: NDArray[np.float32], signal: int, least: float) -> dict[int, float]:
    """Stepwise regression of one signal's innovations on the others'."""
    chosen: dict[int, float] = {}
    if np.count_nonzero(correlations[signal] ** 2 > least) < 2:
        return chosen
    for _ in range(_MOST_NEIGHBOURS):
        picked = list(chosen)
        across = correlations[picked].astype(float)
        weights = np.linalg.solve(across[:, picked] + _RIDGE * np.eye(len(picked)), across)
        left = 1 + _RIDGE - (weights * across).sum(axis=0)
        partial = (correlations[signal] - across[:, signal] @ weights) ** 2 / (left * left[signal])
        partial[[signal, *picked]] = 0
        if partial.max() < least:
            break
        members = [signal, *picked, int(partial.argmax())]
        precision = np.linalg.inv(correlations[np.ix_(members, members)] + _RIDGE * np.eye(len(members)))
        strengths = precision[0] ** 2 / (precision[0, 0] * precision.diagonal())
        chosen = {
            k: float(strength) for k, strength in zip(members[1:], strengths[1:], strict=True) if strength >= least
        }
    return chosen
