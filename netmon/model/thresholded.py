"""A topology that was found by a threshold on each module's size, as in Răclaru's thesis."""

from collections.abc import Mapping
from dataclasses import dataclass

from netmon.model.arrays import Floats
from netmon.model.topology import Topology


@dataclass(frozen=True, eq=False)
class Candidate:
    source: str
    target: str
    norm: float  # H2, in the threshold's units
    impulse: Floats  # from lag 0, in the data's units


@dataclass(frozen=True, eq=False, kw_only=True)
class ThresholdedTopology(Topology):
    """`fit` is on the rows that the modules were estimated from."""

    threshold: float  # a link is a module whose H2 norm exceeds this
    modules: tuple[Candidate, ...]  # all that were estimated, link or not
    validation_fit: Mapping[str, float]  # as `fit`, on the rows that were held back
