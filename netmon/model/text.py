"""Text that comes from users and devices."""

import re
from collections.abc import Collection
from difflib import get_close_matches

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text with whatever a terminal would obey written as an escape."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def did_you_mean(name: str, known: Collection[str]) -> str:
    """The end of a message about an unknown name: the one that it is a part or a misspelling of, if any."""
    whole = [each for each in known if name in each]
    near = whole if len(whole) == 1 else get_close_matches(name[:200], known, n=1, cutoff=0.7)
    return f"; did you mean {near[0]!r}?" if near else ""


def split_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
