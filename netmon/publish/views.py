"""A topology that can show itself."""

from dataclasses import fields
from html import escape
from typing import TYPE_CHECKING, Self

from netmon.model.duration import format_duration
from netmon.model.topology import Topology
from netmon.publish.export import link_rows

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.axes import Axes

_ROWS_SHOWN = 60
_ARROWS = {"link": "→", "instant": "same sample", "noise": "shared noise"}


class TopologyView(Topology):
    @classmethod
    def of(cls, topology: Topology) -> Self:
        return cls(**{field.name: getattr(topology, field.name) for field in fields(Topology)})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the graph with matplotlib, with strength as width. A large one is drawn as a matrix of links."""
        from netmon.publish.plots import plot_topology

        return plot_topology(self, ax)

    def to_networkx(self) -> "nx.DiGraph":
        """A node for each signal, and an edge for each link, with its figures as attributes.

        A same-sample link has `kind="instant"`, runs both ways unless directed, and yields to a delayed link between
        the same signals. Noise links are no edges.
        """
        import networkx as nx

        graph = nx.DiGraph()
        graph.add_nodes_from(self.signals)
        nx.set_node_attributes(graph, dict(self.fit), "fit")
        nx.set_node_attributes(graph, dict(self.left_out), "left_out")
        for row in link_rows(self):
            ends = row.pop("source"), row.pop("target")
            figures = {name: value for name, value in row.items() if value is not None}
            for pair in [ends] if row["directed"] else [ends, ends[::-1]]:
                if row["kind"] != "noise" and not graph.has_edge(*pair):
                    graph.add_edge(*pair, **figures)
                figures.pop("gain", None)  # it holds in one direction only
        return graph

    def __repr__(self) -> str:
        return f"<Topology: {self._summary()}>"

    def _summary(self) -> str:
        return (
            f"{len(self.links)} links, {len(self.instant_links)} same-sample links and {len(self.noise_links)} noise"
            f" links among {len(self.signals)} signals, from {self.rows} rows of {format_duration(self.period)}"
        )

    def _repr_html_(self) -> str:
        rows = link_rows(self)
        figures = ("probability", "strength", "gain", "delay")
        lines = [_table_row("th", ["source", "", "target", *figures[:-1], "delay (s)"])]
        for row in rows[:_ROWS_SHOWN]:
            arrow = _ARROWS[str(row["kind"])] + (" →" if row["kind"] == "instant" and row["directed"] else "")
            numbers = ["" if row[name] is None else f"{row[name]:.4g}" for name in figures]
            lines.append(_table_row("td", [row["source"], arrow, row["target"], *numbers]))
        notes = [self._summary()]
        if len(rows) > _ROWS_SHOWN:
            notes.append(f"The first {_ROWS_SHOWN} are shown.")
        notes += [f"Left out: {name} ({why})" for name, why in list(self.left_out.items())[:_ROWS_SHOWN]]
        notes += [f"Caution: {name} ({why})" for name, why in list(self.cautions.items())[:_ROWS_SHOWN]]
        # The classes keep a notebook from reading dollar signs in names as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><table>{"".join(lines)}</table>'
            f"<p>{'<br>'.join(map(escape, notes))}</p></div>"
        )


def _table_row(tag: str, cells: list[object]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"
