"""The HTTP server: its socket, its limits and its headers."""

import errno
import socket
from collections import Counter
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler

from netmon.model.errors import NetmonError
from netmon.service.access import guard, is_loopback
from netmon.service.settings import Address

REQUEST_BYTES = 64 * 2**10

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def bind(address: Address) -> socket.socket:
    try:
        return socket.create_server(address, family=socket.AF_INET6 if ":" in address.host else socket.AF_INET)
    except OSError as error:
        cause = {errno.EADDRINUSE: "the port is in use", errno.EACCES: "this user may not use that port"}.get(
            error.errno or 0, "that is not an address of this machine"
        )
        raise NetmonError(
            f"cannot listen on {address.host}:{address.port}: {cause}; choose another with --listen HOST:PORT"
        ) from None


def local_url(listener: socket.socket) -> str:
    """Where this machine reaches the server."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def create_app(token: str, hosts: Iterable[str], refused: Counter[str]) -> web.Application:
    """An application without routes, for a server that is reached at `hosts`. It counts refusals by reason."""

    @web.middleware
    async def limit_size(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            if (request.content_length or 0) <= REQUEST_BYTES:
                return await handler(request)
        except web.HTTPRequestEntityTooLarge:  # sent in chunks, with no length ahead
            pass
        refused["too_large"] += 1
        return web.json_response({"error": f"a request may hold at most {REQUEST_BYTES // 2**10} KiB"}, status=413)

    async def add_headers(_request: web.Request, response: web.StreamResponse) -> None:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)

    middlewares = [guard(token, all(map(is_loopback, hosts)), refused), limit_size]
    app = web.Application(middlewares=middlewares, client_max_size=REQUEST_BYTES)
    app.on_response_prepare.append(add_headers)
    return app


@asynccontextmanager
async def serving(app: web.Application, listener: socket.socket) -> AsyncIterator[None]:
    # No access log: the address that opens the page holds the token.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1, keepalive_timeout=120, auto_decompress=False)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield
    finally:
        await runner.cleanup()
