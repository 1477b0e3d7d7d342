"""Where each node of a graph is drawn: in its own cell of a staggered grid, so that no two labels overlap."""

import math
from collections.abc import Collection, Mapping, Sequence

import networkx as nx
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

from netmon.model.arrays import Floats
from netmon.model.knowledge import Pair

Places = dict[str, tuple[float, float]]  # in cells, x to the right and y downwards

_SHAPE = 1.15  # of a drawing: its columns over its rows
_ROOM = 2.0  # cells for each node


def place(nodes: Sequence[str], links: Collection[Pair], keep: Places | None = None) -> Places:
    """Linked nodes lie close, and flow runs to the right. The nodes in `keep` stay where they are."""
    present = set(nodes)
    graph = nx.DiGraph()
    graph.add_nodes_from(nodes)
    graph.add_edges_from(sorted(link for link in links if present.issuperset(link)))
    places = {node: cell for node, cell in (keep or {}).items() if node in present}
    if places:
        return places | _newcomers(graph, places)
    linked = [node for node in nodes if graph.degree(node)]
    graph.remove_nodes_from(present.difference(linked))
    if linked:
        places = _arrange(graph)
    # Nodes without links are listed below the rest.
    top = max((y + 1 for _, y in places.values()), default=0)
    columns = math.ceil(max([math.sqrt(_SHAPE * len(nodes))] + [x for x, _ in places.values()]))
    for index, node in enumerate(node for node in nodes if node not in graph):
        row = top + index // columns
        places[node] = (index % columns + row % 2 / 2, row)
    return places


def _newcomers(graph: nx.DiGraph, places: Places) -> Places:
    """A free cell for each node that has none, near its neighbours."""
    taken = np.array(list(places.values()))
    wishes = {
        node: np.mean([places[near] for near in nx.all_neighbors(graph, node) if near in places] or taken, axis=0)
        for node in graph
        if node not in places
    }
    margin = math.isqrt(len(wishes)) + 1
    (left, top), (right, bottom) = taken.min(0).astype(int) - margin, taken.max(0).astype(int) + margin
    cells = _grid(range(left, right + 1), range(top, bottom + 1))
    return _seat(wishes, sorted(set(cells).difference(places.values())))


def _arrange(graph: nx.DiGraph) -> Places:
    adjacency = nx.to_numpy_array(graph)
    hops = shortest_path(adjacency, directed=False, unweighted=True)
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() / 2 + 1.5  # separate pieces lie near, but apart
    points = _spread(hops)
    rightwards = adjacency * (points[:, 0] - points[:, :1])
    # Where the links hardly prefer a direction, the first nodes go to the left.
    is_clear = abs(rightwards.sum()) > np.abs(rightwards).sum() / 4
    if (rightwards.sum() if is_clear else np.arange(len(points)) @ points[:, 0]) < 0:
        points[:, 0] *= -1
    rows = round(math.sqrt(_ROOM * len(points) / _SHAPE))
    cells = _grid(range(math.ceil(_ROOM * len(points) / rows)), range(rows))
    scaled = (points - points.min(0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
    ranked = points.argsort(0).argsort(0) / max(1, len(points) - 1)
    # Ranks spread a crowd over the frame, where a few outliers would else squeeze it into a corner.
    wishes = (scaled + ranked) / 2 * np.max(cells, axis=0)
    return _seat(dict(zip(graph, wishes, strict=True)), cells)


def _spread(hops: Floats) -> Floats:
    """Kamada and Kawai's layout, started from classical scaling, which also lays the long axis along x."""
    centring = np.eye(len(hops)) - 1 / len(hops)
    sizes, axes = np.linalg.eigh(-centring @ hops**2 @ centring / 2)
    start = axes[:, :-3:-1] * np.sqrt(np.abs(sizes[:-3:-1]))
    start += 0.05 * np.random.default_rng(0).standard_normal(start.shape)  # twins must not start on one spot
    distances = {node: dict(enumerate(row)) for node, row in enumerate(hops)}
    return np.array(list(nx.kamada_kawai_layout(nx.empty_graph(len(hops)), distances, dict(enumerate(start))).values()))


def _grid(columns: range, rows: range) -> list[tuple[float, float]]:
    return [(column + row % 2 / 2, float(row)) for row in rows for column in columns]


def _seat(wishes: Mapping[str, Floats], cells: Sequence[tuple[float, float]]) -> Places:
    """The cells that lie nearest to the wishes, taken together."""
    _, chosen = linear_sum_assignment(cdist(np.reshape(list(wishes.values()), (-1, 2)), cells, "sqeuclidean"))
    return {node: cells[cell] for node, cell in zip(wishes, chosen, strict=True)}
