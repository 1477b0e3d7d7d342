import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest

from netmon.model.topology import InstantLink, NoiseLink
from netmon.publish.export import events_csv, events_json, links_csv, topology_json
from tests.support.site import AWKWARD_NAMES, event, link, topology_of


def table(text, **options):
    return list(csv.DictReader(io.StringIO(text, newline=""), **options))


def test_json_holds_the_whole_topology_and_is_standard():
    topology = topology_of(AWKWARD_NAMES, [])
    odd = replace(link(*AWKWARD_NAMES[:2]), gain=np.float64("inf"), strength=np.float32(0.25))
    document = json.loads(topology_json(replace(topology, links=(odd,))))
    assert document["signals"] == list(AWKWARD_NAMES)
    assert (document["links"][0]["gain"], document["links"][0]["strength"]) == (None, 0.25)
    assert document["links"][0]["step"]["upper"] == odd.step.upper.tolist()
    assert json.loads(events_json([event()]))[0]["step_before"] == [0, 0.2, 0.4]


def test_csv_has_a_row_for_each_kind_of_link():
    kinds = {"instant_links": (InstantLink("b", "c", False, 0.2, -3.0),), "noise_links": (NoiseLink("a", "c", 0.9),)}
    assert [list(row.values()) for row in table(links_csv(topology_of("abc", [("a", "b")], **kinds)))] == [
        ["link", "a", "b", "True", "0.999", "0.05", "0.5", "1.0"],
        ["instant", "b", "c", "False", "", "0.2", "-3.0", ""],
        ["noise", "a", "c", "False", "0.9", "", "", ""],
    ]


def test_csv_gives_dates_as_dates_and_rows_as_numbers():
    dated, numbered = table(events_csv([event(), event(None, time=np.float64(3100), since=3050.0)]))
    assert (dated["time"], numbered["time"], numbered["source"]) == ("2025-06-15T15:15:00+00:00", "3100.0", "")


@pytest.mark.parametrize("name", ["=1+1", "+A1", "-A1", "@SUM(A1)", "  =1", "＝1"])
def test_a_name_like_a_formula_stays_text(name):
    assert table(links_csv(topology_of([name, "b"], [(name, "b")])))[0]["source"] == f"'{name}"
    row = table(events_csv([event(target=name, message=name, area=name)]))[0]
    assert {row["target"], row["message"], row["area"]} == {f"'{name}"}


@pytest.mark.parametrize("delimiter", ";\t")
@pytest.mark.parametrize("name", ["a;=1", "a\t=1", "\t=1", "a\n=1", 'a;"=1'])
def test_no_formula_appears_where_a_spreadsheet_splits_at_another_mark(delimiter, name):
    text = links_csv(topology_of([name, "b"], [(name, "b")]))
    cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
    assert not any(cell.lstrip('"').startswith("=") for cell in cells)
