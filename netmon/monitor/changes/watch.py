"""The change tests, row by row: the screen says where to look, and the looks' findings compete."""

from collections import deque
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from netmon.model.arrays import Floats
from netmon.model.knowledge import Knowledge
from netmon.monitor.changes.archive import Archive
from netmon.monitor.changes.backgrounds import LEVEL_ROWS
from netmon.monitor.changes.bars import Bars
from netmon.monitor.changes.candidates import find_candidates
from netmon.monitor.changes.inquiry import Questions, inquire
from netmon.monitor.changes.look import Finding, Look, Outcome
from netmon.monitor.changes.onsets import Onsets
from netmon.monitor.changes.scene import Scene
from netmon.monitor.changes.screen import HORIZONS, LONGEST, SHORTEST_FOR_PAIRS, Screen, Subject, horizon_ends
from netmon.monitor.changes.upset import sternness
from netmon.monitor.changes.verdict import Verdict
from netmon.monitor.learning.baseline import (
    BLOCK,
    Baseline,
    LinkKey,
    Model,
    ModelKey,
    Weights,
    combined,
    rows_in_regime,
)
from netmon.monitor.window import Window

_FAINT = 0.05  # a link with less energy than this may yet appear
_SMALL_PLANT = 40  # up to this many signals, a look weighs them all as sources
_ENERGY_HORIZON = 1024
_SLACK = 0.08  # the screen lets a gain move by this share for nothing
_SHORT = 28  # over a few times this many rows a source's summary is not white, and its χ² runs high
_RATCHET = 1.3
_PROMISING = 0.35  # with this share of the evidence needed, a look is followed up


@dataclass(frozen=True, eq=False)
class Change:
    outcome: Outcome
    shift: Weights


@dataclass(eq=False)
class Attention:
    """What the tests remember of one model."""

    changes: dict[str, Change] = field(default_factory=dict)
    settled: int = 0
    # After a look has found nothing, the screen's test must pass this score, until this row, to ask for another.
    ratchets: dict[int, tuple[float, int]] = field(default_factory=dict)
    follow_up: tuple[int, int] | None = None  # at which row, and how far back
    suspects: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Trip:
    row: int
    key: ModelKey
    horizon: int
    score: float
    suspect: str | None  # for a link that may have appeared

    @property
    def test(self) -> int:
        return -self.horizon if self.suspect else self.horizon


