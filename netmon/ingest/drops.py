"""Counts what is dropped, by reason, and tells the log at a limited rate."""

import time

import structlog

from netmon.ingest import limits

log = structlog.get_logger()

_LOG_EVERY = 600.0

# Each reason with what the log says of it. Those with no text are routine, and only counted.
REASONS = {
    "overload": "messages come faster than they can be read; subscribe to fewer topics",
    "too_large": f"a payload is over {limits.PAYLOAD_BYTES // 2**20} MiB or {limits.VALUES_PER_MESSAGE:,} values",
    "too_deep": f"a payload is nested more than {limits.NESTING} deep",
    "long_array": f"a list holds more than {limits.ARRAY_LENGTH} bare values",
    "long_name": f"a topic or a signal's name is over {limits.NAME_LENGTH} characters",
    "too_many_signals": "there are too many signals; choose some with signals.include, or raise signals.limit",
    "unreadable": "a payload is in no known format; describe it under [[formats]], or subscribe to fewer topics",
    "unknown_id": "a value came before the Sparkplug birth or Siemens metadata that names it; "
    "wait for that, or set broker.sparkplug_rebirth",
    "sequence_gap": "Sparkplug messages were lost or reordered on their way",
    "old_subscription": "the broker's session holds a topic that is no longer configured; it will be started afresh",
    "bad_quality": "",
    "unknown_age": "",
    "excluded": "",
    "not_data": "",
}


class Refused(Exception):
    """Ends the reading of a message. Its one argument is a key of REASONS."""


class Drops:
    def __init__(self) -> None:
        self.counts = dict.fromkeys(REASONS, 0)
        self.examples: dict[str, str] = {}  # by reason, the topic that was last logged
        self._quiet_until = {reason: 0.0 for reason, advice in REASONS.items() if advice}

    def add(self, reason: str, topic: str) -> None:
        self.counts[reason] += 1
        if reason in self._quiet_until and (now := time.monotonic()) >= self._quiet_until[reason]:
            self._quiet_until[reason] = now + _LOG_EVERY
            self.examples[reason] = topic[:200]
            # The payload is left out: it could hold anything, a secret included.
            log.warning(REASONS[reason], reason=reason, topic=self.examples[reason], total=self.counts[reason])
