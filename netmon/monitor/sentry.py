"""The monitor once it has a baseline: it turns what the tests find into alerts, or into knowledge of the plant."""

from collections.abc import Collection
from dataclasses import replace
from typing import cast

from netmon.model.duration import FIRST_DATE
from netmon.model.event import Event, Kind, Severity
from netmon.model.topology import Topology
from netmon.monitor.alerting import wording
from netmon.monitor.alerting.alerts import Alert, Alerts
from netmon.monitor.alerting.health import Ailment, Diagnosis, Health
from netmon.monitor.changes.coverage import FALLEN, RECOVERED, rows_to_notice
from netmon.monitor.changes.revision import shifted, step_response, with_link
from netmon.monitor.changes.scene import Scene
from netmon.monitor.changes.screen import LONGEST
from netmon.monitor.changes.upset import is_displaced
from netmon.monitor.changes.verdict import Verdict
from netmon.monitor.changes.watch import Watch
from netmon.monitor.learning.baseline import BLOCK, Baseline, LinkKey, Model, ModelKey, Position, combined
from netmon.monitor.learning.learner import Learner
from netmon.monitor.learning.switches import explaining_position, is_recovering
from netmon.monitor.window import NEVER, Clock

_SEVERITIES: dict[Kind, Severity] = {"link_lost": "critical", "link_changed": "info"}
_SHOWN_ENERGY = 0.01  # a link that joins the baseline with less only helps to predict
_RETIRE_SECONDS = 86_400


