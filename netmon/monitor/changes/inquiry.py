"""All the looks that are taken at one row, and the verdicts that come of them."""

from collections.abc import Callable, Mapping

from netmon.monitor.changes.bars import Bars
from netmon.monitor.changes.look import Finding
from netmon.monitor.changes.screen import LONGEST
from netmon.monitor.changes.verdict import Verdict, decide, seconded, worth_asking
from netmon.monitor.learning.baseline import Model, ModelKey

# Sources that a look must weigh, each with how many rows ago its link may have changed.
Questions = dict[str, int]
_TELLING = 8.0  # nats


def inquire(
    due: Mapping[Model, int],
    look: Callable[[Model, int, Questions], list[Finding]],
    far_end: Callable[[Model, Finding], Model | None],
    bars: Bars,
    row: int,
) -> dict[ModelKey, Verdict | None]:
    """`due` says how many rows back to look at each model. `far_end` gives the one that may see a link's other way."""
    reaches, questions = dict(due), dict[Model, Questions]()
    findings = {model: look(model, reach, {}) for model, reach in due.items()}
    for model, found in findings.items():
        # What seems to have begun at the very edge of a look may well have begun before it.
        if reaches[model] < LONGEST and any(f.evidence[-1] > max(_TELLING, f.evidence.max() - 3) for f in found):
            reaches[model] *= 3
            findings[model] = look(model, reaches[model], {})
    # A pipe carries both ways, so the far end of a likely link is asked too, and then this end about its answer.
    for _ in range(2):
        asked: dict[Model, Questions] = {}
        for model, found in findings.items():
            for finding in worth_asking(found, model, bars):
                other = far_end(model, finding)
                if other and not _answers(findings.get(other, []), model.target, finding):
                    asked.setdefault(other, {})[model.target] = finding.likeliest_ago
        for model, wanted in asked.items():
            questions[model] = questions.get(model, {}) | wanted
            reaches[model] = max(reaches.get(model, 0), *(ago + ago // 2 for ago in wanted.values()))
            findings[model] = look(model, reaches[model], questions[model])
    by_target = {model.target: (model, found) for model, found in findings.items() if found}
    verdicts = {model.key: decide(found, model, by_target, bars, row) for model, found in findings.items()}
    for verdict in sorted(filter(None, verdicts.values()), key=lambda verdict: -verdict.share):
        if verdict is verdicts[verdict.model.key] and (second := seconded(verdict, by_target)):
            verdicts[second.model.key] = second
    return verdicts


def _answers(findings: list[Finding], source: str, asking: Finding) -> bool:
    if asking.outcome == "appeared":
        findings = [finding for finding in findings if (finding.sources, finding.outcome) == ((source,), "appeared")]
    return bool(findings) and asking.likeliest_ago in findings[0].onsets.ago
