"""The demo's waterworks, and the broker that it publishes to."""

import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiomqtt
import msgspec
from amqtt.broker import Broker

from netmon.model.errors import NetmonError
from netmon.publish.web.site import Switch
from netmon_sim import PlantError, Simulation, preset
from netmon_sim.feed import paced

HOST, TOPIC = "127.0.0.1", "waterworks"
LEARN = 3000  # rows
LEARNING_SPEED, SPEED = 500, 25  # times real time


def free_port(preferred: int = 0) -> int:
    try:
        with socket.create_server((HOST, preferred)) as probe:
            return probe.getsockname()[1]
    except OSError:
        if not preferred:
            raise
        return free_port()


@asynccontextmanager
async def embedded_broker() -> AsyncIterator[int]:
    """A broker on the loopback address. Gives its port."""
    port = free_port()
    plugins = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
    broker = Broker({"listeners": {"default": {"type": "tcp", "bind": f"{HOST}:{port}"}}, "plugins": plugins})
    await broker.start()
    try:
        yield port
    finally:
        await broker.shutdown()


class Waterworks:
    """The simulation, with the switches that the page shows."""

    def __init__(self, seed: int) -> None:
        self.simulation = Simulation(preset("waterworks"), seed)
        self.visited = False  # whether someone has used a switch on the page

    def switches(self) -> list[Switch]:
        plant, on = self.simulation.plant, self.simulation.switches
        switches = []
        for valve in plant.valves:
            ends = (valve.source, valve.target)
            switches.append(Switch(valve.name, "valve", on[valve.name], (ends,) if valve.falls else (ends, ends[::-1])))
        for pump in plant.pumps:
            switches.append(Switch(pump.name, "pump", on[pump.name], tuple((pump.name, tank) for tank in pump.feeds)))
        return switches

    def switch(self, name: str, on: bool) -> None:
        if self.simulation.row < LEARN:
            raise NetmonError("netmon is still learning what is normal; try again in a few seconds")
        try:
            self.simulation.switch(name, on)
        except PlantError as error:
            raise NetmonError(str(error)) from None
        self.visited = True

    async def publish(self, port: int) -> None:
        """As a gateway would: one JSON object for each scan."""
        simulation, period = self.simulation, self.simulation.plant.period
        origin = (time.time() // period - LEARN) * period
        async with aiomqtt.Client(HOST, port) as client:
            for speed, rows in ((LEARNING_SPEED, LEARN), (SPEED, None)):
                async for stamp, row in paced(simulation, speed, rows, origin + simulation.row * period):
                    values = dict(zip(simulation.names, row.tolist(), strict=True))
                    await client.publish(TOPIC, msgspec.json.encode({"timestamp": stamp} | values))
