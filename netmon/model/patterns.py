"""Patterns for signals' names. A `*` stands for any text, slashes too; every other character is itself."""

import re
from collections.abc import Iterable


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """A regular expression with one group for each `*`."""
    first, *rest = map(re.escape, pattern.split("*"))
    # Atomic groups keep the time linear in the name's length, however many stars there are.
    middle = "".join(f"(?>(.*?){text})" for text in rest[:-1])
    return re.compile(first + middle + (f"(.*){rest[-1]}" if rest else ""), re.DOTALL)


def fits(pattern: str, *names: str) -> bool:
    """Whether the pattern takes any of the names."""
    return pattern in names or ("*" in pattern and any(map(compile_pattern(pattern).fullmatch, names)))


class Patterns:
    """Many patterns, of which those without a `*` cost nothing each."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._exact = set(patterns)
        self._wild = [compile_pattern(pattern) for pattern in self._exact if "*" in pattern]

    def __bool__(self) -> bool:
        return bool(self._exact)

    def __contains__(self, name: str) -> bool:
        return name in self._exact or any(pattern.fullmatch(name) for pattern in self._wild)
