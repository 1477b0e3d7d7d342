"""The thesis's topology detectors: estimate every module, and keep those whose H2 norm exceeds a threshold (2.57).

They share these options. `lags` is the length of the impulse responses. `validation` is the share of the rows, at the
end, that is held back. Without a `threshold`, the one with the best fit on those rows is taken (§4.1). The thesis
works in the data's own units, and so does `standardise=False`; by default every signal is scaled to unit variance.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from netmon.identify.response import link_from_response
from netmon.identify.signals import Signals
from netmon.identify.thesis.estimators import Estimated, Regression, least_squares, output_error
from netmon.identify.thesis.regression import Node, add_nodes, check_lags, lagged, need_rows, usable_signals
from netmon.identify.thesis.sseh import STARTS, sseh
from netmon.model.arrays import Bools, Floats
from netmon.model.errors import NetmonError
from netmon.model.knowledge import Knowledge
from netmon.model.recording import Recording
from netmon.model.thresholded import Candidate, ThresholdedTopology
from netmon.model.topology import Link

_SPARE_ROWS = 20
_HIGHEST_ORDER = 8


@dataclass(frozen=True)
class Options:
    lags: int = 60
    threshold: float | None = None
    validation: float = 0.3
    standardise: bool = True

    def __post_init__(self) -> None:
        check_lags(self.lags)
        if not 0 <= self.validation <= 0.9:
            raise NetmonError(f"validation is a share of the rows from 0 to 0.9, not {self.validation}")
        if self.threshold is None and not self.validation:
            raise NetmonError("with no rows for validation, give a threshold")
        if self.threshold is not None and not self.threshold >= 0:
            raise NetmonError(f"the threshold is an H2 norm, so 0 or more, not {self.threshold}")


def detect_sseh_thesis(
    recording: Recording,
    knowledge: Knowledge,
    *,
    start: str = "common",
    lags: int = Options.lags,
    threshold: float | None = None,
    validation: float = Options.validation,
    standardise: bool = True,
) -> ThresholdedTopology:
    """`start` is how β starts: `truncation` and `common` give one β to a node's modules, `per-module` one each."""
    if start not in STARTS:
        raise NetmonError(f"start must be one of {', '.join(STARTS)}, not {start!r}")

    def estimate(regression: Regression, node: Node) -> Estimated:
        return sseh(regression, start, [node.sources.index(k) for k in node.required])

    return _detect(recording, knowledge, "sseh-thesis", estimate, Options(lags, threshold, validation, standardise))


def detect_fir(
    recording: Recording,
    knowledge: Knowledge,
    *,
    lags: int = Options.lags,
    threshold: float | None = None,
    validation: float = Options.validation,
    standardise: bool = True,
) -> ThresholdedTopology:
    options = Options(lags, threshold, validation, standardise)
    return _detect(recording, knowledge, "fir", lambda regression, _: least_squares(regression)[0], options)


def detect_oe(
    recording: Recording,
    knowledge: Knowledge,
    *,
    order: int = 2,
    lags: int = Options.lags,
    threshold: float | None = None,
    validation: float = Options.validation,
    standardise: bool = True,
) -> ThresholdedTopology:
    """`order` is that of both B and F."""
    if not 1 <= order <= _HIGHEST_ORDER:
        raise NetmonError(f"order must be from 1 to {_HIGHEST_ORDER}, not {order}")
    options = Options(lags, threshold, validation, standardise)
    return _detect(recording, knowledge, "oe", lambda regression, _: output_error(regression, order), options)


@dataclass(frozen=True, eq=False)
class _Fitted:
    node: Node
    modules: Estimated
    output: Floats
    estimation: Bools
    validation: Bools

    @property
    def norms(self) -> Floats:
        return np.linalg.norm(self.modules.impulses, axis=1)

    def kept(self, threshold: float) -> Bools:
        return (self.norms > threshold) | np.isin(self.node.sources, list(self.node.required))

    def fit(self, kept: Bools, rows: Bools) -> float:
        """(2.21), as a share, with the other modules zeroed."""
        errors = self.output - kept @ self.modules.contributions
        errors -= errors[self.estimation].mean()
        return float(1 - np.mean(errors[rows] ** 2) / max(self.output[rows].var(), 1e-12 * self.output.var()))

    def strength(self, kept: Bools, slot: int) -> float:
        without = kept & (np.arange(len(kept)) != slot)
        return max(0.0, 1 - (1 - self.fit(kept, self.estimation)) / (1 - self.fit(without, self.estimation)))


