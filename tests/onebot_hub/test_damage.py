"""Damaged SQLite files, and background work that fails."""

import asyncio
import contextlib
import shutil
import sqlite3

import pytest

from hub.operations import OperationError
from onebot_hub import sweeping
from onebot_hub.checks import check_folder
from onebot_hub.config import Config
from onebot_hub.databases import databases
from storage import background, database, integrity, retention, state
from storage.folder import DataFolder
from storage.state import StateStore
from tests.released.record import HERE
from tests.rig import group_message, until
from tests.rig.agent import Scene
from tests.rig.cures import cured, troubles
from tests.rig.processes import as_toml, command

ASKED_BY = {
    "state.sqlite": None,
    "runs.sqlite": "runs",
    "memory.sqlite": "memory",
    "knowledge.sqlite": None,
    "stickers/index.sqlite": "stickers",
}


@pytest.fixture
def used(rig):
    """A rig whose folder has every kind of file."""
    shutil.copytree(HERE / "0.1.0" / "data", rig.data)
    rig.document["retention"] = {"days": 0, "history_days": 0}
    rig.path.write_text(as_toml(rig.document), encoding="utf-8")
    return rig


async def repair(rig):
    await rig.stop_hub()
    done = await asyncio.to_thread(command, rig.folder, "repair")
    assert done.returncode == 0, done.stderr
    database.problems.clear()  # as in a new process
    await rig.start_hub()
    rig.qq = await rig.connect_upstream()
    return done.stdout


def spoil(path, old, new):
    content = path.read_bytes()
    assert old in content
    path.write_bytes(content.replace(old, new))


@pytest.mark.parametrize("name", ASKED_BY)
async def test_garbage_is_named_with_its_cure_and_the_relay_goes_on(used, name):
    rig, scene, garbage = used, Scene(used), b"no database" * 1000
    (rig.data / name).write_bytes(garbage)
    stopped = check_folder(Config.model_validate(rig.document), DataFolder(rig.data))
    assert [(one.subject, one.code) for one in stopped] == [(name, "file_damaged")]
    bot = rig.bot()
    await rig.start()
    await rig.qq.push(group_message("hi"))
    await bot.received()
    before = len(await rig.ledger("timeline"))
    for operation, given in ((ASKED_BY[name], {}), ("forget", {"user": 30001})):
        if operation:
            with pytest.raises(OperationError, match=r"sqlite is damaged.*onebot-hub admin repair") as raised:
                await scene.operate(operation, **given)
            assert raised.value.status == 503
    assert len(await rig.ledger("timeline")) == before and (rig.data / name).read_bytes() == garbage

    async with cured(rig, "file_damaged", name.rpartition("/")[2]):
        await repair(rig)

    assert (rig.data / f"{name}.damaged").read_bytes() == garbage
    assert (await scene.operate("forget", user=30001))["left"] == [str(rig.data / f"{name}.damaged")]


@pytest.mark.parametrize("wrong", [b'"count"; 7', b'"couns": 7', b'"count": 8', b'"count\xff: 7'])
async def test_one_wrong_byte_in_the_state_costs_that_entry_only(used, wrong):
    rig, store = used, StateStore(used.data / "state.sqlite")
    store.map("triggers", 100).put("odd", {"count": 7})
    await store.close()
    spoil(rig.data / "state.sqlite", b'"count":7', wrong.replace(b" ", b""))
    bot = rig.bot("dice")
    await rig.start()
    async with cured(rig, "file_damaged", "state.sqlite"):
        assert rig.hub.state.is_incomplete
        assert (await bot.say("hi"))["retcode"] == 1403  # its `/bot off` was read
        await repair(rig)
    assert not rig.hub.state.is_incomplete and len((await Scene(rig).operate("tasks"))["items"]) == 1


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("runs.sqlite", b'"cause":', b'"cause";'), ("memory.sqlite", b'"account":', b'"accounx":')],
)
async def test_a_wrong_byte_in_a_document_is_found_and_repaired(used, name, old, new):
    spoil(used.data / name, old, new)
    await used.start()
    with pytest.raises(OperationError, match="is damaged"):
        await Scene(used).operate(ASKED_BY[name])
    async with cured(used, "file_damaged", name):
        await repair(used)
    assert (await Scene(used).operate(ASKED_BY[name]))["items"] == []


