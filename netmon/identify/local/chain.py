"""From a recording to one module: topology, predictor, estimate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import maximum_filter1d

from netmon.identify.local.aic import detect_locally
from netmon.identify.local.estimators import Data, Fit, direct, empirical_bayes, plausible_fits
from netmon.identify.local.innovations import ARX_LAGS, innovations
from netmon.identify.local.predictor import Graph, best_method, several_outputs, single_output
from netmon.identify.local.processes import basis_for
from netmon.identify.local.structure import USUAL_ORDERS, Choices
from netmon.identify.local.summary import Summary, bode, envelope, time_constants
from netmon.identify.network import Progress
from netmon.identify.signals import Signals, check_names, prepare
from netmon.identify.sseh import fit_network
from netmon.identify.thesis.regression import lagged
from netmon.model.arrays import Bools, Floats
from netmon.model.errors import NetmonError
from netmon.model.knowledge import Knowledge
from netmon.model.module import Estimate, Module, Predictor
from netmon.model.recording import Recording
from netmon.model.topology import Topology

METHODS = ("auto", "ebdm", "ebldm", "ebdm-innovations", "dm")
DETECTORS = ("sseh", "aic")
FEWEST_ROWS = 100
MOST_ROWS = 100_000
HIGHEST_ORDER = 8

_REST = 10  # rows whose mean stands for the time before the record
_RECENT = 3  # lags that should be true readings, not held ones
_REDRAWS = 12
_MISFIT = 15.0  # nats


@dataclass(frozen=True)
class Request:
    source: str
    target: str
    orders: tuple[int, int] | None
    delay: int | None
    method: str

    def __post_init__(self) -> None:
        if self.source == self.target:
            raise NetmonError("the source and the target must be two different signals")
        if self.method not in METHODS:
            raise NetmonError(f"method must be one of {', '.join(METHODS)}, not {self.method!r}")
        if self.orders is not None and not _are_orders(self.orders):
            raise NetmonError(
                f"orders are two whole numbers: 1 to {HIGHEST_ORDER} coefficients of the numerator, "
                f"and 0 to {HIGHEST_ORDER} poles; not {self.orders}"
            )
        if self.delay is not None and not (isinstance(self.delay, int | np.integer) and self.delay >= 0):
            raise NetmonError(f"delay is a whole number of samples, 0 or more, not {self.delay}")


def _are_orders(orders: tuple[int, int]) -> bool:
    whole = np.shape(orders) == (2,) and np.asarray(orders).dtype.kind in "iu"
    return whole and 1 <= orders[0] <= HIGHEST_ORDER and 0 <= orders[1] <= HIGHEST_ORDER


def identify(
    recording: Recording,
    knowledge: Knowledge,
    request: Request,
    topology: Topology | str,
    progress: Progress | None = None,
) -> Module:
    source, target, skipped = request.source, request.target, max(0, len(recording.values) - MOST_ROWS)
    recording = replace(recording, values=recording.values[skipped:])
    signals = _checked_signals(recording, knowledge, request)
    graph = Graph(_topology(recording, knowledge, request, topology, progress))
    if request.method == "auto":
        request = replace(request, method=best_method(graph, source, target))
    predictor = (several_outputs if request.method == "ebldm" else single_output)(graph, source, target)
    if source in predictor.outputs:
        raise NetmonError(f"{source!r} shares the target's disturbance, which ebldm cannot model; use ebdm-innovations")
    partners = tuple(sorted(graph.partners[target])) if request.method == "ebdm-innovations" else ()
    data = _data(signals, graph, predictor, partners)
    fits = plausible_fits(direct if request.method == "dm" else empirical_bayes, data, _choices(request, graph, data))

    scale = dict(zip(signals.names, signals.scale, strict=True))
    summaries = [Summary(fit.module, fit.covariance, scale[target] / scale[source], recording.period) for fit in fits]
    best, gain = summaries[0], envelope(summary.gain() for summary in summaries)
    length, spread = best.settling(), best.coefficient_spread()
    impulse = best.impulse(length)
    return Module(
        source=source,
        target=target,
        numerator=best.module.numerator,
        denominator=best.module.denominator,
        covariance=spread @ spread.T,
        gain=Estimate(gain.mean.item(), gain.lower.item(), gain.upper.item()),
        time_constants=best.time_constants(),
        delay=max(int(np.argmax(impulse.lower * impulse.upper > 0)), best.module.structure.delay) * recording.period,
        impulse=envelope(summary.impulse(length) for summary in summaries),
        step=envelope(summary.step(length) for summary in summaries),
        bode=bode(summaries),
        method=request.method,
        predictor=replace(predictor, innovations=partners),
        warnings=tuple(_warnings(request, graph, data, fits[0], skipped)),
        period=recording.period,
        rows=int(data.rows.sum()),
    )


def _checked_signals(recording: Recording, knowledge: Knowledge, request: Request) -> Signals:
    check_names(recording.names, Knowledge(required=frozenset({(request.source, request.target)})))
    signals = prepare(recording, knowledge)
    for name in (request.source, request.target):
        if name not in signals.names:
            raise NetmonError(f"{name!r} cannot be modelled: {signals.left_out.get(name, 'it is an excitation')}")
    if request.target in knowledge.inputs:
        raise NetmonError(f"{request.target!r} is given as an input, which nothing drives, so it cannot be the target")
    _need_rows(len(recording.values))
    return signals


def _topology(
    recording: Recording, knowledge: Knowledge, request: Request, topology: Topology | str, progress: Progress | None
) -> Topology:
    if isinstance(topology, Topology):
        return topology
    if topology not in DETECTORS:
        raise NetmonError(f"topology must be a Topology or one of {', '.join(DETECTORS)}, not {topology!r}")
    if topology == "sseh":
        return fit_network(recording, knowledge, progress=progress).topology
    return detect_locally(recording, knowledge, request.target, {request.source})


def _data(signals: Signals, graph: Graph, predictor: Predictor, partners: tuple[str, ...]) -> Data:
    """Gather the predictor's series, the innovations of `partners`, and the rows on which all are known."""
    target, index = predictor.outputs[0], {name: k for k, name in enumerate(signals.names)}

    def series_of(name: str) -> tuple[Floats, Bools]:
        if name not in index:
            raise NetmonError(f"the topology needs {name!r}: {signals.left_out.get(name, 'no such signal')}")
        return signals.series[index[name]], signals.missing[index[name]]

    channels = [_less_excitation(signals, index[target]), *map(series_of, predictor.inputs)]
    for place, name in enumerate(predictor.inputs[1:], 2):
        if (name, target) in graph.instant and name not in predictor.outputs:  # so that its lag 1 is this very row
            values, missing = channels[place]
            channels[place] = np.r_[values[1:], values[-1]], np.r_[missing[1:], True]
    redrawn = []
    for partner in partners:
        around = {target, *predictor.inputs, *graph.parents[partner], *graph.partners[partner]} - {partner}
        values, gaps = map(np.array, zip(*map(series_of, (partner, *sorted(around))), strict=True))
        arx = lagged(values, gaps, min(ARX_LAGS, values.shape[1] // 8))
        _need_rows(int(arx.usable_rows(range(len(values))).sum()))
        estimates, unknown = innovations(arx, range(len(values)), _REDRAWS)
        channels.append((estimates[0], unknown))
        redrawn.append(estimates[1:])

    series, missing = map(np.array, zip(*channels, strict=True))
    series -= series[:, :_REST].mean(axis=1, keepdims=True)
    outputs = tuple(predictor.inputs.index(name) - 1 for name in predictor.outputs[1:])
    rows = lagged(series, missing, ARX_LAGS).usable_rows(range(len(series))) & ~missing[2:][list(outputs)].any(axis=0)
    fresh = rows & ~maximum_filter1d(missing.any(axis=0), _RECENT + 1, origin=_RECENT // 2)
    rows = fresh if fresh.sum() >= rows.sum() / 3 else rows
    _need_rows(int(rows.sum()))
    rivals = tuple((*series[2 : len(series) - len(partners)], *draw) for draw in zip(*redrawn, strict=True))
    return Data(series[1], series[0], tuple(series[2:]), outputs, rows, basis_for(int(rows.sum())), rivals)


def _less_excitation(signals: Signals, node: int) -> tuple[Floats, Bools]:
    own = signals.series[node] - signals.excitations.get(node, 0.0)
    missing = signals.missing[node] | ~np.isfinite(own)
    return np.nan_to_num(own), missing


def _need_rows(rows: int) -> None:
    if rows < FEWEST_ROWS:
        raise NetmonError(
            f"only {rows} rows have readings of the target and all that drives it; {FEWEST_ROWS} are needed"
        )


def _choices(request: Request, graph: Graph, data: Data) -> Choices:
    orders = USUAL_ORDERS if request.orders is None else [(int(request.orders[0]), int(request.orders[1]))]
    if request.delay is None:
        return Choices(orders, range(0 if (request.source, request.target) in graph.instant else 1, data.basis.span))
    if request.delay > len(data.rows) // 2:
        raise NetmonError(f"a delay of {request.delay} samples is more than half of the recording")
    return Choices(orders, range(request.delay, request.delay + 1))


def _warnings(request: Request, graph: Graph, data: Data, fit: Fit, skipped: int) -> Iterator[str]:
    source, target = request.source, request.target
    coupled = frozenset((source, target)) in graph.undirected
    if coupled and request.delay != 0:
        yield f"{source} and {target} also move together within a sample; if {source} is the cause, give a delay of 0"
    elif not coupled and source not in graph.parents[target]:
        yield f"the topology has no link from {source} to {target}, so this may be a fit to noise"
    best = best_method(graph, source, target)
    if best != "ebdm" and request.method not in (best, "ebdm-innovations"):
        yield f"{request.method} may be biased by the disturbance that {target} shares; use {best}"
    if data.rows.sum() / 2 * np.log(fit.noise_variance / data.free_form.noise[0, 0] + 1e-12) > _MISFIT:
        yield "a response of free form predicts clearly better; try higher orders or another delay"
    if time_constants(fit.module).max(initial=0) > len(data.rows) / 10:
        yield f"{target} settles too slowly for this record, or integrates, so the gain is extrapolated"
    if skipped:
        yield f"only the last {MOST_ROWS:,} rows were used"
