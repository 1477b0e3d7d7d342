"""Gathers what is to be stored. What cannot be saved now is kept, and goes with the next save."""

import sqlite3
import time
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import structlog

from netmon.model.event import Event
from netmon.model.status import Storage
from netmon.service.packing import pack
from netmon.service.store import HISTORY_LIMIT, Changes, Contents, Letter, Store

log = structlog.get_logger()


class Keeper:
    """For one thread at a time, but for `discard`, which any may call."""

    def __init__(self, path: Path, found: Contents) -> None:
        self._store = Store(path)
        self._keys = count(max(found.outbox, default=0) + 1)
        self._stored_parts = set(found.parts)
        self._unsaved = Changes()
        self.delivered: deque[int] = deque()  # keys of letters that the next save removes
        self.status = Storage()

    def put(self, parts: Mapping[str, Any]) -> None:
        """None deletes a part."""
        for name, value in parts.items():
            if value is None and name not in self._stored_parts:
                self._unsaved.parts.pop(name, None)  # so that notes do not pile up while the disk is full
            else:
                self._unsaved.parts[name] = None if value is None else pack(value)

    def record(self, event: Event, subscriptions: Sequence[str]) -> dict[int, Letter]:
        """Notes an event for the history, and a letter to each subscription."""
        letters = {next(self._keys): Letter(name, event) for name in subscriptions}
        self._unsaved.outbox |= letters
        self._unsaved.history.append(event)
        del self._unsaved.history[:-HISTORY_LIMIT]
        return letters

    async def discard(self, keys: Sequence[int]) -> None:
        """A crash before the next save only has these letters sent again."""
        self.delivered.extend(keys)

    def save(self, forget_before: float | None = None) -> bool:
        while self.delivered:
            self._unsaved.outbox[self.delivered.popleft()] = None
        try:
            self._store.write(self._unsaved, forget_before)
            size = self._store.size()
        except (sqlite3.Error, OSError) as error:
            problem = f"the state cannot be saved ({error}); check the free space in its folder"
            if not self.status.problem:
                log.error("The state cannot be saved; watching goes on", problem=str(error))
            self.status = replace(self.status, failures=self.status.failures + 1, problem=problem)
            return False
        for name, value in self._unsaved.parts.items():
            (self._stored_parts.discard if value is None else self._stored_parts.add)(name)
        if self.status.problem:
            log.info("The state is saved again")
        self._unsaved = Changes()
        self.status = replace(self.status, size=size, last_saved=time.time(), problem="")
        return True

    def close(self) -> None:
        self._store.close()
