"""What a hub does about the process before it, and about records that it could not write."""

import asyncio
import errno
import json
import signal
import time

import psutil
import pytest
from websockets.asyncio.client import connect

from onebot_hub import recording
from storage.ledger import Ledger
from storage.retention import DAY_S
from tests.observe.asking import arrive, items
from tests.rig import SELF_ID, group_message, until
from tests.rig.agent import AT_AGENT, QUICK, Scene, text
from tests.rig.model import hangs
from tests.rig.peers import Implementation
from tests.rig.processes import HubProcess


async def upstream_of(rig):
    socket = await connect(rig.document["upstream"][0]["url"], additional_headers={"X-Self-ID": str(SELF_ID)})
    rig.cleanup.push_async_callback(socket.close)
    return Implementation(socket)


def on_disk(rig, ledger):
    return b"".join(file.read_bytes() for file in sorted((rig.data / ledger).glob("*.jsonl"))).decode()


async def gaps(rig, ledger):
    return [line for line in await rig.ledger(ledger) if line.get("kind") == "gap"]


async def test_after_a_kill_nothing_stays_pending_running_or_held(rig):
    scene, bot, _ = await Scene(rig).prepare(), rig.bot(), rig.bot("away")
    rig.document["agent"] = QUICK
    scene.model.script(hangs())
    await bot.start()
    rig.cleanup.push_async_callback(bot.stop)
    async with HubProcess(rig.folder, rig.document):
        qq = await upstream_of(rig)
        qq.ignored = {"send_group_msg"}
        await until(lambda: bot.lifecycles)
        await qq.push(command := group_message("/ping"))
        await bot.received()
        quote = {"type": "reply", "data": {"id": str(command["message_id"])}}
        await bot.send({"action": "send_group_msg", "params": {"group_id": 20001, "message": [quote]}})
        await qq.push(group_message([AT_AGENT, text("在吗")], group=20002))
        await until(lambda: '"running"' in on_disk(rig, "turns") and '"pending"' in on_disk(rig, "turns"))
        await until(lambda: '"running"' in on_disk(rig, "raw"))
    last_seq = json.loads(on_disk(rig, "raw").splitlines()[-1])["seq"]

    for _ in range(2):  # the second start finds nothing more to do
        await rig.start_hub()

        async def is_closed():
            sent = await items(rig, "capture", filter="action:send_group_msg")
            return [one["status"] for one in sent] == ["unknown"]

        await until(is_closed)
        answered, interrupted = await items(rig, "turns", filter="kind:message")
        assert [response["status"] for response in answered["responses"]] == ["unknown"]
        assert interrupted["silent"]["agent"] == "cancelled"
        dropped = [one for one in await rig.ledger("raw") if one["kind"] == "note.dropped"]
        assert [(one["link"], one["reason"], one["seqs"]) for one in dropped] == [
            ("away", "interrupted", [answered["seq"], interrupted["seq"]])
        ]
        for ledger in ("raw", "timeline", "turns"):
            (gap,) = await gaps(rig, ledger)
            assert "killed" in gap["reason"] and gap["first_seq"] <= last_seq + 1 < gap["seq"]
        await rig.stop_hub()


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs a limit on file sizes")
async def test_a_stop_on_a_full_disk_leaves_a_gap_for_the_next_start_to_record(rig):
    bot = rig.bot()
    await bot.start()
    rig.cleanup.push_async_callback(bot.stop)
    async with HubProcess(rig.folder, rig.document) as hub:
        qq = await upstream_of(rig)
        await qq.push(group_message("recorded"))
        await until(lambda: "recorded" in on_disk(rig, "raw"))
        psutil.Process(hub.popen.pid).rlimit(psutil.RLIMIT_FSIZE, (0, 0))
        await qq.push(*(group_message(f"lost {number}") for number in range(50)))
        await bot.received(51)
        hub.popen.send_signal(signal.SIGTERM)
        await hub.ended()
    await rig.start_hub()
    (gap,) = await gaps(rig, "timeline")
    assert gap["count"] == 50 and "could not be written" in gap["reason"]
    assert (await gaps(rig, "raw"))[0]["count"] > 50
    assert (
        min(line["seq"] for line in await rig.ledger("raw") if line["time"] > gap["time"]) > gap["seq"] > 50
    )


