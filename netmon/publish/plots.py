"""A topology drawn with matplotlib."""

import textwrap

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch, Patch

from netmon.model.topology import InstantLink, Link, Topology
from netmon.publish.grouping import folders
from netmon.publish.layout import place

_INK = "#35557a"
_MOST_IN_GRAPH = 100  # signals
_CELL = np.array([1.6, 1.0])  # inches
_LONGEST_LINE = 15  # letters


def plot_topology(topology: Topology, ax: Axes | None = None) -> Axes:
    links: list[Link | InstantLink] = [*topology.links, *topology.instant_links]
    return (_graph if len(topology.signals) <= _MOST_IN_GRAPH else _matrix)(topology, links, ax)


def _graph(topology: Topology, links: list[Link | InstantLink], ax: Axes | None) -> Axes:
    places = place(topology.signals, [(link.source, link.target) for link in links])
    corners = np.array(list(places.values()) or [(0, 0)])
    (left, top), (right, bottom) = corners.min(0) - 0.6, corners.max(0) + 0.6
    ax = ax or plt.figure(figsize=_CELL * (right - left, bottom - top), layout="constrained").add_subplot()
    boxes: dict[str, Patch | None] = {}
    for name, parts in folders(topology.signals).items():
        box = {"boxstyle": "round,pad=0.4", "fc": "white", "ec": _INK, "ls": ":" if name in topology.left_out else "-"}
        label = "\n".join(line for part in parts for line in _lines(part))
        # A box has its size only once drawn, so one copy goes under the arrows, which end at it, and one above them.
        for layer in 1, 3:
            style = {"ha": "center", "va": "center", "size": 9, "bbox": box, "zorder": layer}
            boxes.setdefault(name, ax.text(*places[name], label, style, parse_math=False).get_bbox_patch())
    for link in links:
        instant = isinstance(link, InstantLink)
        arrow = FancyArrowPatch(
            places[link.source],
            places[link.target],
            patchA=boxes[link.source],
            patchB=boxes[link.target],
            arrowstyle="-" if isinstance(link, InstantLink) and not link.directed else "-|>",
            connectionstyle=f"arc3,rad={0.35 if instant else 0.15}",
            linestyle=":" if instant else "-",
            linewidth=0.7 + 3 * np.sqrt(link.strength),
            mutation_scale=12,
            color=_INK,
            zorder=2,
        )
        ax.add_patch(arrow)
    ax.set(xlim=(left, right), ylim=(bottom, top))
    ax.set_axis_off()
    return ax


def _lines(text: str) -> list[str]:
    """Wrapped at spaces and underscores."""
    spaced = textwrap.wrap(text.replace("_", "_\x0c"), _LONGEST_LINE, replace_whitespace=False)
    return [line.replace("\x0c", "") for line in spaced]


def _matrix(topology: Topology, links: list[Link | InstantLink], ax: Axes | None) -> Axes:
    ax = ax or plt.figure(figsize=(7, 7), layout="constrained").add_subplot()
    column = {name: index for index, name in enumerate(topology.signals)}
    sources, targets = [column[link.source] for link in links], [column[link.target] for link in links]
    ax.scatter(sources, targets, [2 + 20 * link.strength for link in links], color=_INK, linewidths=0)
    ax.set(xlim=(-1, len(column)), ylim=(len(column), -1), aspect="equal")
    ax.set(xlabel="source (its place in topology.signals)", ylabel="target")
    return ax
