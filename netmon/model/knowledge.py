"""What the engineer already knows of the plant."""

from collections.abc import Mapping
from dataclasses import dataclass, field

Pair = tuple[str, str]  # always (source, target)


@dataclass(frozen=True)
class Knowledge:
    inputs: frozenset[str] = frozenset()  # nothing in the plant drives these
    excitations: Mapping[str, str] = field(default_factory=dict)  # signal -> the column added to it directly
    required: frozenset[Pair] = frozenset()
    forbidden: frozenset[Pair] = frozenset()
