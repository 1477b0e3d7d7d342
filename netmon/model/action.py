"""What an operator can tell the monitor."""

from dataclasses import dataclass
from typing import Literal

ActionKind = Literal[
    "accept",  # the change is meant: it becomes the baseline
    "shelve",  # keep quiet about it until a date
    "mark_false",  # it was wrong: end it, and ask more evidence of that link in future
    "relearn",  # learn an area again, while the rest stay watched
    "undo",
]


@dataclass(frozen=True)
class Action:
    kind: ActionKind
    subject: str  # an alert's or an incident's id; for relearn an area, a signal or "*"; for undo an action's id
    note: str = ""
    until: float | None = None  # for shelve, on the plant's clock


@dataclass(frozen=True)
class ActionRecord:
    """An action that the monitor has carried out."""

    id: str
    time: float
    action: Action
    message: str  # what it did, in a sentence
    undone: bool = False
