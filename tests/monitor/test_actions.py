"""Accept, shelve, mark false and relearn: each with a note, and each can be undone."""

import pytest

from netmon.model.action import Action
from netmon.model.errors import NetmonError
from netmon.model.signal import SignalInfo
from netmon_sim.networks import Filter
from tests.support.watching import CHANGE, LINKS, Rig, causes, during, story, works

ROWS, LINK = 7000, ("flow", "level")
LOST = works(ROWS, gains={LINK: during(ROWS, CHANGE)})


def firing(values=LOST, **settings):
    rig = Rig(**settings)
    (alert,) = rig.feed(values, 3200)
    return rig, alert


def baseline_links(rig):
    return {(link.source, link.target) for link in rig.monitor.snapshot().baseline.links}


def test_an_accepted_loss_is_the_new_normal_so_that_the_return_is_news():
    values = works(ROWS, gains={LINK: during(ROWS, CHANGE, 6200)})
    rig, alert = firing(values)
    record, (ended,) = rig.monitor.act(Action("accept", alert.incident, "blanked off"))
    assert (ended.id, ended.state, ended.message) == (
        alert.id,
        "resolved",
        "Accepted as the new normal. Note: blanked off",
    )
    assert rig.monitor.snapshot().actions == (record,)
    assert baseline_links(rig) == LINKS - {LINK}
    assert rig.feed(values, 6200) == []
    assert story(rig.feed(values)) == [("link_appeared", "firing", *LINK)]


def test_an_accepted_new_link_is_watched_at_once():
    link = ("steam", "spill")
    gains = {link: during(4200, CHANGE, 3600, inside=1.0, outside=0.0)}
    values = works(4200, more={link: Filter((0, 0.5), (1, -0.6))}, gains=gains)
    rig, alert = firing(values)
    rig.monitor.act(Action("accept", alert.id))
    assert baseline_links(rig) == LINKS | {link}
    assert story(rig.feed(values)) == [("link_lost", "firing", *link)]


@pytest.mark.parametrize("later", [3200, 6000], ids=["at once", "after relearning"])
@pytest.mark.parametrize("kind", ["accept", "relearn"])
def test_undoing_brings_back_the_baseline_and_the_alert(kind, later):
    values = works(ROWS, gains={LINK: during(ROWS, CHANGE, 6400)})
    rig, alert = firing(values)
    record, _ = rig.monitor.act(Action(kind, alert.id if kind == "accept" else "level"))
    assert rig.feed(values, later) == []
    rig.restart()
    _, (again,) = rig.monitor.act(Action("undo", record.id))
    assert (again.id, again.state) == (alert.id, "firing")
    assert baseline_links(rig) == LINKS
    assert [(event.id, event.state) for event in rig.feed(values)] == [(alert.id, "resolved")]


def test_actions_on_one_signal_are_undone_newest_first():
    rig, alert = firing()
    first, _ = rig.monitor.act(Action("accept", alert.id))
    second, _ = rig.monitor.act(Action("relearn", "level"))
    with pytest.raises(NetmonError, match=f"{second.id} has changed the same signals"):
        rig.monitor.act(Action("undo", first.id))
    rig.monitor.act(Action("undo", second.id))
    assert story(rig.monitor.act(Action("undo", first.id))[1]) == [("link_lost", "firing", *LINK)]
    with pytest.raises(NetmonError, match="undone already"):
        rig.monitor.act(Action("undo", first.id))


def test_a_shelved_alert_is_silent_until_its_date():
    rig, alert = firing()
    _, (ended,) = rig.monitor.act(Action("shelve", alert.id, until=4000))
    assert (ended.state, ended.message) == ("resolved", "Shelved until row 4000.")
    rig.restart()
    assert (rig.monitor.snapshot().alerts, rig.monitor.snapshot().shelved) == ((), (alert,))
    (again,) = rig.feed(LOST, 4500)
    assert (again.id, again.state, again.time) == (alert.id, "firing", 4000)


