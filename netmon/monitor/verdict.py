"""Choose among a look's findings. One is settled when it has the evidence and has beaten its rivals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from netmon.model.arrays import Floats
from netmon.monitor.bars import Bars
from netmon.monitor.baseline import Model
from netmon.monitor.look import MARGIN, Finding, Outcome
from netmon.monitor.onsets import log_sum

_JOINED_BAR = 12.0
# In nats: the lead over a rival that names another link, and over one that says something else of the same link.
_LEAD, _LEAD_ON_SAME_LINK = 4.0, 1.5
_OVERWHELMING = 5.0  # with this many times the evidence needed, an alert waits no longer for its rivals to fall
_LEAST_OWN = 1.0  # nats from a link's own end, however strong the other end's
_SHARED_IN_FLOWS = 0.99  # the chance that a new link between two tanks carries both ways
_WORTH_ASKING = 0.2  # of the evidence needed: the far end might bring the rest
# `confidence` takes it that real changes are this many nats more common than the budget's false ones.
_REAL_CHANGES = 3.0


@dataclass(frozen=True, eq=False)
class Verdict:
    model: Model
    finding: Finding
    outcome: Outcome
    onset: int  # the row at which it began
    share: float  # of the evidence needed
    settled: bool
    confidence: float


def worth_asking(findings: Sequence[Finding], model: Model, bars: Bars) -> list[Finding]:
    """The likeliest finding on each source whose own view of the link could carry it over the bar."""
    shares = [(_share(f, _own(f, model), bars), f) for f in findings if len(f.sources) == 1 and f.outcome != "joined"]
    likely = {f.sources: f for share, f in sorted(shares, key=lambda each: each[0]) if share > _WORTH_ASKING}
    return list(likely.values())[-3:]


def decide(
    findings: Sequence[Finding],
    model: Model,
    standing: Mapping[str, Outcome],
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
    finding, outcome = findings[best], findings[best].outcome
    share = _share(finding, joint[best], bars)
    leads = np.array([_LEAD_ON_SAME_LINK if set(f.sources) & set(finding.sources) else _LEAD for f in findings])
    clear = bool(np.all(np.delete(odds[best] - odds >= leads, best))) or share > _OVERWHELMING
    if outcome == standing.get(finding.sources[0]) == "changed" and abs(finding.size) < MARGIN / 2:
        outcome = "normal"
    return Verdict(
        model=model,
        finding=finding,
        outcome=outcome,
        onset=row - finding.onsets.expected(joint[best]),
        share=share,
        settled=odds[best] > 0 and clear and _own(finding, model)[finding.onsets.likeliest(joint[best])] > _LEAST_OWN,
        confidence=float(np.exp(odds[best] - log_sum(np.r_[odds, -_REAL_CHANGES]))),
    )


def _own(finding: Finding, model: Model) -> Floats:
    if finding.outcome in ("appeared", "joined"):
        return finding.evidence / model.inflation
    return finding.evidence / min(map(model.inflation_of, finding.sources))


def _far_end(finding: Finding, model: Model, others: Mapping[str, tuple[Model, Sequence[Finding]]]) -> Floats:
    """What the opposite link adds, given the chance that it shares this one's fate."""
    if len(finding.sources) > 1 or finding.outcome == "joined":
        return np.zeros(len(finding.evidence))
    shared = _SHARED_IN_FLOWS if finding.among_flows and finding.outcome == "appeared" else 0.5
    # Where it has not been asked it is given the benefit of the doubt, unless it is all but bound to agree.
    added = np.full(len(finding.evidence), np.log1p(-shared) if shared > 0.5 else 0.0)
    far, findings = others.get(finding.sources[0], (model, ()))
    for other in findings:
        if (other.sources, other.outcome) == ((model.target,), finding.outcome):
            _, here, there = np.intersect1d(finding.onsets.ago, other.onsets.ago, True, return_indices=True)
            added[here] = np.logaddexp(np.log1p(-shared), np.log(shared) + _own(other, far)[there])
    return added


def _total(finding: Finding, evidence: Floats) -> float:
    return float(evidence.max()) if finding.outcome == "joined" else finding.onsets.total(evidence)


def _bar(finding: Finding, bars: Bars) -> float:
    return {"normal": bars.back, "appeared": bars.pair, "joined": _JOINED_BAR}.get(finding.outcome, bars.link)


def _share(finding: Finding, evidence: Floats, bars: Bars) -> float:
    """From 0, which is what rows that say nothing either way would give, to 1 at the bar."""
    bar = _bar(finding, bars)
    neutral = min(0.0 if finding.outcome == "joined" else np.log(finding.onsets.expected(evidence)), bar / 2)
    return float((_total(finding, evidence) - neutral) / (bar - neutral))
