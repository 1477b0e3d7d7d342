"""The running daemon's HTTP API, found through its state folder."""

import json
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from netmon.model.errors import NetmonError
from netmon.model.text import printable
from netmon.service.folder import StateFolder
from netmon.service.settings import load_settings

_TIMEOUT = 60


class Client:
    def __init__(self, config: Path | None, state: Path | None) -> None:
        settings = load_settings(config, {"state": state})
        self._url, self._token = StateFolder(settings.state).find_daemon(settings.configured_token())

    def call(self, route: str, body: object = None) -> Any:
        """A GET, or a POST where there is a body."""
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        request = Request(f"{self._url}/api/v1/{route}", None if body is None else json.dumps(body).encode(), headers)
        try:
            # The daemon is on this machine, and a proxy has no business with its token.
            with build_opener(ProxyHandler({})).open(request, timeout=_TIMEOUT) as reply:
                return json.load(reply)
        except HTTPError as refusal:
            raise NetmonError(self._explain(refusal)) from None
        except (OSError, HTTPException, ValueError):
            raise NetmonError(
                f"no netmon answers at {self._url}; start `netmon run`, or give its --state or its --config"
            ) from None

    def _explain(self, refusal: HTTPError) -> str:
        if refusal.code == 401:
            return f"the daemon at {self._url} refuses the token; give its --state or its --config"
        try:
            return printable(json.load(refusal)["error"])
        except (OSError, ValueError, KeyError, TypeError):
            return f"{self._url} answered {refusal.code}; see the daemon's log"
