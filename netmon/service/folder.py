"""The state folder: what is in it, and who may use it."""

import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from netmon.model.errors import NetmonError


def default_path() -> Path:
    if given := os.environ.get("STATE_DIRECTORY"):  # systemd's StateDirectory=
        return Path(given.split(":")[0])
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "netmon"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A private file to fill. It takes the place of `path` in one step, so a crash leaves the old one or the new."""
    draft = path.with_name(f"{path.name}.draft")
    draft.unlink(missing_ok=True)
    draft.touch(mode=0o600)
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@dataclass(frozen=True)
class StateFolder:
    path: Path

    @property
    def database(self) -> Path:
        return self.path / "state.db"

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Makes the folder if need be, and keeps other processes out. The lock ends with its holder."""
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            # SQLite has the file locking of every platform built in.
            holder = sqlite3.connect(self.path / "lock", timeout=1, isolation_level=None)
        except (OSError, sqlite3.Error) as error:
            raise self._unusable(error) from None
        with closing(holder):
            try:
                holder.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except sqlite3.Error as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise self._unusable(error) from None
                raise NetmonError(
                    f"another netmon is using the state folder {self.path}; stop it, or choose another with --state"
                ) from None
            yield

    def own_token(self) -> str:
        """The API's token, made at the first start."""
        token = self._read("token") or secrets.token_urlsafe(32)
        self._write("token", token)
        return token

    def announce(self, url: str) -> None:
        self._write("address", url)

    def find_daemon(self, token: str | None = None) -> tuple[str, str]:
        """The address and the token of the daemon that last used this folder. A configured `token` comes first."""
        url, token = self._read("address"), token or self._read("token")
        if not url or not token:
            raise NetmonError(f"no daemon's address and token are in {self.path}; give its --state or its --config")
        return url, token

    def _read(self, name: str) -> str:
        try:
            return (self.path / name).read_text(errors="replace").strip()
        except FileNotFoundError:
            return ""
        except OSError as error:
            raise self._unusable(error) from None

    def _write(self, name: str, text: str) -> None:
        if self._read(name) == text:  # so a restart needs no free space
            return
        try:
            with replacing(self.path / name) as draft:
                draft.write_text(f"{text}\n")
        except OSError as error:
            raise self._unusable(error) from None

    def _unusable(self, error: Exception) -> NetmonError:
        cause = getattr(error, "strerror", None) or error
        return NetmonError(f"cannot use the state folder {self.path}: {cause}; check its owner, or change --state")
