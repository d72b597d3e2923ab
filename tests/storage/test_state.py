import contextlib
import sqlite3

import pytest

from storage import state
from storage.database import connect
from storage.folder import FolderError, StorageError
from storage.state import StateStore
from tests.rig import until
from tests.rig.waiting import work_per_pass


async def test_a_map_comes_back_in_order_without_what_it_forgot(tmp_path):
    store = StateStore(tmp_path / "state")
    for key in "abcb":
        store.map("one", 2).put(key, {"text": key})
    store.map("two", 2).put("a", 1)
    await store.close()
    again = StateStore(tmp_path / "state")
    assert list(again.map("one", 2).items()) == [("c", {"text": "c"}), ("b", {"text": "b"})]
    assert again.map("two", 2).get("a") == 1


async def test_changes_wait_for_a_disk_that_cannot_be_written_and_the_wait_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(state, "RETRY_S", 0.01)
    path = tmp_path / "later" / "state"
    store = StateStore(path)
    store.map("one", 2).put("a", 1)
    with pytest.raises(StorageError, match="state cannot be used"):
        await store.saved()
    path.parent.mkdir()
    await until(lambda: not store.problem)
    await store.saved()
    assert StateStore(path).map("one", 2).get("a") == 1


@pytest.mark.parametrize("key", ["/roll\ud83d", "签到\ud83d", "\udc00", "a\0b", "长" * 100_000], ids=range(5))
async def test_any_text_is_a_key_that_is_found_again(tmp_path, key):
    store = StateStore(tmp_path / "state")
    store.map("one", 5).put(key, {key: key})
    store.map("one", 5).put("later", 2)
    await store.saved()
    again = StateStore(tmp_path / "state")
    kept = again.map("one", 5)
    assert key in kept and kept.get("later") == 2 and not again.is_incomplete
    assert kept.remove(key) and len(kept) == 1
    await again.close()
    assert len(StateStore(tmp_path / "state").map("one", 5)) == 1


async def test_a_value_that_cannot_be_saved_is_reported_and_costs_no_other(tmp_path, caplog):
    store = StateStore(tmp_path / "state")
    store.map("one", 5).put("odd", object())
    store.map("one", 5).put("plain", 1)
    await store.saved()
    assert dict(StateStore(tmp_path / "state").map("one", 5).items()) == {"plain": 1}
    assert "saving an entry of one failed" in caplog.text


async def test_a_file_of_format_1_is_read_without_a_write_and_migrated_by_the_first(tmp_path):
    path = tmp_path / "state"
    with contextlib.closing(connect(path, state.MIGRATIONS[:1])) as db, db:
        db.execute("INSERT INTO kept VALUES ('one', 'old', ?)", (b"[1]",))
    before = path.read_bytes()
    store = StateStore(path)
    assert store.map("one", 5).get("old") == [1] and path.read_bytes() == before
    store.map("one", 5).put("new", 2)
    await store.saved()
    assert dict(StateStore(path).map("one", 5).items()) == {"old": [1], "new": 2}


async def test_the_empty_file_that_a_full_disk_leaves_needs_no_write_to_start(tmp_path):
    (tmp_path / "state").touch()
    assert len(StateStore(tmp_path / "state").map("one", 2)) == 0
    assert (tmp_path / "state").stat().st_size == 0


async def test_a_newer_file_is_refused(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "newer")) as db:
        db.execute("PRAGMA user_version = 999")
    with pytest.raises(FolderError, match="newer onebot-hub"):
        StateStore(tmp_path / "newer")


async def test_a_purge_gives_the_loop_turns():
    store = StateStore(None)
    numbers = store.map("numbers", 5000)
    for number in range(5000):
        numbers.put(str(number), number)
    with work_per_pass(store, "changed") as removed:
        await store.purge(lambda space, key, value: value > 0)
    assert list(numbers.items()) == [("0", 0)] and max(removed.values()) <= state.PURGE_SLICE
