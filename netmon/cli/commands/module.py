"""`netmon module`: one link's transfer function."""

import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from netmon.cli.files import progress, reads_files
from netmon.cli.results import AsJson, Inputs, writing
from netmon.model.duration import format_duration
from netmon.model.errors import NetmonError
from netmon.model.text import printable, split_names

if TYPE_CHECKING:
    from netmon.model.module import Estimate, Module
    from netmon.model.recording import Recording


@reads_files
def command(
    recording: "Recording",
    source: Annotated[str, typer.Option(metavar="NAME", help="The signal that acts.")],
    target: Annotated[str, typer.Option(metavar="NAME", help="The signal that it moves.")],
    orders: Annotated[
        str | None,
        typer.Option(metavar="B,F", help="Numerator coefficients and poles, such as 2,2. Default: from the data."),
    ] = None,
    delay: Annotated[
        int | None, typer.Option(metavar="SAMPLES", help="The lag of the first coefficient. Default: from the data.")
    ] = None,
    method: Annotated[str, typer.Option(metavar="NAME", help="auto, ebdm, ebldm, ebdm-innovations or dm.")] = "auto",
    topology: Annotated[str, typer.Option(metavar="NAME", help="How to find the other paths: sseh or aic.")] = "sseh",
    inputs: Inputs = "",
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the step and Bode plots: .png, .svg or .pdf.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Give one link's transfer function, with its gain, time constants and uncertainty."""
    from netmon.api.module import identify_module
    from netmon.publish.export import to_json

    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise NetmonError(f"cannot tell the format of the plot {str(plot)!r}; end its name in .png, .svg or .pdf")
    with progress("Finding the other paths") as report:
        module = identify_module(
            recording,
            source=source,
            target=target,
            orders=None if orders is None else _parse_orders(orders),
            delay=delay,
            method=method,
            topology=topology,
            inputs=split_names(inputs),
            progress=report,
        )
    if plot:
        from netmon.publish.module_plots import plot_module

        with writing(plot):
            plot_module(module).savefig(plot)
    print(to_json(module) if as_json else "\n".join(map(printable, _lines(module))))
    for warning in module.warnings:
        print(f"netmon: {printable(warning)}", file=sys.stderr)


def _parse_orders(text: str) -> tuple[int, int]:
    try:
        taps, poles = map(int, text.split(","))
    except ValueError:
        raise NetmonError(f"--orders takes two whole numbers, such as 2,2, not {text!r}") from None
    return taps, poles


def _lines(module: "Module") -> Iterator[str]:
    predictor = module.predictor
    others = [*predictor.inputs[1:], *(f"the disturbance of {name}" for name in predictor.innovations)]
    table = [
        ("Gain", _with_interval(module.gain, "{:.4g}".format)),
        *(("Time constant", _with_interval(each, format_duration)) for each in module.time_constants),
        ("Delay", format_duration(module.delay)),
        ("Numerator", _polynomial(module.numerator)),
        ("Denominator", _polynomial(module.denominator)),
        ("Accounts for", ", ".join(others) or "no other signal"),
        ("Learned from", f"{module.rows:,} rows, {format_duration(module.period)} apart, by {module.method}"),
    ]
    yield f"{module.source} -> {module.target}"
    yield from (f"  {label:15}{text}" for label, text in table)


def _with_interval(estimate: "Estimate", written: Callable[[float], str]) -> str:
    return f"{written(estimate.value)}  (95%: {written(estimate.lower)} to {written(estimate.upper)})"


def _polynomial(coefficients: Iterable[float]) -> str:
    terms = [f"{value:.6g}" + (f" q^-{lag}" if lag else "") for lag, value in enumerate(coefficients) if value]
    return " + ".join(terms).replace("+ -", "- ")
