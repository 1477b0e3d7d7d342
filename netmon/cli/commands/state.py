"""`netmon state`: what the daemon has stored."""

from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from netmon.cli.options import Config, State
from netmon.model.errors import NetmonError

if TYPE_CHECKING:
    from netmon.service.folder import StateFolder

_SHOWN_EVENTS = 10

command = typer.Typer(help="Show, export or restore the daemon's stored state.", no_args_is_help=True)


@command.command()
def show(
    config: Config = None,
    state: State = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with the whole history.")] = False,
) -> None:
    """Check the state, and say what is in it. The daemon may be running."""
    from netmon.model.text import printable
    from netmon.publish.export import to_json
    from netmon.service import store
    from netmon.service.watch import Plant, firing_in, stored_rows

    path = _existing(_folder(config, state).database)
    found = store.read(path)
    plant = Plant.stored_in(found.parts)
    summary = {
        "file": str(path),
        "period": plant.period,
        "signals": plant.watched,
        "rows": sum(len(block.values) for block in stored_rows(found.parts)),
        "undelivered": Counter(letter.subscription for letter in found.outbox.values()),
        "firing": firing_in(found.parts),
        "history": found.history,
    }
    print(to_json(summary) if as_json else "\n".join(map(printable, _describe(summary))))


@command.command()
def export(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A new file.")],
    config: Config = None,
    state: State = None,
) -> None:
    """Write the state to one file, which holds no secret. The daemon may be running."""
    from netmon.service import store

    if file.exists():
        raise NetmonError(f"{file} is there already; choose another name, or remove it")
    store.create(file, store.read(_existing(_folder(config, state).database)))
    typer.echo(f"Exported to {file}", err=True)


@command.command()
def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="An export.")], config: Config = None, state: State = None
) -> None:
    """Put an export in the state's place. Stop the daemon first. A copy of the present state is kept."""
    from netmon.service import store

    if not file.is_file():
        raise NetmonError(f"there is no file {file}")
    folder = _folder(config, state)
    copy = store.install(folder, store.read(file, way_out="choose another file from `netmon state export`"))
    typer.echo(f"Restored to {folder.database}" + (f"; the earlier state is kept as {copy}" if copy else ""), err=True)


def _folder(config: Path | None, state: Path | None) -> "StateFolder":
    from netmon.service.folder import StateFolder
    from netmon.service.settings import load_settings

    return StateFolder(state or load_settings(config).state)


def _existing(path: Path) -> Path:
    try:
        path.stat()
    except OSError as error:
        raise NetmonError(f"cannot open {path}: {error.strerror}; give the daemon's --state or --config") from None
    return path


def _describe(summary: dict[str, Any]) -> list[str]:
    from netmon.model.duration import format_duration

    def moment(time: float) -> str:
        return f"{datetime.fromtimestamp(time):%Y-%m-%d %H:%M:%S}"

    signals, history = summary["signals"], summary["history"]
    facts = {
        "File": summary["file"],
        "Baseline": f"{len(signals)} signals, every {format_duration(summary['period'])}" if signals else "none yet",
        "Rows": f"{summary['rows']:,}",
        "Undelivered": ", ".join(f"{count} for {name}" for name, count in summary["undelivered"].items()) or "none",
        "Firing": len(summary["firing"]) or "none",
    }
    return [
        *(f"{name:<12} {fact}" for name, fact in facts.items()),
        *(f"  {alert.id}  {alert.message}" for alert in summary["firing"]),
        f"{'History':<12} {len(history):,} events" + (", the newest of them:" if len(history) > _SHOWN_EVENTS else ""),
        *(f"  {moment(event.time)}  {event.state:<8}  {event.message}" for event in history[-_SHOWN_EVENTS:]),
    ]
