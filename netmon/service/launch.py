"""Puts the daemon together: its folder, its state, its server and its signals."""

import asyncio
import gc
import signal
import sys
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any, NamedTuple

import structlog
from aiohttp import web

from netmon.ingest.broker import run_with_mqtt
from netmon.model.errors import NetmonError
from netmon.publish.metrics import CONTENT_TYPE, Metrics
from netmon.publish.web.routes import Page
from netmon.publish.web.site import Switchboard
from netmon.service import server, store
from netmon.service.daemon import RECENT_EVENTS, Daemon
from netmon.service.folder import StateFolder
from netmon.service.logs import configure_logs
from netmon.service.narrator import Narrator
from netmon.service.settings import Settings
from netmon.service.systemd import notify

log = structlog.get_logger()


class Service(NamedTuple):
    daemon: Daemon
    url: str
    token: str


@asynccontextmanager
async def open_service(settings: Settings, switchboard: Switchboard | None = None) -> AsyncIterator[Service]:
    """A daemon that is served over HTTP, and ready to be run."""
    folder = StateFolder(settings.state)
    with folder.lock(), server.bind(settings.listen) as listener:
        if not folder.database.exists():
            store.create(folder.database, store.Contents())
        url, token = server.local_url(listener), settings.configured_token() or folder.own_token()
        folder.announce(url)
        daemon = Daemon(
            settings, folder.database, store.read(folder.database, RECENT_EVENTS), str(settings.public_url or url)
        )

        app = server.create_app(token, settings.hosts, daemon.refused)
        page = Page(daemon, switchboard)
        page.add_routes(app)
        app.add_routes(_routes(daemon))
        daemon.observers += [Narrator(daemon, settings.named_signals), lambda snapshot, _: page.observe(snapshot)]
        async with server.serving(app, listener):
            yield Service(daemon, url, token)


def _routes(daemon: Daemon) -> list[web.RouteDef]:
    metrics = Metrics()

    async def scrape(_: web.Request) -> web.Response:
        body = metrics.render(daemon.snapshot(), daemon.status())
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE})

    async def probe(_: web.Request) -> web.Response:
        return web.Response(text="OK\n")

    async def try_alerts(_: web.Request) -> web.Response:
        return web.json_response(await daemon.deliveries.test())

    return [
        web.get("/metrics", scrape),
        web.get("/-/healthy", probe),
        web.get("/-/ready", probe),
        web.post("/api/v1/alerts/test", try_alerts),
    ]


async def serve(settings: Settings, stop: asyncio.Event) -> None:
    configure_logs(settings.log_level, settings.secrets())
    async with open_service(settings) as service:
        # aiohttp quotes a malformed request, which may hold the token.
        configure_logs(settings.log_level, [*settings.secrets(), service.token])
        log.info("Started", version=version("netmon"), page=service.url, state=settings.state)
        notify(READY=1)
        await service.daemon.run(stop)
        notify(STOPPING=1)
    log.info("Stopped")


def run_until_stopped(main: Callable[[asyncio.Event], Coroutine[Any, Any, None]]) -> None:
    """Runs `main` with an event that SIGTERM and Ctrl-C set. A second signal ends the process at once."""

    async def supervise() -> None:
        loop, stop = asyncio.get_running_loop(), asyncio.Event()

        def on_signal(number: int, _frame: object) -> None:
            signal.signal(number, signal.SIG_DFL)
            loop.call_soon_threadsafe(stop.set)

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, on_signal)
        await main(stop)

    gc.freeze()  # collections need not visit the libraries' objects
    sys.setswitchinterval(0.001)  # how long the monitor's thread may keep the loop waiting, each time it wakes
    try:
        run_with_mqtt(supervise())
    except ExceptionGroup as group:
        first: BaseException = group
        while isinstance(first, ExceptionGroup):
            first = first.exceptions[0]
        if isinstance(first, NetmonError):
            raise first from None
        log.critical("netmon has met a fault of its own, and stops; its state is safe", exc_info=True)
        raise SystemExit(70) from None
