"""Carry out what an operator says, and keep what is needed to undo it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import cast

from netmon.model.action import Action, ActionRecord
from netmon.model.errors import NetmonError
from netmon.model.event import Event
from netmon.model.text import did_you_mean
from netmon.monitor.alerting import wording
from netmon.monitor.alerting.alerts import Alert, resolved
from netmon.monitor.alerting.health import Ailment
from netmon.monitor.changes.revision import shifted, with_link, without_link
from netmon.monitor.changes.screen import LONGEST
from netmon.monitor.changes.watch import Change
from netmon.monitor.learning.baseline import BLOCK, Model, ModelKey, combined
from netmon.monitor.learning.profile import RESTS_FOR_EVER, Profile
from netmon.monitor.sentry import Sentry

ACTIONS_KEPT = 50
LONGEST_NOTE = 1000
_DISTRUST = 3.0  # a link with a false alert needs this many times the evidence from then on


@dataclass(frozen=True, eq=False)
class Deed:
    """An action, and how things stood for the signals that it touched."""

    record: ActionRecord
    signals: list[str] = field(default_factory=list)
    models: list[Model] = field(default_factory=list)
    profiles: dict[str, Profile] = field(default_factory=dict)
    changes: dict[ModelKey, dict[str, Change]] = field(default_factory=dict)
    alerts: list[Alert] = field(default_factory=list)


class Desk:
    def __init__(self, sentry: Sentry, deeds: list[Deed], row: int) -> None:
        self.sentry, self.deeds, self.row = sentry, deeds, row
        self.time = sentry.clock.time_of(row)

    def act(self, action: Action) -> tuple[ActionRecord, list[Event]]:
        if len(action.note) > LONGEST_NOTE:
            raise NetmonError(f"a note may have at most {LONGEST_NOTE} characters")
        number = int(self.deeds[-1].record.id.removeprefix("n-")) + 1 if self.deeds else 1
        record = ActionRecord(f"n-{number}", self.time, action, "")
        note = f" Note: {action.note}" if action.note else ""
        if action.kind == "undo":
            deed, (message, events) = Deed(record), self._undo(action.subject)
        elif action.kind == "relearn":
            deed = self._remember(record, names := self._signals(action.subject))
            message, events = self._relearn(names, f"It is being learned again.{note}")
        elif action.kind == "shelve":
            deed = Deed(record, alerts=self._alerts(action.subject))
            message, events = self._shelve(deed.alerts, action.until, note)
        else:
            alerts = self._alerts(action.subject)
            if any(alert.event.target is None for alert in alerts):
                raise NetmonError("an alert on coverage can be shelved; to make it the new normal, relearn '*'")
            deed = self._remember(record, self._touched_by(alerts))
            end = self._accept if action.kind == "accept" else self._mark_false
            done = "Accepted as the new normal" if action.kind == "accept" else "Marked false"
            events = [event for alert in alerts for event in self._end(alert, f"{done}.{note}", end)]
            message = f"{done}: {wording.count(len(alerts), 'alert')}."
        self.deeds.append(replace(deed, record=replace(record, message=message)))
        del self.deeds[:-ACTIONS_KEPT]
        self.sentry.refresh()
        return self.deeds[-1].record, events

    def _alerts(self, subject: str) -> list[Alert]:
        alerts = [a for a in self.sentry.alerts.active.values() if subject in (a.event.id, a.event.incident)]
        if not alerts:
            raise NetmonError(f"no alert or incident with the id {subject!r} is firing")
        return alerts

    def _signals(self, subject: str) -> list[str]:
        infos = {name: self.sentry.config.signals.get(name) for name in self.sentry.window.columns}
        names = [
            name for name, info in infos.items() if subject in ("*", name) or (info and info.area == subject != "")
        ]
        if not names:
            areas = sorted({info.area for info in infos.values() if info and info.area})
            listed = ", ".join(areas[:20]) or "none are set under [signals.areas]"
            hint = did_you_mean(subject, [*areas, *infos]) or "; '*' stands for the whole plant"
            raise NetmonError(f"{subject!r} is no area and no signal (areas: {listed}){hint}")
        return names

    def _touched_by(self, alerts: list[Alert]) -> list[str]:
        gone = {alert.event.target for alert in alerts if alert.event.kind == "signal_stale"}
        users = [
            m.target for m in self.sentry.baseline.models.values() if any(self.sentry.uses(m, n) for n in gone if n)
        ]
        return list(dict.fromkeys([*(alert.event.target for alert in alerts if alert.event.target), *users]))

    def _remember(self, record: ActionRecord, names: list[str]) -> Deed:
        sentry = self.sentry
        models = [model for name in names for model in sentry.watch.models_of(name)]
        return Deed(
            record,
            names,
            models,
            {name: sentry.baseline.profiles[name] for name in names if name in sentry.baseline.profiles},
            {m.key: dict(sentry.watch.attention[m.key].changes) for m in models if m.key in sentry.watch.attention},
            [alert for alert in sentry.alerts.active.values() if alert.event.target in names],
        )

    def _end(self, alert: Alert, message: str, how: Callable[[Alert], list[Event]]) -> list[Event]:
        if alert.event.id not in self.sentry.alerts.active:
            return []
        self.sentry.learner.keep_from_firming(alert.event.target or "", self.row)
        return self.sentry.resolve(alert, self.row, message) + how(alert)

    def _accept(self, alert: Alert) -> list[Event]:
        sentry, source, target = self.sentry, alert.event.source, alert.event.target
        assert target
        if alert.event.kind == "signal_stale":
            return sentry.retire(target, self.row, f"{target} has been retired.")
        if not (source and alert.model):
            return self._tolerate(alert, RESTS_FOR_EVER)
        rows = min(LONGEST, (self.row - alert.onset) // BLOCK * BLOCK + BLOCK)
        scene = sentry.scene(sentry.baseline.models[alert.model], self.row, rows)
        change = sentry.watch.attention[alert.model].changes.pop(source)
        # Until the signal has been learned again, the change is known only as well as these rows show it.
        seen = rows * scene.energy(change.shift, rows)
        error = combined((0.05 + (1 + seen) ** -0.5, change.shift))
        model = shifted(sentry.baseline.models[alert.model], change.shift, [error])
        model = replace(without_link(model, source), revised=model.revised | {source})
        if change.outcome != "lost":
            model = with_link(model, source, scene, sentry.baseline, sentry.config.period)
        sentry.baseline.models[model.key] = model
        sentry.watch.restart(model.key, self.row)
        sentry.learner.plan.wanted[target] = self.row
        return []

    def _mark_false(self, alert: Alert) -> list[Event]:
        sentry, source, target = self.sentry, alert.event.source, alert.event.target
        assert target
        if not (source and alert.model):
            return self._tolerate(alert, min(5 * (self.row - alert.onset), RESTS_FOR_EVER))
        del sentry.watch.attention[alert.model].changes[source]
        model = sentry.baseline.models[alert.model]
        if source in model.watched:
            link = model.watched[source]
            link = replace(link, inflation=_DISTRUST * link.inflation, loss_inflation=_DISTRUST * link.loss_inflation)
            model = replace(model, watched=model.watched | {source: link})
        if alert.event.kind == "link_appeared":
            model = replace(model, inflation=_DISTRUST * model.inflation)
        sentry.baseline.models[model.key] = model
        sentry.watch.restart(model.key, self.row)
        return []

    def _tolerate(self, alert: Alert, rows: int) -> list[Event]:
        """Count what a signal has been doing as usual for it."""
        name, profiles = alert.event.target, self.sentry.baseline.profiles
        assert name
        if alert.event.kind == "signal_erratic":
            profiles[name] = replace(profiles[name], liveliest=0.0)
        elif alert.event.kind == "signal_stale":
            profiles[name] = replace(profiles[name], longest_gap=rows)
        else:
            profiles[name] = replace(profiles[name], tolerated_flat=rows)
        self.sentry.health.ailments.pop(name, None)
        return []

    def _shelve(self, alerts: list[Alert], until: float | None, note: str) -> tuple[str, list[Event]]:
        if until is None or not self.time < until < wording.LAST_MOMENT:
            now = wording.moment(self.time, self.sentry.config.period)
            raise NetmonError(f"say until when to shelve it: a time after the plant's present one, {now}")
        book, message = self.sentry.alerts, f"Shelved until {wording.moment(until, self.sentry.config.period)}."
        events = [resolved(a.event, self.time, message + note) for a in alerts if not book.is_shelved(a.event)]
        book.shelves += [((alert.event.source, alert.event.target), until) for alert in alerts]
        return message, events

    def _relearn(self, names: list[str], why: str) -> tuple[str, list[Event]]:
        sentry = self.sentry
        events = sentry.drop([key for key in sentry.baseline.models if key[0] in names], self.row, why)
        for name in names:
            sentry.learner.plan.wanted[name] = self.row
            if (alert := sentry.alerts.about(None, name)) and alert.event.kind != "signal_stale":
                events += sentry.resolve(alert, self.row, why) + self._tolerate(alert, RESTS_FOR_EVER)
        return (
            f"Learning {wording.count(len(names), 'signal')} again, over {sentry.learner.plan.length} samples.",
            events,
        )

    def _undo(self, subject: str) -> tuple[str, list[Event]]:
        place = next((k for k, deed in enumerate(self.deeds) if deed.record.id == subject), None)
        if place is None:
            raise NetmonError(f"{subject!r} is not among the last {ACTIONS_KEPT} actions, whose ids are like n-1")
        deed, sentry = self.deeds[place], self.sentry
        action = deed.record.action
        if deed.record.undone or action.kind == "undo":
            raise NetmonError(f"{subject} {'is an undo itself' if action.kind == 'undo' else 'is undone already'}")
        later = [d.record.id for d in self.deeds[place + 1 :] if set(d.signals) & set(deed.signals)]
        if later:
            raise NetmonError(f"{later[-1]} has changed the same signals since; undo that first")
        self.deeds[place] = Deed(replace(deed.record, undone=True))
        if action.kind == "shelve":
            shelves = [((alert.event.source, alert.event.target), action.until) for alert in deed.alerts]
            return f"Undid {subject}.", sentry.alerts.unshelve(lambda *shelf: shelf in shelves, self.time)
        return f"Undid {subject}.", self._put_back(deed, f"{subject} was undone.")

    def _put_back(self, deed: Deed, why: str) -> list[Event]:
        sentry, baseline = self.sentry, self.sentry.baseline
        kept = {alert.event.id for alert in deed.alerts}
        ended = [a for a in sentry.alerts.active.values() if a.event.target in deed.signals and a.event.id not in kept]
        events = [event for alert in ended for event in sentry.resolve(alert, self.row, why)]
        baseline.profiles |= deed.profiles
        for key in [key for key in baseline.models if key[0] in deed.signals]:
            del baseline.models[key]
        for name in deed.signals:
            sentry.learner.plan.wanted.pop(name, None)
            sentry.health.ailments.pop(name, None)
        for model in deed.models:
            changes = deed.changes.get(model.key, {})
            needed = {name for weights in (model.weights, *(c.shift for c in changes.values())) for name, _ in weights}
            if needed <= baseline.profiles.keys():
                baseline.models[model.key] = model
                baseline.left_out.pop(model.target, None)
                sentry.watch.restart(model.key, self.row)
                sentry.watch.attention[model.key].changes = dict(changes)
        for alert in deed.alerts:
            if alert.model is None and alert.event.target:
                sentry.health.ailments[alert.event.target] = cast(Ailment, alert.event.kind.removeprefix("signal_"))
            if alert.event.id not in sentry.alerts.active and (alert.model is None or alert.model in baseline.models):
                events += sentry.alerts.put_back(alert, self.time)
        sentry.learner.plan.order = None
        return events
