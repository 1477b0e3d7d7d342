"""Learn the models of some signals from a stretch of rows. This is the work of a worker process."""

from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from netmon.identify.basis import LagBasis
from netmon.identify.predictor import NetworkFit
from netmon.identify.signals import why_unusable
from netmon.identify.sseh import fit_network
from netmon.model.arrays import Floats
from netmon.model.knowledge import Knowledge
from netmon.model.recording import Recording
from netmon.model.topology import InstantLink, Link, NoiseLink
from netmon.monitor.config import Gate
from netmon.monitor.learning.baseline import Baseline, Lesson, Model, Position, Regime, Switch, Weights, rows_in_regime
from netmon.monitor.learning.calibration import calibrated
from netmon.monitor.learning.profile import Profile, learn_profile
from netmon.monitor.learning.refit import TooFewRowsError, fit_model, square_root
from netmon.monitor.learning.switches import find_switches, is_worth_splitting, regimes_in
from netmon.monitor.window import Window

_ROWS_KEPT = 4096
_MOST_SWITCHES = 4  # found for one signal in one lesson


@dataclass(frozen=True, eq=False)
class Syllabus:
    number: int
    basis: LagBasis
    switches: Mapping[str, tuple[Switch, ...]]  # for each signal to learn, what is known to switch it
    profiles: Mapping[str, Profile]  # of the other signals that may be its sources
    gates: tuple[Gate, ...]
    fewest_rows: int  # for a regime to be learned


def restricted(knowledge: Knowledge, names: tuple[str, ...]) -> Knowledge:
    """Without what it says of other signals, which may yet turn up."""
    known = set(names)
    return Knowledge(
        inputs=knowledge.inputs & known,
        required=frozenset(pair for pair in knowledge.required if known.issuperset(pair)),
        forbidden=frozenset(pair for pair in knowledge.forbidden if known.issuperset(pair)),
    )


def learn(recording: Recording, knowledge: Knowledge, syllabus: Syllabus, executor: Executor | None) -> Baseline:
    window = Window.of(recording.names, recording.values)
    taught = Baseline(syllabus.basis, dict(syllabus.profiles))
    for name, switches in syllabus.switches.items():
        if reason := why_unusable(recording.values[:, window.columns[name]]):
            taught.left_out[name] = reason
        elif name not in taught.profiles or not switches:
            taught.profiles[name] = learn_profile(window, name, taught.basis, is_input=name in knowledge.inputs)
    waiting = {name: switches for name, switches in syllabus.switches.items() if name not in taught.left_out}
    names = tuple(name for name in recording.names if name in taught.profiles)
    values = recording.values[:, [window.columns[name] for name in names]]
    models: dict[str, list[Model]] = {}
    noise_links: list[NoiseLink] = []
    fits: dict[str, float] = {}
    floor = 0.0
    for _ in range(_MOST_SWITCHES + 1):
        learned: dict[str, list[Model]] = {}
        for regime, targets in _classes(waiting, window, syllabus.fewest_rows):
            shut = [g for g in syllabus.gates if Position(g.signal, g.threshold, not g.open_above) in regime]
            if any(gate.area for gate in shut):
                continue  # an area that is switched off is not judged
            off = {link for gate in shut for link in gate.links}
            rows = (
                np.where(rows_in_regime(window, regime, 0, len(values))[:, None], values, np.nan) if regime else values
            )
            known = Knowledge(
                knowledge.inputs | (set(names) - set(targets)), {}, knowledge.required - off, knowledge.forbidden | off
            )
            fit = fit_network(Recording(names, rows, recording.period), restricted(known, names), executor)
            floor = max(floor, fit.topology.least_strength)
            noise_links += fit.topology.noise_links
            fits |= {name: share for name, share in fit.topology.fit.items() if name in targets}
            for model in _models(fit, targets, regime, window, taught, syllabus.number):
                learned.setdefault(model.target, []).append(model)
        learned = {
            name: split
            for name, split in learned.items()
            if name not in models or is_worth_splitting(models[name], split, window, taught)
        }
        models |= learned
        found = find_switches([model for each in learned.values() for model in each], window, taught, knowledge)
        if not (waiting := {name: (*waiting[name], switch) for name, switch in found.items()}):
            break
    for name in syllabus.switches:
        if name in models:
            taught.left_out.pop(name, None)
        else:
            taught.left_out.setdefault(name, "its switches have not stood still for long enough")
    every = [model for each in models.values() for model in each]
    taught.models = {model.key: model for model in calibrated(every, window, taught, knowledge)}
    kept = Lesson(recording.names, recording.values[-_ROWS_KEPT:].copy(), tuple(noise_links), fits, floor)
    taught.lessons[syllabus.number] = kept
    return taught


