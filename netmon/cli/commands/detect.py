"""`netmon detect`: the topology of a recording."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from netmon.cli.files import progress, reads_files
from netmon.cli.results import AsJson, CsvFile, Forbidden, Inputs, ReportFile, Required, save, split_pairs
from netmon.model.text import split_names

if TYPE_CHECKING:
    from netmon.model.recording import Recording


@reads_files
def command(
    recording: "Recording",
    files: list[Path],
    inputs: Inputs = "",
    require: Required = None,
    forbid: Forbidden = None,
    excitation: Annotated[
        list[str] | None, typer.Option(metavar="SIGNAL=COLUMN", help="A column that is added to a signal directly.")
    ] = None,
    as_json: AsJson = False,
    csv: CsvFile = None,
    report: ReportFile = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Cores to use on a large plant. Default: all.")
    ] = None,
    dask: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use this Dask scheduler's workers.")] = None,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="sseh, or a paper's: sseh-thesis, fir, oe, aic.")
    ] = "sseh",
    lags: Annotated[int | None, typer.Option(metavar="N", help="Papers' methods: the length of a response.")] = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="T", help="sseh-thesis, fir, oe: the least H2 norm of a link.")
    ] = None,
    validation: Annotated[
        float | None, typer.Option(metavar="SHARE", help="sseh-thesis, fir, oe: the rows held back.")
    ] = None,
    start: Annotated[str | None, typer.Option(metavar="NAME", help="sseh-thesis: how to start β.")] = None,
    order: Annotated[int | None, typer.Option(metavar="N", help="oe: the modules' order.")] = None,
) -> None:
    """Find which of a recording's signals drive which."""
    from netmon.api.detect import detect
    from netmon.cli.topology import print_topology
    from netmon.publish.export import links_csv, topology_json
    from netmon.service.executors import open_executor

    options: dict[str, Any] = {
        "lags": lags,
        "threshold": threshold,
        "validation": validation,
        "start": start,
        "order": order,
    }
    with open_executor(workers, dask) as executor, progress("Finding links") as report_progress:
        topology = detect(
            recording,
            inputs=split_names(inputs),
            excitations=dict(split_pairs(excitation, "=")),
            method=method,
            required=split_pairs(require),
            forbidden=split_pairs(forbid),
            executor=executor,
            progress=report_progress,
            **{name: value for name, value in options.items() if value is not None},
        )
    if csv:
        save(csv, links_csv(topology), files, encoding="utf-8-sig")
    if report:
        from netmon.publish.report import topology_report

        save(report, topology_report(topology, recording, files[0].name), files)
    if as_json:
        print(topology_json(topology))
    else:
        print_topology(topology)
