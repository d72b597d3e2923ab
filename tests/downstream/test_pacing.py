"""Held events go out one by one, over every transport. The times themselves are in test_schedule.py."""

import asyncio
import time
from types import SimpleNamespace

import pytest

from downstream import http_post, pacing
from downstream.outbox import Outbox
from hub.relay.batch import Batch
from hub.relay.holds import Hold
from tests.downstream.away import endings, push, reload, start_without_bots
from tests.observe.asking import ask, items
from tests.onebot_hub.tui.driving import inspecting
from tests.rig import group_message, until

GAP_S = 0.03
COMMANDS = [f"/roll {n}" for n in range(12)]


@pytest.fixture(autouse=True)
def patience_with_a_busy_machine(monkeypatch):
    monkeypatch.setattr(http_post, "PATIENCE_S", 60)
    monkeypatch.setattr(http_post, "HAND_OVER_S", 60)


@pytest.fixture
def pacer_clock(monkeypatch):
    """The pacer's own clock, which stands still at `now`."""
    clock = SimpleNamespace(now=time.monotonic(), monotonic=lambda: clock.now)
    monkeypatch.setattr(pacing, "time", clock)
    return clock


def answer_commands(rig, bot):
    """Make the bot repeat each command that it gets, without waiting for the reply to the last."""

    async def work():
        seen, posts = 0, []
        try:
            while True:
                texts = await until(lambda: bot.texts[seen:], timeout=60)  # noqa: B023
                seen += len(texts)
                posts += [asyncio.create_task(bot.say(text)) for text in texts if text.startswith("/")]
        finally:
            for post in posts:
                post.cancel()

    rig.cleanup.callback(asyncio.create_task(work()).cancel)


def watch_posts(rig):
    """The monotonic time at which each action goes upstream."""
    ticks = []
    rig.hub.stream.subscribe(
        lambda records: ticks.extend(one.tick for one in records if getattr(one, "kind", "") == "action")
    )
    return ticks


async def assert_spread(rig, ticks, began, commands=COMMANDS):
    posts = await rig.qq.asked(len(commands))
    assert sorted(post["params"]["message"] for post in posts) == sorted(commands)
    await until(lambda: len(ticks) == len(commands))
    # Not from the first answer, which a busy machine can delay until all the others are due.
    assert ticks[-1] - began > 0.5 * GAP_S * (len(commands) - 1)


async def test_the_answers_to_a_backlog_are_spread_out_and_live_events_follow_it(rig, transport):
    bot = rig.bot(transport=transport, catch_up_pace_s=GAP_S)
    await start_without_bots(rig)
    await push(rig, *COMMANDS)
    ticks = watch_posts(rig)
    answer_commands(rig, bot)
    await rig.start_bot(bot)
    await push(rig, "live")
    await assert_spread(rig, ticks, began=rig.hub.relay.link("bot").since_tick)
    await until(lambda: "live" in bot.texts)
    assert bot.texts == [*COMMANDS, "live"]
    await until(lambda: rig.hub.relay.link("bot").sent == len(COMMANDS) + 1)
    assert {tuple(ending) for ending in await endings(rig)} == {("sent",)}


async def test_the_answers_to_what_a_probe_held_are_spread_out(rig, transport):
    bot = rig.bot(transport=transport, catch_up_pace_s=GAP_S)
    await rig.start()
    hold = Hold([rig.hub.relay.link("bot")], "group:20001", max_queued=100)
    rig.hub.relay.holds.add(hold)
    await push(rig, *COMMANDS)
    ticks = watch_posts(rig)
    answer_commands(rig, bot)
    began = time.monotonic()
    hold.release()
    await assert_spread(rig, ticks, began)
    assert bot.texts == COMMANDS


@pytest.mark.parametrize("transport", ["ws-dial", "ws-listen"])
async def test_after_a_backlog_of_chatter_the_link_is_direct_again(rig, transport):
    bot = rig.bot(transport=transport, catch_up_pace_s=0.01)
    await start_without_bots(rig)
    chatter = [f"chatter {n}" for n in range(1023)]
    await push(rig, *chatter)
    await rig.start_bot(bot)
    await bot.received(len(chatter))
    await push(rig, "live")
    await bot.received(len(chatter) + 1)
    assert bot.texts == [*chatter, "live"]
    assert [line["to"] for line in await rig.ledger("raw") if "to" in line][-1] == {"sent": ["bot"]}


async def test_a_bots_answers_to_plain_words_slow_the_rest_down(rig, transport, pacer_clock, pass_time):
    bot = rig.bot(transport=transport, catch_up_pace_s=20)
    await start_without_bots(rig)
    await push(rig, *["签到"] * 12)
    await rig.start_bot(bot)
    await bot.received(1)
    await bot.say("签到成功")
    for seconds, given in ((2, 1), (20, 2)):  # five of chatter's gaps, then one of a command's
        pacer_clock.now += seconds
        pass_time(seconds)
        await bot.call("get_status")  # by its answer, the pacer's timer has fired
        await bot.received(given)
        assert (len(bot.texts), rig.hub.relay.link("bot").queued) == (given, 12 - given)


async def test_with_a_pace_of_0_the_backlog_and_its_answers_go_at_once(rig):
    bot = rig.bot(catch_up_pace_s=0)
    await start_without_bots(rig)
    await push(rig, *COMMANDS)
    await rig.start_bot(bot)
    await bot.received(len(COMMANDS))
    await asyncio.gather(*map(bot.say, COMMANDS))
    notes = [line for line in await rig.ledger("raw") if line["kind"] == "note.caught_up"]
    assert [len(note["seqs"]) for note in notes] == [len(COMMANDS)]


