import json

import numpy as np
import pytest
from typer.testing import CliRunner

from netmon.cli.main import app
from netmon.model.errors import NetmonError
from tests.support.watching import CHANGE, NAMES, during, works


@pytest.fixture
def netmon(tmp_path):
    values = works(3200, gains={("flow", "level"): during(3200, CHANGE)})
    header = ",".join(["time", *NAMES]).replace("level", "[red]level")
    np.savetxt(tmp_path / "plant.csv", np.c_[np.arange(3200) * 5, values], delimiter=",", header=header, comments="")

    def run(command, *arguments):
        return CliRunner().invoke(
            app, [command, str(tmp_path / "plant.csv"), *map(str, arguments)], catch_exceptions=False
        )

    return run


def test_replay_says_what_is_watched_and_what_happened(netmon, tmp_path):
    text = netmon("replay", "--learn", 2000, "--csv", tmp_path / "a.csv", "--report", tmp_path / "a.html").stdout
    assert text.startswith("3 of 4 links in place; the loss of 3 would be noticed")
    for written in (text, (tmp_path / "a.csv").read_text(), (tmp_path / "a.html").read_text()):
        assert "[red]level has stopped following flow" in written


def test_replay_takes_the_daemons_settings(netmon, tmp_path):
    settings = tmp_path / "netmon.toml"
    settings.write_text("learn = '3h'\n[signals.areas]\nbasin = ['*level']")
    (event,) = json.loads(netmon("replay", "--config", settings, "--json").stdout)
    assert (event["kind"], event["area"]) == ("link_lost", "basin")
    settings.write_text("period = '1s'")
    with pytest.raises(NetmonError, match="add --period 1s"):
        netmon("replay", "--config", settings)


def test_learn_stores_a_baseline_and_keeps_the_earlier_one(netmon, tmp_path):
    first, second = (netmon("learn", "--state", tmp_path / "state", "--json") for _ in range(2))
    assert ("steam", "heat") in {(link["source"], link["target"]) for link in json.loads(first.stdout)["links"]}
    assert "earlier state is kept" in second.stderr
    assert "earlier" not in first.stderr
    assert "compressed" not in first.stderr
