import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from netmon.publish.grouping import ON_ONE_SCREEN, folders, group
from netmon.publish.layout import place
from netmon.publish.web.atlas import Atlas
from netmon_sim import Simulation, preset, random_plant

NAMES = [f"s{number}" for number in range(12)]
LINKS = st.sets(st.sampled_from(list(itertools.permutations(NAMES, 2))), max_size=30)


def apart(places):
    return all(abs(a[0] - b[0]) >= 1 or abs(a[1] - b[1]) >= 1 for a, b in itertools.combinations(places.values(), 2))


@given(LINKS, st.integers(0, 12))
def test_nodes_never_overlap_and_newcomers_move_nobody(links, first):
    before = place(NAMES[:first], links)
    after = place(NAMES, links, before)
    assert (set(before), set(after)) == (set(NAMES[:first]), set(NAMES))
    assert before.items() <= after.items()
    assert apart(after)


@pytest.mark.parametrize("chain", [NAMES[:5], NAMES[4::-1]])
def test_flow_runs_to_the_right(chain):
    places = place(NAMES[:5], list(itertools.pairwise(chain)))
    assert sorted(places, key=places.get) == chain


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["p/a/x", "p/a/y", "p/b/x", "p/b/y"], ("a", "x")),
        (["p/TT1/value", "p/TT2/value", "p/TT3/value"], ("", "TT1/value")),
        (["a/TT1/pv", "a/TT2/pv", "b/TT3/pv", "b/TT4/pv"], ("a", "TT1/pv")),
        (["flow (m3/h)", "a", "b", "c", "d"], ("", "flow (m3/h)")),
        (["level", "flow"], ("", "level")),
        (["p/only"], ("", "p/only")),
    ],
)
def test_names_are_cut_into_folder_and_label(names, expected):
    assert folders(names)[names[0]] == expected


@pytest.mark.parametrize("shape", ["plant", "star", "unlinked"])
def test_a_large_area_is_cut_into_groups_that_fit_a_screen(shape):
    simulation = Simulation(random_plant(200))
    names = simulation.names
    links = {"plant": simulation.links(), "star": {(names[0], name) for name in names[1:]}, "unlinked": set()}[shape]
    groups = group(dict.fromkeys(names, "") | {"extra": "with level1"}, links)
    assert groups["with level1"] == ["extra"]
    assert sorted(itertools.chain(*groups.values())) == sorted([*names, "extra"])
    assert max(map(len, groups.values())) <= ON_ONE_SCREEN
    assert len(groups) < 30
    if shape == "plant":
        inside = sum(any({*link} <= set(members) for members in groups.values()) for link in links)
        assert inside > 0.85 * len(links)


@pytest.mark.parametrize("plant", [preset("waterworks"), random_plant(60)])
def test_the_maps_stay_put_as_links_and_signals_come_and_go(plant):
    links = sorted(Simulation(plant).links())
    areas = {name: folder for name, (folder, _) in folders(plant.names).items()}
    unlinked = Atlas().updated(areas, [], learning=False)
    atlas = unlinked.updated(areas, links, learning=False)
    assert atlas.overview != unlinked.overview
    assert atlas.updated(areas, links[2:], learning=False) is atlas
    grown = atlas.updated(areas | {"new": areas[plant.names[0]]}, links, learning=False)
    assert atlas.overview.items() <= grown.overview.items()
    assert all(places.items() <= grown.maps[name].items() for name, places in atlas.maps.items())
    assert any("new" in places for places in (grown.overview, *grown.maps.values()))
    assert plant.names[0] not in grown.updated(dict.fromkeys(plant.names[1:9], ""), links, learning=False).overview
