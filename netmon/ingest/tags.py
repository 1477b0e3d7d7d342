"""The tag list: a CSV file that ties each signal's topic to its historian name, description, unit and area."""

from dataclasses import dataclass, field
from pathlib import Path

from netmon.ingest.files.text import read_rows
from netmon.model.errors import NetmonError
from netmon.model.signal import SignalInfo

_HEADINGS = {
    "tag": ("tag", "tagname", "historian", "historianname", "historiantag"),
    "topic": ("topic", "mqtttopic"),
    "name": ("name", "signal", "signalname"),
    "description": ("description", "descriptor"),
    "unit": ("unit", "units", "engunits", "engineeringunits", "uom"),
    "area": ("area",),
}
_COLUMN = {heading: column for column, headings in _HEADINGS.items() for heading in headings}


@dataclass
class TagList:
    names: dict[str, str] = field(default_factory=dict)  # from a topic or a historian's name, to the signal's
    info: dict[str, SignalInfo] = field(default_factory=dict)

    def signal(self, name: str) -> str:
        return self.names.get(name, name)


def read_tags(path: Path) -> TagList:
    """A signal is called by its `name`, or else its `tag`, or else its `topic`. Rows may share a signal."""
    try:
        rows = read_rows(path)
    except NetmonError as error:
        raise NetmonError(f"the tag list {path}: {error}") from None
    tags = TagList()
    columns: list[str] = []
    for line, cells in enumerate(rows, start=1):
        if not columns:
            found = [_COLUMN.get("".join(filter(str.isalpha, cell)).lower(), "") for cell in cells]
            # A title above the header has at most one such word.
            columns = found if len(set(found) - {""}) > 1 and {"tag", "topic", "name"} & set(found) else []
            continue
        row = dict.fromkeys(_HEADINGS, "") | dict(zip(columns, cells, strict=False))
        if not (signal := row["name"] or row["tag"] or row["topic"]):
            continue
        for other in filter(None, (row["name"], row["tag"], row["topic"])):
            if tags.names.setdefault(other, signal) != signal:
                raise NetmonError(
                    f"{path}, row {line}: {other!r} stands for both {tags.names[other]!r} and {signal!r}; keep one"
                )
        known = tags.info.get(signal, SignalInfo())
        tags.info[signal] = SignalInfo(
            row["description"] or known.description, row["unit"] or known.unit, row["area"] or known.area
        )
    if not columns:
        raise NetmonError(f"{path} has no header; a tag list begins with a row such as tag,topic,description,unit,area")
    return tags
