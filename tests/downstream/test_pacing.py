"""Held events go out in steps, over every transport."""

import asyncio

import pytest

from downstream import http_post, pacing
from hub.relay import spacing
from probes.holds import Hold
from tests.downstream.away import endings, push, reload, start_without_bots
from tests.rig import group_message, until

GAP_S = 0.03
COMMANDS = [f"/roll {n}" for n in range(12)]


@pytest.fixture(autouse=True)
def short_steps(monkeypatch):
    monkeypatch.setattr(spacing, "GAPS_PER_SPEED", 10**6)  # or a busy machine would reach a higher speed
    monkeypatch.setattr(pacing, "STEP_S", 0.01)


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


async def assert_spread(rig, ticks, commands=COMMANDS):
    posts = await rig.qq.asked(len(commands))
    assert sorted(post["params"]["message"] for post in posts) == sorted(commands)
    await until(lambda: len(ticks) == len(commands))
    # A lower bound, which a busy machine only makes safer.
    assert ticks[-1] - ticks[0] > 0.8 * GAP_S * (len(commands) - 1)


async def test_the_answers_to_a_backlog_are_spread_out_and_live_events_follow_it(rig, transport):
    bot = rig.bot(transport=transport, catch_up_pace_s=GAP_S)
    await start_without_bots(rig)
    await push(rig, *COMMANDS)
    ticks = watch_posts(rig)
    answer_commands(rig, bot)
    await rig.start_bot(bot)
    await push(rig, "live")
    await assert_spread(rig, ticks)
    await until(lambda: "live" in bot.texts)
    assert bot.texts == [*COMMANDS, "live"]
    await until(lambda: rig.hub.relay.link("bot").sent == len(COMMANDS) + 1)
    assert {tuple(ending) for ending in await endings(rig)} == {("sent",)}


async def test_the_answers_to_what_a_probe_held_are_spread_out(rig, transport):
    bot = rig.bot(transport=transport, catch_up_pace_s=GAP_S)
    await rig.start()
    hold = Hold([rig.hub.relay.link("bot")], "group:20001", max_queued=100)
    rig.hub.relay.holds[0].add(hold)
    await push(rig, *COMMANDS)
    ticks = watch_posts(rig)
    answer_commands(rig, bot)
    hold.release()
    await assert_spread(rig, ticks)
    assert bot.texts == COMMANDS


async def test_answers_that_all_come_late_are_spread_out_too(rig, transport):
    bot = rig.bot(transport=transport, catch_up_pace_s=GAP_S)
    await start_without_bots(rig)
    await push(rig, *COMMANDS)
    await rig.start_bot(bot)
    await bot.received(len(COMMANDS))
    ticks = watch_posts(rig)
    replies = await asyncio.gather(*map(bot.say, COMMANDS))
    assert {reply["retcode"] for reply in replies} == {0}
    await assert_spread(rig, ticks)


async def test_the_answers_of_a_bot_that_had_stopped_reading_are_spread_out(rig, monkeypatch):
    monkeypatch.setattr(pacing, "STALLED_AFTER_S", 0)
    bot = rig.bot(catch_up_pace_s=GAP_S)
    await rig.start()
    bot.socket.transport.pause_reading()
    while not rig.hub.relay.link("bot").queued:
        await push(rig, ". " * 100_000)
    await push(rig, *COMMANDS)
    ticks = watch_posts(rig)
    bot.socket.transport.resume_reading()
    await until(lambda: bot.frames and COMMANDS[-1].encode() in bot.frames[-1])
    await asyncio.gather(*map(bot.say, COMMANDS))
    await assert_spread(rig, ticks)


async def test_what_piled_up_for_a_bot_that_stopped_answering_posts_is_paced(rig, monkeypatch):
    async def never_answer(reader, writer):
        await reader.read()
        writer.close()

    monkeypatch.setattr(pacing, "STALLED_AFTER_S", 0)
    monkeypatch.setattr(pacing, "STEP_S", 3600)
    monkeypatch.setattr(http_post, "PATIENCE_S", 0.01)
    bot = rig.bot(transport="http")
    server = await asyncio.start_server(never_answer, "127.0.0.1", bot.port)
    rig.cleanup.callback(server.close)
    await rig.start_hub()
    rig.qq = await rig.connect_upstream()
    await rig.reaches("bot", "connected")
    await push(rig, *COMMANDS)
    await until(lambda: rig.hub.relay.link("bot").is_catching_up)
    await rig.stop_hub()
    ended = [reason for (reason,) in await endings(rig)]
    assert len(ended) == len(COMMANDS) and set(ended) == {"unconfirmed", "closed"}


@pytest.mark.parametrize("transport", ["ws-dial", "ws-listen"])
async def test_unanswered_chatter_goes_in_ever_larger_steps_and_then_the_link_is_direct_again(rig, transport):
    bot = rig.bot(transport=transport)
    await start_without_bots(rig)
    chatter = [f"chatter {n}" for n in range(1023)]
    await push(rig, *chatter)
    await rig.start_bot(bot)
    await bot.received(len(chatter))
    await push(rig, "live")
    await bot.received(len(chatter) + 1)
    assert bot.texts == [*chatter, "live"]
    raw = await rig.ledger("raw")
    assert [len(line["seqs"]) for line in raw if line["kind"] == "note.caught_up"] == [
        2**n for n in range(10)
    ]
    assert [line["to"] for line in raw if "to" in line][-1] == {"sent": ["bot"]}
    assert not rig.hub.relay.link("bot").is_catching_up


