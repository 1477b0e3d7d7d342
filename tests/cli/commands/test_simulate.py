import asyncio
import json
import time

import aiomqtt
import numpy as np
import pytest
from typer.testing import CliRunner

import netmon
from netmon.cli.main import app
from netmon_sim import Scenario, Simulation, preset
from tests.support.waiting import HOST, free_port


def simulate(*arguments):
    result = CliRunner().invoke(app, ["simulate", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_a_file_holds_the_simulations_rows_and_its_truth(tmp_path):
    rows, truth = tmp_path / "rows.csv", tmp_path / "truth.json"
    scenario = "valve_closes:valve4-2@5m-300"
    simulate("quadruple", "--rows", "30m", "--seed", 2, "--scenario", scenario, "-o", rows, "--truth", truth)
    expected = Simulation(preset("quadruple"), 2, [Scenario("valve_closes", 100, 300, "valve4-2")])
    recording = netmon.read(rows)
    assert (recording.names, recording.period) == (expected.names, 3)
    assert recording.values == pytest.approx(expected.run(600))
    stages = json.loads(truth.read_text())["stages"]
    link = {"source": "level4", "target": "level2"}
    assert [(stage["row"], link in stage["links"]) for stage in stages] == [(0, True), (100, False), (300, True)]


def test_ones_own_plant_goes_to_standard_output(tmp_path):
    (tmp_path / "own.toml").write_text('warm_up = 0\n[[tanks]]\nname = "=a,b"\ninflow = 500\n')
    assert simulate(tmp_path / "own.toml", "--rows", 2) == 'time,"\'=a,b"\n0,1\n1,1.5\n'


async def test_a_broker_gets_each_reading_paced_and_stamped(mosquitto):
    async with aiomqtt.Client(HOST, mosquitto.port) as client:
        await client.subscribe("#")
        began = time.time()
        options = "--broker", mosquitto.url, "--topic", "site/", "--rows", 21, "--speed", 50
        await asyncio.to_thread(simulate, "three_tanks", *options)
        ended = time.time()
        messages = [await anext(client.messages) for _ in range(21 * 5)]
    expected = Simulation(preset("three_tanks"))
    payloads = [json.loads(message.payload) for message in messages]
    assert [str(message.topic) for message in messages] == [f"site/{name}" for name in expected.names] * 21
    assert [payload["value"] for payload in payloads] == expected.run(21).ravel().tolist()
    assert set(np.diff([payload["timestamp"] for payload in payloads[::5]])) == {1}
    assert began - 3 < payloads[-1]["timestamp"] <= ended
    assert ended - began >= 20 / 50


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("refinery", "no preset 'refinery'; choose from level_control"),
        ("absent.toml", "cannot read absent.toml"),
        ("--tanks 50", "are for a random plant"),
        ("random --tanks 1", "at least 2 tanks"),
        ("--scenario valve_closes", "like valve_closes@2000"),
        ("--scenario valve_closes@5000", "raise --rows"),
        ("--speed 0", "above zero"),
        ("-o absent/rows.csv", "cannot write absent/rows.csv"),
        ("-o rows.xlsx", "writes only CSV"),
        ("--broker {url} -o rows.csv", "not both"),
        ("--broker {url} --topic plant/#", "plain prefix"),
        ("--broker {url}", "cannot publish to mqtt://127.0.0.1"),
        ("--broker nonsense", "like mqtt://host:1883"),
    ],
)
def test_a_mistake_gets_a_message(arguments, message):
    with pytest.raises(netmon.NetmonError, match=message):
        simulate(*arguments.format(url=f"mqtt://{HOST}:{free_port()}").split())