class Sentry:
    def __init__(
        self, learner: Learner, clock: Clock, baseline: Baseline, alerts: Alerts, ailments: dict[str, Ailment]
    ) -> None:
        self.config, self.window, self.clock, self.learner = learner.config, learner.window, clock, learner
        self.baseline, self.alerts = baseline, alerts
        self.watch = Watch(self.window, baseline, self.config.knowledge, self.config.budget, ailments)
        self.health = Health(self.window, baseline, ailments)
        self.energies: dict[LinkKey, float] = {}
        self._topology: Topology | None = None

    def refresh(self) -> None:
        """Call when the baseline has changed."""
        self.watch.refresh()
        self.health.refresh()
        self._topology = None

    @property
    def topology(self) -> Topology:
        self._topology = self._topology or self.baseline.topology(self.config.period)
        return self._topology

    def next_row(self, after: int, limit: int, available: int) -> int:
        if self.learner.plan.provisional:
            return limit
        return self.watch.next_row(after, self.health.next_row(after, limit), available)

    def check(self, row: int, *, review: bool) -> list[Event]:
        if self.learner.plan.provisional:
            return []
        events = self._check_coverage(row) if review else []
        for diagnosis in self.health.check(row, again=review):
            events += self._on_diagnosis(diagnosis, row)
        for verdict in self.watch.judge(row):
            events += self._on_verdict(verdict, row)
        if review:
            events += self._retire_the_departed(row)
        return events

    def troubled(self) -> dict[str, int]:
        """The signals that have an alert, and the row at which their first one began."""
        return {a.event.target: a.onset for a in reversed(self.alerts.active.values()) if a.event.target}

    def install(self, taught: Baseline, targets: Collection[str], row: int, *, firming: bool) -> list[Event]:
        """Take in a lesson's models."""
        baseline, wanted = self.baseline, self.learner.plan.wanted
        asked_for = {name for name in targets if wanted.get(name, NEVER) <= row - self.learner.plan.length}
        spared = (self.troubled().keys() | wanted.keys()) - asked_for
        fresh = {key: model for key, model in taught.models.items() if key[0] in targets and key[0] not in spared}
        fresh = {key: m for key, m in fresh.items() if all(n in taught.profiles for n, _ in m.weights)}
        if not firming:
            fresh = {key: model for key, model in fresh.items() if key not in baseline.models or key[0] in asked_for}
        switches = {key[0]: {position.signal for position in key[1]} for key in fresh}
        outdated = [
            key
            for key in baseline.models
            if key in fresh or (key[0] in switches and switches[key[0]] != {position.signal for position in key[1]})
        ]
        events = self.drop(outdated, row, "It has been learned again.")
        baseline.models |= fresh
        baseline.lessons |= taught.lessons
        for name in targets:
            if name in switches or (name in taught.profiles and name not in baseline.profiles):
                baseline.profiles[name] = taught.profiles[name]
            if name in switches:
                baseline.left_out.pop(name, None)
            elif name in taught.left_out and self.watch.models_of(name) == []:
                baseline.left_out[name] = taught.left_out[name]
        for name in asked_for:
            del wanted[name]
        self.refresh()
        return events

    def drop(self, keys: Collection[ModelKey], row: int, why: str) -> list[Event]:
        """Forget some models, and end their alerts."""
        for key in keys:
            del self.baseline.models[key]
            self.watch.attention.pop(key, None)
        ended = [alert for alert in self.alerts.active.values() if alert.model in keys]
        return [event for alert in ended for event in self.resolve(alert, row, why)]

    def retire(self, name: str, row: int, why: str) -> list[Event]:
        """Forget a signal. Those that it drove are learned again without it."""
        using = [key for key, model in self.baseline.models.items() if self.uses(model, name)]
        events = self.resolve(alert, row, why) if (alert := self.alerts.about(None, name)) else []
        events += self.drop(using, row, why)
        self.baseline.profiles.pop(name, None)
        self.baseline.left_out[name] = "retired: it has stopped sending"
        self.learner.plan.order = None
        self.refresh()
        return events

    def resolve(self, alert: Alert, row: int, message: str) -> list[Event]:
        if alert.event.target:
            self.learner.note_trouble(alert.event.target, alert.onset, row)
        return self.alerts.resolve(alert, row, self.clock.time_of(row), message)

    def scene(self, model: Model, row: int, rows: int) -> Scene:
        subject = replace(self.watch.subject(model), settled=0)
        return Scene(self.window, self.baseline, subject, (), row - rows, row)

    def rows_to_notice(self, model: Model, source: str) -> float | None:
        link = model.watched[source]
        return rows_to_notice(link, self.energies.get((model.key, source), link.energy), self.watch.bars.link)

    def uses(self, model: Model, name: str) -> bool:
        return name in {*(each[0] for each in self.watch.subject(model).weights), *(p.signal for p in model.regime)}

    def _on_verdict(self, verdict: Verdict, row: int) -> list[Event]:
        model, finding = verdict.model, verdict.finding
        state = self.watch.attention[model.key]
        if verdict.outcome == "joined":
            self._join(verdict, row)
            return []
        if not any(source in state.changes for source in finding.sources):
            if not state.changes and (position := explaining_position(verdict, self.window, self.baseline, row)):
                self._gate(model.target, position)
                return []
            if is_recovering(verdict, self.window, self.baseline, row):
                self.watch.restart(model.key, row)
                return []
        self.watch.apply(verdict, row)
        kind, since, events = f"link_{verdict.outcome}", self._moment(verdict.onset), []
        for source in finding.sources:
            standing = self.alerts.about(source, model.target)
            if standing and standing.event.kind == kind:
                continue
            if verdict.outcome == "normal":
                if standing:
                    events += self.resolve(
                        standing, row, wording.link_return(source, model.target, standing.event.kind, since)
                    )
                continue
            message = wording.link_alert(
                source, model.target, verdict.outcome, finding.size, finding.of_speed, since, verdict.confidence
            )
            now = self.watch.subject(model).weights
            event = replace(
                self._event(cast(Kind, kind), source, model.target, message, verdict.onset, row),
                confidence=round(min(verdict.confidence, 0.999), 3),
                step_before=step_response(model.weights, source, model.target, self.baseline.basis),
                step_after=step_response(now, source, model.target, self.baseline.basis),
            )
            fired = self._fire(Alert(event, verdict.onset, model.key), row)
            events += [*(self.resolve(standing, row, f"Superseded: {message}") if standing else []), *fired]
        return events

    def _join(self, verdict: Verdict, row: int) -> None:
        assert verdict.finding.candidate
        source = verdict.finding.sources[0]
        model = shifted(
            verdict.model,
            verdict.finding.shift,
            [*verdict.finding.candidate.errors, combined((0.2, verdict.finding.shift))],
        )
        scene, floor = self.scene(model, row, LONGEST), self.baseline.lessons[model.lesson].least_strength
        if scene.energy(model.weights_of(source), LONGEST) > max(_SHOWN_ENERGY * model.inflation**2, floor):
            model = with_link(model, source, scene, self.baseline, self.config.period)
        self.baseline.models[model.key] = model
        self.watch.restart(model.key, row)
        self.refresh()

    def _gate(self, target: str, position: Position) -> None:
        for model in self.watch.models_of(target):
            gated = replace(self.baseline.models.pop(model.key), regime=tuple(sorted((*model.regime, position))))
            self.baseline.models[gated.key] = gated
            if model.key in self.watch.attention:
                self.watch.attention[gated.key] = self.watch.attention[model.key]
            for name, alert in self.alerts.active.items():
                if alert.model == model.key:
                    self.alerts.active[name] = replace(alert, model=gated.key)
        self.refresh()

    def _on_diagnosis(self, diagnosis: Diagnosis, row: int) -> list[Event]:
        name = diagnosis.name
        if diagnosis.ailment is None:
            alert = self.alerts.about(None, name)
            if alert and alert.event.kind == "signal_erratic":  # the other ailments' rows are skipped anyway
                for model in self.watch.models_of(name):
                    self.watch.restart(model.key, row)
            return self.resolve(alert, row, wording.signal_return(name, alert.event.kind)) if alert else []
        message = wording.signal_alert(name, diagnosis.ailment, diagnosis.value, self._moment(diagnosis.onset))
        if diagnosis.ailment == "stale":
            message += wording.other_name(name, self.window.columns.keys() - self.baseline.profiles.keys())
        event = self._event(cast(Kind, f"signal_{diagnosis.ailment}"), None, name, message, diagnosis.onset, row)
        return self._fire(Alert(event, diagnosis.onset), row)

    def _retire_the_departed(self, row: int) -> list[Event]:
        rows = max(self.config.window, _RETIRE_SECONDS / self.config.period)
        gone = [
            a.event.target
            for a in self.alerts.active.values()
            if a.event.kind == "signal_stale" and row - a.onset > rows
        ]
        return [
            e for name in gone if name for e in self.retire(name, row, f"{name} has not come back, and is retired.")
        ]

    def _check_coverage(self, row: int) -> list[Event]:
        self.energies = self.watch.energies(row)
        if self.window.was_silent(row - LONGEST, row, LONGEST // 16):
            self.energies = {}  # an outage says nothing of the links, and has an alert of its own
            return []
        # A link that is switched off, or has an alert, is accounted for.
        troubled = self.troubled()
        models = [self.watch.active_model(name, row) for name in self.baseline.profiles if name not in troubled]
        links = [(model, source) for model in models if model for source in model.watched if source not in troubled]
        then = sum(
            rows_to_notice(m.watched[s], m.watched[s].energy, self.watch.bars.link) is not None for m, s in links
        )
        now = sum(self.rows_to_notice(model, source) is not None for model, source in links)
        alert, message = self.alerts.about(None, None), wording.coverage(now, len(links))
        if alert and now >= RECOVERED * then:
            return self.resolve(alert, row, message)
        if not alert and now < FALLEN * then - 0.5:
            event = self._event(
                "coverage_low", None, None, f"{message} When they were learned it was {then}.", row, row
            )
            return self._fire(Alert(event, row), row)
        return []

    def _event(self, kind: Kind, source: str | None, target: str | None, message: str, onset: int, row: int) -> Event:
        info = self.config.signals.get(target) if target else None
        return Event(
            id="",
            time=self.clock.time_of(row),
            kind=kind,
            state="firing",
            source=source,
            target=target,
            incident="",
            message=message,
            since=self._time_of_onset(onset),
            severity=_SEVERITIES.get(kind, "warning"),
            area=(info.area or None) if info else None,
        )

    def _fire(self, alert: Alert, row: int) -> list[Event]:
        ends = [name for name in (alert.event.source, alert.event.target) if name]
        before = is_displaced(ends, self.window, self.baseline, alert.onset - 4 * BLOCK, alert.onset)
        since = is_displaced(ends, self.window, self.baseline, max(min(alert.onset, row - 1), row - LONGEST), row)
        return self.alerts.fire(alert, row, self.baseline.downstream, displaced_before=before, displaced=since)

    def _moment(self, row: int) -> str:
        return wording.moment(self._time_of_onset(row), self.config.period)

    def _time_of_onset(self, row: int) -> float:
        """After a baseline from a file without dates, nothing is dated earlier than the first live row."""
        later = (time for first, time in self.clock.jumps if first > row)
        times = [self.clock.time_of(row), *later]
        return next((time for time in times if time > FIRST_DATE), times[0])
