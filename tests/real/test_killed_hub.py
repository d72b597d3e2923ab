import contextlib
import sqlite3

from websockets.asyncio.client import connect

from tests.rig import SELF_ID, group_message, until
from tests.rig.peers import Implementation
from tests.rig.processes import HubProcess, NoneBot
from tests.rig.qq_history import QQHistory


def has_saved_its_mark(rig):
    with contextlib.suppress(sqlite3.Error):
        address = f"{(rig.data / 'state.sqlite').as_uri()}?mode=ro"
        with contextlib.closing(sqlite3.connect(address, uri=True)) as db:
            return db.execute("SELECT 1 FROM kept WHERE space = 'backfill'").fetchone()
    return None


async def test_nonebot_answers_once_each_command_typed_around_a_kill_of_the_hub(rig):
    bot, history = rig.add(NoneBot(rig.folder), catch_up_pace_s=0.05), QQHistory()
    await bot.start()
    rig.cleanup.push_async_callback(bot.stop)

    def dial():
        return connect(rig.document["upstream"][0]["url"], additional_headers={"X-Self-ID": str(SELF_ID)})

    async with HubProcess(rig.folder, rig.document) as hub:
        async with dial() as socket:
            qq = Implementation(socket, history)
            await until(lambda: has_saved_its_mark(rig))
            await qq.push(*history.add(group_message("/ping", user=30001)))
            await qq.asked()
            await until(lambda: any(b"pong" in file.read_bytes() for file in rig.data.glob("timeline/*")))
            await hub.stop()
        history.add(group_message("/ping", user=30002), group_message("/ping", user=30003))
        await hub.start()
        async with dial() as socket:
            qq = Implementation(socket, history)
            await qq.asked(2)
            await qq.push(group_message("/ping", user=30004))
            assert [action["params"]["user_id"] for action in await qq.asked(3)] == [30002, 30003, 30004]
