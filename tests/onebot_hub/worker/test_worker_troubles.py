"""A worker in a process of its own, which is killed, stopped and flooded while the relay goes on."""

import asyncio
import sys

import psutil
import pytest

from hub.operations import OperationError
from observe.history.forgetting import Forgetting
from onebot_hub.config import Config
from onebot_hub.worker import channel, supervisor
from onebot_hub.worker.process import Subprocess
from tests.agent.reminders.reminding import no_task_left, remind
from tests.rig import group_message, until
from tests.rig.agent import SUPERUSER, Scene
from tests.rig.cures import cured
from tests.rig.model import calls, hangs
from tests.rig.processes import has_ended, worker_is


@pytest.fixture
async def scene(rig, monkeypatch):
    monkeypatch.setattr(supervisor, "FIRST_RESTART_S", 3600)  # it stays down until `restart` ends the pause
    monkeypatch.setattr(supervisor, "LONGEST_RESTART_S", 3600)
    rig.new_worker, scene = Subprocess, await Scene(rig).prepare()
    scene.bot = rig.bot()
    yield scene
    if scene.bot.socket:
        assert len(scene.bot.lifecycles) == 1
        ids = [event["message_id"] for event in scene.bot.events]
        assert ids == sorted(set(ids))


async def kill(scene):
    psutil.Process((await worker_is(scene.operate, "running"))["pid"]).kill()
    await worker_is(scene.operate, "down")
    await scene.rig.logs("the worker is down")


async def restart(scene):
    await until(lambda: scene.rig.hub.worker.supervisor.process is None)
    await scene.reconfigure()
    return await worker_is(scene.operate, "running")


async def relays(scene):
    event = await scene.say("还在吗")
    await until(lambda: event in scene.bot.events)


async def test_kills_during_a_model_call_a_send_and_a_reminder_double_no_post(scene):
    await scene.start()
    scene.model.script(hangs())
    thinking = await scene.address()
    await until(lambda: scene.model.hanging)
    await kill(scene)
    async with cured(scene.rig, "worker_down"):
        with pytest.raises(OperationError, match="the worker is down") as refusal:
            await scene.operate("runs")
        assert (refusal.value.code, refusal.value.status) == ("worker_down", 503)
        unheard = await scene.address("没听到")
        await relays(scene)
        assert "没能完成" in await scene.command("/model")
        scene.rig.qq.actions.clear()
        assert (await restart(scene))["restarts"] == 1
    assert await scene.why(thinking) == "cancelled"
    await scene.rig.logs("records while it was down")

    scene.rig.qq.ignored.add("send_group_msg")
    scene.model.script(calls("onebot_reply", text="一次"))
    sending = await scene.address()
    await until(lambda: scene.posts == ["一次"])
    await kill(scene)
    await scene.rig.qq.reply(scene.rig.qq.actions[-1], {"message_id": 7})
    await restart(scene)
    assert [one["status"] for one in (await scene.turn(sending))["responses"]] == ["ok"]

    scene.model.respond = remind
    await scene.operate("task_add", chat="group:20001", when="after:0", prompt="喝水")
    await until(lambda: "该喝水了" in scene.posts)
    await kill(scene)
    await restart(scene)
    await no_task_left(scene)
    await scene.rig.logs("may have been posted")
    assert scene.posts == ["一次", "该喝水了"] and len(scene.model.requests) == 3
    assert (await scene.operate("turns", filter=f"id:{unheard['message_id']}"))["items"][0]["run"] is None


async def test_forget_fails_loudly_if_the_worker_dies_in_it_and_works_when_run_again(scene, monkeypatch):
    await scene.start()
    await scene.ask("我的秘密", calls("onebot_reply", text="好"), user=30009)
    worker, rewrite = psutil.Process((await worker_is(scene.operate, "running"))["pid"]), Forgetting.run
    with monkeypatch.context() as patch:
        patch.setattr(Forgetting, "run", lambda scan: (worker.kill(), rewrite(scan)))
        with pytest.raises(OperationError, match="run it again") as refusal:
            await scene.operate("forget", user="30009")
    assert refusal.value.code == "worker_down"
    await worker_is(scene.operate, "down")
    with pytest.raises(OperationError, match="the worker is down"):
        await scene.operate("forget", user="30009")
    await restart(scene)
    await scene.operate("forget", user="30009")
    files = [file for file in scene.rig.data.rglob("*") if file.is_file() and file.suffix != ".lock"]
    assert [file.name for file in files if "我的秘密".encode() in file.read_bytes()] == []


async def test_a_stopped_worker_is_flooded_catches_up_and_is_killed_if_it_stays_so(scene, monkeypatch):
    monkeypatch.setattr(channel, "OUTBOX_BYTES", 1000)
    monkeypatch.setattr(supervisor, "CHECK_EVERY_S", 0.1)
    monkeypatch.setattr(supervisor, "STALLED_S", 0.5)
    scene.rig.document["shell"] = {"enabled": True}
    scene.rig.document["approval"] = {"never": ["onebot_shell"]}
    await scene.start(privates=[SUPERUSER])
    worker = psutil.Process((await worker_is(scene.operate, "running"))["pid"])
    worker.suspend()
    while "too far behind" not in scene.rig.log:
        await scene.rig.qq.push(*(flood := [group_message("a" * 100_000, 20009) for _ in range(5)]))
        await until(lambda: f"{flood[-1]['message_id']}".encode() in b"".join(scene.bot.frames[-1:]))
    unheard = await scene.address("没听到")
    await relays(scene)
    async with cured(scene.rig, "worker_stalled"):
        worker.resume()
    await until(lambda: scene.rig.hub.worker.supervisor.connection._channel.has_room)
    await relays(scene)
    await scene.rig.logs("records while it was down or behind")

    sleeper = f'"{sys.executable}" -c "import time; time.sleep(300)"'
    scene.model.script(calls("onebot_shell", command=sleeper))
    await scene.address("跑一下", group=None, user=SUPERUSER)
    await until(lambda: scene.rig.hub.worker.supervisor._programs)
    children = worker.children(recursive=True)
    assert children and str(unheard["message_id"]) not in str(scene.model.requests)
    worker.suspend()
    asking = asyncio.create_task(scene.operate("runs"))
    monkeypatch.setattr(supervisor, "HUNG_S", 0.5)
    with pytest.raises(OperationError, match="may or may not have been done"):
        await asking
    await scene.rig.logs("it did not answer for")
    await until(lambda: all(map(has_ended, [worker, *children])))
    await relays(scene)


async def test_a_relay_alone_has_a_worker_only_for_as_long_as_its_operations_are_called(scene, monkeypatch):
    await scene.rig.start()
    assert (await scene.operate("status"))["worker"] == {
        "state": "off",
        "pid": None,
        "restarts": 0,
        "problem": "",
    }
    assert (await scene.operate("runs"))["items"] == []
    worker = psutil.Process((await worker_is(scene.operate, "running"))["pid"])
    monkeypatch.setattr(supervisor, "IDLE_S", 0)
    await scene.rig.hub.apply(Config.model_validate(scene.rig.document))
    await worker_is(scene.operate, "off")
    assert has_ended(worker) and "the worker is down" not in scene.rig.log
