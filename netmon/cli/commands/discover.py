"""`netmon discover`: what is on the broker."""

import contextlib
import json
import math
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from netmon.cli.options import Broker, Config, Topics
from netmon.cli.results import AsJson, writing
from netmon.model.duration import format_duration, parse_duration
from netmon.model.errors import NetmonError

if TYPE_CHECKING:
    from netmon.model.reading import Reading


def command(
    config: Config = None,
    broker: Broker = None,
    topics: Topics = None,
    seconds: Annotated[str, typer.Option(metavar="N", help="How long to listen, such as 30 or 5m.")] = "30",
    write: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the configuration in a new file.")] = None,
    readings: Annotated[bool, typer.Option("--readings", help="Print a JSON line for each reading instead.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the signals on a broker, with a configuration to watch them."""
    from rich.console import Console

    from netmon.cli import discovery
    from netmon.ingest.broker import run_with_mqtt
    from netmon.service.logs import configure_logs
    from netmon.service.settings import load_settings

    duration = parse_duration(seconds)
    settings = load_settings(config, {"broker": {"url": broker, "topics": topics or None}})
    if write and write.exists():
        raise NetmonError(f"{write} exists already; give --write the name of a new file")
    if write and not write.parent.is_dir():
        raise NetmonError(f"there is no folder {write.parent}; give --write a file in one that exists")
    configure_logs("error", settings.secrets())
    survey = discovery.start_survey(settings)
    notes = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    spinner = notes.status(f"Listening for {format_duration(duration)}; Ctrl-C ends it sooner")
    with contextlib.suppress(KeyboardInterrupt), contextlib.nullcontext() if readings else spinner:
        run_with_mqtt(survey.listen(duration, _print_readings if readings else None))

    findings, period = discovery.assess(survey)
    for note in filter(None, [survey.reader.problem, *discovery.drop_remarks(survey)]):
        notes.print(str(note))
    if not findings:
        raise NetmonError(discovery.why_nothing(survey))
    text = discovery.configuration(settings, findings, period)
    if as_json and not readings:
        print(json.dumps({"period": period, "signals": [asdict(each) for each in findings], "configuration": text}))
    elif not readings:
        # A pipe has no width, and a name folded over two lines cannot be searched for.
        Console(width=None if sys.stdout.isatty() else 1000).print(discovery.findings_table(findings))
        if not write:
            print(f"\n{text}", end="")
    if write:
        with writing(write):
            write.write_text(text, "utf-8")
        notes.print(f"Saved. Next: netmon run --config {write}")


def _print_readings(readings: "list[Reading]") -> None:
    for reading in readings:
        if not math.isnan(reading.value):
            print(json.dumps({"signal": reading.signal, "value": reading.value, "time": reading.time}))
    sys.stdout.flush()
