from collections import Counter
from contextlib import asynccontextmanager

import aiohttp
import pytest
from aiohttp import web

from netmon.model.errors import NetmonError
from netmon.service import server
from netmon.service.settings import Address
from tests.support.waiting import HOST

TOKEN = "a-token-of-some-length"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@asynccontextmanager
async def visit(configured_host=HOST):
    """A browser-like client, and the refusals. The socket is on loopback whatever the guard is told."""

    async def echo(request):
        return web.Response(body=await request.read())

    refused = Counter()
    app = server.create_app(TOKEN, [HOST, configured_host], refused)
    app.router.add_route("*", "/{path:.*}", echo)
    with server.bind(Address(HOST, 0)) as listener:
        cookies = aiohttp.CookieJar(unsafe=True)
        async with (
            server.serving(app, listener),
            aiohttp.ClientSession(server.local_url(listener), cookie_jar=cookies) as session,
        ):
            yield session, refused


async def status(session, method, path, headers=None, **options):
    async with session.request(method, path, headers=headers, **options) as reply:
        return reply.status


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE", "OPTIONS"])
async def test_a_change_needs_the_token_even_on_loopback(method):
    async with visit() as (session, refused):
        for offered in ("", "Bearer", "Bearer wrong", "Bearer é", f"Basic {TOKEN}", f"Bearer {TOKEN[:-1]}"):
            assert await status(session, method, f"/?token={TOKEN}", {"Authorization": offered}) == 401
        assert await status(session, method, "/api/v1/actions", BEARER) == 200
        assert refused == {"no_token": 6}


async def test_on_loopback_reading_is_open_but_not_under_another_sites_name():
    async with visit() as (session, _):
        for host in ("127.0.0.1:1", "LOCALHOST", "[::1]:8765"):
            assert await status(session, "GET", "/api/v1/graph", {"Host": host}) == 200
        for host in ("other.example", "127.0.0.1.other.example", "localhost.other.example:80"):
            assert await status(session, "GET", "/api/v1/graph", {"Host": host}) == 401
            assert await status(session, "GET", "/metrics", {"Host": host}) == 401
            assert await status(session, "GET", "/metrics", {"Host": host} | BEARER) == 200


async def test_off_loopback_only_metrics_and_probes_are_open():
    async with visit("0.0.0.0") as (session, _):
        for path in ("/metrics", "/-/healthy", "/-/ready"):
            assert await status(session, "GET", path) == 200
        for path in ("/", "/?token=wrong", "/api/v1/graph", "/static/app.js"):
            assert await status(session, "GET", path) == 401
            assert await status(session, "GET", path, BEARER) == 200


async def test_the_printed_address_signs_in_our_own_page_and_no_other():
    own = {"X-Requested-With": "netmon", "Sec-Fetch-Site": "same-origin"}
    async with visit("0.0.0.0") as (session, refused):
        async with session.get(f"/?token={TOKEN}") as reply:
            assert (reply.status, reply.url.query_string) == (200, "")
            assert "HttpOnly" in (cookie := reply.history[0].headers["Set-Cookie"])
            assert TOKEN not in cookie
            assert "frame-ancestors 'none'" in reply.headers["Content-Security-Policy"]
        assert await status(session, "POST", "/api/v1/actions", own) == 200
        assert await status(session, "POST", "/api/v1/actions") == 403  # a form on another site
        assert await status(session, "POST", "/api/v1/actions", own | {"Sec-Fetch-Site": "same-site"}) == 403
        assert refused == {"other_site": 2}


async def test_a_request_past_the_limit_is_refused_and_counted():
    async def in_chunks():
        for _ in range(3):
            yield bytes(server.REQUEST_BYTES // 2)

    async with visit() as (session, refused):
        assert await status(session, "POST", "/", BEARER, data=bytes(server.REQUEST_BYTES - 1)) == 200
        assert await status(session, "POST", "/", BEARER, data=bytes(server.REQUEST_BYTES + 1)) == 413
        assert await status(session, "POST", "/", BEARER, data=in_chunks()) == 413
        assert refused == {"too_large": 2}


def test_a_port_in_use_is_named():
    with server.bind(Address(HOST, 0)) as first, pytest.raises(NetmonError, match=r"port is in use.*--listen"):
        server.bind(Address(*first.getsockname()))
