"""The fast routines against dense twins that read like their formulas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import multivariate_normal

from netmon.monitor.changes.backgrounds import Evidence, _account_for
from netmon.monitor.changes.onsets import running_fit
from netmon.monitor.changes.scene import Scene
from netmon.monitor.changes.screen import Summaries
from netmon.monitor.window import NEVER, Window
from tests.support.watching import CHANGE, Rig, during, works


def test_the_evidence_for_a_change_is_a_ratio_of_gaussian_densities():
    rng, rows = np.random.default_rng(0), 60
    background, directions = rng.normal(size=(3, rows)), rng.normal(size=(2, rows))
    residuals = 0.5 * rng.normal(size=rows) + background[0] - 0.3 * directions[0]
    columns = np.r_[background, directions, [residuals]]
    grams, cost = _account_for((columns @ columns.T)[None], len(background))
    evidence = Evidence(np.repeat(grams[None], 5, axis=0), np.tile(-cost, (5, 1)), np.array([rows]))
    mean, free = np.array([-0.5, 0.0]), np.array([0.1, 0.2])
    (fast,) = evidence.of(mean[None], free[None], np.array([False]))[0, 0]
    covariance = np.eye(rows) + background.T @ background + np.outer(free @ directions, free @ directions)
    dense = multivariate_normal(mean @ directions, covariance).logpdf(residuals)
    assert fast - rows / 2 * np.log(2 * np.pi) == pytest.approx(dense)


def test_the_running_fit_is_a_regression_over_each_number_of_last_rows():
    rng = np.random.default_rng(1)
    u, r, w = rng.normal(5, 1, (2, 90)), rng.normal(size=90), rng.uniform(size=90)
    pull, energy, _ = running_fit(u, r, w, 50)
    for rows in (3, 20, 50):
        moments = np.cov(np.r_[u, [r]][:, -rows:], aweights=w[-rows:], ddof=0) * w[-rows:].sum()
        assert pull[:, rows - 1] == pytest.approx(moments[:2, 2])
        assert energy[:, rows - 1] == pytest.approx(moments.diagonal()[:2])


def test_the_pair_scores_are_sums_of_squared_correlations():
    rng, summaries = np.random.default_rng(2), Summaries(3, 200)
    summaries.columns[:] = rng.normal(size=summaries.columns.shape)
    pushes, ends = rng.normal(size=(1, 200)), np.array([128, 160, 192])
    ((_, past, difference),) = summaries.scores(pushes, np.array([0]), ends, 64)
    for at, end in enumerate(ends):
        columns, push = summaries.columns[..., end - 64 : end], pushes[0, end - 64 : end]
        assert past[at, 2, 0] == pytest.approx(64 * sum(np.corrcoef(c, push)[0, 1] ** 2 for c in columns[2, :-1]), 1e-3)
        apart = columns[2, -1] - np.polyval(np.polyfit(columns[0, -1], columns[2, -1], 1), columns[0, -1])
        assert difference[at, 2, 0] == pytest.approx(64 * np.corrcoef(apart, push)[0, 1] ** 2, 1e-3)


def test_the_screen_agrees_with_a_regression_on_one_link():
    rig = Rig()
    values = works(3000, gains={("flow", "level"): during(3000, CHANGE, inside=0.8)})
    values[np.random.default_rng(3).random(values.shape) < 0.02] = np.nan
    rig.feed(values)
    watch = rig.monitor._sentry.watch
    sums = watch.screen.sums(watch.window, 2400, 2944)
    scores = watch.screen.link_scores(sums, np.array([2944]), 256)
    for link, (number, source) in enumerate(watch.screen.links):
        subject = watch.screen.subjects[number]
        scene = Scene(watch.window, watch.baseline, subject, (), 2944 - 256, 2944)
        (energy, pull), (_, left) = scene.moments(scene.contribution(subject.model.weights_of(source))[None], 256)
        variance, rows = max(1, left / scene.usable.sum()), scene.usable.sum()
        assert scores.energy[link, 0] == pytest.approx(energy / variance / 256)
        assert scores.change[link, 0] >= pull**2 / energy / variance / (1 + rows / subject.model.rows) - 1e-9


@given(arrays(float, (40, 2), elements=st.sampled_from([0.0, 1.0, np.nan, np.inf, 1e200])), st.integers(1, 40))
def test_the_window_holds_the_last_reading_and_counts_its_age(values, size):
    window = Window()
    for start in range(0, len(values), size):
        window.append(["a", "b"], values[start : start + size])
    rows, (held, age, flat) = window.stretch(["b"], 0, 40), (np.nan, NEVER, 0)
    for row, value in enumerate(values[:, 1]):
        now, age = (value, 0) if value in (0, 1) else (held, min(age + 1, NEVER))
        held, flat = now, flat + 1 if now == held else 0
        np.testing.assert_equal((rows.held[0, row], rows.age[0, row], rows.flat[0, row]), (held, age, flat))
