"""The Prometheus metrics, made from the latest snapshot at each scrape, so a vanished link leaves no series."""

import heapq
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import NamedTuple, get_args

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from netmon.model.event import Event, Severity
from netmon.model.snapshot import Health, LinkState, LinkStatus, Snapshot
from netmon.model.status import Status
from netmon.model.topology import Topology

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
SERIES_LIMIT = 3000  # for each metric
TRACKED_LINKS = 200  # whose evidence is exported: it changes with every row, so no scrape can reuse its text

_VERSION = version("netmon")
_LINK = ("source", "target")

Row = tuple[tuple[str, ...], float | None]  # the labels' values, and the sample; None is not exported


class Family(NamedTuple):
    """One metric as plain values, the most important series first. A name that ends in `_total` is a counter's."""

    name: str
    help: str
    labels: tuple[str, ...]
    rows: Sequence[Row]

    def collect(self) -> Iterator[Metric]:
        kind = CounterMetricFamily if self.name.endswith("_total") else GaugeMetricFamily
        metric = kind(f"netmon_{self.name}", self.help, labels=self.labels)
        for labels, value in dict(self.rows[:SERIES_LIMIT]).items():
            if value is not None:
                metric.add_metric(labels, value)
        yield metric


class Metrics:
    """Keeps each metric's text until its values change, since writing it is most of a scrape's cost."""

    def __init__(self) -> None:
        self._written: dict[str, tuple[Family, bytes]] = {}
        self._process = CollectorRegistry()
        ProcessCollector(registry=self._process)

    def render(self, snapshot: Snapshot, status: Status) -> bytes:
        return b"".join(map(self._text, families(snapshot, status))) + generate_latest(self._process)

    def _text(self, family: Family) -> bytes:
        known, text = self._written.get(family.name, (None, b""))
        if family != known:
            text = generate_latest(family)
            self._written[family.name] = (family, text)
        return text


def families(snapshot: Snapshot, status: Status) -> list[Family]:
    found = [
        *_topology(snapshot.topology or snapshot.baseline or Topology((), ())),
        *_links(snapshot),
        *_signals(snapshot),
        *_alerts((*status.alerts, *snapshot.alerts)),
        _single("alerts_shelved", "Alerts that would be firing, had they not been shelved.", len(snapshot.shelved)),
        *_intake(snapshot, status),
        *_work(snapshot, status),
        *_deliveries(status),
    ]
    omitted = sum(max(0, len(family.rows) - SERIES_LIMIT) for family in found)
    return [*found, _single("series_omitted", "Series left out because a metric is at its limit.", omitted)]


def _single(name: str, help: str, value: float | None) -> Family:
    return Family(name, help, (), [((), value)])


def _keyed(name: str, help: str, label: str, values: Mapping[str, float]) -> Family:
    return Family(name, help, (label,), [((key,), value) for key, value in values.items()])


def _census(name: str, help: str, label: str, literal: object, found: Iterable[str]) -> Family:
    return _keyed(name, help, label, dict.fromkeys(get_args(literal), 0) | Counter(found))


def _topology(topology: Topology) -> Iterator[Family]:
    strongest = sorted(topology.links, key=lambda link: -link.strength)
    pairs = [(link.source, link.target) for link in strongest]
    for name, attribute, help in (
        ("link_probability", "probability", "Probability that the source drives the target, in the newest window."),
        ("link_strength_ratio", "strength", "Share of the target's prediction error that the source removes."),
        ("link_gain", "gain", "Lasting change of the target per unit change of the source."),
        ("link_delay_seconds", "delay", "Time from a move of the source to the first move of the target."),
    ):
        yield Family(name, help, _LINK, list(zip(pairs, [getattr(link, attribute) for link in strongest], strict=True)))
    yield _keyed("signal_fit_ratio", "Share of the signal's variance predicted a row ahead.", "signal", topology.fit)


def _links(snapshot: Snapshot) -> Iterator[Family]:
    links = sorted(snapshot.links, key=lambda link: link.state == "present")
    yield _census("links", "Links in each state.", "state", LinkState, (link.state for link in links))
    yield Family(
        "link_info",
        "A link of the baseline, or one that has appeared since.",
        (*_LINK, "id", "state"),
        [((link.source, link.target, _link_id(link), link.state), 1) for link in links],
    )
    tracked = heapq.nlargest(TRACKED_LINKS, links, key=lambda link: (link.state != "present", link.evidence))
    yield Family(
        "link_evidence_ratio",
        "Evidence that the link has changed, as a share of what raises an alert.",
        _LINK,
        [((link.source, link.target), link.evidence) for link in tracked],
    )
    yield _single("links_watched_ratio", "Share of the links whose loss would be noticed.", snapshot.watched_share)


def _link_id(link: LinkStatus) -> str:
    """Grafana's node graph needs an id for each edge, free of spaces, quotes and brackets."""
    return f"{zlib.crc32(link.source.encode()):08x}{zlib.crc32(link.target.encode()):08x}"


