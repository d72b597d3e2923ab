import json

import pytest
from nonebot.adapters.onebot.v11 import Adapter
from nonebot.adapters.onebot.v11 import event as models

from hub.relay.link_rewriter import VirtualIds
from storage.state import StateStore
from tests.fates import dropped
from tests.rig import FRAMES, SELF_ID, group_message, notice, until

VAGUE = {models.Event, models.MessageEvent, models.NoticeEvent, models.NotifyEvent, models.RequestEvent}
VAGUE |= {models.MetaEvent, type(None)}


def at(qq):
    return {"type": "at", "data": {"qq": qq}}


def quote(message_id):
    return {"type": "reply", "data": {"id": str(message_id)}}


async def test_replay_readdresses_events_and_replies_and_undoes_it_in_actions(rig, transport):
    bot, plain = rig.bot(transport=transport, delivery="replay", self_id=777), rig.bot("plain")
    qq = await rig.start()
    event = group_message([at("10000"), at("30002")], raw_message="[CQ:at,qq=10000] 10000", extra={"kept": 1})
    await qq.push(event, notice("notify", sub_type="poke", user_id=777, target_id=SELF_ID))
    message, poke = await bot.received(2)
    changes = {"self_id": 777, "message": [at("777"), at("30002")], "raw_message": "[CQ:at,qq=777] 10000"}
    assert message == event | changes
    assert (poke["user_id"], poke["target_id"]) == (SELF_ID, 777)
    assert (await plain.received())[0] == event
    assert (await bot.call("get_login_info"))["data"]["user_id"] == 777
    await bot.call("get_group_member_info", group_id=20001, user_id=777)
    await bot.say("[CQ:at,qq=777]")
    assert (qq.actions[1]["params"]["user_id"], qq.actions[2]["params"]["message"]) == (
        SELF_ID,
        "[CQ:at,qq=10000]",
    )
    assert bot.lifecycles[0]["self_id"] == 777 if bot.lifecycles else bot.headers["X-Self-ID"] == "777"


@pytest.mark.parametrize(("form", "python_type"), [("array", list), ("string", str)])
async def test_synthesized_reference_frames_fit_nonebots_own_models(rig, form, python_type):
    bot = rig.bot(delivery="synthesize", message_format=form)
    qq = await rig.start()
    await qq.push(*FRAMES, group_message("end"))
    await until(lambda: "end" in bot.texts)
    for event in bot.events:
        parsed = Adapter.json_to_event(dict(event))
        assert type(parsed) not in VAGUE, event
        assert set(event) <= set(type(parsed).model_fields), event
        assert all(type(value) is int for key, value in event.items() if key.endswith("_id")), event
        if event["post_type"] == "message":
            assert type(event["message"]) is python_type
            assert event["sender"]["user_id"] == event["user_id"]
    incoming = [
        int(body["message_id"])
        for body in map(json.loads, FRAMES)
        if body.get("post_type") == "message" and body.get("message_type") in ("group", "private")
        if str(body["user_id"]) != str(body["self_id"])
    ]
    assert [event["message_id"] for event in bot.events[:-1] if event["post_type"] == "message"] == incoming


async def test_synthesize_turns_a_cq_string_into_segments_and_leaves_out_own_messages(rig):
    bot = rig.bot(delivery="synthesize", self_id=777)
    qq = await rig.start()
    await qq.push(
        group_message("own", user=SELF_ID, post_type="message_sent"),
        group_message("") | {"message": "[CQ:at,qq=10000,name=x]&#91;hi", "sender": None},
    )
    (event,) = await bot.received()
    assert event["message"] == [at("777"), {"type": "text", "data": {"text": "[hi"}}]
    assert (event["self_id"], event["sender"]["user_id"]) == (777, 30001)


async def test_what_is_too_deep_to_rewrite_costs_only_itself(rig):
    bot = rig.bot(delivery="replay", self_id=777)
    qq = await rig.start()
    deep = "[" * 600 + "]" * 600
    await qq.push(json.dumps(group_message("deep", extra="?")).replace('"?"', deep), group_message("next"))
    await until(lambda: "next" in bot.texts)
    # How deep an interpreter can go depends on its version.
    assert "deep" in bot.texts or await dropped(rig) == {"deep": "too_deep"}
    qq.answer = lambda action: json.loads(deep)
    assert (await bot.call("get_status"))["retcode"] in (0, 1500)


async def test_virtual_ids_are_mapped_both_ways(rig, transport):
    bot = rig.bot(transport=transport, virtualize_message_id=True)
    qq = await rig.start()
    qq.answer = lambda action: {"message_id": -700}
    await qq.push(
        group_message("first", message_id=-500),
        group_message([quote(-500)], message_id=-600),
        notice("group_recall", group_id=20001, message_id=-500),
    )
    events = await bot.received(3)
    assert ([event["message_id"] for event in events], events[1]["message"]) == ([1, 2, 1], [quote(1)])
    assert (await bot.say("[CQ:reply,id=2]hi"))["data"] == {"message_id": 3}
    await bot.call("delete_msg", message_id=3)
    await bot.call(".handle_quick_operation", context=events[0], operation={"delete": True})
    await bot.call("get_group_msg_history", message_seq=1)
    await bot.call("get_group_msg_history", message_seq=4711)
    assert (await bot.call("delete_msg", message_id=99))["retcode"] == 1400
    assert [action["params"] for action in qq.actions] == [
        {"group_id": 20001, "message": "[CQ:reply,id=-600]hi"},
        {"message_id": -700},
        {"message_id": -500},
        {"message_seq": -500},
        {"message_seq": 4711},
    ]


async def test_virtual_ids_outlive_a_restart_and_are_not_given_out_again(rig):
    bot = rig.bot(transport="http", virtualize_message_id=True)
    qq = await rig.start()
    await qq.push(group_message("old", message_id=-500))
    (old,) = await bot.received()
    await rig.stop_hub()
    await rig.start_hub()
    qq = await rig.connect_upstream()
    await qq.push(group_message("new", message_id=-600))
    assert (await bot.received(2))[1]["message_id"] > old["message_id"]
    await bot.call("delete_msg", message_id=old["message_id"])
    assert qq.actions[0]["params"] == {"message_id": -500}


async def test_the_oldest_virtual_id_is_forgotten_and_not_reused():
    ids = VirtualIds(StateStore(None).map("ids", capacity=2))
    assert [ids.virtual(real) for real in "abaca"] == ["1", "2", "1", "3", "4"]
    assert ("1" in ids, ids.real("4")) == (False, "a")
