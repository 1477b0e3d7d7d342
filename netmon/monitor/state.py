"""The monitor's state as named parts of MessagePack, so that only those that changed need storing."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec
import numpy as np

from netmon.identify.basis import LagBasis
from netmon.model.errors import NetmonError
from netmon.model.knowledge import Knowledge
from netmon.model.recording import Recording
from netmon.monitor.alerting.actions import Deed
from netmon.monitor.alerting.alerts import Alerts
from netmon.monitor.alerting.health import Ailment
from netmon.monitor.changes.watch import Attention
from netmon.monitor.config import Gate
from netmon.monitor.learning.baseline import Baseline, Lesson, Model, ModelKey
from netmon.monitor.learning.learner import Learner, Plan
from netmon.monitor.learning.profile import Profile
from netmon.monitor.sentry import Sentry
from netmon.monitor.window import Clock, Window

VERSION = 1
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Saved:
    parts: dict[str, bytes | None]  # None: the part is gone
    rows: Recording  # the new ones; their times count from the monitor's first row, and never run backwards
    keep_from: float  # rows before this time are no longer needed


@dataclass(eq=False)
class Head:
    """The small part, which changes with every row."""

    period: float
    knowledge: Knowledge
    gates: tuple[Gate, ...]
    learn: int | None
    names: tuple[str, ...]
    row: int
    end: int
    jumps: list[tuple[int, float]]
    plan: Plan
    counts: dict[str, int]
    basis: LagBasis | None = None  # None until there is a baseline
    profiles: list[str] = field(default_factory=list)  # these two give the order of their parts
    models: list[ModelKey] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    attention: dict[ModelKey, Attention] = field(default_factory=dict)
    ailments: dict[str, Ailment] = field(default_factory=dict)
    alerts: Alerts = field(default_factory=Alerts)
    deeds: list[str] = field(default_factory=list)


def parts_of(
    learner: Learner, clock: Clock, sentry: Sentry | None, deeds: list[Deed], row: int, counts: Mapping[str, int]
) -> dict[str, object]:
    config, window = learner.config, learner.window
    settings = (config.period, config.knowledge, config.gates, config.learn)
    head = Head(*settings, window.names, row, window.end, clock.jumps, learner.plan, dict(counts))
    if sentry is None:
        return {"head": head}
    baseline = sentry.baseline
    head.basis, head.left_out, head.alerts = baseline.basis, baseline.left_out, sentry.alerts
    head.profiles, head.models = list(baseline.profiles), list(baseline.models)
    head.attention, head.ailments = sentry.watch.attention, sentry.health.ailments
    head.deeds = [deed.record.id for deed in deeds]
    return {
        "head": head,
        **{f"profile/{name}": profile for name, profile in baseline.profiles.items()},
        **{_model_part(key): model for key, model in baseline.models.items()},
        **{f"lesson/{number}": lesson for number, lesson in baseline.lessons.items()},
        **{f"action/{deed.record.id}": deed for deed in deeds},
    }


def sentry_of(head: Head, parts: Mapping[str, bytes], learner: Learner, clock: Clock) -> tuple[Sentry, list[Deed]]:
    assert head.basis
    baseline = Baseline(head.basis, left_out=head.left_out)
    baseline.profiles = {name: decode(parts, f"profile/{name}", Profile) for name in head.profiles}
    baseline.models = {key: decode(parts, _model_part(key), Model) for key in head.models}
    deeds = [decode(parts, f"action/{name}", Deed) for name in head.deeds]
    baseline.lessons = {number: decode(parts, f"lesson/{number}", Lesson) for number in lessons_in_use(baseline, deeds)}
    sentry = Sentry(learner, clock, baseline, head.alerts, head.ailments)
    sentry.watch.attention = head.attention
    return sentry, deeds


def window_of(head: Head, blocks: Iterable[Recording]) -> Window:
    """Rows that were not stored are a gap."""
    window = None
    for block in blocks:
        if abs(block.period / head.period - 1) < 1e-6:
            first = round(block.start / head.period)
            window = window or Window(first, head.names)
            window.skip(min(first, head.end) - window.end)
            window.append(block.names, block.values[max(0, window.end - first) : max(0, head.end - first)])
    window = window or Window(head.end, head.names)
    window.skip(head.end - window.end)
    return window


def lessons_in_use(baseline: Baseline, deeds: list[Deed]) -> list[int]:
    return sorted({model.lesson for model in [*baseline.models.values(), *(m for deed in deeds for m in deed.models)]})


def _model_part(key: ModelKey) -> str:
    return f"model/{msgspec.json.encode(key).decode()}"


def encode(part: object) -> bytes:
    return msgspec.msgpack.encode((VERSION, part), enc_hook=_pack)


def decode(parts: Mapping[str, bytes], name: str, kind: type[T]) -> T:
    try:
        version, body = msgspec.msgpack.decode(parts[name], type=tuple[int, msgspec.Raw])
        if version <= VERSION:
            return msgspec.msgpack.decode(body, type=kind, dec_hook=_unpack)
    except (KeyError, ValueError, TypeError, msgspec.DecodeError):
        raise NetmonError(f"the stored state is damaged, in its part {name!r}") from None
    raise NetmonError("the stored state is from a newer netmon; upgrade netmon, or use another state folder")


def _pack(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.shape, value.astype("<f8").tobytes()
    if isinstance(value, np.generic):
        return value.item()
    raise NotImplementedError(type(value))


def _unpack(_kind: type, value: Any) -> object:
    shape, data = value
    return np.frombuffer(data, "<f8").reshape(shape)
