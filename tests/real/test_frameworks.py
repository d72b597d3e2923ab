"""Unchanged NoneBot2 and aiocqhttp processes, behind the hub. Each start is dear, so each test does much."""

import pytest

from hub.onebot.message import plain_text, segments_of
from onebot_hub.config import Config
from tests.rig import FRAMES, SELF_ID, group_message, private_message, until
from tests.rig.processes import Aiocqhttp, NoneBot

TOKEN = "a-token-that-both-share"


async def answer_to(qq, event):
    """The parameters of the next send, with its message as text."""
    seen = len(qq.actions)
    await qq.push(event)
    send = await until(lambda: next((a for a in qq.actions[seen:] if a["action"].startswith("send_")), None))
    return send["params"] | {"message": plain_text(segments_of(send["params"]["message"]))}


async def check_conversation(rig, qq):
    pong = await answer_to(qq, group_message("/ping"))
    assert (pong["group_id"], pong["message"]) == (20001, "pong")

    whoami = await answer_to(qq, private_message("/whoami"))
    assert (whoami["user_id"], whoami["message"]) == (30001, f"中转姬 {SELF_ID}")

    await rig.hub.apply(Config.model_validate(rig.document | {"limits": {"action_timeout_s": 0.05}}))
    qq.ignored.add("get_status")
    failure = await answer_to(qq, group_message("/try get_status"))
    assert failure["message"].startswith("1504 onebot-hub: timeout")


async def test_nonebot_answers_through_the_hub(rig, transport):
    bot = rig.add(NoneBot(rig.folder, transport=transport, token=TOKEN))
    qq = await rig.start()
    await check_conversation(rig, qq)

    await qq.push(*FRAMES)
    assert (await answer_to(qq, group_message("/ping", group=20009)))["group_id"] == 20009
    assert "disconnected" not in rig.log, bot.output


@pytest.mark.parametrize("transport", ["ws-dial", "http"])  # aiocqhttp never dials, so no ws-listen
async def test_aiocqhttp_answers_through_the_hub_also_by_quick_operation(rig, transport):
    rig.add(Aiocqhttp(rig.folder, transport=transport, token=TOKEN))
    qq = await rig.start()
    await check_conversation(rig, qq)

    qq.actions.clear()
    await qq.push(group_message("/quick"))
    await qq.asked(2)
    request = {"post_type": "request", "request_type": "friend", "user_id": 30002, "flag": "f1"}
    await qq.push(request | {"self_id": SELF_ID, "time": 1})
    send, ban, approve = await qq.asked(3)
    assert (send["action"], send["params"]["group_id"]) == ("send_group_msg", 20001)
    assert send["params"]["message"][0] == {"type": "at", "data": {"qq": "30001"}}
    assert plain_text(send["params"]["message"]) == " quick pong"
    assert ban["action"] == "set_group_ban"
    assert ban["params"] == {"group_id": 20001, "user_id": 30001, "duration": 60}
    assert approve["action"] == "set_friend_add_request"
    assert approve["params"] == {"flag": "f1", "approve": True, "remark": "新朋友"}


async def test_a_403_from_nonebot_names_its_three_causes_and_a_restart_with_the_right_token_heals_it(rig):
    bot = rig.add(NoneBot(rig.folder, token=TOKEN, onebot_access_token="another-token"))
    async with bot:
        await rig.start_hub()
        qq = await rig.connect_upstream()
        line = await rig.logs("HTTP 403")
        assert all(cause in line for cause in ("path", "token", "duplicate id"))

        bot.settings["onebot_access_token"] = TOKEN
        await bot.restart()
        assert (await answer_to(qq, group_message("/ping")))["message"] == "pong"
