from netmon.ingest import inbox as inbox_module
from netmon.ingest import limits
from netmon.ingest.drops import Drops
from netmon.ingest.inbox import Inbox
from tests.support.payloads import take


async def test_an_overload_costs_the_oldest_messages_and_is_counted(monkeypatch):
    monkeypatch.setattr(limits, "WAITING_MESSAGES", 10)
    inbox = Inbox(drops := Drops())
    for n in range(100):
        inbox.put((str(n), b"1", False, 0.0))
    assert [int(topic) for topic, *_ in await take(inbox, 10)] == list(range(90, 100))
    assert drops.counts["overload"] == 90


async def test_large_payloads_are_bounded_in_bytes():
    inbox, payload = Inbox(drops := Drops()), bytes(limits.PAYLOAD_BYTES)
    for _ in range(20):
        inbox.put(("t", payload, False, 0.0))
    inbox.put(("t", payload + b"1", False, 0.0))
    assert (len(inbox), drops.counts["overload"], drops.counts["too_large"]) == (16, 4, 1)


async def test_slow_messages_give_the_loop_back_and_none_is_lost(monkeypatch):
    monkeypatch.setattr(inbox_module, "_TURN", -1)
    inbox = Inbox(Drops())
    for topic in "abc":
        inbox.put((topic, b"1", False, 0.0))
    assert [[topic for topic, *_ in await inbox.take()] for _ in range(3)] == [["a"], ["b"], ["c"]]
