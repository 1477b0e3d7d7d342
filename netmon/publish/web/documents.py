"""The JSON documents behind the page and the report. docs/http-api.md describes their fields."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from netmon.model.arrays import Floats
from netmon.model.event import Event
from netmon.model.knowledge import Pair
from netmon.model.recording import Recording
from netmon.model.snapshot import LinkStatus, Snapshot
from netmon.model.topology import InstantLink, Link, Topology
from netmon.publish.grouping import folders
from netmon.publish.web.atlas import Atlas
from netmon.publish.web.evidence import EvidenceLog

Document = dict[str, Any]

_TREND_POINTS = 240
_NOTHING = Topology((), ())


class Documents:
    """The views of one snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._baseline = snapshot.baseline or _NOTHING
        self._latest = snapshot.topology or _NOTHING
        self._period = (snapshot.topology or self._baseline).period

    @cached_property
    def signals(self) -> dict[str, Document]:
        """Every signal with its health, by name."""
        statuses = {status.name: status for status in self.snapshot.signals}
        signals = {}
        for name, (folder, label) in folders(list(statuses)).items():
            status = statuses[name]
            signals[name] = {
                "name": name,
                "label": label,
                "area": status.info.area or folder,
                "area_configured": bool(status.info.area),
                "description": status.info.description,
                "unit": status.info.unit,
                "health": status.health,
                "reason": status.reason,
            }
        return signals

    @cached_property
    def links(self) -> dict[Pair, Document]:
        """The links being watched, and those that only the newest fit has."""
        statuses = {(status.source, status.target): status for status in self.snapshot.links}
        baseline, latest = self._estimates
        links = {}
        for pair in statuses | latest:
            status, estimate = statuses.get(pair), baseline.get(pair) or latest.get(pair)
            twin = pair[::-1] in statuses and isinstance(estimate, InstantLink) and not estimate.directed
            if pair[0] not in self.signals or pair[1] not in self.signals or (twin and not status):
                continue
            state = status.state if status else "unconfirmed" if self.snapshot.baseline else "present"
            links[pair] = _summary(pair, state, status, estimate)
        return links

    @cached_property
    def _estimates(self) -> list[dict[Pair, Link | InstantLink]]:
        def by_pair(links: Iterable[Link | InstantLink]) -> dict[Pair, Link | InstantLink]:
            return {(link.source, link.target): link for link in links}

        return [by_pair(fit.instant_links) | by_pair(fit.links) for fit in (self._baseline, self._latest)]

    def status(self, problems: Sequence[str]) -> Document:
        snapshot = self.snapshot
        return {
            "time": snapshot.time,
            "rows": snapshot.rows,
            "learning": snapshot.learning,
            "watching": snapshot.baseline is not None,
            "signals": len(snapshot.signals),
            "watched_share": snapshot.watched_share,
            "alerts": len(snapshot.alerts),
            "problems": list(problems),
        }

    def redrawn(self, atlas: Atlas) -> Atlas:
        """The atlas, brought up to date. For a large plant this can take seconds."""
        areas = {name: signal["area"] for name, signal in self.signals.items()}
        links = [pair for pair, link in self.links.items() if link["state"] != "unconfirmed"]
        return atlas.updated(areas, links, learning=self.snapshot.baseline is None)

    def graph(self, atlas: Atlas) -> Document:
        return {
            "signals": [signal | {"group": atlas.group_of.get(name)} for name, signal in self.signals.items()],
            "links": list(self.links.values()),
            "noise_links": (self.snapshot.topology or self._baseline).noise_links,
            "layout": {"overview": _listed(atlas.overview), "groups": _listed(atlas.maps, _listed)},
        }

    def link(self, pair: Pair, evidence: EvidenceLog, history: Iterable[Event]) -> Document | None:
        """A link that has left the graph is known for as long as one of its alerts is."""
        baseline, latest = (_estimate(estimates.get(pair)) for estimates in self._estimates)
        fired = [
            event
            for event in (*history, *self.snapshot.alerts)
            if event.state == "firing" and (event.source, event.target) == pair
        ]
        if pair not in self.links and not fired:
            return None
        return (self.links.get(pair) or _summary(pair, "absent")) | {
            "period": self._period,
            "baseline": baseline,
            "latest": latest,
            "evidence": evidence.of(pair),
            "last_alert": fired[-1] if fired else None,
        }

    def signal(self, name: str, trend: Recording | None) -> Document:
        return self.signals[name] | {
            "fit": self._latest.fit.get(name, self._baseline.fit.get(name)),
            "caution": self._latest.cautions.get(name, ""),
            "trend": _trend(trend, name) if trend and len(trend.values) else None,
        }

    def incidents(self, history: Iterable[Event]) -> Document:
        """Alerts by incident: the newest incident first, and within each what still fires, then its cause, first."""
        alerts: list[Document] = []
        firing: dict[str, Document] = {}
        events = [*history, *self.snapshot.alerts]
        announced = {event.id for event in events}
        # An alert that was raised while its link was shelved has had no event.
        events += [replace(event, state="resolved") for event in self.snapshot.shelved if event.id not in announced]
        for event in events:
            if event.id not in firing:
                # Where the history starts after an alert fired, its estimated start is the best that is known.
                firing[event.id] = {"raised": event.time if event.state == "firing" else event.since, "resolved": None}
                alerts.append(firing[event.id])
            alert = firing[event.id]
            if event.state == "firing" or "id" not in alert:
                alert |= {name: getattr(event, name) for name in _ALERT_FIELDS}
            if event.state == "resolved":
                firing.pop(event.id).update(resolved=event.time, resolution=event.message)
        shelved = {event.id for event in self.snapshot.shelved}
        incidents: dict[str, list[Document]] = {}
        for alert in alerts:
            alert["shelved"] = alert["id"] in shelved
            incidents.setdefault(alert.pop("incident"), []).append({"resolution": ""} | alert)
        return {
            "incidents": [
                {
                    "id": name,
                    "alerts": sorted(members, key=lambda alert: (alert["resolved"] is not None, alert["knock_on"])),
                }
                for name, members in reversed(incidents.items())
            ],
            "actions": self.snapshot.actions,
        }


