"""Choose among a look's findings. One is settled when it has the evidence and has beaten its rivals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from netmon.model.arrays import Floats
from netmon.monitor.backgrounds import ONSETS
from netmon.monitor.bars import Bars
from netmon.monitor.baseline import Model
from netmon.monitor.look import MARGIN, Finding, Outcome, log_sum, onset_weights

_JOINED_BAR = 12.0
# In nats: the lead over a rival that names another link, and over one that says something else of the same link.
_LEAD, _LEAD_ON_SAME_LINK = 4.0, 1.5
_OVERWHELMING = 4.0  # with this many times the evidence needed, an alert waits no longer for its rivals to fall
_LEAST_OWN = 3.0  # nats from a link's own end, however strong the other end's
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


def suspected_sources(findings: Sequence[Finding], model: Model, bars: Bars) -> list[str]:
    """The sources of the findings that the far end's evidence could carry over the bar."""
    shares = [(_total(f, f.evidence / _inflation(f, model)) / _bar(f, bars), f) for f in findings]
    likely = [f for share, f in sorted(shares, key=lambda s: -s[0]) if share > 0.45 and f.outcome != "joined"]
    return list(dict.fromkeys(f.sources[0] for f in likely if len(f.sources) == 1))[:3]


def decide(
    findings: Sequence[Finding],
    model: Model,
    standing: Mapping[str, Outcome],
    others: Mapping[str, Sequence[Finding]],
    bars: Bars,
    row: int,
) -> Verdict | None:
    """`others` are the findings at this row for other targets."""
    if not findings:
        return None
    own = [f.evidence / _inflation(f, model) for f in findings]
    joint = [e + _far_end(f, model, others) / _inflation(f, model) for f, e in zip(findings, own, strict=True)]
    needed = np.array([_bar(f, bars) for f in findings])
    odds = np.array([_total(f, e) for f, e in zip(findings, joint, strict=True)]) - needed
    best = int(np.argmax(odds))
    finding, share = findings[best], float(1 + odds[best] / needed[best])
    leads = np.array([_LEAD_ON_SAME_LINK if set(f.sources) & set(finding.sources) else _LEAD for f in findings])
    clear = bool(np.all(np.delete(odds[best] - odds >= leads, best))) or share > _OVERWHELMING
    onsets = joint[best] + onset_weights(len(joint[best]))
    ago = np.exp(onsets - log_sum(onsets)) @ ONSETS[: len(onsets)]
    outcome = finding.outcome
    if outcome == standing.get(finding.sources[0]) == "changed" and abs(finding.size) < MARGIN / 2:
        outcome = "normal"
    return Verdict(
        model=model,
        finding=finding,
        outcome=outcome,
        onset=row - round(float(ago)),
        share=share,
        settled=share > 1 and clear and float(own[best].max()) > _LEAST_OWN,
        confidence=float(np.exp(odds[best] - log_sum(np.r_[odds, -_REAL_CHANGES]))),
    )


def _far_end(finding: Finding, model: Model, others: Mapping[str, Sequence[Finding]]) -> Floats:
    """What the opposite link adds, if there is an even chance that it shares this one's fate."""
    added = np.zeros(len(finding.evidence))
    if len(finding.sources) == 1 and finding.outcome != "joined":
        for other in others.get(finding.sources[0], ()):
            if (other.sources, other.outcome) == ((model.target,), finding.outcome):
                shared = min(len(added), len(other.evidence))
                added[:shared] = np.logaddexp(0, other.evidence[:shared]) - np.log(2)
    return added


def _total(finding: Finding, evidence: Floats) -> float:
    return float(evidence.max() if finding.outcome == "joined" else log_sum(evidence + onset_weights(len(evidence))))


def _bar(finding: Finding, bars: Bars) -> float:
    return {"normal": bars.back, "appeared": bars.pair, "joined": _JOINED_BAR}.get(finding.outcome, bars.link)


def _inflation(finding: Finding, model: Model) -> float:
    if finding.outcome in ("appeared", "joined"):
        return model.inflation
    return min(map(model.inflation_of, finding.sources))
