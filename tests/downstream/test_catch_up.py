import pytest

from downstream import catchup
from tests.downstream.away import push, start_without_bots
from tests.fates import dropped
from tests.rig import SELF_ID, until

HEARTBEAT = {"time": 1, "self_id": SELF_ID, "post_type": "meta_event", "meta_event_type": "heartbeat"}


async def leave(rig, bot):
    await bot.stop()
    if bot.links[0]["type"] != "http-post":  # which finds out with its next post
        await until(lambda: rig.hub.relay.link(bot.name).state != "connected")


async def come_back(rig, bot):
    await rig.start_bot(bot)
    await push(rig, "live")
    await until(lambda: "live" in bot.texts)


async def test_a_bot_gets_what_it_missed_in_order_once_and_without_heartbeats(rig, transport):
    bot = rig.bot(transport=transport)
    await rig.start()
    await push(rig, "before")
    await until(lambda: rig.hub.relay.link("bot").sent and bot.frames)
    await leave(rig, bot)
    missed = [f"missed {n}" for n in range(30)]
    await push(rig, *missed[:10], HEARTBEAT, *missed[10:])
    await until(lambda: rig.hub.relay.link("bot").state != "connected")
    await come_back(rig, bot)
    assert [event.get("raw_message") for event in bot.events] == ["before", *missed, "live"]
    assert set(await dropped(rig)) <= {"before"}


async def test_a_bot_that_starts_after_the_hub_catches_up_too(rig, transport):
    bot = rig.bot(transport=transport)
    await start_without_bots(rig)
    await push(rig, "early")
    await come_back(rig, bot)
    assert bot.texts == ["early", "live"]
    raw = await rig.ledger("raw")
    early = next(line for line in raw if line["kind"] == "message.group")
    assert early["to"] == {"held": ["bot"]}
    assert early["seq"] in next(line for line in raw if line["kind"] == "note.caught_up")["seqs"]


@pytest.mark.parametrize(("catch_up_s", "reason"), [(0.05, "expired"), (0, "offline")])
async def test_what_is_not_kept_is_counted_and_recorded(rig, transport, catch_up_s, reason, monkeypatch):
    monkeypatch.setattr(catchup, "SWEEP_S", 0.02)
    bot = rig.bot(transport=transport, catch_up_s=catch_up_s)
    await start_without_bots(rig)
    await push(rig, "one", "two")
    await until(lambda: rig.hub.relay.link("bot").dropped == {reason: 2})
    assert await dropped(rig) == {"one": reason, "two": reason}
    await come_back(rig, bot)
    assert bot.texts == ["live"]


async def test_past_the_byte_cap_the_oldest_go(rig, transport):
    bot = rig.bot(transport=transport, catch_up_mib=0.02)
    await start_without_bots(rig)
    texts = [f"{n} {'x' * 900}" for n in range(40)]
    await push(rig, *texts)
    link = rig.hub.relay.link("bot")
    await until(lambda: link.queued + link.dropped.total() == len(texts))  # none is in a failing post
    await come_back(rig, bot)
    lost = await dropped(rig)
    assert (set(lost), bot.texts) == (set(texts[: len(lost)]), [*texts[len(lost) :], "live"])
    assert set(lost.values()) == {"catch_up_full"}
    assert 10_000 < sum(map(len, bot.frames[:-1])) <= 0.02 * 2**20


async def test_what_is_held_when_the_hub_stops_is_recorded(rig, transport):
    rig.bot(transport=transport)
    await start_without_bots(rig)
    await push(rig, "held")
    await rig.stop_hub()
    assert await dropped(rig) == {"held": "closed"}


@pytest.mark.parametrize("transport", ["ws-dial", "ws-listen"])
async def test_what_was_written_to_a_dying_socket_is_recorded_and_not_sent_again(rig, transport):
    bot = rig.bot(transport=transport)
    await rig.start()
    bot.socket.transport.pause_reading()
    await push(rig, "unread")
    bot.socket.transport.abort()
    assert await until(lambda: dropped(rig)) == {"unread": "unconfirmed"}
    await bot.stop()
    await until(lambda: rig.hub.relay.link("bot").state != "connected")
    await come_back(rig, bot)
    assert bot.texts == ["live"]


@pytest.mark.parametrize("transport", ["ws-dial", "ws-listen"])
async def test_a_stalled_bot_delays_nobody_and_its_outbox_is_bounded(rig, transport):
    bot, other = rig.bot(transport=transport), rig.bot("other")
    await rig.start(limits={"outbox_mib": 1})
    bot.socket.transport.pause_reading()
    link, texts = rig.hub.relay.link("bot"), []
    while not link.dropped:  # however much this system's socket buffers hold
        texts += [f"{len(texts) + n} {'. ' * 8000}" for n in range(10)]
        await push(rig, *texts[-10:])
        await other.received(len(texts))
        assert link.queued * 32_000 < 2**20
    assert other.texts == texts
    bot.socket.transport.resume_reading()
    await until(lambda: not link.queued and len(bot.frames) == link.sent)
    lost = await dropped(rig)
    assert set(lost.values()) == {"outbox_full"}
    assert bot.texts == [text for text in texts if text not in lost]
    assert bot.texts[-1] == texts[-1]


async def test_a_bot_that_stays_stalled_is_cut_off_and_dialled_again(rig):
    bot = rig.bot()
    await rig.start(limits={"dead_after_s": 0.6})
    stalled = bot.socket
    stalled.transport.pause_reading()
    await until(lambda: len(bot.lifecycles) >= 2)
    stalled.transport.abort()
    await rig.logs("[bot] disconnected: no sign of life")


async def test_events_held_for_one_account_are_not_given_out_as_anothers(rig):
    bot = rig.bot(transport="ws-listen")
    await start_without_bots(rig)
    await push(rig, "old account")
    await rig.qq.socket.close()
    await until(lambda: rig.hub.relay.accounts["upstream"].upstream.state != "connected")
    rig.qq = await rig.connect_upstream(10001)
    await come_back(rig, bot)
    assert (bot.texts, await dropped(rig)) == (["live"], {"old account": "closed"})
