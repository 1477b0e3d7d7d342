"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Config = Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML file of settings.", envvar="NETMON_CONFIG")]
Broker = Annotated[str | None, typer.Option(metavar="URL", help="The MQTT broker, such as mqtt://host:1883.")]
Topics = Annotated[
    list[str] | None, typer.Option("--topic", metavar="FILTER", help="What to subscribe to. May be repeated.")
]
State = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The daemon's state folder.  [default: ~/.local/state/netmon]")
]
