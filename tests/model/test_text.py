import pytest

from netmon.model.text import did_you_mean

KNOWN = ["plant/intake/river_pump", "plant/intake/river_tank", "plant/supply/reservoir"]


@pytest.mark.parametrize(("name", "meant"), [("river_pump", 0), ("plant/intake/rivertank", 1), ("supply/reservoir", 2)])
def test_a_part_or_a_misspelling_of_a_name_leads_to_it(name, meant):
    assert did_you_mean(name, KNOWN) == f"; did you mean {KNOWN[meant]!r}?"


@pytest.mark.parametrize("name", ["boiler", "river"])
def test_a_name_that_is_like_none_or_like_several_leads_nowhere(name):
    assert did_you_mean(name, KNOWN) == ""
