"""A topology as text for the terminal."""

from collections.abc import Sequence

from netmon.model.duration import format_duration
from netmon.model.text import printable
from netmon.model.thresholded import ThresholdedTopology
from netmon.model.topology import Topology


def print_topology(topology: Topology) -> None:
    print(
        f"{len(topology.links)} links among {len(topology.signals)} signals,"
        f" from {topology.rows:,} rows that are {format_duration(topology.period)} apart"
    )
    print_table(
        "",
        ["Source", "", "Target", "Probability", "Strength", "Gain", "Delay"],
        [
            [
                *(link.source, "->", link.target),
                *(f"{link.probability:.2f}", f"{link.strength:.3f}", f"{link.gain:.3g}", format_duration(link.delay)),
            ]
            for link in topology.links
        ],
    )
    print_table(
        "Coupled within one sample (-- where the direction cannot be told)",
        ["Source", "", "Target", "Strength", "Gain"],
        [
            [link.source, "->" if link.directed else "--", link.target, f"{link.strength:.3f}", f"{link.gain:.3g}"]
            for link in topology.instant_links
        ],
    )
    print_table(
        "Correlated disturbances",
        ["Signal", "", "Signal", "Probability"],
        [[link.source, "--", link.target, f"{link.probability:.2f}"] for link in topology.noise_links],
    )
    notes = {name: f"left out: {why}" for name, why in topology.left_out.items()} | dict(topology.cautions)
    print_table("", ["Signal", "Not judged"], list(notes.items()))
    if topology.least_strength:
        print(
            f"\nLinks weaker than {topology.least_strength:.2g} are not shown: unrecorded drivers or nonlinearity"
            " give unlinked pairs nearly that much."
        )
    if isinstance(topology, ThresholdedTopology):
        held_back = {name: f"{fit:.1%}" for name, fit in topology.validation_fit.items()}
        print_table(
            f"Threshold on the H2 norm: {topology.threshold:.3g}",
            ["Signal", "Fit on estimation data", "Fit on validation data"],
            [[name, f"{fit:.1%}", held_back.get(name, "")] for name, fit in topology.fit.items()],
        )


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Plain columns after an empty line, so that no name is ever cut short or wrapped. Nothing if there are no rows."""
    if not rows:
        return
    lines = [header, *([printable(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print(f"\n{title}\n" if title else "\n", end="")
    print("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))