async def test_repair_keeps_the_rows_on_both_sides_of_a_lost_page(tmp_path):
    store = StateStore(path := tmp_path / "state.sqlite")
    for number in range(300):
        store.map("one", 1000).put(f"key{number}", f"value{number} " + "x" * 200)
    await store.close()
    content = bytearray(path.read_bytes())
    page = content.index(b"value150 ") // 4096 * 4096
    content[page : page + 4096] = bytes(4096)
    path.write_bytes(content)
    file = integrity.DatabaseFile(path, "", {"kept": state.value_of})
    assert isinstance(integrity.check(file), database.DamagedFileError)
    integrity.repair(file)
    kept = StateStore(path).map("one", 1000)
    assert integrity.check(file) is None and 280 <= len(kept) < 300 and "key299" in kept


async def test_repair_refuses_a_running_hub_and_leaves_sound_files_alone(used):
    await used.start_hub()
    assert "Stop it first" in (await asyncio.to_thread(command, used.folder, "repair")).stderr
    assert await repair(used) == "No file is damaged.\n"


async def test_state_that_cannot_be_saved_is_shown_until_it_can(rig, monkeypatch):
    monkeypatch.setattr(state, "RETRY_S", 0.01)
    await rig.start()
    (blocker := rig.data / "state.sqlite-journal").mkdir()
    rig.hub.state.map("one", 1).put("a", 1)
    async with cured(rig, "file_unusable", "state.sqlite"):
        blocker.rmdir()
    assert StateStore(rig.data / "state.sqlite").map("one", 1).get("a") == 1


async def test_state_that_was_locked_at_the_start_is_not_written_over(used, monkeypatch):
    monkeypatch.setattr(database, "LOCK_PATIENCE_S", 0.01)
    with contextlib.closing(sqlite3.connect(used.data / "state.sqlite")) as other:
        other.execute("BEGIN EXCLUSIVE")
        await used.start()
    async with cured(used, "state_not_loaded", "Restart"):
        await Scene(used).restart()
    assert len((await Scene(used).operate("tasks"))["items"]) == 1


async def test_background_work_that_raises_is_logged_restarted_and_shown(rig, monkeypatch):
    monkeypatch.setattr(background, "FIRST_RESTART_S", 0.01)
    monkeypatch.setattr(sweeping, "FIRST_SWEEP_S", 0)
    calls = []

    def delete(items):
        calls.append(items)
        return [] if len(calls) > 1 else 1 / 0

    monkeypatch.setattr(retention, "delete", delete)
    await rig.start()
    await until(lambda: len(calls) == 2)
    await rig.logs("retention failed; it is started again")
    async with cured(rig, "work_crashed", "ZeroDivisionError") as finding:
        await Scene(rig).restart()
    assert finding["subject"] == "retention"
    await rig.stop_hub()
    (rig.data / "hub.log").unlink()  # the fixture takes a traceback for a failure


async def test_a_callback_that_raises_is_shown_too(rig):
    await rig.start()
    asyncio.get_running_loop().call_soon(lambda: 1 / 0)

    async def codes():
        return [one["code"] for one in await troubles(rig)]

    assert await until(codes) == ["work_crashed"]
    await rig.stop_hub()
    (rig.data / "hub.log").unlink()


@pytest.mark.parametrize(
    ("spoilt", "least"),
    [
        (lambda good: good[:-4096], 270),
        (lambda good: b"X" + good[1:], 300),
        (lambda good: good[:63] + b"\0" + good[64:], 300),
    ],
    ids=["cut short", "first byte", "format number"],
)
async def test_repair_keeps_the_rows_of_a_file_whose_ends_are_damaged(tmp_path, spoilt, least):
    file = databases(DataFolder(tmp_path))[0]
    store = StateStore(file.path)
    for number in range(300):
        store.map("one", 1000).put(f"key{number}", "x" * 200)
    await store.close()
    file.path.write_bytes(bad := spoilt(file.path.read_bytes()))
    assert isinstance(integrity.check(file), database.DamagedFileError)
    assert integrity.repair(file).original.read_bytes() == bad
    store = StateStore(file.path)
    store.map("two", 1).put("new", 1)
    await store.saved()
    assert len(store.map("one", 1000)) >= least
