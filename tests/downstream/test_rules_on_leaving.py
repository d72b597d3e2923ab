"""What has waited in a queue goes by the rules of the moment when it leaves."""

import asyncio
import time

import pytest

from downstream import catchup
from hub.action import Origin
from hub.governing.operations import BOT_SWITCH
from hub.operations import OPERATOR
from hub.relay.holds import Hold
from tests.downstream.away import endings, push, reload, start_without_bots
from tests.fates import dropped
from tests.rig import group_message, private_message, until


async def switch_off(rig, chat="group:20001"):
    await rig.hub.operations.run(BOT_SWITCH, OPERATOR, bot="bot", chat=chat, on=False)


def hold(rig, chat="group:20001"):
    """As a `time` probe does."""
    held = Hold([rig.hub.relay.link("bot")], chat, max_queued=1000)
    rig.hub.relay.holds.add(held)
    return held


async def narrow_filter(rig, bot):
    await reload(rig, bot, filter="group:20002")


async def bot_off(rig, bot):
    await switch_off(rig)


async def allow_reads(rig, bot):
    await reload(rig, bot, allow=["read"])


async def confine(rig, bot):
    await reload(rig, bot, filter="group:20002", only_filtered_chats=True)


async def replace_link(rig, bot):
    await reload(rig, bot, allow=["read"], delivery="replay")


async def remove_link(rig, bot):
    await reload(rig, bot, enabled=False)


async def fabric(rig, bot):
    await reload(rig, preset="fabric")


EVENT_RULES = [(narrow_filter, "filtered"), (bot_off, "off")]


async def test_private_messages_that_were_held_do_not_pass_a_filter_saved_since(rig, transport):
    bot = rig.bot(transport=transport)
    await start_without_bots(rig)
    await push(rig, *(private_message(f"secret {n}") for n in range(5)), "wanted")
    await reload(rig, bot, filter="group:20001")
    await rig.start_bot(bot)
    await until(lambda: bot.texts)
    assert bot.texts == ["wanted"]
    assert await dropped(rig) == {f"secret {n}": "filtered" for n in range(5)}


async def test_held_events_of_a_chat_where_the_bot_was_switched_off_stay_behind(rig, transport):
    bot = rig.bot(transport=transport)
    await start_without_bots(rig)
    await push(rig, "here", group_message("there", 20002))
    await switch_off(rig)
    await rig.start_bot(bot)
    await until(lambda: bot.texts)
    assert (bot.texts, await dropped(rig)) == (["there"], {"here": "off"})


async def test_nothing_held_goes_out_under_solo(rig, transport):
    bot = rig.bot(transport=transport)
    await start_without_bots(rig)
    await push(rig, "held")
    await reload(rig, preset="solo")
    await rig.start_bot(bot)
    assert await until(lambda: dropped(rig)) == {"held": "solo"}
    assert bot.texts == []


async def test_another_bots_send_is_not_shown_once_the_preset_has_stopped_showing_them(rig):
    bot, other = rig.bot(), rig.bot("other")
    await start_without_bots(rig, preset="bridge")
    await rig.start_bot(other)
    await other.say("from the other bot")
    await until(lambda: rig.hub.relay.link("bot").queued)
    await push(rig, "from a person")
    await reload(rig, preset="relay")
    await rig.start_bot(bot)
    await until(lambda: bot.texts)
    assert (bot.texts, await dropped(rig)) == (["from a person"], {"from the other bot": "preset"})


async def test_the_filter_sees_a_held_event_as_it_came_and_not_as_it_was_rewritten(rig):
    bot = rig.bot(delivery="replay", self_id=55555)
    await start_without_bots(rig)
    await push(rig, "kept", group_message("gone", 20002))
    await reload(rig, bot, filter="account:10000 group:20001")
    await rig.start_bot(bot)
    assert await until(lambda: dropped(rig)) == {"gone": "filtered"}
    assert [(event["raw_message"], event["self_id"]) for event in await bot.received()] == [("kept", 55555)]


async def test_a_reload_that_changes_the_filter_and_reconnects_keeps_what_is_still_wanted(rig, transport):
    bot = rig.bot(transport=transport)
    await start_without_bots(rig)
    await push(rig, "gone", group_message("kept", 20002))
    await until(lambda: rig.hub.relay.link("bot").queued == 2)  # none is in a failing post
    await reload(rig, bot, filter="group:20002", token="corrected")
    await rig.start_bot(bot)
    await until(lambda: bot.texts)
    assert (bot.texts, await dropped(rig)) == (["kept"], {"gone": "filtered"})


