"""`time` isolation: the real link, in a real chat."""

import asyncio

import pytest

from hub.operations import OperationError
from probes import pacing
from tests.probes.helpers import BRIEF, SEVERAL, add_bot, ask, begin, posted, probe, texts
from tests.rig import group_message, until

TIME = {"isolation": "time", "chat": "group:20001", "user": 30002, "bot": "bot"}
LONG_WINDOW = {"window_ms": 100_000}


@pytest.fixture
def no_patience(monkeypatch):
    """As if every earlier message were long past."""
    monkeypatch.setattr(pacing, "owed_for", lambda *_: 0)
    monkeypatch.setattr(pacing, "busy_for", lambda *_: 0)


async def test_only_that_chat_and_bot_are_held_until_max_queued_and_then_come_in_order(rig, transport):
    bot, other = add_bot(rig, transport=transport), add_bot(rig, "other")
    qq = await rig.start(probe=LONG_WINDOW | {"max_queued": 3})
    running, event = await begin(rig, bot, **TIME)
    assert (event["group_id"], event["user_id"]) == (20001, 30002)
    await qq.push(group_message("1"), group_message("2"), group_message("next door", 20002))
    await other.received(3)
    await bot.received(2)
    assert bot.texts == ["/x", "next door"]

    await bot.say("probe's")
    await bot.say("next door's", 20002)
    await other.say("other's")
    assert texts(await running) == ["probe's"]
    await bot.say("late, yet within the window")

    await qq.push(group_message("3"), group_message("4"))
    await bot.received(6)
    assert bot.texts[2:] == ["1", "2", "3", "4"]
    await bot.say("real")
    assert posted(qq) == ["next door's", "other's", "real"]


async def test_held_events_come_when_the_window_ends(rig):
    bot = add_bot(rig)
    qq = await rig.start(probe={"window_ms": 1500})
    running, _ = await begin(rig, bot, **TIME, **BRIEF)
    await qq.push(group_message("1"), group_message("2"))
    await bot.received(3)
    assert bot.texts == ["/x", "1", "2"]
    assert "after the window" in (await running)["caveats"][1]
    assert [line for line in await rig.ledger("raw") if line["kind"] == "note.caught_up"]


async def test_a_window_that_is_cut_short_is_reported_and_ends_the_conversation(rig):
    bot = add_bot(rig)
    qq = await rig.start(probe=LONG_WINDOW | {"max_queued": 1})
    running, event = await begin(rig, bot, **TIME, then=["second"])
    await qq.push(group_message("real"))
    await bot.received(2)
    await bot.say(f"[CQ:reply,id={event['message_id']}]first")
    result = await running
    assert "max_queued" in result["caveats"][-1]
    assert "released" in result["bots"][0]["skipped"]
    assert (bot.texts, posted(qq)) == (["/x", "real"], [])


async def test_the_probe_waits_for_the_answer_to_a_real_command_and_holds_nothing_meanwhile(rig, monkeypatch):
    monkeypatch.setattr(pacing, "busy_for", lambda *_: 0)
    bot = add_bot(rig)
    qq = await rig.start(probe=LONG_WINDOW)
    await qq.push(real := group_message("/draw"))
    await bot.received()
    running = asyncio.create_task(probe(rig, "/x", **TIME))
    await qq.push(group_message("chatter"))
    await bot.received(2)
    await bot.say(f"[CQ:reply,id={real['message_id']}]a drawing")
    await bot.received(3)
    await bot.say("probe's")
    assert bot.texts == ["/draw", "chatter", "/x"]
    assert (texts(await running), posted(qq)) == (["probe's"], ["a drawing"])


async def test_a_bot_gets_time_to_answer_plain_talk_before_the_probe(rig):
    bot = add_bot(rig)
    qq = await rig.start(probe=LONG_WINDOW | {"max_queued": 1})
    await qq.push(group_message("早"))
    await bot.received()
    running = asyncio.create_task(probe(rig, "/x", **TIME))
    await until(lambda: rig.hub.relay.holds.watches(rig.hub.relay.link("bot")))
    await bot.say("早上好")
    await qq.push(group_message("one too many"))
    with pytest.raises(OperationError, match="had to be released"):
        await running
    assert posted(qq) == ["早上好"]


async def test_an_answer_that_points_at_an_earlier_real_message_passes_within_the_window(rig, no_patience):
    bot = add_bot(rig)
    qq = await rig.start(probe=LONG_WINDOW)
    await qq.push(real := group_message("/draw"), group_message("chatter", user=30003))
    await bot.received(2)
    running, _ = await begin(rig, bot, **TIME, **SEVERAL)
    await bot.say("[CQ:at,qq=30003]drawn by lot")
    await bot.say("[CQ:at,qq=30001]mention")
    await bot.say(f"[CQ:reply,id={real['message_id']}]quote")
    await bot.call("send_msg", group_id=20001, user_id=30001, message="as NoneBot sends")
    await bot.call(".handle_quick_operation", context=real, operation={"reply": "quick"})
    assert len(texts(await running)) == 1
    assert posted(qq) == ["mention", "quote", "as NoneBot sends", "quick"]


async def test_a_command_known_to_outlast_the_window_is_refused(rig):
    bot = add_bot(rig)
    await rig.start()
    rig.hub.recording.pairing.triggers.ensure("bot", "/draw").latencies = [12.0]
    with pytest.raises(OperationError, match=r"12000 ms.*window_ms is 8000"):
        await probe(rig, "/draw a cat", **TIME)
    assert bot.frames == []


async def test_a_probe_is_not_caught_up_on_by_a_bot_that_was_away(rig, no_patience):
    bot = add_bot(rig, transport="http")
    qq = await rig.start(probe={"window_ms": 1})
    await bot.stop()
    result = await probe(rig, "/x", **TIME)
    assert result["bots"][0]["skipped"]
    await bot.start()
    await qq.push(group_message("real"))
    await bot.received()
    assert bot.texts == ["real"]


async def test_a_stopping_hub_hands_over_what_it_held(rig):
    bot = add_bot(rig)
    qq = await rig.start(probe=LONG_WINDOW)
    await probe(rig, "/x", **TIME, **BRIEF)
    await qq.push(group_message("held"))
    await until(lambda: rig.hub.relay.accounts["upstream"].events)
    assert len((await ask(rig, "turns"))["items"]) == 2
    await rig.stop_hub()
    await bot.received(2)
    assert bot.texts == ["/x", "held"]
