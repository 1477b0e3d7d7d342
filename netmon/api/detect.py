"""The topology of a recording."""

from collections.abc import Iterable, Mapping, Sequence

from netmon.api.data import Data, as_recording
from netmon.identify.sseh import fit_network
from netmon.model.knowledge import Knowledge
from netmon.model.topology import Topology


def detect(
    data: Data,
    names: Sequence[str] | None = None,
    inputs: Iterable[str] = (),
    excitations: Mapping[str, str] | None = None,
) -> Topology:
    """Find which signals drive which."""
    return fit_network(as_recording(data, names), Knowledge(frozenset(inputs), excitations or {})).topology
