"""The page's files and the JSON API, as aiohttp routes."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from netmon.model.action import Action, ActionRecord
from netmon.model.errors import NetmonError
from netmon.model.snapshot import Snapshot
from netmon.publish.export import to_json
from netmon.publish.web.atlas import Atlas
from netmon.publish.web.documents import Document, Documents
from netmon.publish.web.evidence import EvidenceLog
from netmon.publish.web.site import Site, Switchboard

_Body = TypeVar("_Body")

_STATIC = Path(__file__).parent / "static"
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class _NotFound(NetmonError):
    pass


class _Flip(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    on: bool


class Page:
    """Whoever mounts it checks the token. Only the demo gives a `switchboard`."""

    def __init__(self, site: Site, switchboard: Switchboard | None = None) -> None:
        self._site = site
        self._switchboard = switchboard
        self._evidence = EvidenceLog()
        self._cached = Documents(Snapshot())
        self._atlas = Atlas()
        self._drawing = asyncio.Lock()

    def observe(self, snapshot: Snapshot) -> None:
        """Call with each new snapshot, so that a link's evidence can be shown over time."""
        self._evidence.observe(snapshot)

    def add_routes(self, app: web.Application) -> None:
        for path in _STATIC.iterdir():
            app.router.add_get("/" if path.name == "index.html" else f"/static/{path.name}", _file(path))
        reads = {
            "status": self._status,
            "graph": self._graph,
            "link": self._link,
            "signal": self._signal,
            "incidents": self._incidents,
            "switches": self._switches,
        }
        app.add_routes(web.get(f"/api/v1/{name}", _json(answer)) for name, answer in reads.items())
        app.router.add_post("/api/v1/actions", _json(self._act))
        app.router.add_post("/api/v1/switches", _json(self._flip))

    def _documents(self) -> Documents:
        snapshot = self._site.snapshot()
        if snapshot is not self._cached.snapshot:
            self._cached = Documents(snapshot)
        return self._cached

    async def _status(self, _: web.Request) -> Document:
        return self._documents().status(self._site.problems())

    async def _graph(self, _: web.Request) -> Document:
        async with self._drawing:
            documents = self._documents()
            self._atlas = await asyncio.to_thread(documents.redrawn, self._atlas)
            return documents.graph(self._atlas)

    async def _link(self, request: web.Request) -> Document:
        pair = _asked(request, "source"), _asked(request, "target")
        history = await self._site.history()
        if document := self._documents().link(pair, self._evidence, history):
            return document
        raise _NotFound(f"there is no link from {pair[0]!r} to {pair[1]!r}")

    async def _signal(self, request: web.Request) -> Document:
        name = _asked(request, "name")
        documents = self._documents()
        if name not in documents.signals:
            raise _NotFound(f"there is no signal named {name!r}")
        return documents.signal(name, await self._site.trend(name))

    async def _incidents(self, _: web.Request) -> Document:
        history = await self._site.history()
        return self._documents().incidents(history)

    async def _act(self, request: web.Request) -> ActionRecord:
        return await self._site.act(await _body(request, Action))

    async def _switches(self, _: web.Request) -> Document:
        return {"switches": list(self._switchboard.switches()) if self._switchboard else []}

    async def _flip(self, request: web.Request) -> Document:
        if not self._switchboard:
            raise _NotFound("only the demo has switches: netmon never writes to a real plant")
        flip = await _body(request, _Flip)
        self._switchboard.switch(flip.name, flip.on)
        return await self._switches(request)


def _file(path: Path) -> Handler:
    content = path.read_bytes()

    async def handler(_: web.Request) -> web.Response:
        return web.Response(body=content, content_type=_TYPES[path.suffix], charset="utf-8", headers=_HEADERS)

    return handler


def _json(answer: Callable[[web.Request], Awaitable[object]]) -> Handler:
    async def handler(request: web.Request) -> web.Response:
        try:
            document, status = await answer(request), 200
        except NetmonError as error:
            document, status = {"error": str(error)}, 404 if isinstance(error, _NotFound) else 400
        return web.json_response(text=to_json(document), status=status, headers=_HEADERS)

    return handler


def _asked(request: web.Request, parameter: str) -> str:
    if parameter not in request.query:
        raise NetmonError(f"the address needs the parameter {parameter!r}")
    return request.query[parameter]


async def _body(request: web.Request, kind: type[_Body]) -> _Body:
    try:
        return msgspec.json.decode(await request.read(), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise NetmonError(f"the request's body is not the JSON expected: {error}") from None
