"""Whatever a caller has, as a recording."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from netmon.ingest.files.options import ReadOptions
from netmon.model.arrays import Floats
from netmon.model.duration import parse_duration
from netmon.model.errors import NetmonError
from netmon.model.patterns import fits
from netmon.model.recording import Recording
from netmon.model.text import did_you_mean

FilePath: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = Recording | FilePath | Sequence[FilePath] | ArrayLike  # data frames are array-like


def read(paths: FilePath | Sequence[FilePath] | ArrayLike, **options: Any) -> Recording:
    """Reads CSV, Excel, Parquet or JSON Lines files, or a data frame, onto one regular grid of time.

    An ordinary file needs no options. They are the command line's, with `_` for `-`:

    - `period`: the time from row to row, such as `"10s"`.
    - `time_column`: its name, or `"none"`.
    - `columns`, `exclude`: signals to keep or to leave out, by name or by a pattern with `*`.
    - `tags`: a tag list, which renames a historian's tags to their live signals.
    - `dates` (`"dmy"`, `"mdy"` or `"ymd"`), `timezone`, `decimal` (`"point"` or `"comma"`).
    - `good`: the quality codes of good readings.
    - `sheet`, `header_row` (from 1; 0 for none), `delimiter`, `encoding`.
    """
    return read_sources([paths] if _is_frame(paths) or _is_path(paths) else list(paths), ReadOptions(**options))  # type: ignore[arg-type]


def as_recording(data: Data, names: Sequence[str] | None = None) -> Recording:
    """An array's row counts as one second. `names` name its columns, or replace those of a frame or file."""
    if isinstance(data, Recording):
        recording = data
    elif _is_frame(data) or _is_path(data) or (isinstance(data, list | tuple) and data and all(map(_is_path, data))):
        recording = read(data)
    else:
        values = _as_array(data)
        recording = Recording(tuple(f"x{column + 1}" for column in range(values.shape[1])), values)
    if names is not None:
        recording = replace(recording, names=_checked_names(names, recording))
    return _without_infinities(recording)


def read_sources(
    sources: Sequence[Any], options: ReadOptions, report: Callable[[int, int], None] = lambda done, total: None
) -> Recording:
    """Reads paths or frames, and reports each step done."""
    from netmon.ingest.files.load import load_file, load_frame
    from netmon.ingest.files.tables import read_tables
    from netmon.monitor.align.recorded import put_on_grid

    period = None if options.period is None else parse_duration(options.period)
    choice, tables = _Choice(options), []
    for done, source in enumerate(sources):
        with _about(source):
            report(2 * done, 2 * len(sources) + 1)
            sheet = load_file(Path(source).expanduser(), options) if _is_path(source) else load_frame(source)
            report(2 * done + 1, 2 * len(sources) + 1)
            tables += read_tables(sheet, options, choice.wants)
            del sheet
    choice.check()
    if not tables:
        raise NetmonError("found no signals with numbers to read; check the files, --columns and --exclude")
    report(2 * len(sources), 2 * len(sources) + 1)
    renamed = [replace(table, names=tuple(map(choice.rename, table.names))) for table in tables]
    for table in renamed:
        _refuse_twins(table.names)
    return _without_infinities(put_on_grid(renamed, period))


class _Choice:
    """Which of the files' signals to read, and under what names."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._unmatched = dict.fromkeys([*options.columns, *options.exclude])
        self._seen: dict[str, None] = {}
        self.rename: Callable[[str], str] = str
        if options.tags:
            from netmon.ingest.tags import read_tags

            self.rename = read_tags(Path(options.tags)).signal

    def wants(self, name: str) -> bool:
        self._seen[name] = None
        kept, excluded = (self._matches(name, patterns) for patterns in (self._options.columns, self._options.exclude))
        return (kept or not self._options.columns) and not excluded

    def check(self) -> None:
        for pattern in self._unmatched:
            hint = did_you_mean(pattern, self._seen) or f"; the first ones are {list(self._seen)[:8]}"
            raise NetmonError(f"no signal matches {pattern!r}{hint}")

    def _matches(self, name: str, patterns: Sequence[str]) -> bool:
        hits = [pattern for pattern in patterns if fits(pattern, name, self.rename(name))]
        for pattern in hits:
            self._unmatched.pop(pattern, None)
        return bool(hits)


@contextmanager
def _about(source: object) -> Iterator[None]:
    try:
        yield
    except NetmonError as error:
        raise NetmonError(f"{source if _is_path(source) else 'the data frame'}: {error}") from None


def _is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def _is_frame(data: object) -> bool:
    return hasattr(type(data), "columns")


def _as_array(data: Any) -> Floats:
    try:
        if np.iscomplexobj(data):
            raise TypeError("they are complex")
        values = data.astype(float).filled(np.nan) if hasattr(data, "filled") else np.asarray(data, dtype=float)
    except (TypeError, ValueError) as error:
        raise NetmonError(
            f"the data must be real numbers in rows of equal length, a frame or a path: {error}"
        ) from None
    if values.ndim != 2 or not values.size:
        raise NetmonError(f"the data must have a row per sample and a column per signal, not the shape {values.shape}")
    return values


def _checked_names(names: Sequence[str], recording: Recording) -> tuple[str, ...]:
    if isinstance(names, str):
        raise NetmonError(f"names must be a list with a name for each signal, not the one text {names!r}")
    listed, (rows, signals) = tuple(map(str, names)), recording.values.shape
    if len(listed) != signals:
        hint = "transpose the data, to a row per sample" if len(listed) == rows else "give one for each"
        raise NetmonError(f"there are {len(listed)} names for {signals} signals; {hint}")
    _refuse_twins(listed)
    return listed


def _refuse_twins(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        raise NetmonError(f"more than one signal is named {Counter(names).most_common(1)[0][0]!r}; rename one")


def _without_infinities(recording: Recording) -> Recording:
    infinite = np.isinf(recording.values)
    return replace(recording, values=np.where(infinite, np.nan, recording.values)) if infinite.any() else recording