async def test_with_a_pace_of_0_the_backlog_and_its_answers_go_at_once(rig):
    bot = rig.bot(catch_up_pace_s=0)
    await start_without_bots(rig)
    await push(rig, *COMMANDS)
    await rig.start_bot(bot)
    await bot.received(len(COMMANDS))
    await asyncio.gather(*map(bot.say, COMMANDS))
    notes = [line for line in await rig.ledger("raw") if line["kind"] == "note.caught_up"]
    assert [len(note["seqs"]) for note in notes] == [len(COMMANDS)]
    assert rig.hub.relay.link("bot").spacer.answers == 0


async def stuck_in_catch_up(rig, bot, monkeypatch, **keys):
    """The bot has the first command, and the next step never comes."""
    monkeypatch.setattr(pacing, "STEP_S", 3600)
    await start_without_bots(rig, **keys)
    await push(rig, *COMMANDS)
    await rig.start_bot(bot)
    await until(lambda: bot.texts and rig.hub.relay.link("bot").sent)
    assert bot.texts == COMMANDS[:1] and rig.hub.relay.link("bot").is_catching_up


async def test_a_stop_in_the_middle_records_every_event_that_is_left(rig, transport, monkeypatch):
    bot = rig.bot(transport=transport)
    await stuck_in_catch_up(rig, bot, monkeypatch)
    hold = Hold([rig.hub.relay.link("bot")], "group:20002", max_queued=100)
    rig.hub.relay.holds[0].add(hold)
    await push(rig, "live", group_message("held by a probe", 20002))
    await rig.stop_hub()
    assert bot.texts == COMMANDS[:1]
    assert await endings(rig) == [["sent"]] + [["closed"]] * (len(COMMANDS) + 1)


@pytest.mark.parametrize("transport", ["ws-dial", "http"])
async def test_a_reload_that_reconnects_in_the_middle_loses_and_repeats_nothing(rig, transport, monkeypatch):
    bot = rig.bot(transport=transport)
    await stuck_in_catch_up(rig, bot, monkeypatch)
    monkeypatch.setattr(pacing, "STEP_S", 0.01)
    await reload(rig, bot, token="another")
    await bot.received(len(COMMANDS))
    assert bot.texts == COMMANDS


async def test_a_bot_that_leaves_in_the_middle_gets_the_rest_when_it_is_back(rig, monkeypatch):
    bot = rig.bot(transport="ws-listen")
    await stuck_in_catch_up(rig, bot, monkeypatch)
    monkeypatch.setattr(pacing, "STEP_S", 0.01)
    await bot.stop()
    await rig.reaches("bot", "listening")
    await rig.start_bot(bot)
    await bot.received(len(COMMANDS))
    assert bot.texts == COMMANDS


async def test_pacing_gives_way_before_the_outbox_would_overflow(rig, monkeypatch):
    bot = rig.bot()
    await stuck_in_catch_up(rig, bot, monkeypatch, limits={"outbox_mib": 0.1})
    live = [f"{n} {'x' * 1000}" for n in range(100)]
    for text in live:
        await push(rig, text)
    await until(lambda: len(bot.frames) + rig.hub.relay.link("bot").queued == len(COMMANDS) + len(live))
    assert len(bot.texts) > 50 and bot.texts == [*COMMANDS, *live][: len(bot.texts)]
    assert not rig.hub.relay.link("bot").dropped


async def test_posts_that_wait_their_turn_never_get_a_later_one_refused(rig):
    bot = rig.bot(catch_up_pace_s=20)
    await start_without_bots(rig, limits={"pending_actions": 8})
    await push(rig, *COMMANDS)
    await rig.start_bot(bot)
    await bot.received(len(COMMANDS))
    gate = rig.hub.relay.accounts["upstream"].gate
    for number, text in enumerate(COMMANDS, 1):
        await bot.send({"action": "send_group_msg", "params": {"group_id": 20001, "message": text}})
        await until(lambda: len(bot.replies) + len(gate.spacer_of("bot")) == number)  # noqa: B023
    assert [reply["retcode"] for reply in bot.replies] == [0] * 8
    await rig.stop_hub()
    await until(lambda: len(bot.replies) == len(COMMANDS))
    assert [reply["retcode"] for reply in bot.replies[8:]] == [1503] * 4


async def test_catching_up_is_no_faster_than_the_send_budget_allows(rig):
    bot = rig.bot(catch_up_pace_s=0.001)
    await start_without_bots(rig, send_budget={"per_chat": 4, "window_s": 4 * GAP_S, "max_wait_s": 2 * GAP_S})
    await push(rig, *COMMANDS)
    await rig.start_bot(bot)
    await bot.received(len(COMMANDS))
    replies = await asyncio.gather(*map(bot.say, COMMANDS))
    assert {reply["retcode"] for reply in replies} == {0}
