"""The agent runs a bot's command under the configured isolation, and learns what was posted."""

import asyncio

import pytest

from tests.probes.helpers import add_bot, answer_with, posted
from tests.rig import group_message, until


@pytest.mark.parametrize(("configured", "used"), [("auto", "link"), ("virtual",) * 2, ("off", "virtual")])
async def test_the_configured_isolation_applies_but_never_posts(scene, configured, used):
    bot = add_bot(scene.rig)
    scene.rig.document["probe"] = {"isolation": configured, "wait_ms": 20_000, "quiet_ms": 50}
    await scene.start()
    answer_with(scene.rig, bot, {"/roll": "7"})
    result = await scene.use("invoke", {"text": "/roll"})
    assert (result["isolation"], result["answers"]) == (used, [{"bot": "bot", "text": "7"}])
    assert "posted" not in result
    assert "7" not in scene.posts


async def test_the_model_is_told_of_a_post_but_not_what_another_chat_was_sent(scene):
    bot = add_bot(scene.rig, transport="ws-listen")
    scene.rig.document["probe"] = {"wait_ms": 20_000, "quiet_ms": 50}
    await scene.start()
    using = asyncio.create_task(scene.use("invoke", {"text": "/roll"}))
    await until(lambda: "/roll" in bot.texts)
    made_up_group = bot.events[-1]["group_id"]
    await scene.rig.qq.push(group_message("早", 20009))
    await until(lambda: "早" in bot.texts)
    await bot.say("a secret", 20009)
    await bot.say("for the staff", 20008)
    await bot.say("7", made_up_group)
    result = await using
    assert result["posted"] == [
        {"bot": "bot", "action": "send_group_msg", "status": "ok", "chat": "elsewhere"}
    ]
    assert "for the staff" not in posted(scene.rig.qq)
