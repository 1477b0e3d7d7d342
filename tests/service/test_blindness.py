from netmon.service.blindness import Blindness

WELL = dict.fromkeys(("data", "overload", "fits", "state"), "")
NO_BROKER = WELL | {"data": "nothing listens"}


def test_a_short_problem_raises_nothing_however_the_wall_clock_jumps():
    blindness = Blindness(60)
    steps = [(NO_BROKER, 0, 0), (NO_BROKER, 9e5, 50), (WELL, 0, 55), (NO_BROKER, 0, 60), (NO_BROKER, 0, 110)]
    assert not any(blindness.update(*step) for step in steps)


def test_a_lasting_problem_fires_once_and_resolves_under_the_same_id_after_a_restart():
    blindness = Blindness(60)
    blindness.update(NO_BROKER, 1000, 0)
    (fired,) = blindness.update(NO_BROKER, 1060, 60)
    assert (fired.kind, fired.since, fired.message) == ("netmon_blind", 1000, "netmon is blind: nothing listens.")
    restarted = Blindness(60, blindness.firing)
    assert not restarted.update(NO_BROKER, 1100, 0) + restarted.update(NO_BROKER, 1200, 100)
    (resolved,) = restarted.update(WELL, 1300, 200)
    assert (resolved.id, resolved.state, restarted.firing) == (fired.id, "resolved", ())
