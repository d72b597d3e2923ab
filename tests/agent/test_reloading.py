"""A reload takes rights away at once, however long an ability takes to stop."""

import asyncio

from agent.abilities.read_url.addon import ReadUrl
from tests.rig.agent import SUPERUSER


async def test_a_slow_stop_delays_neither_a_lost_right_nor_a_lost_tool(scene, monkeypatch):
    stopping, may_stop = asyncio.Event(), asyncio.Event()

    async def stop(self):
        stopping.set()
        await may_stop.wait()

    monkeypatch.setattr(ReadUrl, "stop", stop)
    document = scene.rig.document
    document["read_url"], document["stickers"] = {"enabled": True}, {"enabled": True}
    await scene.start(groups=[20001, 20002], privates=[SUPERUSER])
    agent = scene.rig.worker.host["agent"]
    private = agent.chats.get("10000", f"private:{SUPERUSER}")
    assert private.is_trusted and "onebot_memes" in agent.toolbox.tools(private)

    document["read_url"], document["stickers"], document["commands"] = {}, {}, {"superusers": []}
    reloading = asyncio.create_task(scene.reconfigure(groups=[20001]))
    await stopping.wait()
    try:
        assert not private.is_trusted and agent.chats.get("10000", "group:20002") is None
        assert "onebot_memes" not in agent.toolbox.tools(private)
    finally:
        may_stop.set()
        await reloading
