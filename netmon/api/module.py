"""One link's transfer function."""

from collections.abc import Iterable, Mapping, Sequence

from netmon.api.data import Data, as_recording
from netmon.identify.local.chain import Request, identify
from netmon.identify.network import Progress
from netmon.model.knowledge import Knowledge
from netmon.model.module import Module
from netmon.model.topology import Topology


def identify_module(
    data: Data,
    names: Sequence[str] | None = None,
    *,
    source: str,
    target: str,
    orders: tuple[int, int] | None = None,
    delay: int | None = None,
    method: str = "auto",
    topology: Topology | str = "sseh",
    inputs: Iterable[str] = (),
    excitations: Mapping[str, str] | None = None,
    progress: Progress | None = None,
) -> Module:
    """The transfer function of the direct path from `source` to `target`, with its uncertainty.

    Args:
        data: An array of samples × signals with NaN for a missing reading, a data frame, or a file's path.
        names: The signals' names, for an array.
        source: The signal that acts.
        target: The signal that it moves.
        orders: How many coefficients the numerator has, and how many poles there are. By default the data choose.
        delay: The lag of the numerator's first coefficient, in samples. By default the data choose.
        method: `ebdm`, `ebldm`, `ebdm-innovations` or `dm`. `auto` takes the first that suits the topology.
        topology: Tells which other signals to account for: a known one, or the detector, `sseh` or `aic`.
        inputs: Signals that nothing in the plant drives.
        excitations: For a signal, the column that is added to it directly.
        progress: Called with the work done and its total while `sseh` finds the topology.
    """
    request = Request(source, target, orders, delay, method)
    return identify(as_recording(data, names), Knowledge.stated(inputs, excitations), request, topology, progress)
