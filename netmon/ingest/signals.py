"""Which signals are taken, and under what names."""

from collections.abc import Iterable, KeysView
from dataclasses import dataclass, replace
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, FilePath, PositiveInt, model_validator

from netmon.ingest import limits
from netmon.ingest.formats.paths import Several
from netmon.ingest.tags import TagList, read_tags
from netmon.model.patterns import Patterns, compile_pattern
from netmon.model.signal import SignalInfo

PatternList = Annotated[tuple[str, ...], Several]

_VERDICTS_KEPT = 50_000


class SignalSettings(BaseModel):
    """The `[signals]` section."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    include: PatternList = ()  # none means all
    exclude: PatternList = ()
    rename: dict[str, str] = {}
    areas: dict[str, PatternList] = {}
    tag_list: FilePath | None = None
    limit: PositiveInt = limits.SIGNALS

    @model_validator(mode="after")
    def _check(self) -> Self:
        for pattern, name in self.rename.items():
            if not name or name.count("*") != pattern.count("*"):
                raise ValueError(
                    f"renaming {pattern!r} to {name!r} could merge signals; give the new name a * for each * of the old"
                )
        return self


@dataclass(frozen=True, slots=True)
class Signal:
    name: str
    device: str
    format: str


class Catalog:
    """The signals met so far. Once it is full it takes no others but the `watched`, and it never lets one go."""

    def __init__(self, settings: SignalSettings, watched: Iterable[str] = ()) -> None:
        self.signals: dict[str, Signal] = {}  # by the name that the format gives
        self.tags = read_tags(settings.tag_list) if settings.tag_list else TagList()
        self._limit = settings.limit
        self._names = dict.fromkeys(watched)
        self._by_device: dict[str, list[Signal]] = {}
        self._verdicts: dict[str, str | None] = {}
        self._include, self._exclude = Patterns(settings.include), Patterns(settings.exclude)
        self._areas = {area: Patterns(patterns) for area, patterns in settings.areas.items()}
        self._exact = settings.rename
        self._renames = [(compile_pattern(old), new.split("*")) for old, new in settings.rename.items() if "*" in old]

    @property
    def names(self) -> KeysView[str]:
        return self._names.keys()

    def info(self, name: str) -> SignalInfo:
        listed = self.tags.info.get(name, SignalInfo())
        return replace(listed, area=listed.area or next((area for area, its in self._areas.items() if name in its), ""))

    def of_device(self, device: str) -> list[Signal]:
        return self._by_device.get(device, [])

    def knows(self, given: str) -> bool:
        return given in self.signals or (len(given) <= limits.NAME_LENGTH and self._choose(given) in self._names)

    def admit(self, given: str, device: str, format: str) -> Signal | str:
        """The signal for a name that is not yet in `signals`, or the reason why there is none."""
        if len(given) > limits.NAME_LENGTH:
            return "long_name"
        if (name := self._choose(given)) is None:
            return "excluded"
        if name not in self._names and len(self._names) >= self._limit:
            return "too_many_signals"
        self._names[name] = None
        signal = self.signals[given] = Signal(name, device, format)
        self._by_device.setdefault(device, []).append(signal)
        return signal

    def _choose(self, given: str) -> str | None:
        """The name to use, or None if the signal is left out. Include and exclude may give either of its names."""
        if given not in self._verdicts:
            if len(self._verdicts) >= _VERDICTS_KEPT:
                self._verdicts.clear()
            name = self._rename(given)
            included = not self._include or given in self._include or name in self._include
            taken = included and given not in self._exclude and name not in self._exclude
            self._verdicts[given] = name if taken else None
        return self._verdicts[given]

    def _rename(self, given: str) -> str:
        if given in self.tags.names:
            return self.tags.names[given]
        if given in self._exact:
            return self.tags.signal(self._exact[given])
        for pattern, (first, *rest) in self._renames:
            if match := pattern.fullmatch(given):
                return self.tags.signal(first + "".join(map(str.__add__, match.groups(), rest)))
        return given
