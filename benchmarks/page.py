"""What the page and the report cost in CPU time, beside networkx's spring layout of the whole graph."""

import sys
from pathlib import Path

import networkx as nx

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.measure import table, timed

from netmon.publish.export import to_json
from netmon.publish.report import replay_report
from netmon.publish.web.atlas import Atlas
from netmon.publish.web.documents import Documents
from netmon_sim import random_plant
from tests.support.site import ScriptedSite


def measure(tanks):
    site = ScriptedSite(random_plant(tanks))

    def update():
        documents = Documents(site.now)
        return to_json(documents.graph(documents.redrawn(atlas)))

    atlas, layout = timed(lambda: Documents(site.now).redrawn(Atlas()))
    _, peer = timed(lambda: nx.spring_layout(nx.Graph(list(site.simulation.links())), seed=0))
    graph, updating = timed(update)
    report, reporting = timed(lambda: replay_report([site.now], [], site.recording, "benchmark"))
    update_cost = f"{1e3 * updating:.0f} ms, {len(graph) / 1e6:.2f} MB"
    return len(site.now.signals), layout, peer, update_cost, f"{reporting:.2f} s, {len(report) / 1e6:.1f} MB"


if __name__ == "__main__":
    table("CPU time", ["Signals", "Layout, s", "Peer, s", "One update", "Report"], map(measure, (20, 667, 3333)))
