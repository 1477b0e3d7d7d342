"""Learning ends by itself, and goes on for signals that come and go."""

import numpy as np
import pytest

from netmon.model.recording import Recording
from netmon.monitor.learning import lesson
from netmon.monitor.learning.profile import is_smoothed
from netmon_sim.networks import Filter
from tests.support.watching import CHANGE, LEARN, LINKS, NAMES, Rig, causes, during, story, works


def rows_to_learn(values):
    rig, progress = Rig(learn=None), []
    while not rig.monitor.watching and rig.row < len(values):
        progress.append(rig.monitor.snapshot().learning.progress)
        rig.feed(values, rig.row + 250)
    assert progress == sorted(progress)
    return rig.row, set(rig.links)


def test_learning_takes_longer_where_the_links_are_weaker():
    weak = {link: np.full(9500, 0.25) for link in LINKS}
    (soon, strong_links), (late, weak_links) = rows_to_learn(works(9500)), rows_to_learn(works(9500, gains=weak))
    assert soon <= 2500 < 4000 < late
    assert strong_links == LINKS <= weak_links


def test_learning_waits_for_a_plant_that_stands_still():
    values, rig = works(6000), Rig()
    values[:2500] = 50
    rig.feed(values, 2500)
    assert "stood still" in rig.monitor.snapshot().learning.waiting_for
    assert rig.feed(values) == []
    assert set(rig.links) == LINKS


def test_the_baseline_firms_up_but_not_on_rows_under_an_alert():
    link, rig = ("flow", "level"), Rig()
    rig.feed(works(9000, gains={link: during(9000, CHANGE, 5000)}), block=4000)
    baseline = rig.monitor.snapshot().baseline
    assert baseline.rows > 2.5 * LEARN
    assert next(each.gain for each in baseline.links if each.source == "flow") == pytest.approx(1.2, rel=0.15)
    assert [event.state for event in rig.events] == ["firing", "resolved"]


def test_a_new_signal_is_learned_while_the_rest_stay_watched():
    values = works(6500, gains={("steam", "heat"): during(6500, 3000)})
    late = Filter((0, 0.5), (1, -0.5)).apply(values[:, 3] - 50) + np.random.default_rng(0).normal(size=6500)
    late[5800:] = np.random.default_rng(1).normal(size=700)
    rig = Rig([*NAMES, "late"])
    rig.feed(values, CHANGE)
    assert causes(rig.feed(np.c_[values, late], 3500)) == {("link_lost", "steam", "heat")}
    assert rig.signals["late"].health == "learning"
    assert causes(rig.feed(np.c_[values, late])) == {("link_lost", "spill", "late")}


def test_a_signal_that_has_left_is_reported_and_then_retired():
    values, rig = works(7500), Rig(period=60.0)
    values[CHANGE:, NAMES.index("spill")] = values[CHANGE:, NAMES.index("feed")] = np.nan
    rig.feed(values)
    assert sorted(story(rig.events)) == [
        ("signal_stale", state, None, name) for state in ("firing", "resolved") for name in ("feed", "spill")
    ]
    assert rig.signals["feed"].reason.startswith("retired")
    assert rig.signals["flow"].health == "ok"
    assert set(rig.links) == {("flow", "level"), ("steam", "heat")}


def test_one_failed_fit_leaves_the_rest_watched(monkeypatch):
    fit_model = lesson.fit_model

    def failing(*arguments, **options):
        if ("spill", False) in options["priors"]:
            raise np.linalg.LinAlgError
        return fit_model(*arguments, **options)

    monkeypatch.setattr(lesson, "fit_model", failing)
    rig = Rig()
    assert causes(rig.feed(works(3200, gains={("steam", "heat"): during(3200, CHANGE)}))) == {
        ("link_lost", "steam", "heat")
    }
    assert (rig.signals["spill"].health, rig.signals["spill"].reason) == ("left_out", "its fit failed")


@pytest.mark.parametrize("decimals", [1, 2, 8])
def test_an_interpolated_export_is_told_from_raw_values(decimals):
    raw = works(1000) * 2
    drawn = np.column_stack([np.interp(np.arange(1000), np.arange(0, 1000, 5), column[::5]) for column in raw.T])
    assert is_smoothed(Recording(NAMES, drawn.round(decimals)))
    assert not is_smoothed(Recording(NAMES, raw.round(decimals)))
