"""`netmon run`: the daemon."""

from functools import partial
from typing import Annotated, Any

import typer

from netmon.cli.options import Broker, Config, State, Topics
from netmon.model.text import split_names


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


def command(
    config: Config = None,
    broker: Broker = None,
    topics: Topics = None,
    period: Annotated[str | None, _option("DURATION", "From one sample to the next.  [default: from the data]")] = None,
    learn: Annotated[
        str | None, _option("SPAN", "Samples, or a duration, to learn from.  [default: until the evidence suffices]")
    ] = None,
    window: Annotated[str | None, _option("SPAN", "What each scheduled detection looks at.  [default: 3000]")] = None,
    every: Annotated[str | None, _option("SPAN", "From one scheduled detection to the next.  [default: 1500]")] = None,
    budget: Annotated[
        str | None, _option("RATE", "False alerts allowed, such as 'one a month'.  [default: one in 1e6 samples]")
    ] = None,
    inputs: Annotated[str | None, _option("A,B", "Signals that nothing in the plant drives.")] = None,
    alert_topic: Annotated[str | None, _option("TOPIC", "Publish each event there.")] = None,
    listen: Annotated[str | None, _option("HOST:PORT", "For the page and metrics.  [default: 127.0.0.1:8765]")] = None,
    state: State = None,
    workers: Annotated[int | None, _option("N", "Processes for a large fit.  [default: one a core, up to 8]")] = None,
    dask: Annotated[str | None, _option("ADDRESS", "Run the fits on this Dask scheduler's cluster.")] = None,
    log_level: Annotated[str | None, _option("LEVEL", "debug, info, warning or error.  [default: info]")] = None,
) -> None:
    """Watch a plant through its MQTT broker."""
    from netmon.service.launch import run_until_stopped, serve
    from netmon.service.settings import load_settings

    flags = {
        "broker": {"url": broker, "topics": topics or None},
        "period": period,
        "learn": learn,
        "window": window,
        "every": every,
        "budget": budget,
        "inputs": None if inputs is None else split_names(inputs),
        "alert_topic": alert_topic,
        "listen": listen,
        "state": state,
        "workers": workers,
        "dask": dask,
        "log_level": log_level,
    }
    run_until_stopped(partial(serve, load_settings(config, flags)))
