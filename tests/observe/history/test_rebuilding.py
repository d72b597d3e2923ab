import random
import sqlite3
import sys
from contextlib import closing

import pytest

from observe.admin.client import Client, HubDownError
from observe.history.operations import HistoryOperations
from storage.folder import DataFolder
from tests.observe.asking import arrive, ask, items, texts
from tests.observe.recording import Recording
from tests.rig import group_message
from tests.rig.hub import ADMIN_TOKEN


def delete(file):
    file.unlink()


def overwrite(file):
    file.write_bytes(b"not a database" * 1000)


def spoil_a_table(file):
    """Damage a table. The header and the list of files stay sound, so only a query can notice."""
    with closing(sqlite3.connect(file)) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'turns'").fetchone()
        (size,) = db.execute("PRAGMA page_size").fetchone()
    with file.open("r+b") as index:
        index.seek((page - 1) * size)
        index.write(b"\xff" * size)


def age(file):
    with closing(sqlite3.connect(file)) as db:
        db.executescript("DROP TABLE turns; PRAGMA user_version = 1")


@pytest.fixture
async def recorded(rig):
    bot = rig.bot()
    await rig.start()
    await arrive(rig, group_message("签到"))
    await bot.say("好")
    return await items(rig, "turns", filter="签")


@pytest.mark.parametrize("harm", [delete, overwrite, spoil_a_table, age])
@pytest.mark.parametrize("restarts", [False, True])
async def test_a_lost_or_damaged_index_is_built_again(rig, recorded, harm, restarts):
    await rig.stop_hub()
    harm(rig.data / "index.sqlite")
    if restarts:
        await rig.start_hub()
    async with Client(rig.hub.admin_url, ADMIN_TOKEN, DataFolder(rig.data)) as client:
        page = await (ask(rig, "turns", filter="签") if restarts else client.call("turns", filter="签"))
    assert page["items"] == recorded and recorded[0]["responses"]


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be deleted there")
async def test_the_index_may_be_deleted_under_a_running_hub(rig, recorded):
    (rig.data / "index.sqlite").unlink()
    await arrive(rig, group_message("后来"))
    assert await texts(rig) == ["签到", "好", "后来"]


async def test_a_query_that_read_an_index_being_built_again_reads_once_more(rig, recorded):
    operations = rig.hub.addons["commands"].ctx.part(HistoryOperations)
    operations._patience_s = 60
    history, answers = rig.hub.recording.history, iter(["from the empty file", "whole"])

    def read():
        if (answer := next(answers)) != "whole":
            history.index.discard().result(60)
        return answer

    assert await operations.read(read) == ("whole", True)


async def test_a_stopped_hub_answers_history_but_not_status(rig, recorded):
    await arrive(rig, group_message("最后一句"))
    await rig.stop_hub()
    async with Client(rig.hub.admin_url, ADMIN_TOKEN, DataFolder(rig.data)) as client:
        assert (await client.call("timeline"))["items"][-1]["text"] == "最后一句"
        for name in ("turns", "raw", "capture", "chats", "export"):
            assert (await client.call(name))["items"]
        assert (await client.call("stats"))["messages"] == 2
        with pytest.raises(HubDownError, match="onebot-hub run"):
            await client.call("status")


async def test_deleted_ledgers_leave_no_trace_in_the_index(rig, recorded):
    await rig.stop_hub()
    for file in rig.data.glob("*/*.jsonl"):
        file.unlink()
    await rig.start_hub()
    assert await items(rig, "chats") == [] == await items(rig, "timeline")
    with rig.hub.recording.history.reading() as db:
        assert (
            db.execute("SELECT rowid FROM search WHERE search MATCH '签 OR chat* OR user*'").fetchall() == []
        )


@pytest.mark.parametrize("kept", [0, 3])
def test_the_index_shrinks_with_the_days_that_are_deleted(tmp_path, kept):
    dice = random.Random(1)
    with Recording(tmp_path) as recording:

        def size():
            recording.indexed()
            with recording.history.reading() as db:
                return db.execute("PRAGMA page_count").fetchone()[0] * 4096

        empty = size()
        for _ in range(6):
            recording.now += 86400
            for _ in range(200):
                recording.hear("签到" + "".join(chr(0x4E00 + dice.randrange(500)) for _ in range(60)))
        full = size()
        for ledger in (recording.folder.timeline, recording.folder.turns):
            for day in ledger.days()[: 6 - kept]:
                ledger.file(day).unlink()
        assert size() - empty <= (full - empty) * (kept / 6 + 0.08)
        assert sum(file.stat().st_size for file in tmp_path.glob("index.sqlite*")) <= size() + 65536
        assert len(recording.items("timeline", "签到")) == 200 * kept
