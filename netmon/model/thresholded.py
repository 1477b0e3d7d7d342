"""A topology that was found by a threshold on each module's size, as in Răclaru's thesis."""

from collections.abc import Mapping
from dataclasses import dataclass

from netmon.model.arrays import Floats
from netmon.model.knowledge import Pair
from netmon.model.topology import Topology


@dataclass(frozen=True, eq=False, kw_only=True)
class ThresholdedTopology(Topology):
    """`fit` is on the rows that the modules were estimated from."""

    threshold: float  # a link is a module whose H2 norm exceeds this
    norms: Mapping[Pair, float]  # of every module, link or not, in the threshold's units
    impulses: Mapping[Pair, Floats]  # of every module, link or not, in the data's units
    validation_fit: Mapping[str, float]  # as `fit`, on the rows that were held back
