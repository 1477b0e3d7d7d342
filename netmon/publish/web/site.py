"""What the page needs from whoever serves it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from netmon.model.action import Action, ActionRecord
from netmon.model.event import Event
from netmon.model.knowledge import Pair
from netmon.model.recording import Recording
from netmon.model.snapshot import Snapshot


class Site(Protocol):
    """Every method is called on the event loop."""

    def snapshot(self) -> Snapshot: ...

    def problems(self) -> Sequence[str]:
        """What keeps netmon from its work, in sentences."""

    async def trend(self, signal: str) -> Recording | None:
        """That one signal's window."""

    async def history(self) -> Sequence[Event]:
        """The recent events, firing and resolved, oldest first."""

    async def act(self, action: Action) -> ActionRecord:
        """Apply and store the action, or raise NetmonError."""


@dataclass(frozen=True)
class Switch:
    name: str
    kind: Literal["valve", "pump"]
    on: bool
    links: tuple[Pair, ...]  # those that exist only while it is on


class Switchboard(Protocol):
    """The valves and pumps of a simulated plant."""

    def switches(self) -> Sequence[Switch]: ...

    def switch(self, name: str, on: bool) -> None:
        """Raises NetmonError for an unknown name."""
