"""What can be checked of deploy/ without running netmon."""

import re
import sys
from pathlib import Path

import pytest
import yaml

from netmon.service.settings import load_settings
from tests.support.prometheus import DEPLOY, run

RULES = DEPLOY / "prometheus/rules"
SERVICES = yaml.safe_load((DEPLOY / "compose.yml").read_text())["services"]


@pytest.mark.parametrize("name", ["service.yml", "plant.yml"])
def test_each_rule_passes_its_cases(name):
    cases = RULES.parent / "tests" / name
    assert "SUCCESS" in run("promtool", "test", "rules", cases)
    assert set(re.findall(r"alert: (\w+)", (RULES / name).read_text())) == set(
        re.findall(r"alertname: (\w+)", cases.read_text())
    )


def test_the_example_loads_as_it_is_and_with_every_option_on(tmp_path):
    example = DEPLOY / "netmon.example.toml"
    assert load_settings(example).listen.host == "127.0.0.1"
    (tmp_path / "netmon.toml").write_text(re.sub(r"(?m)^#: ", "", example.read_text()))
    (tmp_path / "mqtt_password").write_text("password")
    (tmp_path / "filter_hook_url").write_text("https://hooks.example/in")
    settings = load_settings(tmp_path / "netmon.toml")
    assert (settings.period, settings.broker.persistent, len(settings.subscriptions)) == (5, True, 2)


def test_the_subscriptions_in_the_docs_load(tmp_path, monkeypatch):
    monkeypatch.setenv("FILTER_HOOK", "https://hooks.example/in")
    (example,) = re.findall(r"```toml\n(.*?)```", (DEPLOY.parent / "docs/subscriptions.md").read_text(), re.DOTALL)
    (tmp_path / "netmon.toml").write_text(example)
    assert len(load_settings(tmp_path / "netmon.toml").subscriptions) == 3


def test_systemd_accepts_the_unit_and_finds_it_hardened(tmp_path):
    unit = tmp_path / "netmon.service"
    unit.write_text(
        (DEPLOY / unit.name).read_text().replace("/opt/netmon/current", str(Path(sys.executable).parents[1]))
    )
    run("systemd-analyze", "verify", "--recursive-errors=no", unit)
    run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)


@pytest.mark.parametrize("service", SERVICES.values(), ids=SERVICES)
def test_a_compose_service_is_pinned_private_and_has_its_files(service):
    assert "build" in service or re.search(r":v?\d+\.\d+\.\d+$", service["image"])
    assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))
    for source, _, *mode in (volume.split(":") for volume in service.get("volumes", ()) if volume.startswith(".")):
        assert (DEPLOY / source).exists()
        assert mode == ["ro"]
