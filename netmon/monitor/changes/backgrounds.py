"""Everything that can disturb a residual while no link changes, and the evidence for a change in spite of it.

Each background is a set of regressors with Gaussian priors, so the marginal likelihood under it is a Schur complement
of one Gram matrix. Both "nothing changed" and each change are averaged over the backgrounds.
"""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from netmon.model.arrays import Bools, Floats, Ints
from netmon.monitor.changes.scene import Scene
from netmon.monitor.learning.baseline import BLOCK

LEVEL_ROWS = 256  # before an onset, these give the residual's level
# In nats: calm, a step, a step and a drift, a step and other dynamics, and all of those.
_RARITY = np.array([0.0, 4.0, 5.0, 7.0, 8.0])
_COSINES = 10
_JUMP = 5.0  # typical steps
_OWN_CHANGE = 0.3
WOBBLE = 0.12  # by this share, gains move with the operating point


@dataclass(frozen=True, eq=False)
class Evidence:
    """Backgrounds × onsets: the Gram matrix of the directions and then the residual, with the background taken out."""

    grams: Floats
    log_priors: Floats  # each background's rarity and Occam factor
    rows: Floats

    def of(self, means: Floats, frees: Floats, flows: Bools) -> Floats:
        """Backgrounds × onsets × hypotheses: log p(rows) if each adds (mean + z · free) @ directions, z ~ N(0, 1).

        A change of a flow is a change of load as well, so under the hypotheses marked in `flows` a step is no rarity.
        """
        left, cross, reach = self._products(means, frees)
        rows = self.rows[:, None]
        squares = left - cross**2 / (1 + reach)
        # The noise may have grown by any amount, but is never taken to be less than the baseline's.
        fit = np.where(squares < rows, squares, rows * (1 + np.log(np.maximum(squares, rows) / rows)))
        expected = (np.minimum(_RARITY, _RARITY[1]) - np.log(2))[:, None, None] * flows
        return self.log_priors[..., None] + expected - (fit + np.log1p(reach)) / 2

    def along(self, mean: Floats, free: Floats, background: int, onset: int) -> tuple[float, float]:
        """The least-squares estimate of one hypothesis's z, and its precision."""
        gram, left = self.grams[background, onset], np.r_[-mean, 1.0]
        pulled = free @ gram[:-1]
        reach = pulled[:-1] @ free + 1e-12
        return float(pulled @ left / reach), float(reach / max(1.0, left @ gram @ left / self.rows[onset]))

    def _products(self, means: Floats, frees: Floats) -> tuple[Floats, Floats, Floats]:
        left = np.c_[-means, np.ones(len(means))]
        free = np.c_[frees, np.zeros(len(frees))]
        forms = np.concatenate([a[:, :, None] * b[:, None] for a, b in ((left, left), (left, free), (free, free))])
        products = self.grams.reshape(-1, left.shape[1] ** 2) @ forms.reshape(len(forms), -1).T
        first, second, third = np.moveaxis(products.reshape(*self.grams.shape[:2], 3, -1), 2, 0)
        return first, second, np.maximum(third, 0)


def weigh_backgrounds(
    scene: Scene, directions: Floats, wobbles: Floats, onsets: Ints, inputs: Collection[str]
) -> Evidence:
    """`wobbles` are the combinations of `directions` whose size moves by itself."""
    weights, reach = scene.weights, int(onsets[-1])
    residuals = scene.residuals - weights @ scene.residuals / (weights.sum() + 1e-9)
    spread = float(np.sqrt(1 + weights @ residuals**2 / (weights.sum() + 1e-9)))
    ones = np.ones((1, len(weights)))
    always = np.concatenate([scene.errors, 10 * spread * ones])
    steps = np.concatenate([ones, _step(residuals, weights, reach)]) * spread
    steps = np.concatenate([steps, *_jumps(scene, reach, inputs)])
    drifts, dynamics = _drifts(residuals, weights, reach), _dynamics(scene, residuals)
    columns = np.concatenate([always, steps, drifts, dynamics, WOBBLE * wobbles @ directions, directions, [residuals]])

    weighted = columns[:, -reach:] * np.sqrt(weights[-reach:])
    parts = [weighted[:, reach - far : reach - near] for near, far in pairwise([0, *onsets])]
    grams = np.cumsum([part @ part.T for part in parts], axis=0)
    # The rows before each onset enter as one observation of the level.
    ago = np.arange(len(weights), 0, -1)
    before = weights * ((ago > onsets[:, None]) & (ago <= onsets[:, None] + LEVEL_ROWS))
    level = before @ columns.T / np.sqrt(before.sum(axis=1, keepdims=True) + 1e-9)
    level[:, len(always) : -1] = 0.0
    grams += level[:, :, None] * level[:, None]
    diagonal = np.einsum("hii->hi", grams)
    diagonal += 1e-10 * diagonal + 1e-9

    calm, calm_cost = _account_for(grams, len(always))
    stepped, step_cost = _account_for(calm, len(steps))
    drifting, drift_cost = _account_for(stepped, len(drifts))
    loose = len(dynamics) + len(wobbles)
    moving, moving_cost = _account_for(stepped[:, len(drifts) :, len(drifts) :], loose)
    wild, wild_cost = _account_for(drifting, loose)
    kept = np.s_[:, -len(directions) - 1 :, -len(directions) - 1 :]
    costs = [
        0 * step_cost,
        step_cost,
        step_cost + drift_cost,
        step_cost + moving_cost,
        step_cost + drift_cost + wild_cost,
    ]
    return Evidence(
        grams=np.array([gram[kept] for gram in (calm, stepped, drifting, moving, wild)]),
        log_priors=-np.array(costs) - calm_cost - _RARITY[:, None],
        rows=np.cumsum(scene.usable[::-1], dtype=float)[onsets - 1] + 1,
    )


