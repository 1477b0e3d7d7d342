"""SSEH in its fast form, which needs no threshold. docs/method.md walks through the passes."""

from collections.abc import Mapping
from concurrent.futures import Executor

from netmon.identify.basis import LagBasis
from netmon.identify.bypasses import drop_bypasses
from netmon.identify.couplings import find_couplings
from netmon.identify.network import Network, Progress
from netmon.identify.noise import separate_noise
from netmon.identify.orientation import orient
from netmon.identify.predictor import NetworkFit, Predictor
from netmon.identify.priors import Edge
from netmon.identify.refine import refine
from netmon.identify.search import SingularError
from netmon.identify.signals import prepare
from netmon.identify.summary import summarise
from netmon.identify.threads import one_blas_thread
from netmon.model.knowledge import Knowledge
from netmon.model.recording import Recording
from netmon.model.topology import Topology

# Plants have fewer direct links per signal than this. A denser graph shows that the model does not fit.
_PLAUSIBLE_DENSITY = 3
_HIGHEST_FLOOR = 0.04


def fit_network(
    recording: Recording,
    knowledge: Knowledge,
    executor: Executor | None = None,
    progress: Progress | None = None,
    earlier: Mapping[str, Predictor] = {},
) -> NetworkFit:
    """An `executor` shares out a large plant's work, and does not change the answer.

    The searches start from the `earlier` predictors, of an overlapping window. These rows alone judge each link.
    """
    singular: dict[str, str] = {}
    while (signals := prepare(recording, knowledge, singular)).names:
        try:
            with one_blas_thread():
                return _improve(Network(signals, knowledge, executor, progress, earlier), recording.period)
        except SingularError as error:
            owners = [*range(len(signals.names)), *signals.excitations]  # of the targets' own channels
            singular[signals.names[owners[error.args[0]]]] = "so free of noise that its model cannot be computed"
    rows = len(recording.values)
    nothing = Topology(tuple(signals.left_out), (), left_out=signals.left_out, period=recording.period, rows=rows)
    return NetworkFit(nothing, LagBasis.spanning(1), {})


def _improve(network: Network, period: float) -> NetworkFit:
    drop_bypasses(network)
    floor = misfit_floor(network.edges())
    couplings = find_couplings(network.innovations, [found.usable for found in network.found])
    directed = orient(network, couplings, floor)
    if not floor:  # otherwise the evidence is too inflated to choose between explanations this close
        separate_noise(network)
    refine(network)
    return summarise(network, couplings, directed, floor, period)


def misfit_floor(strengths: Mapping[Edge, float]) -> float:
    """The least strength of a link worth reporting: none, unless the evidence is inflated.

    Unrecorded drivers and nonlinearity lend some evidence to most pairs. The links in excess of a plausible number
    are a sample of how much, and a real link must stand clear of them.
    """
    linked = len({signal for edge in strengths for signal in edge})
    plausible = _PLAUSIBLE_DENSITY * linked
    if len(strengths) <= plausible:
        return 0.0
    excess = sorted(strengths.values(), reverse=True)[plausible]
    return min(_HIGHEST_FLOOR, 3 * excess) * min(1.0, (len(strengths) - plausible) / linked)
