"""MQTT topic filters, as section 4.7 of the MQTT 5 specification defines them."""

import re
from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator

_VALID = re.compile(r"(?:(?:\+|[^+#/\0]*)/)*(?:[+#]|[^+#/\0]*)")
_SHARED = re.compile(r"^\$share/[^/]+/")


def _check(topic_filter: str) -> str:
    if not topic_filter or not _VALID.fullmatch(topic_filter):
        raise ValueError(f"{topic_filter!r} is no MQTT topic filter: + and # each fill a whole level, and # comes last")
    return topic_filter


TopicFilter = Annotated[str, AfterValidator(_check)]


def compile_filters(filters: Iterable[str]) -> re.Pattern[str]:
    """A pattern whose `fullmatch` takes the topics that any of the filters takes."""

    def translate(topic_filter: str) -> str:
        escaped = re.escape(_SHARED.sub("", topic_filter))
        return escaped.replace(r"\+", "[^/]*").replace(r"/\#", "(?:/.*)?").replace(r"\#", ".*")

    return re.compile("|".join(map(translate, filters)) or "(?!)", re.DOTALL)
