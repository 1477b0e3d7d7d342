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

_SHAPE = 1.6  # of a drawing: its columns over its rows
_ROOM = 3.0  # cells for each node


def place(nodes: Sequence[str], links: Collection[Pair], keep: Places | None = None) -> Places:
    """Linked nodes lie close, and flow runs to the right. The nodes in `keep` stay where they are."""
    present = set(nodes)
    graph = nx.DiGraph()
    graph.add_nodes_from(nodes)
    graph.add_edges_from(sorted(link for link in links if present.issuperset(link)))
    places = {node: cell for node, cell in (keep or {}).items() if node in present}
    if places:
        middle = tuple(np.mean(list(places.values()), axis=0))
        wishes = {
            node: np.mean([places[near] for near in nx.all_neighbors(graph, node) if near in places] or [middle], 0)
            for node in nodes
            if node not in places
        }
        return places | _seat(wishes, places.values())

    linked = [node for node in nodes if graph.degree(node)]
    graph.remove_nodes_from(present.difference(linked))
    if linked:
        places = _seat(dict(zip(linked, _spread(graph), strict=True)), ())
    # Nodes without links are listed below the rest.
    top = max((y + 1 for _, y in places.values()), default=0)
    columns = math.ceil(max([math.sqrt(_SHAPE * len(nodes))] + [x for x, _ in places.values()]))
    for index, node in enumerate(node for node in nodes if node not in graph):
        row = top + index // columns
        places[node] = (index % columns + row % 2 / 2, row)
    return places


def _spread(graph: nx.DiGraph) -> Floats:
    """Kamada and Kawai's layout, started from classical scaling, which also lays the long axis along x."""
    nodes = list(graph)
    adjacency = nx.to_numpy_array(graph)
    hops = shortest_path(adjacency, directed=False, unweighted=True)
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() / 2 + 1.5  # separate pieces lie near, but apart
    centring = np.eye(len(nodes)) - 1 / len(nodes)
    sizes, axes = np.linalg.eigh(-centring @ hops**2 @ centring / 2)
    start = axes[:, :-3:-1] * np.sqrt(np.abs(sizes[:-3:-1]))
    start += 0.05 * np.random.default_rng(0).standard_normal(start.shape)  # twins must not start on one spot
    distances = {node: dict(zip(nodes, row, strict=True)) for node, row in zip(nodes, hops, strict=True)}
    found = nx.kamada_kawai_layout(graph, distances, dict(zip(nodes, start, strict=True)))
    points = np.array([found[node] for node in nodes])
    if (adjacency.sum(0) - adjacency.sum(1)) @ points[:, 0] < 0:
        points[:, 0] *= -1
    rows = math.sqrt(_ROOM * len(nodes) / _SHAPE)
    return (points - points.min(0)) / np.maximum(np.ptp(points, axis=0), 1e-9) * (_SHAPE * rows - 1, rows - 1)


def _seat(wishes: Mapping[str, Floats], taken: Collection[tuple[float, float]]) -> Places:
    """The free cells that lie nearest to the wishes, taken together."""
    if not wishes:
        return {}
    points = np.array(list(wishes.values()))
    margin = math.ceil(math.sqrt(len(wishes) + len(taken)) / 2) + 1
    (left, top), (right, bottom) = points.min(0).astype(int) - margin, points.max(0).astype(int) + margin
    grid = {(column + row % 2 / 2, float(row)) for row in range(top, bottom + 1) for column in range(left, right + 1)}
    free = sorted(grid.difference(taken))
    _, chosen = linear_sum_assignment(cdist(points, free, "sqeuclidean"))
    return {node: free[cell] for node, cell in zip(wishes, chosen, strict=True)}
