"""What the demo does, and tells in the terminal."""

import asyncio
from collections.abc import Callable, Sequence

from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from netmon.cli.demo.plant import SPEED, Waterworks
from netmon.model.event import Event
from netmon.model.knowledge import Pair
from netmon.model.snapshot import Snapshot
from netmon.model.topology import Topology
from netmon.publish.export import to_json

VALVE = "filter_inlet"
_PAUSE = 4  # seconds for the reader, between the acts


class Story:
    """With `as_json`, standard output holds only the events, and the telling goes to standard error."""

    def __init__(self, plant: Waterworks, as_json: bool) -> None:
        self._plant, self._as_json = plant, as_json
        self._console = Console(stderr=as_json, highlight=False)
        self._snapshot = Snapshot()
        self._stepped = asyncio.Event()

    def observe(self, snapshot: Snapshot, events: Sequence[Event]) -> None:
        self._snapshot = snapshot
        self._stepped.set()
        for event in events:
            if self._as_json:
                print(to_json(event), flush=True)
            else:
                firing = ("  and so", "yellow") if event.knock_on else ("ALERT", "bold red")
                label, style = firing if event.state == "firing" else ("RESOLVED", "bold green")
                self._console.print(Text.assemble((f"{label:<9}", style), event.message))

    async def tell(self, address: str) -> None:
        simulation = self._plant.simulation
        tanks, pumps = len(simulation.plant.tanks), len(simulation.plant.pumps)
        self._say(f"A simulated waterworks publishes {tanks} tank levels and {pumps} pump commands over MQTT.")
        self._say(f"netmon knows nothing of its pipes. Watch it at {address}")
        baseline = await self._learning()
        self._console.print(_comparison(baseline, simulation.links()))
        self._say(f"The plant now runs at {SPEED} times real time.")
        await self._break_and_mend()
        self._say(f"\nYour turn: shut a valve or stop a pump at {address}")
        self._say("Ctrl-C ends the demo.")

    async def _learning(self) -> Topology:
        with Progress(console=self._console, transient=True, disable=not self._console.is_terminal) as progress:
            bar = progress.add_task("Learning", total=1)
            while not (baseline := self._snapshot.baseline):
                progress.update(bar, completed=learning.progress if (learning := self._snapshot.learning) else 0)
                await self._next_step()
        return baseline

    async def _break_and_mend(self) -> None:
        """Stops short if the visitor takes over."""
        simulation = self._plant.simulation
        valve = next(valve for valve in simulation.plant.valves if valve.name == VALVE)
        await asyncio.sleep(_PAUSE)
        if self._plant.visited:
            return
        simulation.switch(VALVE, False)
        self._say(f"\nSomeone closes the valve between {valve.source} and {valve.target}. It has no sensor.", "bold")
        await self._until(lambda: bool(self._snapshot.alerts))
        await asyncio.sleep(_PAUSE)
        if self._plant.visited:
            return
        simulation.switch(VALVE, True)
        self._say("\nThe valve is opened again.", "bold")
        await self._until(lambda: not self._snapshot.alerts)

    async def _until(self, holds: Callable[[], bool]) -> None:
        while not (holds() or self._plant.visited):
            await self._next_step()

    async def _next_step(self) -> None:
        self._stepped.clear()
        await self._stepped.wait()

    def _say(self, text: str, style: str = "") -> None:
        self._console.print(Text(text, style), soft_wrap=True)  # an address must not be broken across lines


def _comparison(learned: Topology, true: frozenset[Pair]) -> Table:
    found = {(link.source, link.target): link for link in learned.links}
    caption = f"{len(true & found.keys())} of {len(true)} true links found, and {len(found.keys() - true)} false"
    table = Table("Source", "Target", "In the plant", "Learned", "Probability", caption=caption, box=None, min_width=72)
    for pair in sorted(true | found.keys()):
        link = found.get(pair)
        cells = ("yes" if pair in true else "no", "yes" if link else "no", f"{link.probability:.2f}" if link else "")
        table.add_row(*pair, *cells, style="" if link and pair in true else "yellow")
    return table
