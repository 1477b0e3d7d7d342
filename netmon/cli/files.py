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

_QUICK_SECONDS = 0.3  # work that ends sooner gets no bar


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
    for name in ("columns", "exclude", "good"):
        options[name] = [item.strip() for item in options[name].split(",") if item.strip()]
    from netmon.api.data import read_sources

    with warnings.catch_warnings(record=True) as notes, progress("Reading") as report:
        recording = read_sources(files, ReadOptions(**options), report)
    for note in notes:
        print(f"netmon: {note.message}", file=sys.stderr)
    return recording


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
def progress(title: str) -> Iterator[Callable[[float, float], None]]:
    """Gives a function to call with the work done and its total. The bar shows on a terminal's standard error only."""
    began, bars = time.monotonic(), []
    with ExitStack() as stack:

        def report(done: float, total: float) -> None:
            if not bars and sys.stderr.isatty() and time.monotonic() - began > _QUICK_SECONDS:
                from rich.console import Console
                from rich.progress import Progress

                bars.append(
                    stack.enter_context(Progress(console=Console(stderr=True), transient=True, redirect_stdout=False))
                )
                bars[0].add_task(title)
            for bar in bars:
                bar.update(bar.task_ids[0], completed=done, total=total)

        yield report
