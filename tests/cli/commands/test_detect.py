import csv
import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from netmon.cli.main import app
from netmon.model.errors import NetmonError
from tests.support.hard_plants import drifting, lag

VALVE, LEVEL = "=[red]valve\x1b[2J", "level °C"


@pytest.fixture
def recording(tmp_path):
    rng = np.random.default_rng(0)
    valve = drifting(rng, 800, 0.5)
    table = np.c_[10 * np.arange(800), valve, lag(valve, 4, 2.0, 3) + 0.05 * drifting(rng, 800), np.ones(800)]
    path = tmp_path / "plant.csv"
    np.savetxt(path, table, delimiter=",", header=f"time,{VALVE},{LEVEL},spare", comments="", encoding="utf-8")
    return path


def detect(*arguments):
    return CliRunner().invoke(app, ["detect", *map(str, arguments)], catch_exceptions=False).stdout


def test_the_table_gives_each_link_and_what_was_left_out_with_names_as_text(recording):
    text = detect(recording)
    gain = re.search(rf"=\[red\]valve\\x1b\[2J +-> +{LEVEL} +1\.00 +0\.9\d+ +(\S+) +30 s\n", text)[1]
    assert float(gain) == pytest.approx(2, rel=0.1)
    assert re.search("spare +left out: constant at 1", text)


def test_json_csv_and_report_hold_the_link(recording, tmp_path):
    printed = detect(recording, "--json", "--csv", tmp_path / "links.csv", "--report", tmp_path / "links.html")
    (link,) = json.loads(printed)["links"]
    assert (link["source"], link["target"], link["delay"]) == (VALVE, LEVEL, 30)
    (row,) = csv.DictReader((tmp_path / "links.csv").read_text("utf-8-sig").splitlines())
    assert (row["source"], row["target"]) == (f"'{VALVE}", LEVEL)
    assert "spare" in (tmp_path / "links.html").read_text("utf-8")


def test_what_is_known_and_the_method_reach_the_fit(recording):
    links = json.loads(detect(recording, "--json", "--forbid", f"{VALVE} -> {LEVEL}", "--inputs", VALVE))["links"]
    assert links == []
    assert "Threshold on the H2 norm: 0.25\n" in detect(recording, "--method", "fir", "--lags", 20, "--threshold", 0.25)


def test_a_result_never_overwrites_the_recording(recording):
    before = recording.read_bytes()
    with pytest.raises(NetmonError, match="is the recording itself"):
        detect(recording, "--csv", recording)
    assert recording.read_bytes() == before


def run(*arguments, **variables):
    command = [sys.executable, "-m", "netmon", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables, check=False)


def test_a_mistake_is_one_line_and_a_failing_exit(recording):
    result = run("detect", recording, "--require", "valve")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr == "netmon: 'valve' is not two names with -> between them, in quotes: 'a->b'\n"


def test_a_terminal_that_knows_only_ascii_gets_escapes(recording):
    assert r"level \xb0C" in run("detect", recording, PYTHONIOENCODING="ascii").stdout


def test_help_lists_the_commands_without_loading_numpy():
    result = run("--help", PYTHONPROFILEIMPORTTIME="1")
    assert {"demo", "detect", "replay", "run"} <= set(result.stdout.split())
    assert not re.search(r"\| +(numpy|pydantic|aiohttp)$", result.stderr, re.MULTILINE)
