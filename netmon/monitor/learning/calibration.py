"""Real plants stray from any model. Run the screen over the rows learned from, and see how far above theory it goes."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from netmon.model.arrays import Floats
from netmon.model.knowledge import Knowledge
from netmon.monitor.changes.screen import HORIZONS, LONGEST, SHORTEST_FOR_PAIRS, Subject, horizon_ends
from netmon.monitor.changes.watch import build_screen
from netmon.monitor.learning.baseline import BLOCK, Baseline, Model
from netmon.monitor.learning.profile import SUMMARY_COLUMNS
from netmon.monitor.window import Window

# A plant that follows theory has this share of its bars raised, and those only a little.
_BY_CHANCE = 0.1
# The worst of a long watch is worse than the worst of a short lesson.
_GROWTH = 1.5
# The screen takes a gain that moves with the operating point for a new link, but a look does not.
_PAIR_ALLOWANCE = 0.6
_LOSS_FLOOR = 0.5  # a power: a loss is a narrower claim than a change, so a plant's misfit lends it less
_ROWS_AT_ONCE = 2 * LONGEST


def calibrated(models: list[Model], window: Window, baseline: Baseline, knowledge: Knowledge) -> list[Model]:
    screen = build_screen(baseline, (Subject(model, model.weights, {}, 0) for model in models), knowledge)
    if not screen.subjects:
        return models
    last = (window.end - 1) // BLOCK * BLOCK
    horizons = [horizon for horizon in HORIZONS if horizon <= max(last // 2, HORIZONS[0])]
    link_tests = 3 * sum(2 * last / horizon for horizon in horizons)
    pair_tests = len(screen.names) * sum(last / horizon for horizon in horizons if horizon >= SHORTEST_FOR_PAIRS) + 1
    pair_bars = (chdtri(SUMMARY_COLUMNS, _BY_CHANCE / 2 / pair_tests), chdtri(1, _BY_CHANCE / 2 / pair_tests))
    links, pairs = np.zeros((2, len(screen.links))), np.zeros(len(screen.subjects))
    for start in range(0, last, _ROWS_AT_ONCE):
        stop = min(last, start + _ROWS_AT_ONCE)
        sums = screen.sums(window, max(0, start - horizons[-1]), stop)
        for horizon in horizons:
            if len(ends := horizon_ends(horizon, max(start, horizon - 1), stop)):
                links = np.maximum(links, np.max(screen.link_scores(sums, ends, horizon)[:2], axis=2))
            if horizon >= SHORTEST_FOR_PAIRS and len(ends := horizon_ends(horizon, start, stop, overlap=1)):
                pairs = np.maximum(pairs, screen.pair_scores(sums, ends, horizon, pair_bars)[0].max(axis=1))
    by_link, by_loss = _inflations(links / chdtri(1, _BY_CHANCE / link_tests))
    # Where only a few targets stray, each has a weak link that the fit missed, and a look allows for those.
    by_pair = 1 + (_inflations(pairs - _PAIR_ALLOWANCE) - 1) * np.clip(3 * np.mean(pairs > 1) - 1, 0, 1)
    # One test's worst is a poor guide on its own, so none is trusted more than is usual for its target and the plant.
    owners, usual = screen.owners[::3], float(np.median(by_link)) if len(by_link) else 1.0
    logs = np.bincount(owners, np.log(by_link), len(by_pair)) + np.log(by_pair)
    floors = np.maximum(usual, np.exp(logs / (np.bincount(owners, minlength=len(by_pair)) + 1)))
    raised = np.maximum([by_link, by_loss], [floors[owners], floors[owners] ** _LOSS_FLOOR]).T.tolist()
    inflations = {
        link: {"inflation": a, "loss_inflation": b} for link, (a, b) in zip(screen.links, raised, strict=True)
    }
    found = {model.key: model for model in models}
    for number, subject in enumerate(screen.subjects):
        model = subject.model
        watched = {s: replace(link, **inflations[number, s]) for s, link in model.watched.items()}
        found[model.key] = replace(model, watched=watched, inflation=float(max(by_pair[number], floors[number])))
    return list(found.values())


def _inflations(over_theory: Floats) -> Floats:
    return 1 + _GROWTH * np.maximum(over_theory - 1, 0)
