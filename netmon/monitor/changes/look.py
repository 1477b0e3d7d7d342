"""The second stage: every change that could explain one target's residual, weighed against every harmless cause."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from netmon.model.arrays import Floats
from netmon.monitor.changes.archive import Archive, Precedent
from netmon.monitor.changes.backgrounds import weigh_backgrounds
from netmon.monitor.changes.candidates import Candidate
from netmon.monitor.changes.onsets import Onsets, log_sum, sharpest
from netmon.monitor.changes.scene import Scene
from netmon.monitor.learning.baseline import Weights, combined, mirrored, slowed

# `normal` is as in the baseline. `joined` is a link that the baseline missed, but that was always there.
Outcome = Literal["normal", "lost", "changed", "appeared", "joined"]
Terms = dict[int, float]  # a combination of a look's directions

MARGIN = 0.3  # a gain or a speed that has moved by less than this share has not changed
_SURE_MARGIN = 0.2  # and it must be sure to have moved by this much
# A source that was an input already has appeared only if its contribution's variance grows this many times.
_MOSTLY_NEW = 3.0
_PIPE_WANDER = 0.1  # a pipe's gain moves with its head, so its margins are this much wider
_NEGLIGIBLE = 0.5
_JOINED_ODDS = -2.0  # of a link that the baseline missed, before the data


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """Since some row, the residual holds mean + z · free, with z ~ N(0, 1)."""

    sources: tuple[str, ...]
    outcome: Outcome
    log_weight: float  # among those with the same sources and outcome
    mean: Terms
    free: Terms
    size: tuple[float, float] = (0.0, 0.0)  # of a change, as a share of the link: at z = 0, and for each unit of z
    of_speed: bool = False
    of_flow: bool = False  # between two signals that act on each other
    candidate: Candidate | None = None
    precedents: Sequence[int] = ()  # the hypotheses that say that it was always there


@dataclass(frozen=True, eq=False)
class Finding:
    sources: tuple[str, ...]
    outcome: Outcome
    onsets: Onsets
    evidence: Floats  # for each onset: the log Bayes factor against no further change
    shift: Weights  # what it adds to the model as it stands
    size: float
    of_speed: bool
    candidate: Candidate | None
    refines: bool  # it only corrects a change that stands already
    among_flows: bool  # both ends act on other signals that act on them in turn, as tanks do

    @property
    def likeliest_ago(self) -> int:
        return int(self.onsets.ago[self.onsets.likeliest(self.evidence)])


class Look:
    def __init__(
        self,
        scene: Scene,
        outcomes: Mapping[str, Outcome],
        candidates: Sequence[Candidate],
        archive: Archive,
        *,
        shaken: bool,
    ) -> None:
        """`outcomes` are the changes that stand already. If `shaken`, one stands nearby and has moved the heads."""
        self.scene, self.outcomes, self.shaken = scene, outcomes, shaken
        self.two_way = scene.baseline.two_way(scene.model)
        self.pipes = scene.baseline.pipes(scene.model)
        self.directions: list[Weights] = []
        self.hypotheses: list[Hypothesis] = []
        self.wobbles: list[Terms] = []
        self.standing = {source: self._direction(shift) for source, shift in scene.subject.changes.items()}
        self.wobbles += [{direction: 2.0} for direction in self.standing.values()]
        self._add_returns()
        self._add_losses_and_changes()
        for candidate in filter(self._is_new, candidates):
            tried = candidate.source in self.standing or candidate.source in scene.model.revised
            self._add_appearance(candidate, [] if tried else archive.precedents(scene.model, candidate))

    def findings(self, onsets: Onsets, inputs: Collection[str]) -> list[Finding]:
        if not self.hypotheses:
            return []
        series = self.scene.contributions(self.directions)
        likely = self._matrix([h.mean for h in self.hypotheses if h.outcome in ("lost", "appeared", "normal")])
        onsets = onsets.with_sharp(sharpest(likely @ series, self.scene.residuals, self.scene.weights, onsets.reach))
        evidence = weigh_backgrounds(self.scene, series, self._matrix(self.wobbles), onsets.ago, inputs)
        means = self._matrix([*(h.mean for h in self.hypotheses), {}])
        frees = self._matrix([*(h.free for h in self.hypotheses), {}])
        each = evidence.of(means, frees, np.array([*(h.of_flow for h in self.hypotheses), False]))
        each[..., :-1] += np.array([h.log_weight for h in self.hypotheses])
        largest = each.max(axis=0)
        averaged = np.log(np.exp(np.maximum(each - largest, -50)).sum(axis=0)) + largest
        averaged = averaged[:, :-1] - averaged[:, -1:]
        groups: dict[tuple[tuple[str, ...], Outcome], list[int]] = {}
        for number, h in enumerate(self.hypotheses):
            if h.precedents:
                averaged[:, number] -= np.logaddexp(0, log_sum(averaged[:, h.precedents], axis=1) + _JOINED_ODDS)
            # A coupling that was always there is watched from its other end, or is only a shared disturbance.
            if not (h.outcome == "joined" and h.candidate and (h.sources[0], True) in h.candidate.response):
                groups.setdefault((h.sources, h.outcome), []).append(number)
        findings = []
        for (sources, outcome), numbers in groups.items():
            total = log_sum(averaged[:, numbers], axis=1)
            if total.max() < _NEGLIGIBLE and outcome != "appeared":
                continue
            onset = onsets.likeliest(total)
            best = numbers[int(np.argmax(averaged[onset, numbers]))]
            chosen = self.hypotheses[best]
            z, precision = evidence.along(means[best], frees[best], int(np.argmax(each[:, onset, best])), onset)
            size, error = chosen.size[0] + z * chosen.size[1], chosen.size[1] / np.sqrt(precision)
            fresh = outcome == "changed" and self.outcomes.get(sources[0]) != "changed"
            moved = abs(size) - _PIPE_WANDER * (sources[0] in self.pipes)
            if fresh and (moved < MARGIN or moved - 2 * error < _SURE_MARGIN) and error < MARGIN / 4:
                continue  # a wobble, which is among the backgrounds
            # A change that has crept back is over, although no one moment may show it.
            faded = outcome == "changed" and not fresh and abs(size) < MARGIN / 2
            amounts = means[best] + z * precision / (1 + precision) * frees[best]
            shift = combined(*((amount, d) for amount, d in zip(amounts, self.directions, strict=True) if amount))
            among_flows = (
                self._among_flows(sources[0])
                if outcome == "appeared"
                else sources[0] in self.pipes and outcome == "lost"
            )
            findings.append(
                Finding(
                    sources,
                    "normal" if faded else outcome,
                    onsets,
                    total,
                    shift,
                    size,
                    chosen.of_speed,
                    chosen.candidate,
                    self.outcomes.get(sources[0]) == outcome,
                    among_flows,
                )
            )
        return findings

    def _among_flows(self, source: str) -> bool:
        baseline, target = self.scene.baseline, self.scene.model.target
        other = baseline.model_like(source, self.scene.model)
        return bool(other and baseline.pipes(other) and self.pipes) and baseline.share_units(source, target)

    def _direction(self, weights: Weights) -> int:
        self.directions.append(weights)
        return len(self.directions) - 1

    def _matrix(self, combinations: Sequence[Terms]) -> Floats:
        matrix = np.zeros((len(combinations), len(self.directions)))
        for row, terms in enumerate(combinations):
            for direction, amount in terms.items():
                matrix[row, direction] = amount
        return matrix

    def _instead(
        self,
        sources: tuple[str, ...],
        outcome: Outcome,
        weight: float,
        mean: Terms,
        free: Terms,
        size: tuple[float, float] = (0.0, 0.0),
        of_speed: bool = False,
    ) -> None:
        """Add a hypothesis that takes the place of whatever change stands for its sources."""
        undone = {self.standing[source]: -1.0 for source in sources if source in self.standing}
        of_flow = outcome != "changed" and all(source in self.two_way for source in sources)
        log_weight = float(np.log(weight))
        self.hypotheses.append(Hypothesis(sources, outcome, log_weight, mean | undone, free, size, of_speed, of_flow))

    def _add_returns(self) -> None:
        for source, direction in self.standing.items():
            self._instead((source,), "normal", 1.0, {}, {direction: 0.1})
        if len(self.standing) > 1:
            self._instead(tuple(self.standing), "normal", 1.0, {}, dict.fromkeys(self.standing.values(), 0.1))

    def _add_losses_and_changes(self) -> None:
        model, baseline = self.scene.model, self.scene.baseline
        for source in model.watched:
            weights, one = model.weights_of(source), (source,)
            link = self._direction(weights)
            mirror = self._direction(mirrored(weights, model.target, baseline.profiles, baseline.basis))
            stand_in = self._direction({model.own: model.stand_ins[source]})
            slower = self._direction(slowed(weights, baseline.basis))
            self.wobbles += [{link: 1.0}, {link: 1.0, mirror: 1.0}]
            # The source's part goes: alone, with the target's own side of a flow, or leaving the target to itself.
            self._instead(one, "lost", 0.4, {link: -1.0}, {link: 0.05})
            self._instead(one, "lost", 0.4, {link: -1.0, mirror: -1.0}, {mirror: 0.3})
            self._instead(one, "lost", 0.2, {link: -1.0, stand_in: 1.0}, {stand_in: 0.3})
            for parts, weight, size, spread in (
                ((link,), 0.35, -0.5, 0.13),
                ((link,), 0.2, 0.8, 0.4),
                ((link,), 0.03, -2.0, 0.3),
                ((link, mirror), 0.12, -0.5, 0.13),
                ((link, mirror), 0.1, 0.8, 0.4),
                ((link, mirror), 0.5 if self.shaken and source in self.two_way else 0.01, -0.7, 0.07),
                ((slower,), 0.08, 1.1, 0.25),
                ((slower,), 0.1, -1.0, 0.4),
            ):
                share = 0.5 if parts == (slower,) else 1.0
                mean, free = dict.fromkeys(parts, size), dict.fromkeys(parts, spread)
                self._instead(one, "changed", weight, mean, free, (size * share, spread * share), slower in parts)
        if len(model.watched) > 1:
            # It follows nothing any more: it moves as it would on its own, or it has come to rest, as a dry flow does.
            for own in (model.alone, np.zeros_like(model.alone)):
                alone = self._direction(combined((1, {model.own: own}), (-1, model.weights)))
                self._instead(tuple(model.watched), "lost", 0.01, {alone: 1.0}, {alone: 0.05})

    def _is_new(self, candidate: Candidate) -> bool:
        had, scene = self.scene.model.weights_of(candidate.source), self.scene
        floor = scene.baseline.lessons[scene.model.lesson].least_strength
        if floor and scene.energy(candidate.response, candidate.rows) < floor:
            return False
        if not had or self.outcomes.get(candidate.source) == "appeared":
            return True
        return scene.energy(candidate.response, candidate.rows) > _MOSTLY_NEW * scene.energy(had, candidate.rows)

    def _add_appearance(self, c: Candidate, precedents: Sequence[Precedent]) -> None:
        first, one = len(self.hypotheses), (c.source,)
        for form in precedents:
            response, log_weight = self._direction(form.response), form.evidence - c.cost - np.log(len(precedents))
            mean, free = {response: form.size}, {response: form.spread}
            self.hypotheses.append(Hypothesis(one, "joined", log_weight, mean, free, candidate=c))
        response, rivals = self._direction(c.response), list(range(first, len(self.hypotheses)))
        mean, free = {response: 1.0}, {response: c.spread}
        self.hypotheses.append(
            Hypothesis(one, "appeared", -c.cost, mean, free, of_flow=c.is_pipe, candidate=c, precedents=rivals)
        )
