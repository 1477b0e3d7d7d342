"""Choose among a look's findings. One is settled when it has the evidence and has beaten its rivals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from netmon.model.arrays import Floats
from netmon.monitor.changes.bars import Bars
from netmon.monitor.changes.look import Finding, Outcome
from netmon.monitor.changes.onsets import log_sum
from netmon.monitor.learning.baseline import Model

_JOINED_BAR = 12.0
# In nats: the lead over a rival that names another link, and over one that says something else of the same link.
_LEAD, _LEAD_ON_SAME_LINK = 4.0, 1.5
_NEXT_TO_NOTHING = 0.2
_OVERWHELMING = 5.0  # with this many times the evidence needed, an alert waits no longer for its rivals to fall
_LEAST_OWN = 1.0  # nats from a link's own end, however strong the other end's
_SECONDS = 4.0  # nats from the far end, for its own direction of the link to be named too
_SHARED_IN_FLOWS = 0.99  # the chance that a link between two tanks comes, or goes, both ways
_WORTH_ASKING = 0.28  # of the evidence needed: the far end might bring the rest
# `confidence` takes it that real changes are this many nats more common than the budget's false ones.
_REAL_CHANGES = 3.0


@dataclass(frozen=True, eq=False)
class Verdict:
    model: Model
    finding: Finding
    onset: int  # the row at which it began
    share: float  # of the evidence needed
    settled: bool
    confidence: float

    @property
    def outcome(self) -> Outcome:
        return self.finding.outcome


def worth_asking(findings: Sequence[Finding], model: Model, bars: Bars) -> list[Finding]:
    """The likeliest finding on each source whose own view of the link could carry it over the bar."""
    shares = [(_share(f, _own(f, model), bars), f) for f in findings if _may_be_shared(f)]
    likely = {f.sources: f for share, f in sorted(shares, key=lambda each: each[0]) if share > _WORTH_ASKING}
    return list(likely.values())[-3:]


def decide(
    findings: Sequence[Finding],
    model: Model,
    others: Mapping[str, tuple[Model, Sequence[Finding]]],
    bars: Bars,
    row: int,
) -> Verdict | None:
    """`others` are the findings at this row for other targets."""
    if not findings:
        return None
    joint = [_own(f, model) + _far_end(f, model, others) for f in findings]
    odds = np.array([_total(f, evidence) - _bar(f, bars) for f, evidence in zip(findings, joint, strict=True)])
    best = int(np.argmax(odds))
    finding = findings[best]
    share = _share(finding, joint[best], bars)
    leads = np.array([_LEAD_ON_SAME_LINK if set(f.sources) & set(finding.sources) else _LEAD for f in findings])
    if finding.outcome == "changed":  # the lesser alert can wait until it is plain that the link is not lost
        leads[:] = _LEAD
    elif finding.outcome == "lost":  # and a gain that has changed to next to nothing is no other story
        leads[[f.sources == finding.sources and abs(f.size + 1) < _NEXT_TO_NOTHING for f in findings]] = 0.0
    clear = bool(np.all(np.delete(odds[best] - odds >= leads, best))) or share > _OVERWHELMING
    return Verdict(
        model=model,
        finding=finding,
        onset=row - finding.onsets.expected(joint[best]),
        share=share,
        settled=odds[best] > 0 and clear and _own(finding, model)[finding.onsets.likeliest(joint[best])] > _LEAST_OWN,
        confidence=float(np.exp(odds[best] - log_sum(np.r_[odds, -_REAL_CHANGES]))),
    )


def seconded(verdict: Verdict, others: Mapping[str, tuple[Model, Sequence[Finding]]]) -> Verdict | None:
    """The same verdict on the opposite link, if that gave evidence for a settled one."""
    finding = verdict.finding
    if verdict.settled and _may_be_shared(finding) and (opposite := _opposite(finding, verdict.model, others)):
        far, other = opposite
        ago = finding.onsets.ago[
            finding.onsets.likeliest(_own(finding, verdict.model) + _far_end(finding, verdict.model, others))
        ]
        if (_own(other, far)[other.onsets.ago == ago] > _SECONDS).any():
            return replace(verdict, model=far, finding=other)
    return None


def _may_be_shared(finding: Finding) -> bool:
    """A pipe's gain moves both ways with its head, so for a changed gain the far end is no second witness."""
    return len(finding.sources) == 1 and finding.outcome not in ("joined", "changed")


def _opposite(
    finding: Finding, model: Model, others: Mapping[str, tuple[Model, Sequence[Finding]]]
) -> tuple[Model, Finding] | None:
    far, findings = others.get(finding.sources[0], (model, ()))
    return next(((far, f) for f in findings if (f.sources, f.outcome) == ((model.target,), finding.outcome)), None)


def _own(finding: Finding, model: Model) -> Floats:
    if finding.outcome in ("appeared", "joined"):
        return finding.evidence / model.inflation
    # A return is not the narrow claim that a loss is: on a link whose gain wanders, it could be one more wander.
    if finding.outcome == "lost" and not finding.refines and all(source in model.watched for source in finding.sources):
        return finding.evidence / min(model.watched[source].loss_inflation for source in finding.sources)
    return finding.evidence / min(map(model.inflation_of, finding.sources))


def _far_end(finding: Finding, model: Model, others: Mapping[str, tuple[Model, Sequence[Finding]]]) -> Floats:
    """What the opposite link adds, given the chance that it shares this one's fate."""
    if not _may_be_shared(finding):
        return np.zeros(len(finding.evidence))
    shared = _SHARED_IN_FLOWS if finding.among_flows else 0.5
    # Where it has not been asked it is given the benefit of the doubt, unless it is all but bound to agree.
    added = np.full(len(finding.evidence), np.log1p(-shared) if shared > 0.5 else 0.0)
    if opposite := _opposite(finding, model, others):
        far, other = opposite
        _, here, there = np.intersect1d(finding.onsets.ago, other.onsets.ago, True, return_indices=True)
        added[here] = np.logaddexp(np.log1p(-shared), np.log(shared) + _own(other, far)[there])
    return added


def _total(finding: Finding, evidence: Floats) -> float:
    return float(evidence.max()) if finding.outcome == "joined" else finding.onsets.total(evidence)


def _bar(finding: Finding, bars: Bars) -> float:
    if finding.refines:  # on equal terms with a return, or rows that fit both alike would end the alert
        return bars.back
    return {"normal": bars.back, "appeared": bars.pair, "joined": _JOINED_BAR}.get(finding.outcome, bars.link)


def _share(finding: Finding, evidence: Floats, bars: Bars) -> float:
    """From 0, which is what rows that say nothing either way would give, to 1 at the bar."""
    bar = _bar(finding, bars)
    neutral = min(0.0 if finding.outcome == "joined" else np.log(finding.onsets.expected(evidence)), bar / 2)
    return float((_total(finding, evidence) - neutral) / (bar - neutral))
