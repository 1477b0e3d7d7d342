"""The topology of a recording."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from importlib import import_module
from typing import Any

from netmon.api.data import Data, as_recording
from netmon.identify.sseh import fit_network
from netmon.model.errors import NetmonError
from netmon.model.knowledge import Knowledge, Pair
from netmon.model.thresholded import ThresholdedTopology
from netmon.model.topology import Topology
from netmon.publish.views import TopologyView

# The papers' methods need scipy's optimisers, which are slow to import.
_PAPER_METHODS = {
    "sseh-thesis": ("netmon.identify.thesis.methods", "detect_sseh_thesis"),
    "fir": ("netmon.identify.thesis.methods", "detect_fir"),
    "oe": ("netmon.identify.thesis.methods", "detect_oe"),
    "aic": ("netmon.identify.local.aic", "detect_aic"),
}


class ThresholdedView(TopologyView, ThresholdedTopology):
    pass


def detect(
    data: Data,
    names: Sequence[str] | None = None,
    inputs: Iterable[str] = (),
    excitations: Mapping[str, str] | None = None,
    method: str = "sseh",
    *,
    required: Iterable[Pair] = (),
    forbidden: Iterable[Pair] = (),
    executor: Executor | None = None,
    progress: Callable[[float, float], None] | None = None,
    **options: Any,
) -> TopologyView:
    """Find which signals drive which.

    `data` is an array (samples × signals, NaN for a missing reading), a data frame, or a file's path. Nothing in the
    plant drives the `inputs`. `excitations` maps a signal to the column that is added to it directly. `required` and
    `forbidden` are (source, target) pairs. The default method shares a large plant's work out over `executor`, and
    calls `progress` with the work done and its total. `options` go to the other methods.
    """
    knowledge = Knowledge.stated(inputs, excitations, required, forbidden)
    if method == "sseh":
        _refuse_unknown(options, (), method)
        return TopologyView.of(fit_network(as_recording(data, names), knowledge, executor, progress).topology)
    if method not in _PAPER_METHODS:
        raise NetmonError(f"there is no method {method!r}; choose sseh, {', '.join(_PAPER_METHODS)}")
    home, name = _PAPER_METHODS[method]
    run: Callable[..., Topology] = getattr(import_module(home), name)
    _refuse_unknown(options, list(inspect.signature(run).parameters)[2:], method)
    topology = run(as_recording(data, names), knowledge, **options)
    return ThresholdedView(**vars(topology)) if isinstance(topology, ThresholdedTopology) else TopologyView.of(topology)


def _refuse_unknown(options: Iterable[str], known: Sequence[str], method: str) -> None:
    for option in options:
        if option not in known:
            raise NetmonError(f"the method {method} has no option {option!r}; it takes {', '.join(known) or 'none'}")
