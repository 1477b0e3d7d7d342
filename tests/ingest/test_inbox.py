from netmon.ingest import limits
from netmon.ingest.drops import Drops
from netmon.ingest.inbox import Inbox


async def test_an_overload_costs_the_oldest_messages_and_is_counted(monkeypatch):
    monkeypatch.setattr(limits, "WAITING_MESSAGES", 10)
    inbox = Inbox(drops := Drops())
    for n in range(100):
        inbox.put((str(n), b"1", False, 0.0))
    assert [int(topic) for topic, *_ in await inbox.take()] == list(range(90, 100))
    assert drops.counts["overload"] == 90


async def test_large_payloads_are_bounded_in_bytes_and_taken_one_at_a_time():
    inbox, payload = Inbox(drops := Drops()), bytes(limits.PAYLOAD_BYTES)
    for _ in range(20):
        inbox.put(("t", payload, False, 0.0))
    inbox.put(("t", payload + b"1", False, 0.0))
    assert (len(inbox), drops.counts["overload"], drops.counts["too_large"]) == (16, 4, 1)
    assert len(await inbox.take()) == 1