@pytest.mark.parametrize("is_full_again", [False, True])
async def test_outcomes_lost_to_a_full_disk_are_closed_without_a_restart(rig, monkeypatch, is_full_again):
    def append(ledger, day, lines):
        if fault := next((words for words in unwritable if words in lines), None):
            if fault != b"{":
                unwritable.remove(fault)
            raise OSError(errno.ENOSPC, "No space left on device")
        real_append(ledger, day, lines)

    async def statuses():
        actions = await items(rig, "capture", filter="action:send_group_msg")
        turns = await items(rig, "turns", filter="kind:message")
        return [one["status"] for one in (*actions, *(one for turn in turns for one in turn["responses"]))]

    unwritable, real_append = [], Ledger.append
    monkeypatch.setattr(Ledger, "append", append)
    monkeypatch.setattr(recording, "LOOK_FOR_LOSS_S", 0.01)
    bot = rig.bot()
    qq = await rig.start()
    qq.answer = None
    await qq.push(group_message("/ping"), group_message("/slow"))
    for command in await bot.received(2):
        quote = {"type": "reply", "data": {"id": str(command["message_id"])}}
        await bot.send({"action": "send_group_msg", "params": {"group_id": 20001, "message": [quote]}})
    answered, slow = await qq.asked(2)
    assert await statuses() == ["pending"] * 4

    unwritable[:] = [b"{"]
    await qq.reply(answered, {"message_id": 1})
    await until(lambda: bot.replies)
    await rig.hub.written()
    unwritable[:] = [b"no answer was recorded"] if is_full_again else []

    async def is_closed():
        return await statuses() == ["unknown", "pending", "ok", "pending"]

    await until(is_closed)
    await qq.reply(slow, {"message_id": 2})
    await until(lambda: len(bot.replies) == 2)
    assert await statuses() == ["unknown", "ok", "ok", "ok"] and not unwritable
    assert [line["kind"] for line in await rig.ledger("timeline")].count("outcome") == 2


async def test_a_clean_restart_leaves_no_gap_and_no_hole(rig):
    for _ in range(2):
        await rig.start_hub()
        await rig.stop_hub()
    raw = await rig.ledger("raw")
    assert [line["seq"] for line in raw] == [1, 2, 3, 4, 5, 6, 7]
    assert [line["kind"] for line in raw[4:]] == ["note.started", "note.downtime", "note.stopped"]


@pytest.mark.parametrize("keeps_marker", [True, False])
async def test_numbers_never_repeat_whatever_the_clock_says(rig, monkeypatch, keeps_marker):
    real = time.time
    for run, days in enumerate((-3, -2, -1, -10, 0)):
        monkeypatch.setattr(time, "time", lambda days=days: real() + days * DAY_S)
        await rig.start()
        await arrive(rig, *(group_message(f"{run} {number}") for number in range(20)))
        await rig.stop_hub()
        for marker in () if keeps_marker else rig.data.glob("stopped-*"):
            marker.unlink()
    await rig.start_hub()
    await rig.hub.sweeper.sweep()
    seqs = [line["seq"] for line in await rig.ledger("raw")]
    assert len(seqs) == len(set(seqs)) and len(await items(rig, "timeline", limit=1000)) == 100
    assert len(await items(rig, "raw", filter="kind:message", limit=1000)) == 100


async def test_an_outcome_in_an_earlier_file_than_its_action_is_found_by_a_new_index(rig, monkeypatch):
    bot = rig.bot()
    qq = await rig.start()
    qq.answer, real = None, time.time
    await arrive(rig, group_message("today"))
    await rig.hub.written()
    monkeypatch.setattr(time, "time", lambda: real() + 3 * DAY_S)
    sending = asyncio.create_task(bot.say("hi"))
    (action,) = await qq.asked()
    await rig.hub.written()
    monkeypatch.undo()
    await qq.reply(action, {"message_id": 1})
    await sending
    await rig.stop_hub()
    for file in rig.data.glob("index.sqlite*"):
        file.unlink()
    await rig.start_hub()
    assert [one["status"] for one in await items(rig, "capture")] == ["ok"]
