import resource
import sqlite3
from contextlib import closing, contextmanager

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from netmon.model.errors import NetmonError
from netmon.model.event import Event
from netmon.service import store
from netmon.service.folder import StateFolder
from netmon.service.keeper import Keeper
from netmon.service.packing import pack, unpack
from netmon.service.store import Contents, Letter


def alert(time=1.0):
    return Event(f"id-{time}", time, "link_lost", "firing", "a'\"\n", "b", "i", "Lost.", 0.5, step_before=(0.0, 1.0))


CONTENTS = Contents({"model": bytes(range(256)) * 40, "plant": {"period": 2.0}}, {7: Letter("ops", alert())}, [alert()])


@pytest.fixture
def path(tmp_path):
    store.create(tmp_path / "state.db", CONTENTS)
    return tmp_path / "state.db"


@pytest.fixture
def keeper(path):
    with closing(Keeper(path, store.read(path))) as keeper:
        yield keeper


@contextmanager
def full_disk():
    """No file of this process can be written to."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_what_is_written_is_read_and_only_by_its_owner(path):
    assert store.read(path) == CONTENTS
    assert path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("array", [np.array([[1.5, np.nan], [2, 3]]).T, np.zeros((0, 3)), np.array([True, False])])
def test_arrays_keep_their_values_and_type(array):
    np.testing.assert_array_equal(unpack(pack({"a": array}))["a"], array, strict=True)


def test_a_newer_file_is_refused_and_left_as_it_is(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA user_version = {store.VERSION + 1}")
    before = path.read_bytes()
    with pytest.raises(NetmonError, match="newer netmon"):
        store.read(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: b"time,level\n" * 500,
        lambda data: data.replace(bytes(range(100, 110)), bytes(10), 1),
        lambda data: data.replace(b'"kind"', b'"k\xffnd"', 1),
        lambda data: data[:8192] + bytes(4096) + data[12288:],
    ],
)
def test_a_damaged_file_is_refused_and_left_as_it_is(path, damage):
    path.write_bytes(before := damage(path.read_bytes()))
    with pytest.raises(NetmonError, match=r"damaged.*netmon state restore"):
        store.read(path)
    assert path.read_bytes() == before


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.floats(0, 0.999), st.binary(min_size=1, max_size=200))
def test_no_damage_gives_a_traceback_or_a_wrong_model(path, where, junk):
    data, other = bytearray(path.read_bytes()), path.with_name("other.db")
    start = int(where * len(data))
    data[start : start + len(junk)] = junk
    other.write_bytes(data)
    try:
        parts = store.read(other).parts
    except NetmonError:
        return
    assert parts == CONTENTS.parts


def test_installing_keeps_the_earlier_state_with_its_unmerged_log(path, keeper):
    keeper.put({"late": 1})
    keeper.save()
    copy = store.install(StateFolder(path.parent), Contents({"new": 2}))
    assert store.read(path).parts == {"new": 2}
    assert store.read(copy).parts == CONTENTS.parts | {"late": 1}


def test_only_the_newest_copies_stay(path):
    copies = [store.keep_copy(path) for _ in range(7)]
    assert sorted(path.parent.glob("earlier-*")) == copies[2:]


def test_a_folder_has_one_user_at_a_time(tmp_path):
    folder = StateFolder(tmp_path / "new" / "state")
    with folder.lock(), pytest.raises(NetmonError, match="another netmon"), folder.lock():
        pass
    with folder.lock():
        assert folder.own_token() == folder.own_token()
    assert (folder.path / "token").stat().st_mode & 0o077 == 0


def test_a_file_in_the_folders_place_is_named(path):
    with pytest.raises(NetmonError, match="cannot use the state folder"), StateFolder(path).lock():
        pass


async def test_a_letter_stays_until_it_is_delivered(path, keeper):
    letters = keeper.record(alert(2.0), ["ops", "chat"])
    keeper.save()
    assert store.read(path).outbox == CONTENTS.outbox | letters
    await keeper.discard([7, min(letters)])
    keeper.save()
    assert list(store.read(path).outbox.values()) == [Letter("chat", alert(2.0))]


def test_history_is_pruned_by_age_and_by_count(path, keeper, monkeypatch):
    for time in (2.0, 3.0, 4.0):
        keeper.record(alert(time), [])
    keeper.save(forget_before=1.5)
    assert [event.time for event in store.read(path).history] == [2, 3, 4]
    monkeypatch.setattr(store, "HISTORY_LIMIT", 2)
    keeper.save()
    assert [event.time for event in store.read(path).history] == [3, 4]


def test_what_a_full_disk_refused_is_saved_later(path, keeper, capsys):
    keeper.save()
    keeper.put({"model": None, "passing": 1, "plant": {"period": 3.0}})
    letters = keeper.record(alert(2.0), ["ops"])
    with full_disk():
        saved = keeper.save()
    assert not saved
    assert "free space" in keeper.status.problem
    assert store.read(path) == CONTENTS
    keeper.put({"passing": None})
    assert keeper.save()
    assert store.read(path) == Contents({"plant": {"period": 3.0}}, CONTENTS.outbox | letters, [alert(), alert(2.0)])
    assert (keeper.status.problem, keeper.status.failures) == ("", 1)