def _classes(
    switches: Mapping[str, tuple[Switch, ...]], window: Window, fewest: int
) -> Iterator[tuple[Regime, list[str]]]:
    """The signals that can be learned together, and the regime whose rows they are learned from."""
    alike: dict[tuple[Switch, ...], list[str]] = {}
    for name, each in switches.items():
        alike.setdefault(tuple(sorted(each)), []).append(name)
    for each, names in alike.items():
        for regime in regimes_in(window, each, window.first, window.end - 1, fewest):
            yield regime, names


def _models(
    fit: NetworkFit, targets: list[str], regime: Regime, window: Window, taught: Baseline, lesson: int
) -> Iterator[Model]:
    basis, profiles = taught.basis, taught.profiles
    into_basis = basis.averaged(_resized(fit.basis.per_lag(np.eye(fit.basis.size)), basis.span))
    links: dict[str, list[Link]] = {name: [] for name in fit.topology.signals}
    couplings: dict[str, list[InstantLink]] = {name: [] for name in fit.topology.signals}
    for link in fit.topology.links:
        links[link.target].append(link)
    for coupling in fit.topology.instant_links:
        source, target = coupling.source, coupling.target
        placed = coupling.directed or any(t.same_row and t.source == source for t in fit.predictors[target].terms)
        # One without a direction is watched from the end with fewer links, since it may hide those.
        if target not in targets or (not placed and source in targets and len(links[source]) < len(links[target])):
            coupling = coupling if coupling.directed else replace(coupling, source=target, target=source)
        couplings[coupling.target].append(coupling)
    for target in targets:
        if target not in fit.predictors:
            taught.left_out[target] = fit.topology.left_out.get(target, "it could not be fitted")
            continue
        predictor = fit.predictors[target]
        priors: Weights = {
            (term.source, term.same_row): square_root(into_basis.T @ term.prior @ into_basis)
            for term in predictor.terms
            if term.source in profiles and (term.source == target) == (term is predictor.terms[0])
        }
        for coupling in couplings[target]:
            if (coupling.source, True) not in priors:
                loose = np.diag(0.7 ** np.arange(basis.size) / basis.widths)
                priors[coupling.source, True] = loose * profiles[target].scale / profiles[coupling.source].scale
                priors[target, False] = square_root(priors[target, False].T @ priors[target, False] + loose**2 / 4)
        sources = {name for name, _ in priors}
        try:
            model = fit_model(
                window,
                basis,
                profiles,
                regime=regime,
                priors=priors,
                noise=predictor.noise_variance**0.5,
                watched=list(
                    {link.source: None for link in links[target] + couplings[target] if link.source in sources}
                ),
                lesson=lesson,
            )
        except TooFewRowsError as error:
            taught.left_out[target] = str(error)
        except np.linalg.LinAlgError:
            taught.left_out[target] = "its fit failed"
        else:
            yield replace(model, links=tuple(links[target]), instant_links=tuple(couplings[target]))


def _resized(per_lag: Floats, lags: int) -> Floats:
    return np.pad(per_lag[:, :lags], ((0, 0), (0, max(0, lags - per_lag.shape[1]))))
