"""After a restart with another configuration: keep the models that still apply, and learn the rest again."""

from netmon.model.event import Event
from netmon.monitor.alerting.alerts import resolved
from netmon.monitor.config import MonitorConfig
from netmon.monitor.learning.baseline import Model
from netmon.monitor.learning.switches import given_switches, switches_of
from netmon.monitor.sentry import Sentry
from netmon.monitor.state import Head
from netmon.monitor.window import Clock

_NAMED = 5


def reconcile(sentry: Sentry, before: Head, row: int) -> tuple[list[str], list[Event]]:
    """Gives notes on what could not be kept, and the ends of the alerts that went with it."""
    outdated: dict[str, list[str]] = {}
    for name in sentry.baseline.profiles:
        reasons = (_why_outdated(model, sentry, before) for model in sentry.watch.models_of(name))
        if reason := next(filter(None, reasons), None):
            outdated.setdefault(reason, []).append(name)
    notes, events = [], []
    if (config := sentry.config).learn != before.learn:
        sentry.learner.plan.length = config.learn or min(sentry.learner.plan.length, config.window)
    for reason, names in outdated.items():
        listed = ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")
        notes.append(f"learning {listed} again, because {reason}")
        troubled = sentry.troubled()
        events += sentry.drop(
            [key for key in sentry.baseline.models if key[0] in names], row, f"Ended, because {reason}."
        )
        # The stored rows will do, unless they hold an alert.
        sentry.learner.plan.wanted |= {name: row if name in troubled else 0 for name in names}
        sentry.learner.plan.order = None
    sentry.refresh()
    return notes, events


def start_again(before: Head, config: MonitorConfig) -> tuple[str, list[Event]]:
    """Nothing outlives a change of the period. Gives the note, and the ends of the alerts."""
    note = f"the period has changed from {before.period:g} s to {config.period:g} s, so all is learned again"
    time, firing = Clock(before.period, before.jumps).time_of(before.row), before.alerts.active.values()
    return note, [resolved(alert.event, time, f"Ended: {note}.") for alert in firing]


def _why_outdated(model: Model, sentry: Sentry, before: Head) -> str | None:
    config, target = sentry.config, model.target
    now, then = config.knowledge, before.knowledge
    if (target in now.inputs) != (target in then.inputs):
        return "the inputs have changed"
    used = {(name, target) for name, _ in sentry.watch.subject(model).weights}
    lifted = (then.forbidden - now.forbidden) | (now.required - then.required - used)
    if used & (now.forbidden - then.forbidden) or any(pair[1] == target for pair in lifted):
        return "the required or forbidden links have changed"
    if config.gates != before.gates:
        removed = {(g.signal, g.threshold) for g in before.gates} - {(g.signal, g.threshold) for g in config.gates}
        switches = set(switches_of(model))
        if switches & removed or not switches.issuperset(given_switches(config, target)):
            return "the gates have changed"
    return None
