"""`netmon replay`: the alerts that a recording would have raised."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from netmon.cli.files import progress, reads_files
from netmon.cli.options import Config
from netmon.cli.results import AsJson, CsvFile, Forbidden, Inputs, ReportFile, Required, save

if TYPE_CHECKING:
    from netmon.model.recording import Recording

_REPORT_STEPS = 200


@reads_files
def command(
    recording: "Recording",
    files: list[Path],
    config: Config = None,
    learn: Annotated[
        str | None,
        typer.Option(metavar="SPAN", help="Samples, or a duration, to learn from.  [default: until it suffices]"),
    ] = None,
    window: Annotated[
        str | None, typer.Option(metavar="SPAN", help="The daemon's window, which bounds learning.  [default: 3000]")
    ] = None,
    budget: Annotated[
        str | None,
        typer.Option(
            metavar="RATE", help="False alerts allowed, such as 'one a month'.  [default: one in 1e6 samples]"
        ),
    ] = None,
    inputs: Inputs = "",
    require: Required = None,
    forbid: Forbidden = None,
    as_json: AsJson = False,
    csv: CsvFile = None,
    report: ReportFile = None,
) -> None:
    """Learn from the start of a recording, and show the alerts that the rest would have raised."""
    from netmon.api.replay import run_through
    from netmon.cli.watching import print_events, settings_for, summary
    from netmon.monitor.monitor import Monitor
    from netmon.publish.export import events_csv, events_json

    _, monitor_config = settings_for(
        recording, config, inputs, require, forbid, learn=learn, window=window, budget=budget
    )
    monitor, events, snapshots = Monitor(monitor_config), [], []
    with progress("Replaying") as report_progress:
        for done, raised in run_through(monitor, recording, _REPORT_STEPS if report else 1):
            events += raised
            snapshots += [monitor.snapshot()] if report else []
            report_progress(done, len(recording.values))
    if csv:
        save(csv, events_csv(events), files, encoding="utf-8-sig")
    if report:
        from netmon.publish.report import replay_report

        save(report, replay_report(snapshots, events, recording, files[0].name), files)
    if as_json:
        print(events_json(events))
    else:
        print(summary(monitor.snapshot()))
        print_events(events, recording.period)
