"""Who may do what over HTTP."""

import hmac
import ipaddress
from collections import Counter

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

_PROBES = {"/-/healthy", "/-/ready"}
_READING = {"GET", "HEAD"}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def guard(token: str, on_loopback: bool, refused: Counter[str]) -> Middleware:
    """Changes always need the token. So does reading, unless both the server and the address asked for are loopback."""
    # Browsers share a host's cookies among its ports, so each daemon needs a name of its own.
    cookie = f"netmon-{hmac.digest(token.encode(), b'cookie name', 'sha256').hex()[:8]}"
    ticket = hmac.digest(token.encode(), b"cookie", "sha256").hex()

    def refusal(reason: str, status: int, message: str) -> web.Response:
        refused[reason] += 1
        challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
        return web.json_response({"error": message}, status=status, headers=challenge)

    def is_public(request: web.Request) -> bool:
        if request.method not in _READING:
            return False
        if not on_loopback:
            return request.path == "/metrics" or request.path in _PROBES
        # Another site can point its own name at 127.0.0.1, and then read whatever answers to that name.
        return request.path in _PROBES or is_loopback(_host_asked_for(request))

    @web.middleware
    async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.method == "GET" and request.path == "/" and _same(request.query.get("token", ""), token):
            response = web.Response(status=303, headers={"Location": "./"})
            response.set_cookie(cookie, ticket, httponly=True, samesite="Lax")
            return response
        scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
        if is_public(request) or (scheme.lower() == "bearer" and _same(offered.strip(), token)):
            return await handler(request)
        if not _same(request.cookies.get(cookie, ""), ticket):
            return refusal(
                "no_token",
                401,
                "this needs netmon's token, which is in its state folder: "
                "open /?token=TOKEN in a browser, or send the header 'Authorization: Bearer TOKEN'",
            )
        # A browser adds the cookie whichever page asks, but lets only our own page set a header.
        if request.method not in _READING and not _from_own_page(request):
            return refusal("other_site", 403, "this request did not come from netmon's own page")
        return await handler(request)

    return middleware


def _same(offered: str, secret: str) -> bool:
    return offered.isascii() and hmac.compare_digest(offered, secret)


def _host_asked_for(request: web.Request) -> str:
    host = request.headers.get("Host", "").lower()
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


def _from_own_page(request: web.Request) -> bool:
    site = request.headers.get("Sec-Fetch-Site", "same-origin")
    return request.headers.get("X-Requested-With") == "netmon" and site == "same-origin"
