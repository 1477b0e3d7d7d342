"""A topology drawn with matplotlib."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from netmon.model.topology import InstantLink, Link, Topology
from netmon.publish.grouping import ON_ONE_SCREEN, folders
from netmon.publish.layout import place

_INK = "#35557a"
_CELL = np.array([1.35, 0.95])  # inches


def plot_topology(topology: Topology, ax: Axes | None = None) -> Axes:
    links: list[Link | InstantLink] = [*topology.links, *topology.instant_links]
    return (_graph if len(topology.signals) <= ON_ONE_SCREEN else _matrix)(topology, links, ax)


def _graph(topology: Topology, links: list[Link | InstantLink], ax: Axes | None) -> Axes:
    places = place(topology.signals, [(link.source, link.target) for link in links])
    corners = np.array(list(places.values()) or [(0, 0)])
    (left, top), (right, bottom) = corners.min(0) - 0.6, corners.max(0) + 0.6
    ax = ax or plt.figure(figsize=_CELL * (right - left, bottom - top), layout="constrained").add_subplot()
    boxes = {}
    for name, parts in folders(topology.signals).items():
        box = {"boxstyle": "round,pad=0.4", "fc": "white", "ec": _INK, "ls": ":" if name in topology.left_out else "-"}
        label = "\n".join(filter(None, parts))
        text = ax.text(*places[name], label, ha="center", va="center", size=9, bbox=box, parse_math=False)
        boxes[name] = text.get_bbox_patch()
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
            zorder=4,  # drawn after the labels, whose boxes have their size only then
        )
        ax.add_patch(arrow)
    ax.set(xlim=(left, right), ylim=(bottom, top))
    ax.set_axis_off()
    return ax


def _matrix(topology: Topology, links: list[Link | InstantLink], ax: Axes | None) -> Axes:
    ax = ax or plt.figure(figsize=(7, 7), layout="constrained").add_subplot()
    column = {name: index for index, name in enumerate(topology.signals)}
    sources, targets = [column[link.source] for link in links], [column[link.target] for link in links]
    ax.scatter(sources, targets, [2 + 20 * link.strength for link in links], color=_INK, linewidths=0)
    ax.set(xlim=(-1, len(column)), ylim=(len(column), -1), aspect="equal")
    ax.set(xlabel="source (its place in topology.signals)", ylabel="target")
    return ax
