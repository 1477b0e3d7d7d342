"""`netmon simulate`: a simulated plant, to a file or a broker."""

import re
import sys
import time
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

from netmon.cli.files import progress
from netmon.cli.results import writing
from netmon.model.duration import parse_rows
from netmon.model.errors import NetmonError

if TYPE_CHECKING:
    from netmon_sim import Plant, Scenario, Simulation

_SCENARIO = re.compile(r"(\w+)(?::(.+))?@([^@-]+)(?:-([^@-]+))?")
_FILE_ROWS = 3000
_ROWS_AT_ONCE = 200


def command(
    plant: Annotated[
        str, typer.Argument(help="waterworks, three_tanks, quadruple, level_control, random, or a TOML file.")
    ] = "waterworks",
    scenario: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND[:PART]@START[-END]",
            help="What happens, and when, in samples or as durations: valve_closes, bypass_opens, pump_fails, "
            "loop_manual, sensor_sticks or load_steps. May be repeated.",
        ),
    ] = None,
    rows: Annotated[
        str | None,
        typer.Option(metavar="N", help="Samples or a duration.  [default: 3000 to a file, endless to a broker]"),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="A CSV file.  [default: standard output]")
    ] = None,
    broker: Annotated[str | None, typer.Option(metavar="URL", help="Publish to this MQTT broker instead.")] = None,
    topic: Annotated[str, typer.Option(metavar="PREFIX", help="Each signal goes to PREFIX/its name.")] = "plant",
    speed: Annotated[float, typer.Option(help="How many times faster than real time to publish.")] = 1.0,
    truth: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the true links, and each change of them, as JSON.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same numbers.")] = 0,
    tanks: Annotated[int | None, typer.Option(max=100_000, help="The size of the random plant.  [default: 8]")] = None,
    loops: Annotated[int, typer.Option(help="How many of the random plant's pumps control a level.")] = 0,
) -> None:
    """Run a simulated network of tanks, to a file or a broker."""
    from netmon_sim import PlantError, Simulation

    if broker and output:
        raise NetmonError("give --broker or --output, not both")
    if not speed > 0:
        raise NetmonError("--speed must be above zero")
    if output and output.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet", ".json", ".jsonl", ".tsv", ".gz"):
        raise NetmonError(f"the simulator writes only CSV; name the file {output.with_suffix('.csv')}")
    try:
        chosen = _choose_plant(plant, tanks, loops, seed)
        simulation = Simulation(chosen, seed, [_parse_scenario(text, chosen.period) for text in scenario or ()])
    except PlantError as error:
        raise NetmonError(str(error)) from None
    count = parse_rows(rows, chosen.period) if rows else None if broker else _FILE_ROWS
    for each in simulation.scenarios:
        if count and each.start >= count:
            raise NetmonError(f"{each.kind} starts at row {each.start}, but the run has {count} rows; raise --rows")

    prefix = f"{topic.rstrip('/')}/" if broker and topic else ""
    if truth:
        with writing(truth):
            truth.write_text(_truth(simulation, prefix), encoding="utf-8")
    if broker:
        _publish(simulation, broker, prefix, speed, count)
        return
    with (
        writing(output or "the rows"),
        output.open("w", encoding="utf-8", newline="") if output else nullcontext(sys.stdout) as file,
    ):
        _write_csv(simulation, count or _FILE_ROWS, file)


def _choose_plant(name: str, tanks: int | None, loops: int, seed: int) -> "Plant":
    from netmon_sim import preset, random_plant, read_plant

    if name == "random":
        return random_plant(8 if tanks is None else tanks, seed, loops)
    if tanks is not None or loops:
        raise NetmonError("--tanks and --loops are for a random plant: netmon simulate random --tanks 50")
    return read_plant(Path(name)) if Path(name).suffix else preset(name)


def _parse_scenario(text: str, period: float) -> "Scenario":
    from netmon_sim import Scenario

    if not (match := _SCENARIO.fullmatch(text)):
        raise NetmonError(f"write the scenario {text!r} like valve_closes@2000 or pump_fails:pump1@1h-90m")
    kind: Any = match[1]
    start = 0 if match[3] == "0" else parse_rows(match[3], period)
    return Scenario(kind, start, parse_rows(match[4], period) if match[4] else None, match[2] or "")


def _truth(simulation: "Simulation", prefix: str) -> str:
    from netmon.publish.export import to_json

    stages = [
        {
            "row": row,
            "links": [{"source": prefix + source, "target": prefix + target} for source, target in sorted(links)],
        }
        for row, links in simulation.planned_links().items()
    ]
    return to_json({"inputs": [prefix + name for name in simulation.inputs], "stages": stages}) + "\n"


def _write_csv(simulation: "Simulation", rows: int, file: TextIO) -> None:
    import csv

    import numpy as np

    from netmon.publish.export import as_cell

    csv.writer(file, lineterminator="\n").writerow(map(as_cell, ["time", *simulation.names]))
    with progress("Simulating") as report:
        for first in range(0, rows, _ROWS_AT_ONCE):
            times = simulation.plant.period * np.arange(first, min(rows, first + _ROWS_AT_ONCE))
            table = np.column_stack((times, simulation.run(len(times))))
            np.savetxt(file, table, ["%.12g"] + ["%.7g"] * len(simulation.names), ",")
            if not file.isatty():  # a bar would garble the rows
                report(first, rows)


def _publish(simulation: "Simulation", url: str, prefix: str, speed: float, rows: int | None) -> None:
    import aiomqtt
    from pydantic import ValidationError

    from netmon.ingest.broker import BrokerSettings, create_client, run_with_mqtt
    from netmon_sim.feed import paced, publish

    try:
        broker = BrokerSettings.model_validate(url)
    except ValidationError as error:
        raise NetmonError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
    topics = [prefix + name for name in simulation.names]
    if wild := next((topic for topic in topics if re.search("[+#]", topic)), None):
        raise NetmonError(f"cannot publish to {wild!r}: a topic holds no + or #; give --topic a plain prefix")
    period = simulation.plant.period
    # A fast run of known length starts in the past and ends at the present, so that no stamp lies in the future.
    start = (time.time() - (rows or 0) * period * max(0, 1 - 1 / speed)) // period * period

    async def feed() -> None:
        async with create_client(broker) as client:
            print(f"Publishing {len(topics)} signals to {prefix}# on {broker.address}", file=sys.stderr)
            async for stamp, row in paced(simulation, speed, rows, start):
                await publish(client, topics, stamp, row)

    try:
        run_with_mqtt(feed())
    except aiomqtt.MqttError as error:
        raise NetmonError(f"cannot publish to {broker.address} ({error}); check the address and the login") from None
