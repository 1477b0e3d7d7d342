"""How to reach the broker: the settings, and a client built from them."""

import asyncio
import re
import secrets
import ssl
from collections.abc import Coroutine
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import unquote, urlsplit

import aiomqtt
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, FilePath, SecretStr, model_validator

from netmon.ingest.topics import TopicFilter
from netmon.model.duration import parse_duration
from netmon.model.errors import NetmonError

T = TypeVar("T")

_PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}
_LOGIN = re.compile(r"(\w+://)([^:@]*)(?::(.*))?@(.*)", re.DOTALL)
_SESSION_SECONDS = 86_400


class BrokerSettings(BaseModel):
    """The `[broker]` section. A plain string stands for its `url`."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, coerce_numbers_to_str=True)

    url: str = Field("mqtt://127.0.0.1:1883", repr=False)  # a WebSocket's query may hold a token: show `address`
    topics: tuple[TopicFilter, ...] = Field(("#",), min_length=1)
    version: Literal["3.1.1", "5"] = "3.1.1"
    username: str | None = None
    password: SecretStr | None = None
    password_file: FilePath | None = None
    ca_file: FilePath | None = None
    cert_file: FilePath | None = None
    key_file: FilePath | None = None
    client_id: str | None = None
    persistent: bool = False
    keepalive: Annotated[float, BeforeValidator(parse_duration), Field(ge=1, le=65_535)] = 15
    sparkplug_rebirth: bool = False

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: Any) -> Any:
        fields = {"url": given} if isinstance(given, str) else given
        if not isinstance(fields, dict):
            return fields
        if isinstance(fields.get("version"), int):
            fields = fields | {"version": str(fields["version"])}
        if login := _LOGIN.fullmatch(str(fields.get("url"))):
            scheme, username, password, rest = login.groups()
            fields = fields | {"url": scheme + rest, "username": unquote(username)}
            if password:
                fields["password"] = SecretStr(unquote(password))
        return fields

    @model_validator(mode="after")
    def _check(self) -> Self:
        try:
            parts = urlsplit(self.url)
            usable = parts.scheme in _PORTS and (parts.hostname or "").encode("idna") and parts.port != 0
        except ValueError:  # its message quotes the URL
            usable = False
        if not usable:
            raise ValueError("write the broker's URL like mqtt://host:1883; mqtts://, ws:// and wss:// work too")
        if self.password and self.password_file:
            raise ValueError("give password or password_file, not both")
        if (self.password or self.password_file) and not self.username:
            raise ValueError("a password needs a username")
        if (self.ca_file or self.cert_file) and not self.encrypted:
            raise ValueError("certificates need an encrypted connection: begin the URL with mqtts:// or wss://")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file, the certificate that the key belongs to")
        if self.persistent and not self.client_id:
            raise ValueError("a persistent session needs a client_id, by which the broker knows it again")
        # Files that cannot be used stop the start. Each connection reads them again, to find renewed ones.
        _password(self)
        _tls_context(self)
        return self

    @property
    def encrypted(self) -> bool:
        return urlsplit(self.url).scheme in ("mqtts", "wss")

    @property
    def address(self) -> str:
        """The URL as it may be shown."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc}"


def create_client(broker: BrokerSettings, role: str = "", *, resume: bool = False, **options: Any) -> aiomqtt.Client:
    """A client for one attempt to connect; a used one hides a refused login.

    A broker allows one connection per client id, so each beside the reader's names its `role`.
    With `resume`, the broker keeps the session between connections. `options` go to aiomqtt.
    """
    parts = urlsplit(broker.url)
    if broker.version == "5":
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.SessionExpiryInterval = _SESSION_SECONDS if resume else 0
        options |= {"protocol": aiomqtt.ProtocolVersion.V5, "clean_start": not resume, "properties": properties}
    else:
        options["clean_session"] = not resume
    if parts.scheme in ("ws", "wss"):
        path = (parts.path or "/mqtt") + (f"?{parts.query}" if parts.query else "")
        options |= {"transport": "websockets", "websocket_path": path}
    identifier = broker.client_id or f"netmon-{secrets.token_hex(4)}"
    return aiomqtt.Client(
        parts.hostname or "",
        parts.port or _PORTS[parts.scheme],
        username=broker.username,
        password=_password(broker),
        identifier=f"{identifier}-{role}" if role else identifier,
        keepalive=round(broker.keepalive),
        timeout=min(10, 2 * broker.keepalive),
        tls_context=_tls_context(broker),
        **options,
    )


def run_with_mqtt(work: Coroutine[Any, Any, T]) -> T:
    """Like `asyncio.run`, whose event loop on Windows cannot serve aiomqtt."""
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        return runner.run(work)


def _password(broker: BrokerSettings) -> str | None:
    if not broker.password_file:
        return broker.password.get_secret_value() if broker.password else None
    try:
        return broker.password_file.read_text("utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeError):
        raise NetmonError(f"cannot read {broker.password_file}; it must be UTF-8 text that netmon may open") from None


def _tls_context(broker: BrokerSettings) -> ssl.SSLContext | None:
    if not broker.encrypted:
        return None
    try:
        context = ssl.create_default_context(cafile=broker.ca_file)
    except OSError:
        raise NetmonError(f"cannot read a certificate from {broker.ca_file}; it must be a PEM file") from None
    if broker.cert_file:
        try:
            # With no password given, OpenSSL would wait for one at the terminal.
            context.load_cert_chain(broker.cert_file, broker.key_file, password="")
        except OSError:
            raise NetmonError(
                f"cannot use the certificate {broker.cert_file}; it and its key must be PEM files that belong "
                "together, and the key must have no passphrase"
            ) from None
    return context