def _signals(snapshot: Snapshot) -> Iterator[Family]:
    signals = sorted(snapshot.signals, key=lambda signal: signal.health == "ok")
    yield _census("signals", "Signals in each state of health.", "health", Health, (each.health for each in signals))
    yield Family(
        "signal_info",
        "A signal and its health.",
        ("signal", "health", "area", "description"),
        [((each.name, each.health, each.info.area, each.info.description), 1) for each in signals],
    )


def _alerts(alerts: Sequence[Event]) -> Iterator[Family]:
    yield _census("alerts", "Alerts that are firing.", "severity", Severity, (alert.severity for alert in alerts))
    causes_first = sorted(alerts, key=lambda alert: alert.knock_on)
    names = ("kind", *_LINK, "severity", "area", "incident", "knock_on")
    labels = [
        (a.kind, a.source or "", a.target or "", a.severity, a.area or "", a.incident, str(a.knock_on).lower())
        for a in causes_first
    ]
    yield Family("alert_active", "An alert that is firing.", names, [(each, 1) for each in labels])
    starts: list[Row] = [(each, alert.since) for each, alert in zip(labels, causes_first, strict=True)]
    yield Family("alert_since_timestamp_seconds", "When the change behind an alert began, as estimated.", names, starts)


def _intake(snapshot: Snapshot, status: Status) -> Iterator[Family]:
    connection, intake = status.connection, status.intake
    yield _single("mqtt_connected", "1 while subscribed at the broker.", connection.connected)
    problem = {connection.problem: 1} if connection.problem else {}
    yield _keyed("mqtt_problem", "Why no data comes from the broker.", "reason", problem)
    yield _single("mqtt_connections_total", "Connections made to the broker.", connection.connections)
    yield _single("messages_total", "MQTT messages received.", intake.messages)
    yield _single("messages_queued", "Messages that wait to be decoded.", intake.queued)
    yield _single("readings_total", "Readings decoded.", intake.readings)
    yield _single("last_reading_timestamp_seconds", "When the newest reading arrived.", intake.last_reading)
    dropped = Counter(intake.dropped)
    dropped.update(snapshot.dropped)
    yield _keyed("dropped_total", "Messages or readings that were not used.", "reason", dropped)
    offsets = intake.clock_offsets
    yield _keyed("clock_offset_seconds", "How far a device's clock is ahead of the plant's.", "device", offsets)
    yield _single("rows_total", "Rows of aligned readings.", snapshot.rows)


def _work(snapshot: Snapshot, status: Status) -> Iterator[Family]:
    fits, storage = status.fits, status.storage
    yield _keyed("build_info", "The version of netmon.", "version", {_VERSION: 1})
    yield _keyed("http_refused_total", "HTTP requests that were refused.", "reason", status.refused)
    yield _single("watching", "1 once a baseline is stored.", status.watching)
    progress = snapshot.learning.progress if snapshot.learning else snapshot.baseline is not None
    yield _single("learning_progress_ratio", "How far the learning of the baseline has come.", progress)
    yield _single("fits_total", "Fits that finished.", fits.finished)
    yield _single("fit_seconds_total", "Time that the finished fits took.", fits.seconds)
    yield _single("fits_failed_total", "Fits that failed.", fits.failed)
    yield _single("fits_skipped_total", "Windows skipped because the fits were behind.", snapshot.skipped_fits)
    yield _single("rows_not_held_total", "Rows that could wait no longer for a late fit.", snapshot.overload_rows)
    yield _single("last_fit_timestamp_seconds", "When the newest fit finished.", fits.last_finished)
    yield _single("workers", "Workers that run the fits.", fits.workers)
    yield _single("workers_failing", "1 while the workers or the Dask cluster have a problem.", bool(fits.problem))
    yield _single("worker_restarts_total", "Workers replaced after they died or hung.", fits.worker_restarts)
    yield _single("state_size_bytes", "Size of the stored state.", storage.size)
    yield _single("state_failing", "1 while the state cannot be saved.", bool(storage.problem))
    yield _single("state_failures_total", "Saves of the state that failed.", storage.failures)
    yield _single("last_save_timestamp_seconds", "When the state was last saved.", storage.last_saved)


def _deliveries(status: Status) -> Iterator[Family]:
    for name, attribute, help in (
        ("delivery_events_total", "delivered", "Events that the receiver took."),
        ("delivery_queued", "queued", "Events that wait for the receiver."),
        ("delivery_dropped_total", "dropped", "Events that the receiver called invalid or that overflowed the queue."),
        ("delivery_failures_total", "failures", "Attempts to deliver that failed."),
    ):
        values = {each.subscription: getattr(each, attribute) for each in status.deliveries}
        yield _keyed(name, help, "subscription", values)
    failing = {each.subscription: bool(each.problem) for each in status.deliveries}
    yield _keyed("delivery_failing", "1 while the latest attempt to deliver failed.", "subscription", failing)
    reached = any(each.alertmanager and not each.problem for each in status.deliveries)
    yield _single("alertmanager_reached", "1 while netmon's alerts about itself reach an Alertmanager.", reached)
