"""`netmon alerts`: the operator's word to a running daemon."""

import json
import math
import sys
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from netmon.cli.options import Config, State
from netmon.cli.results import AsJson
from netmon.model.action import Action
from netmon.model.duration import parse_duration
from netmon.model.errors import NetmonError
from netmon.model.text import printable

if TYPE_CHECKING:
    from netmon.cli.client import Client

command = typer.Typer(
    help="List the running daemon's alerts, answer them, or send a test.", no_args_is_help=True, rich_markup_mode=None
)

Alert = Annotated[str, typer.Argument(metavar="ID", help="An alert, or a whole incident, as `list` shows it.")]
Note = Annotated[str, typer.Option(metavar="TEXT", help="Why. It is kept with the action.")]


@command.command("list")
def list_alerts(
    everything: Annotated[bool, typer.Option("--all", help="Also show what is resolved or undone.")] = False,
    as_json: AsJson = False,
    config: Config = None,
    state: State = None,
) -> None:
    """Show the incidents that are firing or shelved, and the actions taken."""
    client = _connect(config, state)
    found, status = client.call("incidents"), client.call("status")
    if not everything:
        found["incidents"] = [each for each in found["incidents"] if any(map(_is_open, each["alerts"]))]
        found["actions"] = [
            each for each in found["actions"] if not each["undone"] and each["action"]["kind"] != "undo"
        ]
    if as_json:
        print(json.dumps(found | {"status": status}))
        return
    _say(_summary(status), *(f"Problem: {problem}" for problem in status["problems"]))
    for incident in found["incidents"]:
        # An alert that an undo has put back is in its incident once for each time that it fired.
        latest = {
            each["id"]: each for each in sorted(incident["alerts"], key=lambda each: each["resolved"] or math.inf)
        }
        alerts = [each for each in incident["alerts"] if each is latest[each["id"]]]
        _say("", f"Incident {incident['id']}", *(line for alert in alerts for line in _alert_lines(alert)))
    if found["actions"]:
        _say("", "Actions", *map(_action_line, found["actions"]))


@command.command()
def accept(alert: Alert, note: Note = "", as_json: AsJson = False, config: Config = None, state: State = None) -> None:
    """Make a change the new normal."""
    _act(_connect(config, state), Action("accept", alert, note), as_json)


@command.command()
def shelve(
    alert: Alert,
    until: Annotated[str, typer.Option(metavar="WHEN", help="A local time (2030-05-01T07:00) or a duration (8h).")],
    note: Note = "",
    as_json: AsJson = False,
    config: Config = None,
    state: State = None,
) -> None:
    """Keep an alert quiet until a date."""
    client = _connect(config, state)
    _act(client, Action("shelve", alert, note, _moment(until, client.call("status")["time"] or 0)), as_json)


@command.command()
def false(alert: Alert, note: Note = "", as_json: AsJson = False, config: Config = None, state: State = None) -> None:
    """Mark an alert as wrong, so that its link needs more evidence."""
    _act(_connect(config, state), Action("mark_false", alert, note), as_json)


@command.command()
def relearn(
    area: Annotated[str, typer.Argument(help="An area, one signal, or '*' for the whole plant.")],
    note: Note = "",
    as_json: AsJson = False,
    config: Config = None,
    state: State = None,
) -> None:
    """Learn one area again, while the rest stay watched."""
    _act(_connect(config, state), Action("relearn", area, note), as_json)


@command.command()
def undo(
    action: Annotated[str, typer.Argument(metavar="ID", help="An action, as `list` shows it.")],
    note: Note = "",
    as_json: AsJson = False,
    config: Config = None,
    state: State = None,
) -> None:
    """Take an action back."""
    _act(_connect(config, state), Action("undo", action, note), as_json)


@command.command("test")
def send_test(as_json: AsJson = False, config: Config = None, state: State = None) -> None:
    """Send a marked test alert through each subscription."""
    problems = _connect(config, state).call("alerts/test", {})
    if not problems:
        raise NetmonError("the daemon has no subscription; run it with --alert-topic, or add [[subscriptions]]")
    if as_json:
        print(json.dumps(problems))
    else:
        _say(*(f"{name}: {f'FAILED, {why}' if why else 'delivered'}" for name, why in problems.items()))
    sys.exit(1 if any(problems.values()) else 0)


def _connect(config: Config, state: State) -> "Client":
    from netmon.cli.client import Client

    return Client(config, state)


def _act(client: "Client", action: Action, as_json: bool) -> None:
    record = client.call("actions", vars(action))
    if as_json:
        print(json.dumps(record))
    elif action.kind == "undo":
        _say(record["message"])
    else:
        _say(record["message"], f"To take it back: netmon alerts undo {record['id']}")


def _moment(text: str, now: float) -> float:
    try:
        # A bare number would be read as seconds, which nobody means here.
        if text[-1:].islower():
            return now + parse_duration(text)
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise NetmonError(f"{text!r} is not a time; write it like 2030-05-01, 2030-05-01T07:00 or 8h") from None


def _is_open(alert: dict[str, Any]) -> bool:
    return alert["resolved"] is None or alert["shelved"]


def _summary(status: dict[str, Any]) -> str:
    if learning := status["learning"]:
        return f"Learning, {learning['progress']:.0%} done. Waiting for: {learning['waiting_for']}"
    share = status["watched_share"] or 0
    return f"Watching {share:.0%} of the links among {status['signals']} signals. Alerts firing: {status['alerts']}"


def _alert_lines(alert: dict[str, Any]) -> list[str]:
    facts = [alert["id"], alert["kind"], alert["severity"], f"since {_local(alert['since'])}"]
    facts += ["knock-on"] if alert["knock_on"] else []
    facts += ["shelved"] if alert["shelved"] else []
    ending = [] if _is_open(alert) else [f"    Ended {_local(alert['resolved'])}: {alert['resolution']}"]
    return ["  " + "  ".join(facts), f"    {alert['message']}", *ending]


def _action_line(record: dict[str, Any]) -> str:
    note = record["action"]["note"]
    remarks = (f" Note: {note}" if note else "") + (" (undone)" if record["undone"] else "")
    return f"  {record['id']}  {_local(record['time'])}  {record['action']['subject']}  {record['message']}{remarks}"


def _local(time: float) -> str:
    return datetime.fromtimestamp(time).isoformat(" ", "minutes")


def _say(*lines: str) -> None:
    print(*map(printable, lines), sep="\n")
