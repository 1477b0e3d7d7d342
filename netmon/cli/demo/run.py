"""The demo's broker, plant and daemon, on one event loop."""

import asyncio
import csv
import os
import sys
import webbrowser
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from netmon.cli.demo.plant import HOST, LEARN, TOPIC, Waterworks, embedded_broker, free_port
from netmon.cli.demo.story import Story
from netmon.service.launch import Service, open_service
from netmon.service.settings import DEFAULT_ADDRESS, Settings
from netmon.service.sources import validate
from netmon_sim import Plant


class Options(NamedTuple):
    seconds: float | None
    as_json: bool
    listen: str | None
    browser: bool
    seed: int


async def run_demo(options: Options, stop: asyncio.Event) -> None:
    if options.seconds is not None:
        asyncio.get_running_loop().call_later(options.seconds, stop.set)
    waterworks = Waterworks(options.seed)
    story = Story(waterworks, options.as_json)
    with TemporaryDirectory(prefix="netmon-demo-") as folder:
        async with embedded_broker() as port:
            settings = _settings(waterworks.simulation.plant, Path(folder), port, options.listen)
            async with open_service(settings, waterworks) as service, asyncio.TaskGroup() as group:
                address = f"{service.url}/?token={service.token}"
                service.daemon.observers.append(story.observe)
                tasks = [group.create_task(story.tell(address)), group.create_task(_feed(service, waterworks, port))]
                if options.browser and _on_desktop():
                    group.create_task(asyncio.to_thread(webbrowser.open, address))
                await service.daemon.run(stop)
                for task in tasks:
                    task.cancel()


async def _feed(service: Service, waterworks: Waterworks, port: int) -> None:
    while not service.daemon.status().connection.connected:  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    await waterworks.publish(port)


def _settings(plant: Plant, folder: Path, broker_port: int, listen: str | None) -> Settings:
    """The demo's own: NETMON_ variables could point it at a real plant's state or receivers."""
    with (folder / "tags.csv").open("w", newline="", encoding="utf-8") as tags:
        rows = [(name, f"{TOPIC}/{name}", plant.units[name], name.partition("/")[0]) for name in plant.names]
        csv.writer(tags).writerows([("tag", "topic", "unit", "area"), *rows])
    given: dict[str, Any] = {
        "broker": {"url": f"mqtt://{HOST}:{broker_port}", "topics": [TOPIC]},
        "signals": {"tag_list": tags.name},
        "period": plant.period,
        "learn": LEARN,
        "every": 250,
        "inputs": plant.inputs,
        "listen": listen or free_port(DEFAULT_ADDRESS.port),
        "state": folder,
    }
    return validate(Settings, given)


def _on_desktop() -> bool:
    has_screen = sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())
    return has_screen and sys.stdout.isatty()
