"""The reader against a real Mosquitto."""

import asyncio
import contextlib
import datetime
import signal
import subprocess

import pytest
import trustme
from structlog.testing import capture_logs

from netmon.ingest import reader as reader_module
from netmon.ingest.broker import BrokerSettings, create_client
from netmon.ingest.drops import Drops
from netmon.ingest.reader import Reader
from tests.support.mosquitto import Mosquitto
from tests.support.payloads import take
from tests.support.waiting import HOST, eventually, free_port

OPEN = "allow_anonymous true\n"
VERSIONS = ["3.1.1", "5"]
LONG_AGO = {"not_before": datetime.datetime(2001, 1, 1), "not_after": datetime.datetime(2002, 1, 1)}


@contextlib.asynccontextmanager
async def running(broker, drops=None):
    reader = Reader(broker, drops or Drops())
    task = asyncio.create_task(reader.run())
    try:
        yield reader
    finally:
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task


async def publish(broker, *topics, retain=False):
    async with create_client(broker, "test") as client:
        for topic in topics:
            await client.publish(topic, b"1", qos=1, retain=retain)


async def received(reader, count):
    """(topic, of unknown age) of the next messages."""
    await eventually(lambda: len(reader.inbox) >= count)
    return [(topic, old) for topic, _, old, _ in await take(reader.inbox, count)]


async def assert_delivers(broker, reader):
    await eventually(lambda: reader.connected)
    await publish(broker, "plant/a")
    assert [topic for topic, _ in await received(reader, 1)] == ["plant/a"]


async def failure(**fields):
    reader = Reader(BrokerSettings(keepalive=1, **fields), Drops())
    with capture_logs() as logs:
        await reader.listen()
    assert [entry["reason"] for entry in logs] == [reader.problem.reason]
    assert "hunter" not in str(logs)
    return reader.problem.reason


class Authority:
    def __init__(self, folder):
        self.folder, self.ca, self.file = folder, trustme.CA(), folder / f"ca-{id(self)}.pem"
        self.ca.cert_pem.write_to_path(self.file)

    def issue(self, name, **dates):
        path = self.folder / f"{name}.pem"
        self.ca.issue_cert(name, **dates).private_key_and_cert_chain_pem.write_to_path(path)
        return path

    def broker(self, extra="", name=HOST, **dates):
        pem = self.issue(name, **dates)
        return Mosquitto(self.folder, f"{OPEN}cafile {self.file}\ncertfile {pem}\nkeyfile {pem}\n{extra}")


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@pytest.mark.parametrize("version", VERSIONS)
async def test_retained_messages_are_told_from_live_ones(mosquitto, version):
    broker = BrokerSettings(url=mosquitto.url, topics=["plant/#"], version=version)
    await publish(broker, "plant/old", retain=True)
    async with running(broker) as reader:
        await eventually(lambda: reader.connected)
        await publish(broker, "other", "plant/new", retain=True)
        assert await received(reader, 2) == [("plant/old", True), ("plant/new", False)]


async def test_the_broker_is_absent_at_first_and_then_restarts(tmp_path):
    server = Mosquitto(tmp_path)
    broker = BrokerSettings(url=server.url, client_id="netmon", persistent=True)
    async with running(broker) as reader:
        for _ in range(2):
            await eventually(lambda: reader.problem and reader.problem.reason == "refused")
            assert not reader.connected
            with server:
                await assert_delivers(broker, reader)
                assert reader.problem is None
        assert reader.connections == 2


async def test_a_broker_that_stops_answering_is_noticed(mosquitto):
    broker = BrokerSettings(url=mosquitto.url, keepalive=1)
    async with running(broker) as reader:
        await eventually(lambda: reader.connected)
        mosquitto.process.send_signal(signal.SIGSTOP)
        await eventually(lambda: not reader.connected and reader.problem and reader.problem.reason == "not_answering")
        mosquitto.process.send_signal(signal.SIGCONT)
        await assert_delivers(broker, reader)


@pytest.mark.parametrize("version", VERSIONS)
async def test_a_wrong_password_is_named_and_a_mended_file_is_picked_up(tmp_path, version):
    subprocess.run(["mosquitto_passwd", "-b", "-c", tmp_path / "users", "me", "hunter2"], check=True)  # noqa: ASYNC221
    (secret := tmp_path / "secret").write_text("hunter1\n")
    with Mosquitto(tmp_path, f"password_file {tmp_path / 'users'}") as server:
        fields = {"url": server.url, "version": version, "username": "me", "password_file": secret}
        assert await failure(**fields) == "login_refused"
        async with running(broker := BrokerSettings(**fields)) as reader:
            await eventually(lambda: reader.problem)
            secret.write_text("hunter2\r\n")
            await assert_delivers(broker, reader)


