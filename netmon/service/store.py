"""The state file: one SQLite database. Every later version must open what this one writes."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from netmon.model.errors import NetmonError
from netmon.model.event import Event
from netmon.publish.export import to_json
from netmon.service.folder import StateFolder, replacing
from netmon.service.packing import pack, unpack

VERSION = 1
_APPLICATION = int.from_bytes(b"NtMn")
_SCHEMA = f"""
PRAGMA journal_mode = OFF;
PRAGMA auto_vacuum = FULL;
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {VERSION};
CREATE TABLE parts (name TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE history (position INTEGER PRIMARY KEY, time REAL NOT NULL, event TEXT NOT NULL);
CREATE INDEX history_by_time ON history (time);
CREATE TABLE outbox (position INTEGER PRIMARY KEY, subscription TEXT NOT NULL, event TEXT NOT NULL);
"""
HISTORY_LIMIT = 100_000  # events, however young
_COPIES = 5
_RESTORE = "bring back an export with `netmon state restore FILE`, or move it away to learn again"
_NOT_THE_FILES_FAULT = ("SQLITE_CANTOPEN", "SQLITE_IOERR", "SQLITE_FULL", "SQLITE_READONLY", "SQLITE_BUSY")


class Letter(NamedTuple):
    """An event that a subscription has yet to receive."""

    subscription: str
    event: Event


@dataclass
class Changes:
    """What one transaction writes. None deletes."""

    parts: dict[str, bytes | None] = field(default_factory=dict)  # packed
    outbox: dict[int, Letter | None] = field(default_factory=dict)
    history: list[Event] = field(default_factory=list)


@dataclass(frozen=True)
class Contents:
    parts: dict[str, Any] = field(default_factory=dict)
    outbox: dict[int, Letter] = field(default_factory=dict)
    history: list[Event] = field(default_factory=list)


class Store:
    """Writes to the file, whose folder the caller has locked. For one thread at a time."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None

    def write(self, changes: Changes, forget_before: float | None = None) -> None:
        """All or nothing, and on the disk when it returns. Raises sqlite3.Error or OSError."""
        try:
            with self._open() as database:
                _apply(database, changes)
                database.execute("DELETE FROM history WHERE time < ?", (forget_before,))
                database.execute(
                    "DELETE FROM history WHERE position <= (SELECT max(position) FROM history) - ?", (HISTORY_LIMIT,)
                )
        except sqlite3.Error:
            self.close()  # a fresh connection starts from what is really on the disk
            raise

    def size(self) -> int:
        return sum(path.stat().st_size for path in self._path.parent.glob(f"{self._path.name}*"))

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _open(self) -> sqlite3.Connection:
        if not self._connection:
            self._connection = _connect(self._path, "rw")
            self._connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 4194304"
            )
        return self._connection


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode={mode}", uri=True, check_same_thread=False)


def _apply(database: sqlite3.Connection, changes: Changes) -> None:
    for name, value in changes.parts.items():
        if value is None:
            database.execute("DELETE FROM parts WHERE name = ?", (name,))
        else:
            database.execute("REPLACE INTO parts VALUES (?, ?)", (name, value))
    for key, letter in changes.outbox.items():
        if letter is None:
            database.execute("DELETE FROM outbox WHERE position = ?", (key,))
        else:
            database.execute("REPLACE INTO outbox VALUES (?, ?, ?)", (key, letter.subscription, to_json(letter.event)))
    database.executemany(
        "INSERT INTO history (time, event) VALUES (?, ?)",
        [(float(event.time), to_json(event)) for event in changes.history],
    )


def _event(text: str) -> Event:
    return msgspec.json.decode(text, type=Event)


def create(path: Path, contents: Contents) -> None:
    """Writes a whole file in one step. So a file that is there but incomplete is damaged, and not merely new."""
    parts: dict[str, bytes | None] = {name: pack(value) for name, value in contents.parts.items()}
    try:
        with replacing(path) as draft, closing(_connect(draft, "rw")) as database, database:
            database.executescript(_SCHEMA)
            _apply(database, Changes(parts, dict(contents.outbox), contents.history))
            for leftover in ("-wal", "-shm"):  # SQLite would take an earlier file's log for this one's
                path.with_name(path.name + leftover).unlink(missing_ok=True)
    except (OSError, sqlite3.Error) as error:
        raise NetmonError(f"cannot write {path}: {getattr(error, 'strerror', None) or error}") from None


def install(folder: StateFolder, contents: Contents) -> Path | None:
    """Makes `contents` the folder's state. Gives the copy that is kept of an earlier state, if there was one."""
    with folder.lock():
        copy = keep_copy(folder.database) if folder.database.exists() else None
        create(folder.database, contents)
    return copy


def keep_copy(path: Path) -> Path:
    """Copies the file as it is, even a damaged one, before something takes its place. The newest few copies stay."""
    copy = path.with_name(f"earlier-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.db")
    try:
        for ending in ("", "-wal"):
            with suppress(FileNotFoundError):
                shutil.copy(f"{path}{ending}", f"{copy}{ending}")
        for old in sorted(path.parent.glob("earlier-*.db"))[:-_COPIES]:
            for file in path.parent.glob(f"{old.name}*"):
                file.unlink()
    except OSError as error:
        raise NetmonError(f"cannot keep a copy of {path}: {error.strerror}") from None
    return copy


def read(path: Path, events: int = HISTORY_LIMIT, way_out: str = _RESTORE) -> Contents:
    """Everything, checked, as of one moment, with the newest `events` of the history. It never changes the file."""
    with _checked(path, way_out) as database:
        newest = database.execute("SELECT event FROM history ORDER BY position DESC LIMIT ?", (events,)).fetchall()
        waiting = database.execute("SELECT position, subscription, event FROM outbox ORDER BY position")
        return Contents(
            {name: unpack(value) for name, value in database.execute("SELECT name, value FROM parts")},
            {key: Letter(subscription, _event(text)) for key, subscription, text in waiting},
            [_event(text) for (text,) in reversed(newest)],
        )


@contextmanager
def _checked(path: Path, way_out: str) -> Iterator[sqlite3.Connection]:
    try:
        with closing(_connect(path, "ro")) as database:
            database.execute("BEGIN")
            if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
                raise ValueError("it is not netmon's state")
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
                newer = f"{path} is from a newer netmon (format {version}; this one reads up to {VERSION})"
                raise NetmonError(f"{newer}, and is left as it is. Upgrade netmon, or {way_out}")
            if database.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
                raise ValueError("its pages do not fit together")
            yield database
    except NetmonError:
        raise
    except (sqlite3.Error, ValueError, TypeError, msgspec.DecodeError) as error:
        if getattr(error, "sqlite_errorname", "").startswith(_NOT_THE_FILES_FAULT):
            raise NetmonError(f"cannot open {path}: {error}; check its owner, and the free space there") from None
        raise NetmonError(f"{path} is damaged ({error}), and is left as it is; {way_out}") from None
