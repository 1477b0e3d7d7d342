"""The live page's views of a recording, as one HTML file that needs nothing else."""

import base64
import hashlib
import re
from collections.abc import Sequence
from html import escape
from pathlib import Path
from string import Template

from netmon.model.event import Event
from netmon.model.knowledge import Pair
from netmon.model.recording import Recording
from netmon.model.snapshot import SignalStatus, Snapshot
from netmon.model.topology import Topology
from netmon.publish.export import to_json
from netmon.publish.web.atlas import Atlas
from netmon.publish.web.documents import Documents
from netmon.publish.web.evidence import EvidenceLog

_STATIC = Path(__file__).parent / "web" / "static"
_MODULE_SYNTAX = re.compile(r"^import [^;]*;\n|^export ", re.MULTILINE)
_HEAD = Template("""<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; script-src '$script_hash'; style-src '$style_hash'; base-uri 'none'; form-action 'none'">
<title>$title · netmon</title>
<style>$style</style>
<script type="application/json" id="report">$documents</script>
<script type="module">$script</script>
</head>""")


def topology_report(topology: Topology, recording: Recording, title: str) -> str:
    signals = tuple(
        SignalStatus(name, "left_out" if name in topology.left_out else "ok", topology.left_out.get(name, ""))
        for name in dict.fromkeys((*topology.signals, *topology.left_out))
    )
    rows = len(recording.values)
    return replay_report(
        [Snapshot(recording.time_of(rows - 1), rows, topology=topology, signals=signals)], (), recording, title
    )


def replay_report(snapshots: Sequence[Snapshot], events: Sequence[Event], recording: Recording, title: str) -> str:
    """The last snapshot is drawn. The earlier ones give each link's evidence over time."""
    evidence = EvidenceLog()
    for snapshot in snapshots:
        evidence.observe(snapshot)
    documents = Documents(snapshots[-1])
    events_of: dict[Pair, list[Event]] = {pair: [] for pair in documents.links}
    for event in events:
        if event.source is not None and event.target is not None:
            events_of.setdefault((event.source, event.target), []).append(event)
    report = {
        "title": title,
        "start": recording.start,
        "status": documents.status(()),
        "graph": documents.graph(documents.redrawn(Atlas())),
        "incidents": documents.incidents(events),
        "links": [link for pair, own in events_of.items() if (link := documents.link(pair, evidence, own))],
        "signals": [documents.signal(name, recording) for name in documents.signals],
    }
    style, script = _read("page.css"), _script()
    head = _HEAD.substitute(
        title=escape(title),
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        documents=to_json(report).replace("<", "\\u003c"),  # so that no name can end the element
    )
    return re.sub("<head>.*</head>", lambda _: head, _read("index.html"), flags=re.DOTALL)


def _script() -> str:
    """The page's modules joined into one. Their top-level names all differ, and only main.js runs anything."""
    names = sorted((path.name for path in _STATIC.glob("*.js")), key=lambda name: (name == "main.js", name))
    return "\n".join(_MODULE_SYNTAX.sub("", _read(name)) for name in names)


def _read(name: str) -> str:
    return (_STATIC / name).read_text(encoding="utf-8")


def _hash(content: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()
