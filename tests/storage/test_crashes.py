"""The hub as a process, when its disk or its life is taken away."""

import json
import os
from pathlib import Path

import psutil
import pytest
from websockets.asyncio.client import connect

from onebot_hub.loading import ConfigError
from tests.rig import SELF_ID, Rig, group_message, until
from tests.rig.peers import Implementation
from tests.rig.processes import HubProcess


async def relay_one(rig, bot, text):
    headers = {"X-Self-ID": str(SELF_ID)}
    async with connect(rig.document["upstream"][0]["url"], additional_headers=headers) as socket:
        await Implementation(socket).push(group_message(text))
        await until(lambda: text in bot.texts)


def raw_bytes(rig):
    return b"".join(file.read_bytes() for file in sorted((rig.data / "raw").glob("*.jsonl")))


async def test_after_being_killed_in_mid_line_the_hub_starts_and_numbers_on(rig):
    bot = rig.bot()
    await bot.start()
    rig.cleanup.push_async_callback(bot.stop)
    async with HubProcess(rig.folder, rig.document) as hub:
        await relay_one(rig, bot, "before the crash")
        await until(lambda: b"before the crash" in raw_bytes(rig))
        await hub.stop()
        torn = '{"v":1,"seq":999,"text":"签'.encode()[:-1]
        with max((rig.data / "raw").iterdir()).open("ab") as file:
            file.write(torn)
        await hub.start()
        await relay_one(rig, bot, "after the crash")
        await until(lambda: b"after the crash" in raw_bytes(rig))
    lines = raw_bytes(rig).split(b"\n")[:-1]
    seqs = [json.loads(line)["seq"] for line in lines if not line.endswith(torn)]
    assert len(seqs) == len(lines) - 1 and seqs == sorted(set(seqs))


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs a limit on file sizes")
async def test_a_write_that_only_half_fits_leaves_no_torn_line(rig):
    bot = rig.bot()
    await bot.start()
    rig.cleanup.push_async_callback(bot.stop)
    async with HubProcess(rig.folder, rig.document) as hub:
        process = psutil.Process(hub.popen.pid)
        soft, hard = process.rlimit(psutil.RLIMIT_FSIZE)
        process.rlimit(psutil.RLIMIT_FSIZE, (50_000, hard))
        await relay_one(rig, bot, "长 " * 10_000)
        await hub.prints("cannot write the raw ledger")
        process.rlimit(psutil.RLIMIT_FSIZE, (soft, hard))
        await hub.prints("the raw ledger is written again")
    kinds = [json.loads(line)["kind"] for line in raw_bytes(rig).split(b"\n")[:-1]]
    assert (kinds.count("gap"), kinds.count("message.group")) == (1, 0)


async def test_a_hub_whose_folder_cannot_be_made_relays_all_the_same(rig, monkeypatch, caplog):
    def refuse(*arguments, **options):
        raise OSError(30, "Read-only file system")

    bot = rig.bot(virtualize_message_id=True)
    monkeypatch.setattr(Path, "mkdir", refuse)
    qq = await rig.start()
    await qq.push(group_message("hi"))
    await bot.received()
    await rig.hub.written()
    assert rig.hub.recording.writer.problem == "Read-only file system"
    assert "relaying without recording" in caplog.text


async def test_a_second_hub_on_the_folder_is_refused_until_the_first_has_gone(rig):
    await rig.start_hub()
    second = Rig(rig.folder)
    with pytest.raises(ConfigError, match="another hub is using"):
        await second.start_hub()
    await rig.stop_hub()
    await second.start_hub()
    await second.close()
    assert os.name == "nt" or rig.data.stat().st_mode & 0o777 == 0o700
