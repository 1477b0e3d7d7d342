"""`netmon check`: whether a configuration would work."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from netmon.cli.options import Broker, Config, State, Topics
from netmon.cli.results import AsJson
from netmon.model.duration import parse_duration
from netmon.model.text import printable

_COLOURS = {"ok": "green", "doubt": "yellow", "failed": "red"}


def command(
    config: Config = None,
    broker: Broker = None,
    topics: Topics = None,
    state: State = None,
    seconds: Annotated[str, typer.Option(metavar="N", help="How long to listen, such as 10 or 5m.")] = "10",
    as_json: AsJson = False,
) -> None:
    """Test a configuration, its broker and its receivers. Sends no alert."""
    from netmon.cli.checks import run_checks
    from netmon.ingest.broker import run_with_mqtt
    from netmon.service.logs import configure_logs
    from netmon.service.settings import load_settings

    duration = parse_duration(seconds)
    settings = load_settings(config, {"broker": {"url": broker, "topics": topics or None}, "state": state})
    configure_logs("error", settings.secrets())
    outcomes = run_with_mqtt(run_checks(settings, duration))
    if as_json:
        print(json.dumps([asdict(each) for each in outcomes]))
    else:
        for each in outcomes:
            verdict = typer.style(f"{each.verdict:<7}", _COLOURS[each.verdict])
            typer.echo(verdict + printable(f"{each.subject}: {each.detail}"))
    if any(each.verdict == "failed" for each in outcomes):
        raise typer.Exit(1)
