"""`netmon learn`: a baseline from history, so that the daemon watches from its first minutes."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING

from netmon.cli.files import progress, reads_files
from netmon.cli.options import Config, State
from netmon.cli.results import AsJson, Forbidden, Inputs, Required
from netmon.model.errors import NetmonError

if TYPE_CHECKING:
    from netmon.model.recording import Recording

_MOST_READINGS = 6_000_000


@reads_files
def command(
    recording: "Recording",
    config: Config = None,
    state: State = None,
    inputs: Inputs = "",
    require: Required = None,
    forbid: Forbidden = None,
    as_json: AsJson = False,
) -> None:
    """Learn the baseline from a recording of normal operation, and store it for the daemon."""
    from netmon.api.replay import run_through
    from netmon.cli.topology import print_topology
    from netmon.cli.watching import settings_for, summary
    from netmon.monitor.config import LEAST_ROWS
    from netmon.monitor.learning.baseline import BLOCK
    from netmon.monitor.learning.profile import is_smoothed
    from netmon.monitor.monitor import Monitor
    from netmon.publish.export import topology_json
    from netmon.service.watch import store_baseline

    settings, monitor_config = settings_for(recording, config, inputs, require, forbid, state=state)
    length = len(recording.values)
    most = max(_MOST_READINGS // len(recording.names), monitor_config.window)
    rows = min(length - 1, most) // BLOCK * BLOCK
    if rows < LEAST_ROWS:
        raise NetmonError(f"{length} rows are too few to learn from; export a longer stretch")
    if length - 1 > most:
        print(f"netmon: learning from the last {rows:,} of the {length:,} rows", file=sys.stderr)
    first = length - 1 - rows
    monitor = Monitor(replace(monitor_config, learn=rows))
    with progress("Learning") as report_progress:
        latest = replace(recording, values=recording.values[first:], start=recording.time_of(first))
        for done, _ in run_through(monitor, latest):
            report_progress(done, rows + 1)
    if smoothed := is_smoothed(latest):
        monitor.hold_as_provisional()
    earlier, snapshot = store_baseline(settings.state, monitor), monitor.snapshot()
    assert snapshot.baseline
    if as_json:
        print(topology_json(snapshot.baseline))
    else:
        print_topology(snapshot.baseline)
        print(f"\n{summary(snapshot)}")
    print(f"Stored in {settings.state}. The live signals must have these names.", file=sys.stderr)
    if smoothed:
        print(
            "This export is compressed or interpolated, so live readings would not match it. The daemon will show these"
            " links, but raise no alert on a link until it has learned again from live readings. To have it watch at"
            " once, export raw values at the live rate.",
            file=sys.stderr,
        )
    if earlier:
        print(f"The earlier state is kept as {earlier}.", file=sys.stderr)
