"""Every setting of the daemon, in one model."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, FilePath, HttpUrl, SecretStr, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from netmon.ingest.broker import BrokerSettings
from netmon.ingest.formats.paths import PathFormat
from netmon.ingest.signals import SignalSettings
from netmon.model.duration import parse_duration, parse_rows
from netmon.model.errors import NetmonError
from netmon.model.knowledge import Knowledge, Pair
from netmon.model.signal import SignalInfo
from netmon.monitor.config import Gate, MonitorConfig, parse_budget
from netmon.publish.delivery.subscription import Subscription, Subscriptions, Topic
from netmon.service.folder import default_path
from netmon.service.sources import gather

_ADDRESS = re.compile(r"(?:(?:\[(?P<ipv6>[\w:.%]+)\]|(?P<host>[\w.-]*)):)?(?P<port>\d{1,5})")
_TOKEN = re.compile(r"[\w.~+/=-]{16,500}", re.ASCII)


class Address(NamedTuple):
    host: str
    port: int


DEFAULT_ADDRESS = Address("127.0.0.1", 8765)


def _parse_address(given: object) -> Address:
    found = _ADDRESS.fullmatch(str(given))
    if not found or int(found["port"]) > 65_535:
        raise NetmonError("write it as host:port, such as 127.0.0.1:8765, or 0.0.0.0:8765 for every interface")
    return Address(found["ipv6"] or found["host"] or DEFAULT_ADDRESS.host, int(found["port"]))


def _check_span(span: str) -> str:
    parse_rows(span, 1.0)
    return span


def _check_public(url: HttpUrl) -> HttpUrl:
    if url.username or url.query:
        raise NetmonError("it goes into every alert, so it must hold no login and no token")
    return url


Duration = Annotated[float, BeforeValidator(parse_duration)]
Span = Annotated[str, BeforeValidator(str), AfterValidator(_check_span)]  # samples, or a duration
LogLevel = Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(lambda given: str(given).lower())]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="NETMON_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        validate_default=False,
        frozen=True,
        hide_input_in_errors=True,
    )

    broker: BrokerSettings = BrokerSettings.model_validate({})
    signals: SignalSettings = SignalSettings()
    formats: tuple[PathFormat, ...] = ()

    period: Duration | None = None  # None: from the first readings
    window: Span | None = None
    every: Span | None = None
    learn: Span | None = None
    budget: Annotated[str, BeforeValidator(str)] | None = None
    inputs: tuple[str, ...] = ()
    required: tuple[Pair, ...] = ()
    forbidden: tuple[Pair, ...] = ()
    gates: tuple[Gate, ...] = ()

    alert_topic: Topic | None = None
    subscriptions: Subscriptions = ()
    blind_after: Duration = 60

    listen: Annotated[Address, NoDecode, BeforeValidator(_parse_address)] = DEFAULT_ADDRESS
    public_url: Annotated[HttpUrl, AfterValidator(_check_public)] | None = None
    token: SecretStr | None = None
    token_file: FilePath | None = None

    state: Annotated[Path, AfterValidator(Path.expanduser)] = Field(default_factory=default_path)
    keep_history: Duration = 400 * 86_400

    workers: Annotated[int, Field(ge=1, le=61)] | None = None  # None: one for each core
    dask: str | None = None
    fit_timeout: Duration = 600
    log_level: LogLevel = "info"

    @classmethod
    def settings_customise_sources(cls, settings_cls: Any, init_settings: Any, **_: Any) -> tuple[Any]:  # type: ignore[override]
        return (init_settings,)  # `load_settings` gathers the others

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.token and self.token_file:
            raise NetmonError("give token or token_file, not both")
        if (token := self.configured_token()) is not None and not _TOKEN.fullmatch(token):
            raise NetmonError("the token must be 16 or more letters and digits; `openssl rand -hex 32` makes one")
        if self.alert_topic and any(each.name == "alert-topic" for each in self.subscriptions):
            raise NetmonError("alert_topic takes the subscription name 'alert-topic'; rename yours")
        # Without a period, a duration is checked for its form now, and for its length once the period is known.
        self.monitor_config(self.period or 1e-3, {})
        return self

    def monitor_config(self, period: float, signals: Mapping[str, SignalInfo]) -> MonitorConfig:
        spans = {"learn": self.learn, "window": self.window, "every": self.every}
        given: dict[str, Any] = {name: parse_rows(span, period) for name, span in spans.items() if span}
        if self.budget:
            given["budget"] = parse_budget(self.budget, period)
        knowledge = Knowledge.stated(self.inputs, required=self.required, forbidden=self.forbidden)
        return MonitorConfig(period, knowledge=knowledge, signals=signals, gates=self.gates, **given)

    @property
    def all_subscriptions(self) -> tuple[Subscription, ...]:
        short_form = [Subscription(name="alert-topic", mqtt=self.alert_topic)] if self.alert_topic else []
        return (*self.subscriptions, *short_form)

    @property
    def named_signals(self) -> set[str]:
        pairs = [*self.required, *self.forbidden, *(link for gate in self.gates for link in gate.links)]
        return {*self.inputs, *(name for pair in pairs for name in pair), *(gate.signal for gate in self.gates)}

    @property
    def hosts(self) -> list[str]:
        """Where the server is reached: a public address means that a proxy opens it to others."""
        return [self.listen.host, *([self.public_url.host or ""] if self.public_url else [])]

    def configured_token(self) -> str | None:
        if not self.token_file:
            return self.token.get_secret_value() if self.token else None
        try:
            return self.token_file.read_text("utf-8-sig", errors="replace").strip()
        except OSError as error:
            raise NetmonError(f"cannot read {self.token_file}: {error.strerror}") from None

    def secrets(self) -> list[str]:
        return list(_secrets_in(self))


def _secrets_in(value: object) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, BaseModel | tuple):
        for inner in vars(value).values() if isinstance(value, BaseModel) else value:
            yield from _secrets_in(inner)


def load_settings(config: Path | None = None, flags: Mapping[str, Any] | None = None) -> Settings:
    """`flags` are nested like the file, with None for what was not given."""
    return gather(Settings, config, flags or {})
