"""netmon's alerts through a real Alertmanager, with the configurations in deploy/."""

import asyncio
import email
import email.policy
import html
import json
import re
from dataclasses import replace

import pytest
import yaml
from markdown_it import MarkdownIt

from netmon.publish.delivery.bodies import webhook_body
from tests.support.outputs import AWKWARD, an_event, delivering
from tests.support.prometheus import DEPLOY, alertmanager, run
from tests.support.receiver import Receiver
from tests.support.waiting import HOST, eventually

FOLDER = DEPLOY / "alertmanager"
# Older than group_wait, so Alertmanager notifies at once. Both go in one post.
CAUSE = an_event("z", target=AWKWARD, message=f"Lost: {AWKWARD} _x_ a_b *y*")
KNOCK_ON = replace(CAUSE, id="a", knock_on=True, message="Also this.")


@pytest.mark.parametrize("name", ["alertmanager.yml", "email.yml", "slack.yml"])
def test_amtool_accepts(name):
    assert "SUCCESS" in run("amtool", "check-config", FOLDER / name)


def test_a_heartbeat_notifies_nobody():
    for labels, receiver in (("alertname=NetmonHeartbeat", "nobody"), ("alertname=NetmonDown", "slack")):
        assert run("amtool", "config", "routes", "test", f"--config.file={FOLDER / 'slack.yml'}", labels).split() == [
            receiver
        ]


def test_every_example_routes_alike():
    routes = [yaml.safe_load((FOLDER / f"{name}.yml").read_text())["route"] for name in ("email", "slack", "teams")]
    assert all(route | {"receiver": "slack"} == routes[1] for route in routes)


async def test_an_alert_is_taken_however_the_pages_address_is_written(tmp_path):
    pages = ["http://127.0.0.1:8765", "http://[::1]:8765", "https://plant.example/netmon", "http://plant.example/#x"]
    with alertmanager(tmp_path, "alertmanager.yml") as url:
        for page in pages:
            async with delivering({"alertmanager": url}, page_url=page) as post:
                post.send(CAUSE, replace(CAUSE, id="s", source=None), replace(CAUSE, id="n", source=None, target=None))
                await eventually(lambda post=post: not post.stored)
                assert (post.status.delivered, post.status.dropped) == (3, 0)


async def test_slack_gets_one_message_for_an_incident_in_which_a_name_is_only_text(tmp_path):
    with Receiver() as slack, alertmanager(tmp_path, "slack.yml") as url:
        (tmp_path / "secrets").mkdir()
        (tmp_path / "secrets/slack_url").write_text(slack.url)
        async with delivering({"alertmanager": url}) as post:
            post.send(KNOCK_ON, CAUSE)
            await eventually(lambda: slack.bodies)
    (message,) = slack.bodies[0]["attachments"]
    assert message["title"] == message["fallback"] == "Firing: NetmonLinkLost (2 alerts)"
    assert re.fullmatch(r"http://127.0.0.1:8765/#source=pump&target=[\w%+.]+", message["title_link"])
    assert "text" not in message["mrkdwn_in"]
    assert not re.search("[<>]|@here", message["text"])
    lines = html.unescape(message["text"]).replace("\u200b", "").splitlines()
    assert lines == [CAUSE.message.replace("\n", " "), "Knock-on: Also this."]


async def test_an_email_shows_a_name_as_text(tmp_path):
    letters = []

    async def mail_server(reader, writer):
        writer.write(b"220 ready\r\n")
        while line := await reader.readline():
            if line.startswith(b"DATA"):
                writer.write(b"354 go on\r\n")
                letter = await reader.readuntil(b"\r\n.\r\n")
                letters.append(email.message_from_bytes(letter, policy=email.policy.default))
            writer.write(b"250 ok\r\n")
        writer.close()

    async with await asyncio.start_server(mail_server, HOST, 0) as server:
        config = yaml.safe_load((FOLDER / "email.yml").read_text()) | {"templates": [str(FOLDER / "netmon.tmpl")]}
        smarthost = f"{HOST}:{server.sockets[0].getsockname()[1]}"
        config["receivers"][1]["email_configs"][0] |= {"smarthost": smarthost, "require_tls": False}
        (tmp_path / "email.yml").write_text(json.dumps(config))
        with alertmanager(tmp_path, tmp_path / "email.yml") as url:
            async with delivering({"alertmanager": url}) as post:
                post.send(KNOCK_ON, CAUSE)
                await eventually(lambda: letters)
    assert letters[0]["Subject"] == "Firing: NetmonLinkLost (2 alerts)"
    body = letters[0].get_body().get_content().replace("\r\n", "\n")
    assert set(re.findall(r"<(\w+|!)", body)) == {"p", "a"}
    assert html.unescape(body).startswith(f"<p>{CAUSE.message}</p>\n<p>Knock-on: Also this.</p>")


def test_teams_gets_markdown_in_which_a_name_is_only_text(tmp_path):
    (card,) = yaml.safe_load((FOLDER / "teams.yml").read_text())["receivers"][1]["msteamsv2_configs"]
    (tmp_path / "alerts.json").write_text(json.dumps(webhook_body([KNOCK_ON, CAUSE], "teams", "http://netmon/")))
    options = f"--template.glob={FOLDER / 'netmon.tmpl'}", f"--template.data={tmp_path / 'alerts.json'}"
    text = run("amtool", "template", "render", *options, f"--template.text={card['text']}")
    tokens = [token for block in MarkdownIt().parse(text) for token in block.children or ()]
    expected = [CAUSE.message.replace("\n", " "), "Knock-on: Also this."]
    assert [(token.type, token.content) for token in tokens] == [("text", line) for line in expected]
