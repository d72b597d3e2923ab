import re
import time

import pytest

from hub.i18n import translate
from hub.onebot.message import segment, text_segment
from hub.onebot.replies import ActionError
from hub.upstreams.world import World


@pytest.fixture
async def bot(rig):
    bot = rig.bot()
    await rig.start(upstream=[{"type": "sandbox"}])
    return bot


async def data(bot, action, **params):
    reply = await bot.call(action, **params)
    assert reply["status"] == "ok", reply
    return reply["data"]


async def test_a_sent_message_can_be_read_back_until_it_is_recalled(bot):
    sent = await data(bot, "send_group_msg", group_id="20001", message="好[CQ:face,id=14]")
    message = await data(bot, "get_msg", **sent)
    assert message["message"] == [text_segment("好"), segment("face", id="14")]
    assert (message["group_id"], message["sender"]["user_id"]) == (20001, 10000)
    assert {"time", "message_type", "message_id", "real_id"} < message.keys(), "NoneBot needs them"

    await data(bot, "delete_msg", **sent)
    (recall,) = await bot.received()
    assert (recall["notice_type"], recall["message_id"]) == ("group_recall", sent["message_id"])
    assert (await bot.call("get_msg", **sent))["retcode"] == 1200


async def test_what_a_person_says_reaches_the_bot_and_can_be_read_back(rig, bot):
    world = rig.hub.relay.accounts["upstream"].upstream.world
    world.say("private:30001", "30001", [text_segment("你好")], time.time())
    (event,) = await bot.received()
    assert (event["message_type"], event["sender"]["nickname"]) == ("private", "小明")
    assert (await data(bot, "get_msg", message_id=event["message_id"]))["raw_message"] == "你好"


async def test_look_ups_agree_with_each_other(bot):
    assert (await data(bot, "get_login_info"))["user_id"] == bot.lifecycles[0]["self_id"] == 10000
    groups = await data(bot, "get_group_list")
    assert [group["group_id"] for group in groups] == [20001, 20002, 20003]
    for group in groups:
        key = {"group_id": group["group_id"]}
        members = await data(bot, "get_group_member_list", **key)
        assert await data(bot, "get_group_info", **key) == group
        assert len(members) == group["member_count"]
        assert await data(bot, "get_group_member_info", **key, user_id=members[0]["user_id"]) == members[0]
    assert (await data(bot, "get_stranger_info", user_id=30002))["nickname"] == "阿狸"


async def test_a_forwarded_bundle_can_be_opened(bot):
    nodes = [segment("node", user_id="30001", nickname="小明", content="第一条")]
    sent = await data(bot, "send_group_forward_msg", group_id=20001, messages=nodes)
    (forward,) = (await data(bot, "get_msg", **sent))["message"]
    bundle = await data(bot, "get_forward_msg", id=forward["data"]["id"])
    assert [message["message"] for message in bundle["messages"]] == [[text_segment("第一条")]]


async def test_what_qq_would_not_do_fails_and_the_rest_is_refused_with_1404(bot):
    for action, params, retcode in [
        ("send_group_msg", {"group_id": 99, "message": "hi"}, 1200),
        ("send_private_msg", {"user_id": 99, "message": "hi"}, 1200),
        ("get_group_member_info", {"group_id": 20003, "user_id": 30002}, 1200),
        ("send_group_msg", {"group_id": 20001}, 1400),
        ("send_group_msg", {"user_id": 30001, "message": "hi"}, 1400),
        ("send_private_msg", {"group_id": 20001, "message": "hi"}, 1400),
        ("get_msg", {}, 1400),
        ("get_cookies", {}, 1404),
        ("set_group_kick", {"group_id": 20001, "user_id": 30001}, 1404),
    ]:
        reply = await bot.call(action, **params)
        assert (action, reply["status"], reply["retcode"]) == (action, "failed", retcode)


@pytest.mark.parametrize(
    ("chat", "user"), [("group:1", "30001"), ("group:20001", "1"), ("private:1", "1"), ("private:1", "30001")]
)
def test_why_a_person_cannot_speak_can_be_said_in_chinese(chat, user):
    with pytest.raises(ActionError) as refused:
        World("10000", print, first_id=0).say(chat, user, [text_segment("hi")], now=0)
    assert not re.search("[a-z]", translate(refused.value, "zh").replace(chat, ""))
