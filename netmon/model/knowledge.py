"""What the engineer already knows of the plant."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

from netmon.model.errors import NetmonError

Pair = tuple[str, str]  # always (source, target)


@dataclass(frozen=True)
class Knowledge:
    inputs: frozenset[str] = frozenset()  # nothing in the plant drives these
    excitations: Mapping[str, str] = field(default_factory=dict)  # signal -> the column added to it directly
    required: frozenset[Pair] = frozenset()
    forbidden: frozenset[Pair] = frozenset()

    @classmethod
    def stated(
        cls,
        inputs: Iterable[str] = (),
        excitations: Mapping[str, str] | None = None,
        required: Iterable[Pair] = (),
        forbidden: Iterable[Pair] = (),
    ) -> Self:
        """From the arguments as a caller writes them."""
        named = frozenset([inputs] if isinstance(inputs, str) else inputs)
        return cls(named, dict(excitations or {}), _pairs(required), _pairs(forbidden))


def _pairs(links: Iterable[Pair]) -> frozenset[Pair]:
    pairs = set()
    for link in links:
        if isinstance(link, str) or len(link) != 2 or link[0] == link[1]:
            raise NetmonError(f"a link is a pair of two signals, (source, target), not {link!r}")
        pairs.add((link[0], link[1]))
    return frozenset(pairs)
