"""Reminders, spending and runs, in a real process that is killed or has a full disk."""

import signal

import aiohttp
import psutil
import pytest
from websockets.asyncio.client import connect

from storage.folder import DataFolder
from storage.journal import Journal
from tests.agent.reminders.reminding import no_task_left, remind, task_has
from tests.rig import SELF_ID, until
from tests.rig.agent import QUICK, Scene
from tests.rig.hub import ADMIN_TOKEN
from tests.rig.model import hangs
from tests.rig.peers import Implementation
from tests.rig.processes import HubProcess


class Apart(Scene):
    """A scene whose hub is a process of its own."""

    async def start(self, **agent):
        self.hub = HubProcess(self.rig.folder, self.rig.document | {"agent": QUICK | agent})
        self.rig.cleanup.push_async_callback(self.hub.stop)
        await self.restart()

    async def restart(self):
        """With kill -9, if it still runs."""
        await self.hub.restart()
        socket = await connect(
            self.rig.document["upstream"][0]["url"], additional_headers={"X-Self-ID": SELF_ID}
        )
        self.rig.cleanup.push_async_callback(socket.close)
        self.rig.qq = Implementation(socket)
        await self.hub.prints("connected as account")

    async def operate(self, name, /, **arguments):
        url, token = f"{self.rig.document['admin']['url']}/api/v1/{name}", f"Bearer {ADMIN_TOKEN}"
        async with aiohttp.request("POST", url, json=arguments, headers={"Authorization": token}) as answer:
            assert answer.ok, await answer.text()
            return await answer.json()

    async def add(self, when="after:0"):
        await self.operate("task_add", chat="group:20001", when=when, prompt="喝水")


@pytest.fixture
async def apart(rig):
    scene = await Apart(rig).prepare()
    await scene.start()
    scene.model.respond = remind
    return scene


async def test_a_kill_repeats_a_run_but_never_a_send_and_loses_no_spending(apart):
    apart.model.script(hangs())
    await apart.add()
    await until(lambda: apart.model.hanging)
    apart.model.script(writing := hangs(remind(apart.model.requests[0])))
    await apart.restart()
    apart.rig.qq.ignored.add("send_group_msg")
    killed = (await apart.operate("usage"))["total"]
    assert killed["calls"] == 1 and killed["tokens"] > 500

    writing.release()
    await until(lambda: apart.posts == ["该喝水了"])
    await apart.restart()
    await no_task_left(apart)
    await apart.hub.prints("may have been posted")
    assert apart.posts == [] and len(apart.model.requests) == 2
    total = (await apart.operate("usage"))["total"]
    assert total["calls"] == 2 and total["output"] > 0  # the second as the provider counted it
    assert [run["state"] for run in (await apart.operate("runs"))["items"]] == ["interrupted"] * 2
    await apart.hub.stop()
    stored = Journal(DataFolder(apart.rig.data).runs_file)
    assert [run["state"] for run in await stored.summaries(None, None, 9)] == ["interrupted"] * 2
    await stored.close()


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs a limit on file sizes")
async def test_one_that_falls_due_on_a_full_disk_is_posted_once_after_the_restart(apart):
    apart.model.script(
        hangs()
    )  # holds the chat, so that the reminder cannot be posted before the disk is full
    await apart.address()
    await until(lambda: apart.model.hanging)
    await apart.add("after:1")
    relay = psutil.Process(apart.hub.popen.pid)
    for process in (relay, *relay.children()):
        process.rlimit(psutil.RLIMIT_FSIZE, (0, process.rlimit(psutil.RLIMIT_FSIZE)[1]))
    await apart.operate("cancel", id=(await apart.operate("runs"))["items"][0]["id"])
    await task_has(apart, state="due", last_result="the hub cannot save its state")
    apart.hub.popen.send_signal(signal.SIGTERM)
    await apart.hub.ended()
    assert apart.posts == []
    await apart.restart()
    await no_task_left(apart)
    assert apart.posts == ["该喝水了"]