def _detect(
    recording: Recording,
    knowledge: Knowledge,
    method: str,
    estimate: Callable[[Regression, Node], Estimated],
    options: Options,
) -> ThresholdedTopology:
    signals, lags = usable_signals(recording, knowledge, method), options.lags
    if not options.standardise:
        signals = _in_data_units(signals)
    design = lagged(signals.series, signals.missing, lags)
    fits = []
    for node in add_nodes(design, signals, knowledge):
        if not node.sources:
            continue
        channels, name = (node.channel, *node.sources), signals.names[node.index]
        usable = design.usable_rows(channels)
        needed = len(node.sources) * lags + _SPARE_ROWS
        need_rows(name, int(usable.sum()), int(np.ceil(needed / (1 - options.validation))))
        rows = usable & (np.cumsum(usable) <= np.ceil(usable.sum() * (1 - options.validation)))
        if options.validation:
            need_rows(name, int(usable.sum()), int(np.ceil(_SPARE_ROWS / options.validation)))
        inputs, output = signals.series[list(node.sources)], design.series[node.channel]
        regression = Regression(inputs, output, rows, design.gram(channels, rows)[lags:, lags:], lags)
        fits.append(_Fitted(node, estimate(regression, node), output, rows, usable & ~rows))
    threshold = _best_threshold(fits) if options.threshold is None else options.threshold
    return _topology(recording, signals, fits, threshold)


def _in_data_units(signals: Signals) -> Signals:
    """The same signals with one scale for all, which leaves every module as it is in the data's units."""
    common = np.exp(np.log(signals.scale).mean()) if signals.names else 1.0
    factors = signals.scale / common
    excitations = {index: added * factors[index] for index, added in signals.excitations.items()}
    scale = np.full(len(factors), common)
    return replace(signals, series=signals.series * factors[:, None], scale=scale, excitations=excitations)


def _best_threshold(fits: list[_Fitted]) -> float:
    """§4.1: of the thresholds between one norm and the next, the one with the best mean fit on the validation rows."""
    norms = np.unique([0.0, *(norm for fitted in fits for norm in fitted.norms)])
    thresholds = np.r_[norms[-1], ((norms[1:] + norms[:-1]) / 2)[::-1]]  # falling, so that a tie goes to fewer links
    total = np.zeros(len(thresholds))
    for fitted in fits:
        choices, which = np.unique([fitted.kept(t) for t in thresholds], axis=0, return_inverse=True)
        total += np.array([fitted.fit(kept, fitted.validation) for kept in choices])[which.ravel()]
    return float(thresholds[np.argmax(total)])


def _topology(recording: Recording, signals: Signals, fits: list[_Fitted], threshold: float) -> ThresholdedTopology:
    links: list[Link] = []
    modules, fit, validation_fit = [], {}, {}
    for fitted in fits:
        target, kept = signals.names[fitted.node.index], fitted.kept(threshold)
        fit[target] = fitted.fit(kept, fitted.estimation)
        if fitted.validation.any():
            validation_fit[target] = fitted.fit(kept, fitted.validation)
        for slot, k in enumerate(fitted.node.sources):
            pair, unit = (signals.names[k], target), signals.scale[fitted.node.index] / signals.scale[k]
            impulse = unit * np.r_[0, fitted.modules.impulses[slot]]
            modules.append(Candidate(*pair, float(fitted.norms[slot]), impulse))
            if kept[slot]:
                link = link_from_response(
                    *pair,
                    probability=1.0,
                    strength=fitted.strength(kept, slot),
                    impulse=impulse,
                    spread=unit * np.pad(fitted.modules.spreads[slot], ((1, 0), (0, 0))),
                    period=recording.period,
                )
                links.append(link)
    return ThresholdedTopology(
        signals=(*signals.names, *signals.left_out),
        links=tuple(links),
        left_out=signals.left_out,
        fit=fit,
        period=recording.period,
        rows=len(recording.values),
        threshold=threshold,
        modules=tuple(modules),
        validation_fit=validation_fit,
    )
