"""What the commands that take files share: the reading options, and a progress bar."""

import inspect
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from netmon.ingest.files.options import DateOrder, DecimalMark, ReadOptions

if TYPE_CHECKING:
    from netmon.model.recording import Recording

_LARGE_FILE = 20_000_000  # bytes; one step of reading it is long enough for a bar


def _option(metavar: str | None, explanation: str) -> Any:
    return typer.Option(metavar=metavar, help=explanation, show_default=False)


def _read(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="CSV, Excel, Parquet or JSON Lines.")],
    period: Annotated[str | None, _option("DURATION", "Time from row to row. Default: the signals' own.")] = None,
    time_column: Annotated[str | None, _option("NAME", "The column of times, or 'none'.")] = None,
    columns: Annotated[str, _option("NAMES", "Read only these signals: a,b or FT*.")] = "",
    exclude: Annotated[str, _option("NAMES", "Leave out these signals.")] = "",
    tags: Annotated[Path | None, _option("FILE", "A tag list, to rename a historian's tags to live signals.")] = None,
    dates: Annotated[DateOrder | None, _option(None, "The order of day, month and year.")] = None,
    timezone: Annotated[str | None, _option("ZONE", "Of times without one, such as Europe/Amsterdam.")] = None,
    decimal: Annotated[DecimalMark | None, _option(None, "The decimal mark.")] = None,
    good: Annotated[str, _option("CODES", "The quality codes of good readings.")] = "",
    sheet: Annotated[str | None, _option("NAME", "The workbook's sheet.")] = None,
    header_row: Annotated[int | None, _option("N", "The row of names, from 1; 0 for none.")] = None,
    delimiter: Annotated[str | None, _option("CHARACTER", "What separates cells; also 'tab' or 'space'.")] = None,
    encoding: Annotated[str | None, _option("NAME", "For text not in UTF-8, UTF-16 or Windows-1252.")] = None,
) -> "Recording":
    options = {name: value for name, value in locals().items() if name != "files"}
    from netmon.api.data import read_sources

    large = any(file.is_file() and file.stat().st_size > _LARGE_FILE for file in files)
    with warnings.catch_warnings(record=True) as notes:
        try:
            with progress("Reading", delay=0 if large else 0.3) as report:
                return read_sources(files, ReadOptions(**options), report)
        finally:
            for note in notes:
                print(f"netmon: {note.message}", file=sys.stderr)


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command FILE... and the reading options in place of its first parameter, which gets the recording.

    The command may also name one of those, such as `files`, as a parameter of its own, to be given its value.
    """
    reading = inspect.signature(_read).parameters
    _, *own = inspect.signature(command).parameters.values()

    @wraps(command)
    def run(**arguments: Any) -> None:
        recording = _read(**{name: arguments[name] for name in reading})
        command(recording, **{parameter.name: arguments[parameter.name] for parameter in own})

    merged = [*(parameter for parameter in own if parameter.name not in reading), *reading.values()]
    run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in merged])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in merged}
    return run


@contextmanager
def progress(title: str, delay: float = 0.3) -> Iterator[Callable[[float, float], None]]:
    """Gives a function to call with the work done and its total.

    The bar shows on a terminal's standard error only, and only once the work has taken `delay` seconds.
    """
    began, bar = time.monotonic(), None
    with ExitStack() as stack:

        def report(done: float, total: float) -> None:
            nonlocal bar
            if bar is None and time.monotonic() - began >= delay and sys.stderr.isatty():
                from rich.console import Console
                from rich.progress import Progress

                bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True, redirect_stdout=False))
                bar.add_task(title)
            if bar is not None:
                bar.update(bar.task_ids[0], completed=done, total=total)

        yield report