class Watch:
    def __init__(
        self, window: Window, baseline: Baseline, knowledge: Knowledge, budget: float, ailing: Container[str]
    ) -> None:
        """`ailing` are, at any moment, the signals with an alert of their own, whose sources are not judged."""
        self.ailing = ailing
        self.window, self.baseline, self.knowledge, self.budget = window, baseline, knowledge, budget
        self.attention: dict[ModelKey, Attention] = {}
        self._screen: Screen | None = None
        self._archive = Archive(baseline)
        self.refresh()

    def refresh(self) -> None:
        """Call when the baseline has changed."""
        models = self.baseline.models
        self.attention = {key: state for key, state in self.attention.items() if key in models}
        links = sum(len(model.watched) for model in models.values())
        self.bars = Bars.for_plant(self.budget, links, len(models) * (len(self.baseline.profiles) - 1))
        self._by_target: dict[str, list[Model]] = {}
        for model in models.values():
            self._by_target.setdefault(model.target, []).append(model)
        self._screen, self._scanned = None, 0
        self._trips: deque[_Trip] = deque()
        self._scores: dict[int, Floats] = {}
        self._energies: dict[int, Floats] = {}

    def subject(self, model: Model) -> Subject:
        state = self.attention.get(model.key) or Attention()
        shifts = {source: change.shift for source, change in state.changes.items()}
        weights = combined((1, model.weights), *((1, shift) for shift in shifts.values())) if shifts else model.weights
        return Subject(model, weights, shifts, state.settled)

    def models_of(self, target: str) -> list[Model]:
        return self._by_target.get(target, [])

    def active_model(self, target: str, row: int) -> Model | None:
        """The one whose switches stand as they do at this row."""
        models = self.models_of(target)
        return next(
            (m for m in models if not m.regime or rows_in_regime(self.window, m.regime, row - 1, row, 0)[0]), None
        )

    @property
    def screen(self) -> Screen:
        if self._screen is None:
            self._screen = build_screen(self.baseline, map(self.subject, self.baseline.models.values()), self.knowledge)
        return self._screen

    def next_row(self, after: int, limit: int, available: int) -> int:
        """The first row up to `limit` at which there is a reason to look. The screen may run on to `available`."""
        if self._scanned < limit:
            self._scan(max(after, self._scanned), available)
        limit = min([limit, *(state.follow_up[0] for state in self.attention.values() if state.follow_up)])
        while self._trips and self._trips[0].row <= limit and not self._is_news(self._trips[0]):
            self._trips.popleft()
        return min(limit, self._trips[0].row) if self._trips else limit

    def judge(self, row: int) -> list[Verdict]:
        """Take the looks that are due at this row. The strongest verdict comes first."""
        due = {key: s.follow_up[1] for key, s in self.attention.items() if s.follow_up and s.follow_up[0] <= row}
        while self._trips and self._trips[0].row <= row:
            if self._is_news(trip := self._trips.popleft()):
                state = self.attention.setdefault(trip.key, Attention())
                state.ratchets = {test: bar for test, bar in state.ratchets.items() if bar[1] > row}
                state.ratchets[trip.test] = (_RATCHET * trip.score, row + max(2 * trip.horizon, 256))
                if trip.suspect:
                    state.suspects = list(dict.fromkeys([trip.suspect, *state.suspects]))[:4]
                due[trip.key] = max(
                    due.get(trip.key, 0), 2 * trip.horizon, state.follow_up[1] if state.follow_up else 0
                )
        reaches = {self.baseline.models[key]: reach for key, reach in due.items()}
        verdicts = inquire(reaches, partial(self._look, row), partial(self._far_end, row), self.bars, row)
        for key, verdict in verdicts.items():
            state = self.attention.setdefault(key, Attention())
            state.follow_up = None
            if verdict and not verdict.settled and verdict.share > _PROMISING:
                # Evidence grows with the rows since the onset: look again well before it should be enough.
                ago = row - verdict.onset
                wait = ago * (min(max(0.7 / verdict.share - 0.7, 0.1), 0.5) if verdict.share < 1 else 0.2)
                state.follow_up = (row + BLOCK * max(1, int(wait // BLOCK)), max(2 * ago, 64))
        return sorted((v for v in verdicts.values() if v and v.settled), key=lambda verdict: -verdict.share)

    def apply(self, verdict: Verdict, row: int) -> None:
        """Make a verdict part of the model as it stands. The tests on it start again from this row."""
        state, finding = self.attention[verdict.model.key], verdict.finding
        earlier = [(1.0, state.changes.pop(source).shift) for source in finding.sources if source in state.changes]
        shift = combined((1, finding.shift), *earlier)
        if verdict.outcome not in ("normal", "joined"):
            for source in reversed(finding.sources):
                # The first source takes what belongs to none of them.
                mine = [each for each in shift if each[0] == source or source == finding.sources[0]]
                state.changes[source] = Change(verdict.outcome, {each: shift.pop(each) for each in mine})
        self.restart(verdict.model.key, row)

    def restart(self, key: ModelKey, row: int) -> None:
        self.attention[key] = Attention(self.attention.get(key, Attention()).changes, settled=row)
        self.refresh()

    def evidence(self) -> dict[LinkKey, float]:
        """For a change in each link, roughly, as a share of what an alert takes."""
        return self._by_link(np.max(list(self._scores.values()), axis=0) / 2) if self._scores else {}

    def energies(self, row: int) -> dict[LinkKey, float]:
        """What each link has lately contributed to a row, if the screen measured it at this one."""
        measured = self._by_link(self._energies[row]) if row in self._energies else {}
        fresh = {key for key, state in self.attention.items() if row - state.settled < _ENERGY_HORIZON}
        return {link: energy for link, energy in measured.items() if link[0] not in fresh}

    def _by_link(self, values: Floats) -> dict[LinkKey, float]:
        keys = ((self.screen.subjects[number].model.key, source) for number, source in self.screen.links)
        return dict(zip(keys, values.tolist(), strict=True))

    def _is_news(self, trip: _Trip) -> bool:
        state = self.attention.get(trip.key)
        score, until = state.ratchets.get(trip.test, (0.0, 0)) if state else (0.0, 0)
        return trip.row >= until or trip.score > score

    def _scan(self, after: int, until: int) -> None:
        screen, trips = self.screen, []
        self._scanned = until
        ends = {horizon: rows for horizon in HORIZONS if len(rows := horizon_ends(horizon, after, until))}
        if not screen.subjects:
            return
        sums = screen.sums(self.window, min(int(rows[0]) - horizon for horizon, rows in ends.items()), until)
        keys = [subject.model.key for subject in screen.subjects]
        for horizon, rows in ends.items():
            change, loss, energies = screen.link_scores(sums, rows, horizon, slack=_SLACK)
            scores = np.maximum(change / screen.link_inflations, loss / screen.loss_inflations) / self.bars.link_screen
            self._scores[horizon] = scores[:, -1]
            if horizon == _ENERGY_HORIZON:
                self._energies = dict(zip(rows.tolist(), energies.T, strict=True))
            for link, at in zip(*np.nonzero(scores > 1), strict=True):
                trips.append(_Trip(int(rows[at]), keys[screen.links[link][0]], horizon, float(scores[link, at]), None))
            if horizon >= SHORTEST_FOR_PAIRS:
                scores, sources = screen.pair_scores(sums, rows, horizon, self.bars.pair_screen)
                scores /= screen.pair_inflations * (1 + _SHORT / horizon)
                for number, at in zip(*np.nonzero(scores > 1), strict=True):
                    suspect = screen.names[sources[number, at]]
                    trips.append(_Trip(int(rows[at]), keys[number], horizon, float(scores[number, at]), suspect))
        self._trips += sorted(trips, key=lambda trip: (trip.row, -trip.score))

    def _look(self, row: int, model: Model, reach: int, wanted: Questions) -> list[Finding]:
        state = self.attention.get(model.key) or Attention()
        reach = min(max(reach, 64), LONGEST, row - state.settled)
        if reach < 2 * BLOCK or model.target in self.ailing:
            return []
        onsets = Onsets.reaching(reach).with_sharp(wanted.values())
        pool = self._pool(model, [*wanted, *state.suspects, *state.changes])
        scene = Scene(self.window, self.baseline, self.subject(model), pool, row - onsets.reach - LEVEL_ROWS, row)
        # A target that has just frozen would seem to have lost its links, before its health is in doubt.
        frozen = (
            self.window.stretch([model.target], row - 1, row).flat[0, 0]
            > self.baseline.profiles[model.target].longest_flat + 1
        )
        if frozen or scene.usable[-reach:].sum() < BLOCK:
            return []
        standing = {source: change.outcome for source, change in state.changes.items()}
        shaken = not standing and any(
            other.changes for key, other in self.attention.items() if key[0] in scene.clean.index
        )
        try:
            candidates = find_candidates(scene, pool, list(wanted), onsets.reach, self.bars.pair_screen)
            findings = Look(scene, standing, candidates, self._archive, shaken=shaken).findings(
                onsets, self.knowledge.inputs
            )
        except np.linalg.LinAlgError:
            return []  # readings so wild that their products lose all precision: these rows tell nothing
        near = list(scene.clean.index)
        for place, finding in enumerate(findings):
            if finding.outcome not in ("normal", "joined") and finding.evidence.max() > 2:
                stern = sternness(finding, model, near, self.window, self.baseline, row)
                findings[place] = replace(finding, evidence=finding.evidence / stern)
        return findings

    def _far_end(self, row: int, model: Model, finding: Finding) -> Model | None:
        other = self.active_model(finding.sources[0], row)
        if other is None or other.target in self.knowledge.inputs:
            return None
        if finding.outcome == "appeared":
            return other if finding.among_flows and model.target not in closed_sources(other, self.knowledge) else None
        return other if model.target in other.watched or model.target in self.subject(other).changes else None

    def _pool(self, model: Model, suspects: list[str]) -> list[str]:
        """The sources that a look considers for a new link."""
        names = list(self.baseline.profiles)
        if len(names) > _SMALL_PLANT:
            near = [name for source in model.watched for m in self.models_of(source) for name in m.watched]
            names = [
                name for name in dict.fromkeys([*suspects, *model.watched, *near]) if name in self.baseline.profiles
            ]
        closed = closed_sources(model, self.knowledge)
        return [] if model.target in self.knowledge.inputs else [name for name in names if name not in closed]


def closed_sources(model: Model, knowledge: Knowledge) -> set[str]:
    """Those from which no link to this model's target can appear."""
    closed = {source for source, link in model.watched.items() if link.energy > _FAINT}
    closed.update(source for source, target in knowledge.forbidden if target == model.target)
    return closed | {model.target, *(position.signal for position in model.regime)}


def build_screen(baseline: Baseline, subjects: Iterable[Subject], knowledge: Knowledge) -> Screen:
    watched = [subject for subject in subjects if subject.model.target not in knowledge.inputs]
    index = {name: k for k, name in enumerate(baseline.profiles)}
    closed = np.zeros((len(index), len(watched)), bool)
    for number, subject in enumerate(watched):
        closed[[index[name] for name in closed_sources(subject.model, knowledge) if name in index], number] = True
    return Screen(baseline, watched, closed)
