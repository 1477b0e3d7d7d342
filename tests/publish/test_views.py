import pickle
import subprocess
import sys
from itertools import pairwise

import matplotlib
import matplotlib.pyplot as plt
import pytest

from netmon.model.topology import InstantLink, NoiseLink
from netmon.publish.views import TopologyView
from tests.support.site import AWKWARD_NAMES, topology_of

matplotlib.use("agg")
A, B, C, D, E, _ = AWKWARD_NAMES
VIEW = TopologyView.of(
    topology_of(
        (A, B, C, D, E),
        [(A, B), (B, E)],
        instant_links=(InstantLink(B, C, False, 0.2, 3.0), InstantLink(A, B, True, 0.1, 1.0)),
        noise_links=(NoiseLink(A, C, 0.9),),
        cautions={E: "it is coarse"},
        left_out={D: "it is <constant>"},
    )
)


def test_the_graph_has_the_links_with_their_figures():
    graph = pickle.loads(pickle.dumps(VIEW)).to_networkx()
    assert set(graph.edges) == {(A, B), (B, E), (B, C), (C, B)}
    assert graph.edges[A, B].items() >= {"kind": "link", "gain": 0.5, "delay": 1.0, "probability": 0.999}.items()
    assert (graph.edges[B, C]["gain"], graph.edges[C, B].get("gain")) == (3.0, None)
    assert graph.nodes[D]["left_out"] == "it is <constant>"


def test_the_notebook_table_shows_names_as_text():
    html = VIEW._repr_html_()
    assert html.count("<tr>") == 6
    assert "&lt;/script&gt;&lt;img" in html
    assert "<img" not in html
    assert "it is &lt;constant&gt;" in html
    assert "it is coarse" in html
    assert "2 links" in repr(VIEW)


def test_a_small_topology_is_plotted_as_a_graph():
    ax = VIEW.plot()
    ax.figure.canvas.draw()  # a name read as mathematics would fail here
    assert len(ax.patches) == 4
    assert E in [text.get_text() for text in ax.texts]
    plt.close(ax.figure)


@pytest.mark.parametrize("count", [0, 300])
def test_any_size_is_plotted_on_the_axes_given(count):
    names = [f"s{number}" for number in range(count)]
    figure, ax = plt.subplots()
    assert TopologyView.of(topology_of(names, pairwise(names))).plot(ax) is ax
    assert sum(len(dots.get_offsets()) for dots in ax.collections) == max(0, count - 1)
    plt.close(figure)


def test_importing_it_loads_no_drawing_library():
    code = "import sys, netmon.publish.views; sys.exit(bool({'matplotlib', 'networkx', 'aiohttp'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
