"""The monitor's state as named parts of MessagePack, so that only those that changed need storing."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec
import numpy as np

from netmon.identify.basis import LagBasis
from netmon.model.errors import NetmonError
from netmon.model.knowledge import Knowledge
from netmon.model.recording import Recording
from netmon.monitor.alerts import Alerts
from netmon.monitor.baseline import ModelKey
from netmon.monitor.config import Gate
from netmon.monitor.health import Ailment
from netmon.monitor.learner import Plan
from netmon.monitor.watch import Attention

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


def model_part(key: ModelKey) -> str:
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