def _account_for(grams: Floats, count: int) -> tuple[Floats, Floats]:
    """Integrate out the first columns, whose coefficients are N(0, 1): what is left, and the Occam factor's cost."""
    bordered = grams.copy()
    diagonal = np.einsum("hii->hi", bordered)
    diagonal[:, :count] += 1
    factor = np.linalg.cholesky(bordered)
    rest = np.ascontiguousarray(factor[:, count:, count:])
    return rest @ rest.transpose(0, 2, 1), np.log(np.einsum("hii->hi", factor)[:, :count]).sum(axis=1)


def _step(residuals: Floats, weights: Floats, reach: int) -> Floats:
    """A change of load, at the row where it would explain most."""
    count, total = np.cumsum(weights[::-1]) + 1e-9, np.cumsum((weights * residuals)[::-1])
    explained = (total**2 / (count * (1 - count / count[-1]) + 1))[:reach]
    return (np.arange(len(weights))[::-1] <= np.argmax(explained))[None].astype(float)


def _jumps(scene: Scene, reach: int, inputs: Collection[str]) -> list[Floats]:
    """For each signal that has jumped, what the residual does if it was only the sensor's zero that moved."""
    basis, model, columns = scene.baseline.basis, scene.model, []
    for name in dict.fromkeys(name for name, _ in scene.subject.weights if name not in inputs):
        moves = np.diff(scene.clean.series[scene.clean.index[name]], prepend=np.nan)[-reach - BLOCK :]
        at, typical = int(np.nanargmax(np.abs(moves))), scene.baseline.profiles[name].step
        if abs(moves[at]) > _JUMP * typical > 0:
            impulse = np.zeros(len(moves) + basis.span + 1)
            impulse[at] = name == model.target
            for (source, same_row), values in scene.subject.weights.items():
                if source == name:
                    impulse[at + 1 - same_row :][: basis.span] -= basis.per_lag(values)
            response = np.cumsum(impulse[: len(moves)]) * moves[at] / model.noise
            columns.append(np.pad(response, (len(scene.weights) - len(moves), 0))[None])
    return columns


def _drifts(residuals: Floats, weights: Floats, reach: int) -> Floats:
    """Slow waves, as large as the residual's own wander."""
    totals = weights[-reach:].reshape(-1, BLOCK).sum(axis=1)
    means = (weights * residuals)[-reach:].reshape(-1, BLOCK).sum(axis=1) / (totals + 1e-9)
    wander = np.sqrt(max(0.1, float((totals @ means**2 - np.count_nonzero(totals)) / (totals.sum() + 1e-9))))
    waves, columns = np.arange(1, _COSINES + 1)[:, None], np.zeros((_COSINES, len(weights)))
    columns[:, -reach:] = np.repeat(np.cos(waves * np.linspace(0, np.pi, reach // 4)) * wander / waves, 4, axis=1)
    return columns


def _dynamics(scene: Scene, residuals: Floats) -> Floats:
    """A change in the target's own time constant, or in the colour of its disturbance."""
    profile, own = scene.baseline.profiles[scene.model.target], scene.clean.past(scene.model.target)
    moves = -np.diff(own[:3], axis=0) / max(profile.step, scene.model.noise)
    earlier = np.r_[0.0, (residuals * scene.usable)[:-1]]
    lately = np.convolve(earlier, np.ones(8) / 4)[: len(earlier)]
    return _OWN_CHANGE * np.array([own[0] / profile.scale, *moves, earlier, lately])
