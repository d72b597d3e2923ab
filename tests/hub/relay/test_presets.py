import pytest
from nonebot.adapters.onebot.v11 import Adapter, GroupMessageEvent

from hub.action import Origin
from hub.rules.crosstalk import ANSWER_WITHIN_S, MAX_CHAIN, MAX_HOPS, LoopBreaker
from tests.fates import fates, outcomes, taken_in
from tests.rig import SELF_ID, group_message, until


async def settle(rig, *bots):
    """Whatever was on its way to these bots has arrived, and `texts` ends with "end"."""
    await rig.qq.push(group_message("end", 29999))
    await until(lambda: all("end" in bot.texts for bot in bots))


async def test_under_relay_bots_do_not_see_each_other(rig):
    one, two = rig.bot("one"), rig.bot("two")
    await rig.start()
    await one.say("hello")
    await settle(rig, two)
    assert two.texts == ["end"]


async def test_under_solo_bots_get_no_events(rig):
    bot = rig.bot()
    qq = await rig.start(preset="solo")
    await qq.push(group_message("hi"))
    await until(lambda: taken_in(rig))
    assert (await bot.call("get_status"))["retcode"] == 0
    assert (bot.frames, await fates(rig)) == ([], [{"solo": ["bot"]}])


async def test_under_shadow_bots_speak_and_the_hub_does_not(rig):
    bot = rig.bot()
    qq = await rig.start(preset="shadow")
    await settle(rig, bot)
    gate, hub = rig.hub.relay.accounts["upstream"].gate, Origin("hub", "hub")
    assert (await gate.call(hub, "send_group_msg", {"group_id": 20001, "message": "x"}))["retcode"] == 1403
    assert (await gate.call(hub, "get_status", {}))["retcode"] == 0
    await bot.say("mine")
    assert [action["params"].get("message") for action in qq.actions] == [None, "mine"]


async def test_under_bridge_a_send_goes_to_qq_and_to_the_other_bots(rig, transport):
    one, two = rig.bot("one", transport), rig.bot("two", transport)
    qq = await rig.start(preset="bridge")
    sent = await one.say("hello")
    await settle(rig, one, two)
    assert (len(qq.actions), one.texts, two.texts) == (1, ["end"], ["hello", "end"])
    shown = Adapter.json_to_event(two.events[0])
    assert type(shown) is GroupMessageEvent
    assert (shown.message_id, shown.group_id) == (sent["data"]["message_id"], 20001)
    assert (shown.user_id, shown.sender.nickname) == (SELF_ID, "one")


async def test_under_bridge_a_send_that_failed_is_not_shown(rig):
    one, two = rig.bot("one"), rig.bot("two")
    qq = await rig.start(preset="bridge")
    qq.answer = None
    await one.send({"action": "send_group_msg", "params": {"group_id": 20001, "message": "x"}})
    await qq.reply((await qq.asked())[0], status="failed", retcode=1200)
    await settle(rig, two)
    assert two.texts == ["end"]


async def test_under_fabric_a_send_reaches_only_bots_and_its_id_resolves_after_a_restart(rig):
    one, two = rig.bot("one", "http"), rig.bot("two", "http")
    qq = await rig.start(preset="fabric")
    made_up = (await one.say("hello"))["data"]["message_id"]
    await one.call("group_poke", group_id=20001, user_id=30001)
    await settle(rig, one, two)
    assert (qq.actions, one.texts, two.events[0]["message_id"]) == ([], ["end"], made_up)
    assert await outcomes(rig) == [("captured", 0)] * 2
    await rig.stop_hub()
    await rig.start_hub()
    qq = await rig.connect_upstream()
    assert (await two.call("get_msg", message_id=str(made_up)))["data"] == two.events[0]
    assert (await one.call("delete_msg", message_id=made_up))["retcode"] == 0
    await two.call("get_msg", message_id=5)
    assert [action["params"] for action in qq.actions] == [{"message_id": 5}]


@pytest.mark.parametrize("preset", ["bridge", "fabric"])
async def test_a_large_picture_is_shown_as_words_so_that_no_bot_hangs_up(rig, preset):
    one, two = rig.bot("one"), rig.bot("two")
    await rig.start(preset=preset)
    await one.say(f"look[CQ:image,file=base64://{'A' * 600_000}]")
    await two.received()
    assert [item["data"]["text"] for item in two.events[0]["message"]] == ["look", "[图片]"]


@pytest.mark.parametrize("preset", ["bridge", "fabric"])
async def test_two_bots_that_answer_each_other_are_stopped(rig, preset):
    bots = [rig.bot("one", "http"), rig.bot("two", "http")]
    for bot in bots:
        bot.quick = lambda event: event["group_id"] == 20001 and {"reply": "no, you"}
    await rig.start(preset=preset)
    await bots[0].say("you")
    await rig.logs("bots keep answering each other in group:20001")
    await settle(rig, *bots)
    assert sum(len(bot.texts) - 1 for bot in bots) == MAX_HOPS
    assert [line["reason"] for line in await rig.ledger("raw") if line["kind"] == "note.not_shown"] == [
        "loop"
    ]


def tripped():
    breaker = LoopBreaker()
    shown = [breaker.may_show("group:1", "ab"[n % 2], 0) for n in range(MAX_HOPS + 1)]
    assert shown == [True] * MAX_HOPS + [False]
    return breaker


def test_a_broken_loop_ends_with_a_person_or_with_time_and_spares_other_chats():
    assert tripped().may_show("group:2", "a", 0)
    assert tripped().may_show("group:1", "a", ANSWER_WITHIN_S)
    breaker = tripped()
    breaker.person_spoke("group:1")
    assert breaker.may_show("group:1", "b", 1)


def test_one_bot_may_go_on_alone_but_chatter_does_not_keep_a_loop_alive():
    breaker = LoopBreaker()
    assert all(breaker.may_show("group:1", "a", n) for n in range(200))
    shown = 0
    for n in range(200):
        breaker.person_spoke("group:2")
        shown += breaker.may_show("group:2", "ab"[n % 2], 0)
    assert shown == MAX_CHAIN
