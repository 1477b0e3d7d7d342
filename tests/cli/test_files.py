import inspect
import io
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import netmon
from netmon.cli.files import progress, reads_files
from netmon.ingest.files.options import ReadOptions


@reads_files
def command(recording, files: list[Path], shout: bool = False):
    """Shows what was read."""
    print(files[0].name, recording.names, recording.period, recording.values.tolist(), shout)


def test_a_command_gets_the_recording_and_its_own_options(tmp_path):
    (tmp_path / "a.csv").write_text("a;b;c;remark\n1,234;2;3;fine\n")
    app = typer.Typer()
    app.command()(command)
    options = ["--shout", "--decimal", "comma", "--exclude", "b, c", "--period", "2m"]
    result = CliRunner().invoke(app, [str(tmp_path / "a.csv"), *options])
    assert result.stdout == "a.csv ('a',) 120.0 [[1.234]] True\n"
    assert "left out, as they hold no numbers: ['remark']" in result.stderr


@pytest.mark.parametrize("option", [field.name for field in fields(ReadOptions)])
def test_each_reading_option_is_offered_and_documented(option):
    assert option in inspect.signature(command).parameters
    assert f"`{option}`" in netmon.read.__doc__
    assert f"`--{option.replace('_', '-')}" in (Path(__file__).parents[2] / "docs/files.md").read_text()


def test_importing_it_is_light():
    code = "import sys, netmon.cli.files; sys.exit(any(name in sys.modules for name in ('numpy', 'polars', 'rich')))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(("terminal", "delay", "shown"), [(True, 0, True), (True, 600, False), (False, 0, False)])
def test_the_bar_shows_for_long_work_on_a_terminal(monkeypatch, terminal, delay, shown):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setenv("TERM", "xterm")
    with progress("Fitting", delay) as report:
        report(1, 2)
    assert ("50%" in stream.getvalue()) == shown
