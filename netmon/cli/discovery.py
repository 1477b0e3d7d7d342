"""What a survey of the broker found: each signal's fitness, and a configuration to watch them with."""

import math
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import BaseModel
from rich.table import Table
from rich.text import Text

from netmon.ingest.decoder import Decoder
from netmon.ingest.drops import REASONS
from netmon.ingest.problems import ADVICE
from netmon.ingest.survey import Summary, Survey
from netmon.model.duration import format_duration
from netmon.model.text import printable
from netmon.monitor.align import choose_period, typical_interval
from netmon.service.settings import Settings

GOOD, COUNTER = "good", "only rises: a counter?"
_ENOUGH = 10  # readings, to judge a signal's shape
_SLOW = 5  # periods between readings
_CLOCK_OFF = 60.0


@dataclass(frozen=True)
class Finding:
    signal: str
    format: str
    interval: float | None  # seconds between readings
    low: float | None
    high: float | None
    readings: int
    missing: int
    fitness: str


def start_survey(settings: Settings) -> Survey:
    alert_topics = [subscription.mqtt for subscription in settings.all_subscriptions if subscription.mqtt]
    return Survey(settings.broker, Decoder(settings.signals, settings.formats, ignore=alert_topics))


def assess(survey: Survey) -> tuple[list[Finding], float | None]:
    """The signals by name, and the period that suits them if any was heard twice."""
    intervals = {name: typical_interval(list(summary.times)) for name, summary in survey.signals.items()}
    timed = {name: interval for name, interval in intervals.items() if interval > 1e-4}
    # Signals that say nothing of the process should not set its period.
    telling = [interval for name, interval in timed.items() if _shape(survey.signals[name]) == GOOD]
    period = choose_period(telling or list(timed.values())) if timed else None
    formats = {signal.name: signal.format for signal in survey.decoder.catalog.signals.values()}
    findings = []
    for name, summary in sorted(survey.signals.items()):
        low, high = (summary.low, summary.high) if summary.readings else (None, None)
        fitness = _fitness(summary, intervals[name] / (period or math.inf))
        findings.append(
            Finding(name, formats[name], timed.get(name), low, high, summary.readings, summary.missing, fitness)
        )
    return findings, period


def _shape(summary: Summary) -> str:
    values = summary.values
    if summary.readings < 2:
        return "heard once" if summary.readings else "no good value"
    if summary.low == summary.high:
        return "constant"
    if set(values) == {0, 1}:
        return "on/off"
    if len(values) >= _ENOUGH and len(set(values)) > 2 and all(a <= b for a, b in pairwise(values)):
        return COUNTER
    return GOOD


def _fitness(summary: Summary, periods_apart: float) -> str:
    doubts = [shape] if (shape := _shape(summary)) != GOOD else []
    if summary.readings and summary.missing > 0.1 * summary.readings:
        doubts.append(f"{summary.missing / (summary.missing + summary.readings):.0%} missing")
    if periods_apart > _SLOW and not summary.on_change:
        doubts.append("slow")
    if summary.readings > 1 and abs(summary.clock_ahead) > _CLOCK_OFF:
        side = "ahead" if summary.clock_ahead > 0 else "behind"
        doubts.append(f"clock {format_duration(abs(summary.clock_ahead))} {side}")
    return ", ".join(doubts) or GOOD


def findings_table(findings: list[Finding]) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column("Signal", overflow="fold")
    for heading in ("Format", "Every", "Lowest", "Highest", "Fitness"):
        table.add_column(heading, justify="left" if heading in ("Format", "Fitness") else "right", overflow="fold")
    for each in findings:
        table.add_row(
            Text(printable(each.signal)),
            each.format,
            format_duration(each.interval) if each.interval else "",
            *("" if limit is None else f"{limit:.5g}" for limit in (each.low, each.high)),
            Text(each.fitness, "green" if each.fitness == GOOD else "yellow"),
        )
    return table


def drop_remarks(survey: Survey) -> list[str]:
    drops = survey.decoder.drops
    return [
        f"{count:,} dropped, as on {printable(drops.examples[reason])}: {REASONS[reason]}"
        for reason, count in drops.counts.items()
        if count and REASONS[reason]
    ]


def why_nothing(survey: Survey) -> str:
    counts = survey.decoder.drops.counts
    if not survey.reader.messages:
        if starred := [topic for topic in survey.broker.topics if "*" in topic]:
            return f"nothing came on {starred[0]!r}; in a topic, the wildcards are + for one level and # for the rest"
        return f"{ADVICE['no_messages']}; for slow signals, raise --seconds"
    if counts["excluded"]:
        return "every signal that came is left out; check signals.include and signals.exclude"
    if counts["unknown_age"]:
        return "only retained values came, which are of unknown age; raise --seconds to hear live ones"
    return f"none of the {survey.reader.messages:,} messages held a reading; check the topics"


def configuration(settings: Settings, findings: list[Finding], period: float | None) -> str:
    """TOML for `netmon run`, with no secret in it."""
    sections = {"broker": settings.broker, "signals": settings.signals}
    table: dict[str, Any] = {name: _given(section) for name, section in sections.items()}
    table["formats"] = [_given(each) for each in settings.formats]
    url, _, query = settings.broker.url.partition("?")
    table["broker"] = {"url": url, "topics": settings.broker.topics} | table["broker"]
    notes = ["Start with: netmon run --config FILE"]
    if settings.broker.password:
        notes.append("The password is left out: set NETMON_BROKER__PASSWORD, or add password_file under [broker].")
    if query:
        notes.append("The URL's query is left out: give the whole URL in NETMON_BROKER.")
    if period := settings.period or period:
        table = {"period": f"{period:f}".rstrip("0").rstrip(".") + "s"} | table
    else:
        notes.append("No signal was heard twice, so netmon will take the period from its first readings.")
    if counters := [each.signal for each in findings if each.fitness.startswith(COUNTER)]:
        notes.append("These only rose. If they are counters, list them in exclude under [signals]:")
        notes += [f"  {printable(name)}" for name in counters]
    return "".join(f"# {note}\n" for note in notes) + "\n" + tomli_w.dumps({k: v for k, v in table.items() if v})


def _given(section: BaseModel) -> dict[str, Any]:
    """The settings that differ from their defaults. Paths are made absolute, since the file may be put anywhere."""
    given = section.model_dump(exclude_defaults=True, exclude={"url", "password"})
    return {key: str(value.absolute()) if isinstance(value, Path) else value for key, value in given.items()}
