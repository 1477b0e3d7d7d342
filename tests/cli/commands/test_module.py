import json
import re

import numpy as np
import pytest
from typer.testing import CliRunner

from netmon.cli.main import app
from netmon.model.errors import NetmonError
from netmon_sim.networks import Filter

SOURCE = r"[red]$\valve$"


@pytest.fixture
def module(tmp_path):
    valve, noise = np.random.default_rng(0).normal(size=(2, 800))
    table = np.c_[10 * np.arange(800), valve, Filter((0, 0, 0.4), (1, -0.8)).apply(valve) + 0.01 * noise]
    np.savetxt(tmp_path / "plant.csv", table, delimiter=",", header=f"time,{SOURCE},level", comments="")
    arguments = ["module", str(tmp_path / "plant.csv"), "--source", SOURCE, "--target", "level"]
    return lambda *more: CliRunner().invoke(app, [*arguments, *more], catch_exceptions=False).stdout


def test_the_text_gives_gain_time_constant_and_delay(module):
    text = module("--orders", "1,1")
    assert text.startswith(f"{SOURCE} -> level\n")
    assert float(re.search(r"Gain +(\S+)", text)[1]) == pytest.approx(2, abs=0.02)
    assert float(re.search(r"Time constant +(\S+) s", text)[1]) == pytest.approx(44.8, abs=0.5)
    assert re.search(r"Delay +20 s\n +Numerator +0\.\d+ q\^-2\n +Denominator +1 - 0\.\d+ q\^-1\n", text)


def test_json_and_a_plot(module, tmp_path):
    found = json.loads(module("--json", "--orders", "2,1", "--delay", "1", "--plot", str(tmp_path / "plot.svg")))
    assert found["numerator"] == pytest.approx([0, 0, 0.4], abs=0.005)
    assert found["bode"]["frequencies"][-1] == pytest.approx(0.05)
    assert f"{SOURCE} → level" in (tmp_path / "plot.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--orders", "two"], "such as 2,2"),
        (["--plot", "plot.doc"], "end its name in .png"),
        (["--plot", "no/such/folder/plot.png"], "cannot write"),
    ],
)
def test_mistakes_are_named(module, arguments, message):
    with pytest.raises(NetmonError, match=message):
        module(*arguments)