_ALERT_FIELDS = (
    *("id", "incident", "kind", "source", "target", "area"),
    *("message", "since", "severity", "knock_on", "confidence"),
)


def _listed(named: dict[str, Any], each: Any = tuple) -> list[tuple[str, Any]]:
    """Pairs, since in JavaScript a signal's name is not safe as an object's key."""
    return [(name, each(value)) for name, value in named.items()]


def _summary(
    pair: Pair, state: str, status: LinkStatus | None = None, estimate: Link | InstantLink | None = None
) -> Document:
    return {
        "source": pair[0],
        "target": pair[1],
        "state": state,
        "strength": estimate and round(float(estimate.strength), 4),
        "instant": isinstance(estimate, InstantLink),
        "directed": not isinstance(estimate, InstantLink) or estimate.directed,
        "noticed_within": status and status.noticed_within,
        "unwatched_because": status.unwatched_because if status else "",
    }


def _estimate(link: Link | InstantLink | None) -> Document | None:
    if not isinstance(link, Link):
        return {"strength": link.strength, "gain": link.gain} if link else None
    mean, lower, upper = _rounded(np.array([link.step.mean, link.step.lower, link.step.upper]))
    return {
        "probability": link.probability,
        "strength": link.strength,
        "gain": link.gain,
        "delay": link.delay,
        "step": replace(link.step, mean=mean, lower=lower, upper=upper),
    }


def _trend(recording: Recording, name: str) -> Document:
    """The least and greatest value in each stretch of rows, so that no spike is lost."""
    values = recording.values[:, recording.names.index(name)]
    rows = math.ceil(len(values) / _TREND_POINTS)
    starts = np.arange(0, len(values), rows)
    lower, upper = _rounded(np.array([np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)]))
    return {"start": recording.start, "step": rows * recording.period, "lower": lower, "upper": upper}


def _rounded(values: Floats) -> Floats:
    """Enough figures to draw, which makes a document a third of the size."""
    finite = values[np.isfinite(values)]
    spread = np.ptp(finite) if finite.size else 0
    return values.astype(float).round(3 - math.floor(math.log10(spread))) if 1e-100 < spread < 1e100 else values
