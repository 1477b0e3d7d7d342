"""JSON read by paths to its names, values, times and qualities."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from netmon.ingest import limits
from netmon.ingest.drops import Refused
from netmon.ingest.formats.samples import (
    BAD,
    Sample,
    extend,
    join,
    leaves,
    objects,
    to_time,
)
from netmon.ingest.topics import TopicFilter

Several = BeforeValidator(lambda given: given if isinstance(given, list | tuple) else (given,))
Paths = Annotated[tuple[str, ...], Several]
Entries = list[dict[str, Any]]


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
    """Follows each path through all of a message's entries at once, which is several times faster than by entry."""

    def __init__(self, paths: PathFormat) -> None:
        self._paths = paths
        self._good = {str(code).lower() for code in paths.good}
        self._not_values = {path.partition(".")[0] for path in paths.device + paths.name + paths.time + paths.quality}

    def __call__(self, topic: str, document: Any) -> Iterator[Sample]:
        paths = self._paths
        for prefix, entries in _entries(topic, document, _steps(paths.each)):
            devices = [prefix] * len(entries)
            if paths.device:
                devices = [
                    extend(prefix, label) if label else prefix for label in _labels(paths.device, entries, document)
                ]
            labels = _labels(paths.name, entries, document)
            values, stamps, qualities = (
                _first(each, entries, document) for each in (paths.value, paths.time, paths.quality)
            )
            last_stamp = time = last_quality = None
            good = True
            for entry, device, label, value, stamp, quality in zip(
                entries, devices, labels, values, stamps, qualities, strict=True
            ):
                name = f"{device}/{label}" if label else device
                if stamp != last_stamp:
                    last_stamp, time = stamp, to_time(stamp)
                if quality is not last_quality:
                    last_quality, good = quality, quality is None or str(quality).lower() in self._good
                if good and type(value) is float:
                    yield device, name, value, time
                elif value is entry:
                    rest = {key: child for key, child in entry.items() if key not in self._not_values}
                    if "value" in rest:
                        yield from leaves(device, name, rest.pop("value"), time, good)
                    yield from leaves(device, name, rest, time, good)
                else:
                    yield from leaves(device, name, value, time, good)
            if paths.failed:
                failures = _first(paths.failed, entries, document)
                for device, label, failed, stamp in zip(devices, labels, failures, stamps, strict=True):
                    if type(failed) is dict:
                        name = join(device, label) if label else device
                        yield from leaves(device, name, dict.fromkeys(failed, BAD), to_time(stamp))


def _entries(device: str, node: Any, steps: list[str]) -> Iterator[tuple[str, Entries]]:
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


def _labels(paths: Sequence[str], entries: Entries, document: Any) -> list[str]:
    labels = [""] * len(entries)
    for number, path in enumerate(paths):
        parts = [part if type(part) is str else _as_label(part) for part in _follow(path, entries, document)]
        labels = ["/".join(filter(None, pair)) for pair in zip(labels, parts, strict=True)] if number else parts
    return labels


def _as_label(part: Any) -> str:
    if type(part) is dict:
        return "/".join(f"{key}={part[key]}" for key in sorted(part) if type(part[key]) not in (dict, list))
    return "" if part is None or type(part) is list else str(part)


def _first(paths: Sequence[str], entries: Entries, document: Any) -> list[Any]:
    """For each entry, what the first path that leads anywhere leads to."""
    found = _follow(paths[0], entries, document) if paths else [None] * len(entries)
    if len(paths) > 1 and None in found:
        others = _first(paths[1:], entries, document)
        return [other if each is None else each for each, other in zip(found, others, strict=True)]
    return found


def _follow(path: str, entries: Entries, document: Any) -> list[Any]:
    from_top = path.startswith("$.")
    nodes: list[Any] = [document] if from_top else entries
    for step in _steps(path):
        nodes = [node.get(step) if type(node) is dict else _item(node, step) for node in nodes]
    if from_top and len(entries) > 1 and len(str(nodes[0])) > limits.NAME_LENGTH:
        raise Refused("long_name")  # it would be copied for each entry
    return nodes * len(entries) if from_top else nodes


def _item(node: Any, step: str) -> Any:
    return node[int(step)] if type(node) is list and step.isdecimal() and int(step) < len(node) else None


def _steps(path: str) -> list[str]:
    return path.removeprefix("$.").split(".") if path else []