def test_a_shelf_can_be_undone():
    rig, alert = firing()
    record, _ = rig.monitor.act(Action("shelve", alert.id, until=4000))
    assert [event.id for event in rig.monitor.act(Action("undo", record.id))[1]] == [alert.id]
    assert rig.feed(LOST, 4500) == []


def test_a_link_marked_false_needs_more_evidence_until_that_is_undone():
    rig, alert = firing()
    usual = alert.time - CHANGE
    record, (ended,) = rig.monitor.act(Action("mark_false", alert.id, "a test run"))
    assert ended.message == "Marked false. Note: a test run"
    (again,) = rig.feed(LOST, 4500)
    assert again.time - 3200 > 1.5 * usual
    events = rig.monitor.act(Action("undo", record.id))[1]
    assert [(event.id, event.state) for event in events] == [(again.id, "resolved"), (alert.id, "firing")]


def test_one_area_is_learned_again_while_the_rest_stay_watched():
    values = works(ROWS, gains={LINK: during(ROWS, CHANGE), ("steam", "heat"): during(ROWS, 3500)})
    rig, alert = firing(values, signals=dict.fromkeys(["level", "spill"], SignalInfo(area="basin")))
    assert alert.area == "basin"
    assert story(rig.monitor.act(Action("relearn", "basin"))[1]) == [("link_lost", "resolved", *LINK)]
    assert rig.signals["spill"].health == "learning"
    assert causes(rig.feed(values, 4000)) == {("link_lost", "steam", "heat")}
    assert rig.feed(values) == []
    assert baseline_links(rig) == LINKS - {LINK}


def test_the_whole_plant_can_be_learned_again():
    rig, _ = firing()
    rig.monitor.act(Action("relearn", "*"))
    rig.restart()
    assert rig.feed(LOST, 4500) == []
    assert {signal.health for signal in rig.signals.values()} == {"learning"}
    assert rig.feed(LOST) == []
    assert set(rig.links) == LINKS - {LINK}


def test_firming_up_does_not_undo_a_mark_as_false():
    values = works(9000, gains={LINK: during(9000, CHANGE, 3200)})
    rig, alert = firing(values)
    rig.monitor.act(Action("mark_false", alert.id))
    assert rig.feed(values) == []
    assert rig.links[LINK].noticed_within > 2 * (alert.time - CHANGE)


@pytest.mark.parametrize("kind", ["accept", "mark_false"])
@pytest.mark.parametrize("fault", [50.3, float("nan")])
def test_an_alert_on_a_signal_can_be_ended_and_brought_back(kind, fault):
    values = works(4000)
    values[CHANGE:, 1] = fault
    rig, alert = firing(values)
    record, (ended,) = rig.monitor.act(Action(kind, alert.id))
    assert ended.state == "resolved"
    assert rig.feed(values, 3500) == []
    assert [(event.id, event.state) for event in rig.monitor.act(Action("undo", record.id))[1]] == [
        (alert.id, "firing")
    ]
    assert rig.feed(values) == []
    assert baseline_links(rig) == LINKS


def test_an_action_that_does_not_apply_says_why_and_changes_nothing():
    with pytest.raises(NetmonError, match="still learning"):
        Rig().monitor.act(Action("relearn", "*"))
    rig, alert = firing()
    for action, words in [
        (Action("accept", "a-0"), "no alert or incident"),
        (Action("relearn", "cellar"), "no area and no signal"),
        (Action("shelve", alert.id), "until when"),
        (Action("shelve", alert.id, until=10), "after the plant's present"),
        (Action("shelve", alert.id, until=float("inf")), "until when"),
        (Action("undo", "n-7"), "not among"),
        (Action("accept", alert.id, "x" * 5000), "at most"),
    ]:
        with pytest.raises(NetmonError, match=words):
            rig.monitor.act(action)
    assert (rig.monitor.snapshot().alerts, rig.monitor.snapshot().actions) == ((alert,), ())
