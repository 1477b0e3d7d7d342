"""Cuts a large plant into groups that each fit on a screen."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

import networkx as nx

from netmon.model.knowledge import Pair

ON_ONE_SCREEN = 48  # signals
_MOST_FOLDERS = 250
_FEW = 8  # clusters smaller than this share a group


def folders(names: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Each name's folder and label: `site/intake/level` among its like gives `intake` and `level`.

    Names are cut at the deepest slash that still leaves several in each folder, so `TT101/value` and `flow m3/h`
    stay whole.
    """
    paths = [tuple(name.split("/")) for name in names]
    sizes = Counter(path[:depth] for path in paths for depth in range(1, len(path)))
    cuts = [0] * len(paths)
    shared = 0
    for depth in range(1, max(map(len, paths), default=0)):
        deeper = [
            depth if len(path) > depth and sizes[path[:depth]] > 1 else cut
            for path, cut in zip(paths, cuts, strict=True)
        ]
        if len({path[:cut] for path, cut in zip(paths, deeper, strict=True)}) > min(len(names) / 2, _MOST_FOLDERS):
            break
        cuts = deeper
        if sizes[paths[0][:depth]] == len(names):
            shared = depth
    return {
        name: ("/".join(path[shared:cut]), "/".join(path[cut:]) or name)
        for name, path, cut in zip(names, paths, cuts, strict=True)
    }


def group(areas: Mapping[str, str], links: Collection[Pair]) -> dict[str, list[str]]:
    """The signals of each area, given each signal's area. One that is too large is cut where few links cross,
    and each part is named after its most linked signal."""
    members = defaultdict(list)
    for signal, area in areas.items():
        members[area].append(signal)
    labels = {name: label for name, (_, label) in folders(list(areas)).items()}
    degrees = Counter(end for link in links for end in link)
    groups: dict[str, list[str]] = {}
    for area, signals in members.items():
        parts = list(_pooled(_clusters(signals, links)))
        for part in parts:
            hub = max(part, key=degrees.__getitem__)
            name = (area or "other") if len(parts) == 1 else f"{area} with {labels[hub]}".lstrip()
            while name in groups or (name != area and name in members):
                name += "′"
            groups[name] = part
    return groups


def _clusters(signals: list[str], links: Collection[Pair]) -> Iterator[list[str]]:
    if len(signals) <= ON_ONE_SCREEN:
        yield signals
        return
    # Numbered nodes, because the order of a set of strings differs from one run to the next.
    number = {signal: index for index, signal in enumerate(signals)}
    inside = [(source, target) for source, target in links if source in number and target in number]
    graph = nx.empty_graph(len(signals))
    graph.add_edges_from(sorted((number[source], number[target]) for source, target in inside))
    found = sorted(map(sorted, nx.community.louvain_communities(graph, seed=0)))
    if len(found) == 1:
        found = [found[0][: len(signals) // 2], found[0][len(signals) // 2 :]]
    for cluster in found:
        yield from _clusters([signals[index] for index in cluster], inside)


def _pooled(clusters: Iterator[list[str]]) -> Iterator[list[str]]:
    pool: list[str] = []
    for cluster in clusters:
        if len(cluster) >= _FEW:
            yield cluster
        elif len(pool) + len(cluster) <= ON_ONE_SCREEN:
            pool += cluster
        else:
            yield pool
            pool = cluster
    if pool:
        yield pool
