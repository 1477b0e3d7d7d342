"""Logs on standard error: readable on a terminal, and JSON lines elsewhere."""

import logging
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any

import structlog
from structlog.typing import EventDict, Processor

from netmon.model.text import printable

_LONGEST_VALUE = 500


class RepeatLimit(logging.Filter):
    """Lets the same warning through a few times a minute, and says afterwards how many were left out."""

    def __init__(self, burst: int = 5, seconds: float = 60, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__()
        self._burst, self._seconds, self._clock = burst, seconds, clock
        self._seen: dict[tuple[str, int, str], tuple[float, int]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        fields = record.msg if isinstance(record.msg, dict) else {}
        if record.levelno < logging.WARNING or "kind" in fields:  # every alert is logged
            return True
        # Keyed by the place in the code, so that ever-new texts cannot grow the table.
        key, now = (record.pathname, record.lineno, fields.get("event", "")[:20]), self._clock()
        since, count = self._seen.get(key, (now, 0))
        if now - since >= self._seconds:
            if count > self._burst:
                record.repeats_left_out = count - self._burst
            since, count = now, 0
        self._seen[key] = since, count + 1
        return count < self._burst


def _scrub(secrets: Iterable[str]) -> Processor:
    hidden = sorted(filter(None, secrets), key=len, reverse=True)

    def clean(key: str, value: Any) -> Any:
        if value is None or isinstance(value, int | float):
            return value
        if isinstance(value, list | tuple):
            return [clean(key, item) for item in value]
        text = str(value)
        for secret in hidden:
            text = text.replace(secret, "***")
        if key == "exception":
            return "\n".join(map(printable, text.split("\n")))
        return printable(text[:_LONGEST_VALUE])

    return lambda _logger, _method, fields: {key: clean(key, value) for key, value in fields.items()}


def _drop_empty(_logger: Any, _method: str, fields: EventDict) -> EventDict:
    return {key: value for key, value in fields.items() if value is not None}


def configure_logs(level: str = "info", secrets: Iterable[str] = ()) -> None:
    """Sends structlog's and the libraries' records through one handler, with `secrets` blanked out."""
    on_terminal = sys.stderr.isatty()
    handler = logging.StreamHandler()
    handler.addFilter(RepeatLimit())
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[
                structlog.stdlib.add_log_level,
                structlog.stdlib.ExtraAdder(["repeats_left_out"]),
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.processors.TimeStamper("%H:%M:%S" if on_terminal else "iso", utc=not on_terminal),
                structlog.processors.format_exc_info,
                _drop_empty,
                _scrub(secrets),
                structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback, sort_keys=False)
                if on_terminal
                else structlog.processors.JSONRenderer(),
            ]
        )
    )
    threshold = logging.getLevelNamesMapping()[level.upper()]
    logging.basicConfig(handlers=[handler], level=max(threshold, logging.WARNING), force=True)
    logging.captureWarnings(True)
    own = logging.getLogger("netmon")
    own.setLevel(threshold)
    structlog.configure(
        processors=[structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        wrapper_class=structlog.make_filtering_bound_logger(threshold),
        logger_factory=lambda *_: own,
    )
