"""`netmon demo`: a broker, a simulated plant and the daemon in one go."""

from functools import partial
from typing import Annotated

import typer


def command(
    seconds: Annotated[float | None, typer.Option(metavar="N", min=0, help="End after N seconds.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the events as JSON lines.")] = False,
    listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="For the page.  [default: 127.0.0.1:8765, or a free port]")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page, if this is a desktop's terminal.")] = True,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="For the plant's noise.")] = 0,
) -> None:
    """See netmon learn a simulated waterworks, and find a valve that closes."""
    from netmon.cli.demo.run import Options, run_demo
    from netmon.service.launch import run_until_stopped
    from netmon.service.logs import configure_logs

    configure_logs("error")
    run_until_stopped(partial(run_demo, Options(seconds, as_json, listen, browser, seed)))
