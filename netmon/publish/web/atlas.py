"""The maps of a plant, which stay as they are for as long as they reasonably can."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from netmon.model.knowledge import Pair
from netmon.publish.grouping import ON_ONE_SCREEN, group
from netmon.publish.layout import Places, place

_REDRAW_AT = 0.3  # the share of links that must differ from those that the maps were drawn for
_MOST_OUTSIDERS = 16  # on a group's map


@dataclass(frozen=True)
class Atlas:
    """A small plant has only the overview, of its signals. A large one's overview is of groups, each with a map."""

    overview: Places = field(default_factory=dict)
    maps: dict[str, Places] = field(default_factory=dict)  # a group's signals, and their nearest neighbours outside
    group_of: dict[str, str] = field(default_factory=dict)
    areas: Mapping[str, str] = field(default_factory=dict)
    links: frozenset[Pair] = frozenset()
    learning: bool = True

    def updated(self, areas: Mapping[str, str], links: Collection[Pair], learning: bool) -> "Atlas":
        """`areas` gives each signal's area. Signals keep their places until learning ends or many links change."""
        links = frozenset(links)
        if learning != self.learning or len(links ^ self.links) > _REDRAW_AT * len(links | self.links):
            return Atlas(links=links, learning=learning)._with(areas)
        return self if areas == self.areas else self._with(areas)

    def _with(self, areas: Mapping[str, str]) -> "Atlas":
        if len(areas) <= ON_ONE_SCREEN:
            return Atlas(place(sorted(areas), self.links, self.overview), {}, {}, areas, self.links, self.learning)
        groups = group(dict(sorted(areas.items())), self.links)
        group_of = {signal: name for name, signals in groups.items() for signal in signals}
        touching = defaultdict(list)
        crossing = set()
        for link in sorted(self.links):
            if link[0] in areas and link[1] in areas:
                ends = group_of[link[0]], group_of[link[1]]
                for name in set(ends):
                    touching[name].append(link)
                if ends[0] != ends[1]:
                    crossing.add(ends)
        maps = {}
        for name, signals in groups.items():
            outsiders = list(dict.fromkeys(end for link in touching[name] for end in link if group_of[end] != name))
            same = sum(self.group_of.get(signal) == name for signal in signals) > len(signals) / 2
            maps[name] = place(signals + outsiders[:_MOST_OUTSIDERS], touching[name], self.maps[name] if same else None)
        return Atlas(place(list(groups), crossing, self.overview), maps, group_of, areas, self.links, self.learning)
