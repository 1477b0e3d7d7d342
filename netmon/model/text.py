"""Text that comes from users and devices."""

import re

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text with whatever a terminal would obey written as an escape."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def split_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
