"""The `[[subscriptions]]` section of the settings: which events go where."""

import os
import re
from pathlib import Path
from typing import Annotated, Self, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, FilePath, SecretStr, model_validator

from netmon.model.duration import parse_duration
from netmon.model.errors import NetmonError
from netmon.model.event import Event, Kind, Severity
from netmon.model.patterns import fits

_SEVERITIES = get_args(Severity)


def _fetch_secret(source: object) -> str:
    match source:
        case {"file": str(path), **rest} if not rest:
            try:
                secret = Path(path).expanduser().read_text(encoding="utf-8-sig").strip()
            except (OSError, UnicodeError) as error:
                raise NetmonError(f"cannot read {path}: {getattr(error, 'strerror', 'it is not UTF-8')}") from None
            where = f"the file {path}"
        case {"env": str(name), **rest} if not rest:
            secret, where = os.environ.get(name, "").strip(), f"the environment variable {name}"
        case _:
            raise NetmonError('write { file = "PATH" } or { env = "VARIABLE" }, so that the secret stays out of here')
    if not secret or not secret.isprintable():
        raise NetmonError(f"{where} must hold the secret, on one line")
    return secret


def _fetch_url(source: object) -> str:
    url = source if isinstance(source, str) else _fetch_secret(source)
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:  # its message would quote the URL
        valid = False
    if not valid:
        raise NetmonError("write a URL such as https://host:port/path")
    return url


def _check_topic(topic: str) -> str:
    if not re.fullmatch(r"[^$+#\0][^+#\0]{0,999}", topic):
        raise NetmonError(f"{topic!r} cannot be published to; write a topic without + or #, such as netmon/alerts")
    return topic


Url = Annotated[SecretStr, BeforeValidator(_fetch_url)]  # a webhook's URL is often all of its secret
Topic = Annotated[str, AfterValidator(_check_topic)]


class Subscription(BaseModel):
    """One destination, and filters that an event must all pass. An empty filter passes everything."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    name: str = Field(min_length=1, max_length=100)

    alertmanager: Url | None = None
    webhook: Url | None = None
    mqtt: Topic | None = None
    token: Annotated[SecretStr, BeforeValidator(_fetch_secret)] | None = None
    ca_file: FilePath | None = None

    areas: tuple[str, ...] = ()
    signals: tuple[str, ...] = ()
    kinds: tuple[Kind, ...] = ()
    severity: Severity = "info"  # the lowest that passes
    heartbeat: Annotated[float, BeforeValidator(parse_duration), Field(ge=1)] | None = None

    @model_validator(mode="after")
    def _check_destination(self) -> Self:
        if sum(destination is not None for destination in (self.alertmanager, self.webhook, self.mqtt)) != 1:
            raise NetmonError(f"give subscription {self.name!r} exactly one of alertmanager, webhook and mqtt")
        if self.mqtt and (self.token or self.ca_file):
            raise NetmonError("an mqtt subscription uses the broker's connection; remove token and ca_file")
        url = self.alertmanager or self.webhook
        if self.token and url and "@" in urlsplit(url.get_secret_value()).netloc:
            raise NetmonError(f"give subscription {self.name!r} a token or a login in its URL, but not both")
        return self

    @property
    def tells_alertmanager(self) -> bool:
        """Whether an Alertmanager gets netmon's alerts about itself, which only `kinds` can filter out."""
        return self.alertmanager is not None and (not self.kinds or "netmon_blind" in self.kinds)

    def wants(self, event: Event) -> bool:
        if self.kinds and event.kind not in self.kinds:
            return False
        if _SEVERITIES.index(event.severity) < _SEVERITIES.index(self.severity):
            return False
        # An event about netmon or the whole plant concerns every area and every signal.
        areas = (event.area or "",) if event.area or event.target else ()
        return _passes(self.areas, areas) and _passes(self.signals, tuple(filter(None, (event.source, event.target))))


def _passes(patterns: tuple[str, ...], names: tuple[str, ...]) -> bool:
    return not patterns or not names or any(fits(pattern, *names) for pattern in patterns)


def _check_names(subscriptions: tuple[Subscription, ...]) -> tuple[Subscription, ...]:
    names = [subscription.name for subscription in subscriptions]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise NetmonError(f"two subscriptions are named {twice!r}; rename one")
    return subscriptions


Subscriptions = Annotated[tuple[Subscription, ...], AfterValidator(_check_names)]