async def test_an_access_list_that_delivers_nothing_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(reader_module, "_SILENT_KEEPALIVES", 0.1)
    (acl := tmp_path / "acl").write_text("topic write secret/#\ntopic plant/#\n")
    with Mosquitto(tmp_path, f"{OPEN}acl_file {acl}") as server:
        async with running(broker := BrokerSettings(url=server.url)) as reader:
            await eventually(lambda: reader.connected)
            await publish(broker, "secret/a")
            await eventually(lambda: reader.problem and reader.problem.reason == "no_messages")
            monkeypatch.undo()
            await assert_delivers(broker, reader)
            await eventually(lambda: reader.problem is None)


async def test_a_refused_subscription_is_named():
    # Mosquitto's access list grants every subscription, so this broker is a script.
    async def refuse_the_last(incoming, outgoing):
        await incoming.read(1000)
        outgoing.write(b"\x20\x02\0\0")
        request = await incoming.read(1000)
        codes = b"\0" * request.count(b"open") + b"\x80"
        outgoing.write(bytes([0x90, 2 + len(codes)]) + request[2:4] + codes)
        await incoming.read(1000)
        outgoing.close()

    async with await asyncio.start_server(refuse_the_last, HOST, port := free_port()):
        assert await failure(url=f"mqtt://{HOST}:{port}", topics=["closed"]) == "subscription_refused"
        async with running(BrokerSettings(url=f"mqtt://{HOST}:{port}", topics=["open", "closed"])) as reader:
            await eventually(lambda: reader.connected)
            assert (reader.problem.reason, reader.problem.detail) == ("subscription_refused", "closed")


@pytest.mark.parametrize("scheme", ["mqtts", "wss", "ws"])
async def test_tls_with_client_certificates_and_websockets(authority, scheme):
    # Mosquitto 2.0 does not start with WebSockets alone.
    extra = f"protocol websockets\nlistener {free_port()} {HOST}" if scheme != "mqtts" else "require_certificate true"
    files = {"ca_file": authority.file, "cert_file": authority.issue("client")} if scheme != "ws" else {}
    with authority.broker(extra) if files else Mosquitto(authority.folder, OPEN + extra) as server:
        broker = BrokerSettings(url=f"{scheme}://{HOST}:{server.port}", **files)
        async with running(broker) as reader:
            await assert_delivers(broker, reader)


@pytest.mark.parametrize(
    ("certificate", "reason"),
    [(LONG_AGO, "certificate_expired"), ({"name": "elsewhere.example"}, "certificate_wrong_host")],
)
async def test_a_bad_certificate_is_named(authority, certificate, reason):
    with authority.broker(**certificate) as server:
        assert await failure(url=f"mqtts://{HOST}:{server.port}", ca_file=authority.file) == reason


async def test_an_unknown_authority_and_a_bad_client_certificate_are_named(authority):
    with authority.broker("require_certificate true") as server:
        url = f"mqtts://{HOST}:{server.port}"
        assert await failure(url=url) == "certificate_untrusted"
        expired = authority.issue("client", **LONG_AGO)
        assert await failure(url=url, ca_file=authority.file, cert_file=expired) == "client_certificate_refused"


@pytest.mark.parametrize("scheme", ["mqtts", "ws"])
async def test_the_wrong_scheme_for_the_port_points_to_it(mosquitto, scheme):
    reader = Reader(BrokerSettings(url=f"{scheme}://{HOST}:{mosquitto.port}", keepalive=1), Drops())
    await reader.listen()
    assert "port" in str(reader.problem)


@pytest.mark.parametrize("version", VERSIONS)
async def test_a_persistent_session_keeps_messages_and_sheds_old_topics(mosquitto, version):
    before = BrokerSettings(url=mosquitto.url, topics=["a", "b"], version=version, client_id="id", persistent=True)
    async with running(before) as reader:
        await eventually(lambda: reader.connected)
    await publish(before, "a", "b")
    async with running(before.model_copy(update={"topics": ("a", "c")}), drops := Drops()) as reader:
        assert await received(reader, 1) == [("a", True)]
        await eventually(lambda: reader.connections == 2)
        await publish(before, "b", "c")
        assert [topic for topic, _ in await received(reader, 1)] == ["c"]
        assert drops.counts["old_subscription"] == 1
