"""What the commands that analyse a recording share: what is known of the plant, and where the results go."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from netmon.model.errors import NetmonError
from netmon.model.knowledge import Pair

Inputs = Annotated[str, typer.Option(metavar="NAMES", help="Signals that nothing in the plant drives: a,b.")]
Required = Annotated[list[str] | None, typer.Option(metavar="'A->B'", help="A link that exists. May be repeated.")]
Forbidden = Annotated[list[str] | None, typer.Option(metavar="'A->B'", help="A link that cannot. May be repeated.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
CsvFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the table as CSV.")]
ReportFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a self-contained HTML report.")]


def split_pairs(texts: Iterable[str] | None, separator: str = "->") -> list[Pair]:
    pairs = []
    for text in texts or ():
        first, _, second = (part.strip() for part in text.partition(separator))
        if not (first and second):
            raise NetmonError(f"{text!r} is not two names with {separator} between them, in quotes: 'a{separator}b'")
        pairs.append((first, second))
    return pairs


def save(path: Path, text: str, sources: Iterable[Path], encoding: str = "utf-8") -> None:
    """Write a result, but never over one of the files that it came from."""
    with writing(path):
        if path.exists() and any(path.samefile(source) for source in sources):
            raise NetmonError(f"{path} is the recording itself; choose another name for the result")
        path.write_text(text, encoding=encoding, newline="")


@contextmanager
def writing(where: Path | str) -> Iterator[None]:
    """Turns a failure to write into a short message."""
    try:
        yield
    except BrokenPipeError:
        raise  # typer ends quietly
    except OSError as error:
        raise NetmonError(f"cannot write {where}: {error.strerror}") from None
