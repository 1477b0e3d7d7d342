"""JSON read by paths to its names, values, times and qualities."""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from netmon.ingest.formats.samples import (
    BAD,
    Sample,
    extend,
    join,
    leaves,
    objects,
    to_number,
    to_time,
)
from netmon.ingest.topics import TopicFilter

Several = BeforeValidator(lambda given: given if isinstance(given, list | tuple) else (given,))
Paths = Annotated[tuple[str, ...], Several]
Getter = Callable[[dict[str, Any], Any], Any]  # from an entry and the whole payload


class PathFormat(BaseModel):
    """One `[[formats]]` section. A path is keys joined by dots, from the entry, or from the top if it begins `$.`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    topic: TopicFilter = "#"
    each: str = ""  # leads to the entries, through any lists; `*` takes every key, as a device's name
    device: Paths = ()  # all of these, then all of `name`, follow the topic in a signal's name
    name: Paths = ()
    value: Paths = ("",)  # the first that is there; the empty path is the rest of the entry
    time: Paths = ()  # the first that is there
    quality: Paths = ()
    good: Annotated[tuple[bool | int | str, ...], Several] = ()
    failed: Paths = ()  # an object whose keys are signals that could not be read

    @model_validator(mode="after")
    def _check(self) -> "PathFormat":
        if bool(self.quality) != bool(self.good):
            raise ValueError("quality and good go together: the path to the quality, and the values that mean good")
        if any("*" in path for path in self.device + self.name + self.value + self.time + self.quality):
            raise ValueError("only the path in `each` may hold a *; the others start from the entries that it finds")
        return self


class PathReader:
    def __init__(self, paths: PathFormat) -> None:
        self._each = _steps(paths.each)
        self._devices, self._names = [*map(_getter, paths.device)], [*map(_getter, paths.name)]
        self._value = _first([path for path in paths.value if path])
        self._time, self._quality, self._failed = _first(paths.time), _first(paths.quality), _first(paths.failed)
        self._good = {str(code).lower() for code in paths.good}
        self._takes_rest = "" in paths.value
        self._not_values = {path.partition(".")[0] for path in paths.device + paths.name + paths.time + paths.quality}

    def __call__(self, topic: str, document: Any) -> Iterator[Sample]:
        for device, entries in _entries(topic, document, self._each):
            for entry in entries:
                name = source = _label(device, self._devices, entry, document) if self._devices else device
                if self._names:
                    name = _label(name, self._names, entry, document)
                time = to_time(self._time(entry, document))
                quality = self._quality(entry, document)
                good = quality is None or str(quality).lower() in self._good
                value = self._value(entry, document)
                if value is None and self._takes_rest:
                    yield from self._rest(source, name, entry, time, good)
                elif type(value) in (dict, list) or not good:
                    yield from leaves(source, name, value, time, good)
                else:
                    yield source, name, to_number(value), time
                if type(failed := self._failed(entry, document)) is dict:
                    yield from ((source, join(name, key), BAD, time) for key in failed)

    def _rest(self, device: str, name: str, entry: dict[str, Any], time: float | None, good: bool) -> Iterator[Sample]:
        for key, value in entry.items():
            if key not in self._not_values:
                yield from leaves(device, name if key == "value" else join(name, key), value, time, good)


def _entries(device: str, node: Any, steps: list[str]) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    if not steps:
        yield device, objects(node)
        return
    step, *rest = steps
    for parent in objects(node):
        if step != "*":
            yield from _entries(device, parent.get(step), rest)
            continue
        for key, child in parent.items():
            if type(child) in (dict, list):
                yield from _entries(join(device, key), child, rest)


def _label(prefix: str, getters: list[Getter], entry: dict[str, Any], document: Any) -> str:
    parts = []
    for get in getters:
        part = get(entry, document)
        if type(part) is dict:
            parts += [f"{key}={part[key]}" for key in sorted(part) if type(part[key]) not in (dict, list)]
        elif part is not None and type(part) is not list:
            parts.append(str(part))
    return extend(prefix, "/".join(parts)) if parts else prefix


def _steps(path: str) -> list[str]:
    return path.removeprefix("$.").split(".") if path else []


def _getter(path: str) -> Getter:
    steps, from_top = _steps(path), path.startswith("$.")
    if len(steps) == 1 and not from_top:
        return lambda entry, _: entry.get(path)

    def get(entry: dict[str, Any], document: Any) -> Any:
        node = document if from_top else entry
        for step in steps:
            if type(node) is list and step.isdecimal() and int(step) < len(node):
                node = node[int(step)]
            else:
                node = node.get(step) if type(node) is dict else None
        return node

    return get


def _first(paths: Sequence[str]) -> Getter:
    if not paths:
        return lambda _entry, _document: None
    get = _getter(paths[0])
    if len(paths) == 1:
        return get
    otherwise = _first(paths[1:])
    return lambda entry, document: otherwise(entry, document) if (found := get(entry, document)) is None else found
