"""How each signal and each link stands, for a snapshot."""

from dataclasses import replace
from typing import cast

from netmon.model.signal import SignalInfo
from netmon.model.snapshot import Health, LinkState, LinkStatus, SignalStatus, Snapshot
from netmon.monitor.changes.coverage import rows_to_notice
from netmon.monitor.learning.baseline import Model
from netmon.monitor.learning.learner import Learner
from netmon.monitor.sentry import Sentry

_NO_INFO = SignalInfo()


def while_learning(view: Snapshot, learner: Learner, row: int) -> Snapshot:
    infos = learner.config.signals
    signals = tuple(SignalStatus(name, "learning", info=infos.get(name) or _NO_INFO) for name in learner.window.columns)
    return replace(view, learning=learner.progress(row), signals=signals)


def while_watching(view: Snapshot, sentry: Sentry, row: int) -> Snapshot:
    links, events = _links(sentry, row), [alert.event for alert in sentry.alerts.active.values()]
    watched = [link.noticed_within is not None for link in links if link.state == "present"]
    return replace(
        view,
        baseline=sentry.topology,
        topology=view.topology or sentry.topology,
        signals=_signals(sentry),
        links=links,
        watched_share=sum(watched) / len(watched) if watched else None,
        alerts=tuple(event for event in events if not sentry.alerts.is_shelved(event)),
        shelved=tuple(event for event in events if sentry.alerts.is_shelved(event)),
    )


def _signals(sentry: Sentry) -> tuple[SignalStatus, ...]:
    alerts = {a.event.target: a.event for a in sentry.alerts.active.values() if a.event.source is None}

    def standing(name: str) -> tuple[Health, str]:
        if name in alerts:
            return cast(Health, alerts[name].kind.removeprefix("signal_")), alerts[name].message
        if sentry.watch.models_of(name) and not sentry.learner.plan.provisional:
            return "ok", ""
        if name in sentry.baseline.left_out and name not in sentry.learner.plan.wanted:
            return "left_out", sentry.baseline.left_out[name]
        return "learning", "it is being learned while the rest are watched"

    infos = sentry.config.signals
    return tuple(SignalStatus(name, *standing(name), infos.get(name) or _NO_INFO) for name in sentry.window.columns)


def _links(sentry: Sentry, row: int) -> tuple[LinkStatus, ...]:
    evidence, statuses = sentry.watch.evidence(), {}
    for target in sentry.baseline.profiles:
        active = sentry.watch.active_model(target, row)
        # The active model's word on a link comes last, and stands.
        for model in sorted(sentry.watch.models_of(target), key=lambda model: model is active):
            for source in model.watched:
                if model is active:
                    rows = None if _ailing(sentry, model) else sentry.rows_to_notice(model, source)
                    status = LinkStatus(
                        source,
                        target,
                        "present",
                        evidence=min(evidence.get((model.key, source), 0.0), 0.99),
                        noticed_within=rows and rows * sentry.config.period,
                        unwatched_because="" if rows else _why_unwatched(sentry, model, source),
                    )
                else:
                    switches = " and ".join(position.signal for position in model.regime)
                    status = LinkStatus(source, target, "switched_off", 0.0, None, f"it is switched by {switches}")
                statuses[source, target] = status
    for alert in sentry.alerts.active.values():
        if alert.event.source and alert.event.target:
            source, target = alert.event.source, alert.event.target
            state = cast(LinkState, alert.event.kind.removeprefix("link_"))
            statuses[source, target] = LinkStatus(source, target, state, 1.0, None, "it has an alert already")
    return tuple(statuses.values())


def _ailing(sentry: Sentry, model: Model) -> str | None:
    if sentry.learner.plan.provisional:
        return "it was learned from a compressed export, and is being learned again from live readings"
    ailments = sentry.health.ailments
    return (
        next(
            (
                f"{name} is {ailments[name]}"
                for name, _ in model.weights
                if name in ailments and (name == model.target or ailments[name] != "erratic")
            ),
            None,
        )
        if ailments
        else None
    )


def _why_unwatched(sentry: Sentry, model: Model, source: str) -> str:
    link, bar = model.watched[source], sentry.watch.bars.link
    if reason := _ailing(sentry, model):
        return reason
    if rows_to_notice(link, link.energy, bar):
        return f"{source} has hardly moved lately, or readings are missing"
    if link.loss_inflation > 2:
        return "it comes and goes too much in normal operation"
    return "it is too weak beside the noise"