@pytest.mark.parametrize(("tighten", "reason"), EVENT_RULES)
async def test_the_outbox_of_a_stalled_bot_goes_by_the_new_rules(rig, tighten, reason):
    bot = rig.bot()
    await rig.start()
    bot.socket.transport.pause_reading()
    while not rig.hub.relay.link("bot").queued:
        await push(rig, group_message(". " * 100_000, 20002))
    await push(rig, "here", group_message("there", 20002))
    await tighten(rig, bot)
    bot.socket.transport.resume_reading()
    await until(lambda: bot.frames and b"there" in bot.frames[-1])
    assert "here" not in bot.texts
    assert await dropped(rig) == {"here": reason}


@pytest.mark.parametrize("pace_s", [0, 1])
@pytest.mark.parametrize(("tighten", "reason"), EVENT_RULES)
async def test_what_a_probe_held_goes_by_the_new_rules(rig, transport, tighten, reason, pace_s):
    bot = rig.bot(transport=transport, catch_up_pace_s=pace_s)
    await rig.start()
    held = hold(rig)
    await push(rig, "one", "two")
    await tighten(rig, bot)
    held.release()
    await push(rig, group_message("there", 20002))
    await until(lambda: bot.texts)
    assert (bot.texts, await dropped(rig)) == (["there"], {"one": reason, "two": reason})


async def test_what_a_probe_held_reaches_the_link_that_a_reload_put_in_place(rig):
    bot = rig.bot()
    await rig.start()
    held = hold(rig)
    await push(rig, "held", group_message("own", user=10000))
    await reload(rig, bot, delivery="synthesize")
    held.release()
    await until(lambda: bot.texts)
    assert (bot.texts, await endings(rig)) == (["held"], [["sent"], ["filtered"]])


@pytest.mark.parametrize("tighten", [bot_off, allow_reads, confine, replace_link, remove_link, fabric])
@pytest.mark.parametrize("queue", ["upstream", "budget"])
async def test_a_waiting_post_goes_by_the_new_rules(rig, queue, tighten):
    bot = rig.bot(transport="ws-listen")
    qq = await rig.start(limits={"upstream_wait_s": 30}, send_budget={"per_chat": int(queue == "budget")})
    account = rig.hub.relay.accounts["upstream"]
    await bot.say("first")
    if queue == "upstream":
        await qq.socket.close()
        await until(lambda: account.upstream.state != "connected")
    await bot.send({"action": "send_group_msg", "params": {"group_id": 20001, "message": "second"}})
    await until(lambda: account.gate.pending == 1)
    await tighten(rig, bot)
    if queue == "upstream":
        qq = await rig.connect_upstream()
    else:
        await reload(rig, send_budget={})
        account.gate._spend_budget()
    await until(lambda: not account.gate.pending)
    last = [line for line in await rig.ledger("timeline") if "status" in line][-1]
    assert last["status"] == ("captured" if tighten is fabric else "refused")
    assert tighten is fabric or last["reason"].startswith("onebot-hub: not allowed")
    assert "second" not in [action["params"].get("message") for action in qq.actions]


async def test_the_hubs_own_waiting_post_is_refused_once_the_preset_is_shadow(rig):
    await rig.start_hub(limits={"upstream_wait_s": 30})
    gate = rig.hub.relay.accounts["upstream"].gate
    post = asyncio.create_task(
        gate.perform(Origin("hub", "hub"), "send_group_msg", {"group_id": 20001, "message": "hi"})
    )
    await until(lambda: gate.pending)
    await reload(rig, preset="shadow")
    qq = await rig.connect_upstream()
    status, reply = await post
    assert (status, reply.retcode, qq.actions) == ("refused", 1403, [])


async def test_bot_off_holds_for_a_post_made_after_a_restart_before_upstream_has_told_the_account(rig):
    bot = rig.bot(transport="ws-listen")
    await rig.start(limits={"upstream_wait_s": 30})
    await switch_off(rig)
    await rig.stop_hub()
    await rig.start_hub()
    await bot.start()
    posts = asyncio.gather(bot.say("off here"), bot.say("on there", 20002))
    await until(lambda: rig.hub.relay.accounts["upstream"].gate.pending == 2)
    qq = await rig.connect_upstream()
    assert [reply["retcode"] for reply in await posts] == [1403, 0]
    assert [action["params"]["message"] for action in qq.actions] == ["on there"]


@pytest.mark.parametrize(("step_s", "catch_up_s", "ending"), [(3600, 60, "sent"), (-3600, 0.2, "expired")])
async def test_a_step_of_the_wall_clock_does_not_change_when_held_events_expire(
    rig, monkeypatch, step_s, catch_up_s, ending
):
    monkeypatch.setattr(catchup, "SWEEP_S", 0.02)
    bot = rig.bot(transport="ws-listen", catch_up_s=catch_up_s)
    await start_without_bots(rig)
    await push(rig, "held")
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + step_s)
    if ending == "sent":
        await rig.start_bot(bot)
    await until(lambda: not rig.hub.relay.link("bot").queued)
    assert await endings(rig) == [[ending]]
