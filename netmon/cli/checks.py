"""Tries what a configuration relies on, without changing or alerting anything."""

import asyncio
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from netmon.cli import discovery
from netmon.ingest.survey import Survey
from netmon.model.duration import format_duration
from netmon.model.errors import NetmonError
from netmon.model.patterns import fits
from netmon.model.text import did_you_mean
from netmon.publish.delivery.receivers import probe
from netmon.publish.delivery.subscription import Subscription
from netmon.service import store
from netmon.service.folder import StateFolder
from netmon.service.settings import Settings
from netmon.service.watch import Plant

_NAMES_SHOWN = 5


@dataclass(frozen=True)
class Outcome:
    subject: str
    verdict: Literal["ok", "doubt", "failed"]  # a doubt may only mean that the listening was short
    detail: str


async def run_checks(settings: Settings, seconds: float) -> list[Outcome]:
    survey = discovery.start_survey(settings)
    receivers = asyncio.gather(*(_receiver(each) for each in settings.subscriptions if not each.mqtt))
    state, learned = _state(settings)
    outcomes = [Outcome("settings", "ok", "valid"), state]
    try:
        await survey.listen(seconds)
    except NetmonError as error:
        outcomes.append(Outcome("broker", "failed", str(error)))
    else:
        problem = survey.reader.problem
        detail = f"{settings.broker.address}: {problem or 'subscribed to ' + ', '.join(settings.broker.topics)}"
        outcomes += [Outcome("broker", "failed" if problem else "ok", detail), *_signals(settings, survey, learned)]
    return outcomes + list(await receivers)


def _state(settings: Settings) -> tuple[Outcome, Sequence[str]]:
    """Also gives the signals of the stored baseline."""
    database = StateFolder(folder := settings.state.absolute()).database
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))  # noqa: PTH110 (never raises)
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        problem = f"{nearest} is no folder that this user may write in; change it, or --state"
        return Outcome("state", "failed", problem), ()
    try:
        parts = store.read(database, events=0).parts if database.exists() else {}
    except NetmonError as error:
        return Outcome("state", "failed", str(error)), ()
    return Outcome("state", "ok", f"{folder} can be written"), Plant.stored_in(parts).watched


async def _receiver(subscription: Subscription) -> Outcome:
    problem = await probe(subscription)
    return Outcome(
        f"subscription {subscription.name}", "failed" if problem else "ok", problem or "the receiver answers"
    )


def _signals(settings: Settings, survey: Survey, learned: Sequence[str]) -> Iterator[Outcome]:
    yield from (Outcome("messages", "doubt", remark) for remark in discovery.drop_remarks(survey))
    findings, period = discovery.assess(survey)
    if not findings:
        yield Outcome("signals", "failed", discovery.why_nothing(survey))
        return
    yield Outcome("signals", "ok", f"{len(findings):,} heard, in {survey.reader.messages:,} messages")
    if settings.period and period and settings.period < period / 1.5:
        given, found = format_duration(settings.period), format_duration(period)
        yield Outcome("period", "doubt", f"it is {given}, but most signals come only every {found}")

    catalog = survey.decoder.catalog
    choice = settings.signals
    patterns = [*choice.include, *choice.rename, *(each for area in choice.areas.values() for each in area)]
    heard = {*catalog.signals, *catalog.names}
    unmatched = [pattern for pattern in patterns if pattern not in heard and not fits(pattern, *heard)]
    for subject, complaint, expected in (
        ("names", "in the settings, but not heard", settings.named_signals),
        ("baseline", "learned, but not heard (see [signals.rename])", set(learned)),
        ("tag list", "listed, but not heard", set(catalog.tags.info)),
        ("patterns", "no signal that was taken fits", set(unmatched)),
    ):
        if names := sorted(expected - catalog.names):
            more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
            hint = did_you_mean(names[0], catalog.names - expected)
            detail = f"{complaint}: {', '.join(names[:_NAMES_SHOWN])}{more}{hint}"
            yield Outcome(
                subject, "failed" if subject == "baseline" and len(names) == len(learned) else "doubt", detail
            )
