"""The Compose stack as native processes: its own files and commands, with loopback addresses for its host names."""

import getpass
import json
import os
import re
import shlex
import shutil
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import yaml

from netmon_sim import Simulation, preset
from tests.support.outputs import AWKWARD
from tests.support.prometheus import DEPLOY, active_alerts, alertmanager, fetch, prometheus, query, running
from tests.support.receiver import Receiver
from tests.support.waiting import HOST, free_port, listening, wait_for

NETMON = (sys.executable, "-m", "netmon")
VALVE = {"plant/treatment/clarifier", "plant/treatment/filter"}
DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in (DEPLOY / "grafana/dashboards").iterdir()}
PANELS = {f"{name}: {panel['title']}": panel for name, board in DASHBOARDS.items() for panel in board["panels"]}


def start_mosquitto(stack, folder):
    port = free_port()
    shutil.copytree(DEPLOY / "mosquitto", folder / "config")
    (folder / "config/listeners/compose.conf").write_text(f"user {getpass.getuser()}\nlistener {port} {HOST}\n")
    (folder / "data").mkdir()
    program = shutil.which("mosquitto", path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    stack.enter_context(running(program, "-c", "config/mosquitto.conf", cwd=folder))
    wait_for(lambda: listening(port))
    return f"mqtt://{HOST}:{port}"


def start_daemon(stack, folder, *options):
    address = f"{HOST}:{free_port()}"
    stack.enter_context(running(*NETMON, "run", "--listen", address, "--state", folder, "--workers", "1", *options))
    return f"http://{address}"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """One daemon that has seen the valve close, and a second that has no broker."""
    folder = tmp_path_factory.mktemp("stack")
    with ExitStack() as stack:
        broker = start_mosquitto(stack, folder)
        slack = stack.enter_context(Receiver())
        (folder / "secrets").mkdir()
        (folder / "secrets/slack_url").write_text(slack.url)
        manager = stack.enter_context(alertmanager(folder, "slack.yml"))
        settings = (DEPLOY / "netmon.compose.toml").read_text()
        settings = settings.replace("mqtt://mosquitto:1883", broker).replace("http://alertmanager:9093", manager)
        settings = settings.replace("public_url", "# public_url")
        renamed = f'[signals.rename]\n"plant/supply/reservoir" = {json.dumps("plant/supply/" + AWKWARD)}'
        (folder / "netmon.toml").write_text(settings + renamed)
        daemon = start_daemon(stack, folder / "state", "--config", folder / "netmon.toml")
        blind = start_daemon(stack, folder / "blind", "--broker", f"mqtt://{HOST}:{free_port()}")
        server = stack.enter_context(prometheus(folder, netmon=[daemon, blind], alertmanager=[manager]))
        wait_for(lambda: b"netmon_mqtt_connected 1" in fetch(f"{daemon}/metrics"))
        simulator = yaml.safe_load((DEPLOY / "compose.yml").read_text())["services"]["simulator"]["command"]
        hurried = "--broker", broker, "--speed", "1000", "--rows", "4800"
        stack.enter_context(running(*NETMON, *shlex.split(simulator), *hurried))
        wait_for(lambda: query(server, 'netmon_alert_active{kind="link_lost"}'), 120)
        wait_for(lambda: len(query(server, "rate(netmon_readings_total[1m])")) == 2)
        (link, *_) = query(server, 'netmon_link_info{state="lost"}')
        yield SimpleNamespace(prometheus=server, alertmanager=manager, slack=slack, link=link["metric"]["id"])


def labels(site, expression, **chosen):
    """The labels of each series that a dashboard's query gives. Any variable not chosen is at All."""
    variables = {"instance": ".*", "area": ".*", "link": site.link, "__rate_interval": "1m", "__range": "1h"} | chosen
    expression = re.sub(r"\$([a-z_]+)", lambda name: variables[name[1]], expression)
    return [series["metric"] for series in query(site.prometheus, expression)]


def test_the_closed_valve_goes_through_alertmanager_to_a_receiver(site):
    wait_for(lambda: any(all(name in str(body) for name in VALVE) for body in site.slack.bodies))
    alerts = [alert for alert in active_alerts(site.alertmanager) if alert["labels"].get("kind") == "link_lost"]
    assert VALVE in [{alert["labels"]["source"], alert["labels"]["target"]} for alert in alerts]
    assert {alert["labels"]["area"] for alert in alerts} == {"treatment"}


def test_prometheus_runs_the_rules_and_notices_only_the_daemon_without_a_broker(site):
    wait_for(lambda: query(site.prometheus, 'ALERTS{alertname="NetmonBrokerDown"}'))
    wait_for(lambda: len(query(site.prometheus, 'ALERTS{alertname=~"NetmonBrokerDown|NetmonDown"}')) == 1)
    assert json.loads(fetch(f"{site.prometheus}/api/v1/alertmanagers"))["data"]["activeAlertmanagers"]


@pytest.mark.parametrize("panel", PANELS.values(), ids=PANELS)
def test_a_panel_gets_the_fields_that_it_shows(site, panel):
    (source,) = yaml.safe_load((DEPLOY / "grafana/provisioning/datasources/prometheus.yml").read_text())["datasources"]
    assert panel["datasource"]["uid"] == source["uid"]
    for target in panel["targets"]:
        # A lost link's last estimates may be gone from the newest window, so each link is tried.
        series = labels(site, target["expr"].replace('id="$link"', 'id=~".+"'))
        assert series
        needed = set(re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", "")))
        if panel["type"] == "table":
            columns = panel["transformations"][0]["options"]["renameByName"]
            assert set().union(*series) == set(columns) - {"Value"}
            assert {each["matcher"]["options"] for each in panel["fieldConfig"]["overrides"]} <= set(columns.values())
        assert all(needed <= set(each) for each in series)
        assert panel["type"] != "stat" or len(series) == 1


@pytest.mark.parametrize("area", [".*", "treatment"])
def test_the_node_graph_is_whole_and_marks_the_lost_link(site, area):
    targets = {target["refId"]: target for target in PANELS["plant: Topology"]["targets"]}
    assert all(target["instant"] and target["format"] == "table" for target in targets.values())
    nodes, edges = (labels(site, targets[name]["expr"], area=area) for name in ("nodes", "edges"))
    assert len(nodes) == sum(bool(re.match(area, name)) for name in Simulation(preset("waterworks")).names)
    assert all({"id", "title", "subtitle", "mainstat", "color"} <= set(node) and "source" not in node for node in nodes)
    assert any(edge["target"].endswith(AWKWARD) for edge in edges) == (area == ".*")
    assert len({edge["id"] for edge in edges}) == len(edges)
    assert {edge[end] for edge in edges for end in ("source", "target")} <= {node["id"] for node in nodes}
    looks = {edge["mainstat"]: (edge["color"], edge.get("strokeDasharray")) for edge in edges}
    assert all(lost != present for lost, present in zip(looks["lost"], looks["present"], strict=True))


def test_the_link_dashboard_offers_the_lost_link_and_annotates_its_alert(site):
    board = DASHBOARDS["link"]
    variable = board["templating"]["list"][1]
    offered = labels(site, variable["query"].removeprefix("query_result"))
    pattern = variable["regex"].strip("/").replace("(?<", "(?P<")
    texts = dict(re.search(pattern, '{{id="{id}", link="{link}"}} 1 0'.format(**each)).groups() for each in offered)
    assert set(texts[site.link].split(" → ")) == VALVE
    for annotation in board["annotations"]["list"]:
        (series,) = labels(site, annotation["expr"])
        assert {"kind", *filter(None, annotation.get("tagKeys", "").split(","))} <= set(series)


def test_the_variables_offer_each_daemon_and_each_area(site):
    offered = []
    for variable in DASHBOARDS["plant"]["templating"]["list"]:
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        offered.append({series[label] for series in labels(site, selector)})
    assert len(offered[0]) == 2
    assert offered[1] == {"intake", "treatment", "supply"}
