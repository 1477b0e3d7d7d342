import re
from collections import Counter
from dataclasses import replace

from prometheus_client.parser import text_string_to_metric_families

from netmon.model.snapshot import Learning, Snapshot
from netmon.model.status import Connection, Delivery, Fits, Intake, Status, Storage
from netmon.publish.metrics import SERIES_LIMIT, Metrics, families
from tests.support.outputs import AWKWARD, a_snapshot, an_event
from tests.support.prometheus import DEPLOY, run

STATUS = Status(
    watching=True,
    connection=Connection(problem="login_refused", detail="the broker refused the login"),
    intake=Intake(messages=9, readings=7, last_reading=1e9, dropped={"unreadable": 2, "late": 1, "too_large": 0}),
    fits=Fits(finished=3, seconds=1.5, last_finished=1e9),
    storage=Storage(size=4096, last_saved=1e9, problem="the disk is full"),
    deliveries=(Delivery(AWKWARD, queued=4, problem="the receiver answered 503"),),
    alerts=(an_event("blind", kind="netmon_blind", source=None, target=None, severity="critical"),),
)


def scrape(snapshot, status=STATUS, metrics=None):
    text = (metrics or Metrics()).render(snapshot, status).decode()
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def values(samples, name, *labels):
    return {tuple(s.labels[label] for label in labels): s.value for s in samples if s.name == f"netmon_{name}"}


def test_promtool_finds_no_fault():
    snapshot = replace(a_snapshot(["pump", AWKWARD]), alerts=(an_event(target=AWKWARD),))
    for text in (Metrics().render(snapshot, STATUS), Metrics().render(Snapshot(), Status())):
        assert run("promtool", "check", "metrics", input=text.decode()) == ""


def test_a_name_comes_back_as_it_was_and_stays_out_of_the_id():
    snapshot = a_snapshot(["pump", AWKWARD])
    samples = scrape(snapshot)
    probability = snapshot.topology.links[0].probability
    assert values(samples, "link_probability", "source", "target") == {("pump", AWKWARD): probability}
    ((link_id,),) = values(samples, "link_info", "id")
    assert re.fullmatch("[0-9a-f]{16}", link_id)


def test_the_service_is_described():
    samples = scrape(Snapshot(learning=Learning(0.25, "more rows"), dropped={"late": 2}))
    assert values(samples, "dropped_total", "reason") == {("late",): 3, ("too_large",): 0, ("unreadable",): 2}
    assert values(samples, "mqtt_problem", "reason") == {("login_refused",): 1}
    assert values(samples, "alert_active", "kind", "target") == {("netmon_blind", ""): 1}
    assert values(samples, "alerts", "severity") == {("info",): 0, ("warning",): 0, ("critical",): 1}
    assert values(samples, "delivery_failing", "subscription") == {(AWKWARD,): 1}
    expected = {"learning_progress_ratio": 0.25, "mqtt_connected": 0, "readings_total": 7, "state_failing": 1}
    assert {name: values(samples, name)[()] for name in expected} == expected


def test_what_has_not_happened_has_no_timestamp():
    assert not [sample for sample in scrape(Snapshot(), Status()) if "timestamp" in sample.name]


def test_a_vanished_link_and_a_resolved_alert_leave_no_series():
    metrics = Metrics()
    scrape(replace(a_snapshot(["a", "b", "c"]), alerts=(an_event(),)), Status(), metrics)
    samples = scrape(a_snapshot(["a", "b"]), Status(), metrics)
    assert set(values(samples, "link_probability", "source", "target")) == {("a", "b")}
    assert not values(samples, "alert_active")


def test_two_alerts_with_the_same_labels_are_one_series():
    samples = scrape(Snapshot(alerts=(an_event("a1"), an_event("a2"))), Status())
    assert sum(sample.name == "netmon_alert_active" for sample in samples) == 1


def test_series_are_bounded_and_a_lost_link_is_never_the_one_left_out():
    snapshot = a_snapshot([f"s{number}" for number in range(1100)], parents=3)
    lost = replace(snapshot.links[-1], state="lost", evidence=0.0)
    samples = scrape(replace(snapshot, links=(*snapshot.links[:-1], lost)))
    assert max(Counter(sample.name for sample in samples).values()) == SERIES_LIMIT
    assert values(samples, "series_omitted") == {(): 5 * (len(snapshot.links) - SERIES_LIMIT)}
    for name in ("link_info", "link_evidence_ratio"):
        assert (lost.source, lost.target) in values(samples, name, "source", "target")


def test_the_docs_list_every_metric_and_deploy_uses_no_other():
    exported = {f"netmon_{family.name}" for family in families(Snapshot(), Status())}
    assert set(re.findall(r"`(netmon_\w+)", (DEPLOY.parent / "docs/metrics.md").read_text())) == exported
    files = [*DEPLOY.glob("grafana/dashboards/*"), *DEPLOY.glob("prometheus/rules/*")]
    assert {name for file in files for name in re.findall(r"netmon_\w+", file.read_text())} <= exported
