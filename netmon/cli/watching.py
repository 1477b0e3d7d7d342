"""What the commands that run the monitor over a recording share."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from netmon.cli.results import split_pairs
from netmon.cli.topology import print_table
from netmon.ingest.signals import Catalog
from netmon.model.duration import format_duration
from netmon.model.errors import NetmonError
from netmon.model.event import Event
from netmon.model.recording import Recording
from netmon.model.snapshot import Snapshot
from netmon.model.text import split_names
from netmon.monitor.alerting.wording import count, moment
from netmon.monitor.config import MonitorConfig
from netmon.service.settings import Settings, load_settings


def settings_for(
    recording: Recording,
    file: Path | None,
    inputs: str,
    required: list[str] | None,
    forbidden: list[str] | None,
    **flags: object,
) -> tuple[Settings, MonitorConfig]:
    """The daemon's own settings, so that a recording is watched just as the plant would be."""
    known = {"inputs": split_names(inputs), "required": split_pairs(required), "forbidden": split_pairs(forbidden)}
    settings = load_settings(file, flags | {name: given or None for name, given in known.items()})
    if settings.period and abs(settings.period / recording.period - 1) > 1e-6:
        raise NetmonError(
            f"the recording's rows are {format_duration(recording.period)} apart, but the settings give a period of"
            f" {format_duration(settings.period)}; add --period {settings.period:g}s"
        )
    catalog = Catalog(settings.signals)
    infos = {name: catalog.info(name) for name in recording.names}
    return settings, replace(settings.monitor_config(recording.period, infos), every=None)


def summary(snapshot: Snapshot) -> str:
    """What silence means here."""
    present = [link for link in snapshot.links if link.state == "present"]
    delays = sorted(link.noticed_within for link in present if link.noticed_within is not None)
    soon = f", half of them within {format_duration(delays[len(delays) // 2])}" if delays else ""
    some = f"{len(present)} of " if len(present) < len(snapshot.links) else ""
    return f"{some}{count(len(snapshot.links), 'link')} in place; the loss of {len(delays)} would be noticed{soon}."


def print_events(events: Sequence[Event], period: float) -> None:
    rows = [
        [moment(e.time, period), e.incident, e.kind + (" (knock-on)" if e.knock_on else ""), e.state, e.message]
        for e in events
    ]
    print_table("", ["Time", "Incident", "Kind", "State", "What"], rows)
    if not events:
        print("No alerts.")