async def stuck_in_catch_up(rig, bot, **keys):
    """The bot has the first command, and the next is 20 s away."""
    for table in bot.links:
        table["catch_up_pace_s"] = 20
    await start_without_bots(rig, **keys)
    await push(rig, *COMMANDS)
    await rig.start_bot(bot)
    await until(lambda: bot.texts and rig.hub.relay.link("bot").sent)
    assert bot.texts == COMMANDS[:1] and rig.hub.relay.link("bot").is_catching_up


async def test_a_bots_actions_neither_wait_nor_change_places_while_it_catches_up(rig):
    bot = rig.bot()
    await stuck_in_catch_up(rig, bot)
    asked = [*["send_group_msg"] * 20, "set_group_leave"]
    for number, action in enumerate(asked):
        await bot.send({"action": action, "params": {"group_id": 20001, "message": str(number)}})
    got = [(one["action"], int(one["params"]["message"])) for one in await rig.qq.asked(len(asked))]
    assert got == [(action, number) for number, action in enumerate(asked)]
    assert bot.texts == COMMANDS[:1]


async def test_health_tells_of_a_catch_up_without_calling_it_trouble(rig, transport, pacer_clock):
    bot = rig.bot(transport=transport)
    await stuck_in_catch_up(rig, bot)
    text = "catching up: 11 events wait their turn (catch_up_pace_s)"
    status = await ask(rig, "status")
    assert status["health"]["level"] == "ok" and status["links"][0]["catching_up"]
    assert [note["text"] for note in status["health"]["notes"]] == [text]
    assert ("ok", text) in [(one["level"], one["text"]) for one in await items(rig, "doctor")]
    if transport == "ws-dial":
        async with inspecting(rig, (200, 40)) as ui:
            await ui.press("1")
            await ui.sees("正在补发：还有 11 个事件在排队（catch_up_pace_s）")
    await reload(rig, bot, catch_up_pace_s=0)
    await push(rig, "live")
    await bot.received(len(COMMANDS) + 1)
    assert (await ask(rig, "status"))["health"]["notes"] == []


async def test_a_live_event_waits_ten_gaps_at_most(rig, transport, pass_time):
    bot = rig.bot(transport=transport)
    await stuck_in_catch_up(rig, bot)
    await push(rig, "live")
    pass_time(10 * 20)
    await push(rig, "later")
    await bot.received(len(COMMANDS) + 2)
    assert bot.texts == [*COMMANDS, "live", "later"]


async def test_a_stopping_hub_hands_over_what_is_left_and_posts_no_answer(rig, transport):
    bot = rig.bot(transport=transport)
    await stuck_in_catch_up(rig, bot)
    hold = Hold([rig.hub.relay.link("bot")], "group:20002", max_queued=100)
    rig.hub.relay.holds.add(hold)
    await push(rig, "live", group_message("held by a probe", 20002))
    await rig.stop_hub()
    await until(lambda: len(bot.texts) == len(COMMANDS) + 2)
    assert bot.texts == [*COMMANDS, "live", "held by a probe"]
    assert await endings(rig) == [["sent"]] * (len(COMMANDS) + 2)


async def test_a_link_that_is_removed_is_given_no_burst(rig, transport):
    bot = rig.bot(transport=transport)
    await stuck_in_catch_up(rig, bot)
    await reload(rig, bot, enabled=False)
    assert bot.texts == COMMANDS[:1]
    assert await endings(rig) == [["sent"]] + [["closed"]] * (len(COMMANDS) - 1)


@pytest.mark.parametrize("transport", ["ws-dial", "http"])
async def test_a_reload_that_reconnects_in_the_middle_loses_and_repeats_nothing(rig, transport, pass_time):
    bot = rig.bot(transport=transport, catch_up_s=15)
    await stuck_in_catch_up(rig, bot)
    pass_time(16)
    await reload(rig, bot, token="another", catch_up_pace_s=0.01)
    await bot.received(len(COMMANDS))
    assert bot.texts == COMMANDS


async def test_time_spent_in_pacing_is_not_time_away(rig, transport, pass_time):
    bot = rig.bot(transport=transport, catch_up_s=15)
    await stuck_in_catch_up(rig, bot)
    pass_time(16)
    await bot.stop()
    pass_time(5)
    await push(rig, "live")  # an http-post link learns only from a post that its bot has gone
    await until(lambda: rig.hub.relay.link("bot").state != "connected")
    await reload(rig, bot, catch_up_pace_s=0.01)
    await rig.start_bot(bot)
    await until(lambda: COMMANDS[-1] in bot.texts)
    assert "expired" not in rig.hub.relay.link("bot").dropped


def test_a_bot_that_keeps_crashing_does_not_keep_events_young(pass_time):
    outbox = Outbox()
    outbox.put(Batch(time.monotonic(), [1], [b"{}"]))
    for away_s, gone in ((50, []), (50, []), (20, [1])):
        pass_time(away_s)
        assert outbox.expire(60) == gone
        pass_time(30)
        outbox.renew(paced_s=30)


async def test_pacing_gives_way_before_the_outbox_would_overflow(rig):
    bot = rig.bot()
    await stuck_in_catch_up(rig, bot, limits={"outbox_mib": 0.1})
    live = [f"{n} {'x' * 1000}" for n in range(100)]
    for text in live:
        await push(rig, text)
    await until(lambda: len(bot.frames) + rig.hub.relay.link("bot").queued == len(COMMANDS) + len(live))
    assert len(bot.texts) > 50 and bot.texts == [*COMMANDS, *live][: len(bot.texts)]
    assert not rig.hub.relay.link("bot").dropped
