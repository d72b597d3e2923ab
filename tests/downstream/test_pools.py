import json

import pytest

from hub.onebot.events import read_envelope
from hub.operations import OPERATOR, OperationError
from hub.relay import pools
from hub.relay.holds import Hold
from observe.recovery import _still_held
from onebot_hub.config import Config
from storage.folder import DataFolder
from tests.rig import SELF_ID, group_message, notice, private_message, until
from tests.rig.cures import cured, troubles

HEARTBEAT = {"time": 1, "self_id": SELF_ID, "post_type": "meta_event", "meta_event_type": "heartbeat"}


def replicas(rig, transport="ws-listen", **link):
    return [rig.bot(name, transport, pool="game", catch_up_pace_s=0, **link) for name in "ab"]


async def say(rig, *texts):
    """Each text goes to the group that its first character names."""
    await rig.qq.push(*(group_message(text, 20000 + int(text[0])) for text in texts))


async def have(of, **texts):
    """Wait until the bots have that many messages, which must be just those."""
    await until(lambda: sum(len(bot.texts) for bot in of) >= sum(len(one.split()) for one in texts.values()))
    assert {bot.name: " ".join(bot.texts) for bot in of} == texts


async def leave(rig, bot):
    await bot.stop()
    await until(lambda: rig.hub.relay.link(bot.name).state != "connected")


async def notes(rig, kind):
    return [line for line in await rig.ledger("raw") if line["kind"] == f"note.{kind}"]


async def call(rig, name, **arguments):
    return await rig.hub.operations.call(name, OPERATOR, arguments)


async def reload(rig):
    await rig.hub.apply(Config.model_validate(rig.document))


async def test_a_chat_moves_only_when_its_replica_is_away(rig, transport):
    a, b = both = replicas(rig, transport, catch_up_s=0)
    other = rig.bot("other")
    qq = await rig.start()
    await say(rig, "1a", "2a", "3a", "4a", "1b")
    await qq.push(HEARTBEAT, notice("bot_online"))
    await other.received(7)
    await until(lambda: len(a.frames) + len(b.frames) == 8)
    await have(of=both, a="1a 3a 1b", b="2a 4a")
    assert [event["post_type"] for event in a.events[3:] + b.events[2:]] == [
        "meta_event",
        "notice",
        "meta_event",
    ]
    assert set(a.frames + b.frames) == set(other.frames)
    assert await troubles(rig) == []

    await a.stop()
    if transport != "http":  # which learns it from the next post
        await leave(rig, a)
    await say(rig, "1c", "2b")
    await until(lambda: len(b.texts) == 4)
    assert [one["level"] for one in await troubles(rig)] == ["warning"]
    await rig.start_bot(a)
    await reload(rig)
    await say(rig, "1d", "3b")
    await until(lambda: len(a.texts) + len(b.texts) == 9)
    assert (a.texts, sorted(b.texts)) == (["1a", "3a", "1b", "3b"], ["1c", "1d", "2a", "2b", "4a"])
    assert [(one["text"], one["reason"]) for one in await notes(rig, "chat_moved")] == [
        ("group:20001 moved from a to b: a is away", "away")
    ]
    assert [one for one in await notes(rig, "dropped") if one["reason"] != "unconfirmed"] == []
    await b.say("hello")
    assert {line["bot"] for line in await rig.ledger("timeline") if "bot" in line} == {"game"}


async def test_events_wait_while_all_are_away_and_go_to_the_first_that_returns(rig):
    a, b = both = replicas(rig)
    b.links[0] |= {"delivery": "replay", "self_id": 777}
    await rig.start()
    await leave(rig, a)
    await leave(rig, b)
    await say(rig, "1a", "2a", "1b", "3a")
    await until(lambda: rig.hub.relay.link("a").queued + rig.hub.relay.link("b").queued == 4)
    await rig.hub.written()
    raw = DataFolder(rig.data).raw
    assert [len(seqs) for seqs in _still_held(raw, 2**50).values()] == [3, 1]
    await rig.start_bot(b)
    await say(rig, "1c")
    await have(of=both, a="", b="2a 1a 1b 3a 1c")
    assert {event["self_id"] for event in b.events} == {777}
    assert [one["text"] for one in await notes(rig, "handed_on")] == ["3 held events went to b"]
    assert _still_held(raw, 2**50) == {}
    async with cured(rig, "replicas_differ", "delivery, self_id"):
        del b.links[0]["delivery"], b.links[0]["self_id"]
        await reload(rig)
        await rig.start_bot(b)


async def test_what_waited_for_a_stalled_replica_moves_when_it_is_drained_or_removed_or_dies(rig):
    a, b = replicas(rig)
    c, d = (rig.bot(name, "ws-listen", pool="game", catch_up_pace_s=0) for name in "cd")
    await rig.start()
    links = [rig.hub.relay.link(name) for name in "acd"]
    for link in links:
        link._listeners[0].socket.pause_writing()
    await say(rig, "1a", "2a", "3a", "4a", "1b")
    await until(lambda: sum(link.queued for link in links) == 4)

    await call(rig, "pool_drain", link="a")
    await leave(rig, c)
    rig.document["downstream"].remove(d.links[0])
    await reload(rig)
    await until(lambda: len(b.texts) == 5)
    assert sorted(b.texts) == ["1a", "1b", "2a", "3a", "4a"] and b.texts.index("1a") < b.texts.index("1b")
    assert a.texts + c.texts + d.texts + await notes(rig, "dropped") == []
    assert {one["reason"] for one in await notes(rig, "chat_moved")} == {"drained", "away", "removed"}


@pytest.mark.parametrize("cause", ["drained", "removed", "away"])
async def test_a_long_queue_moves_in_slices_and_no_new_event_overtakes_it(rig, monkeypatch, cause):
    monkeypatch.setattr("downstream.handover.EVENTS_PER_PASS", 2)
    a, b = replicas(rig)
    b.links[0]["filter"] = "-group:20002"
    await rig.start()
    old, heir = (rig.hub.relay.link(name) for name in "ab")
    old._listeners[0].socket.pause_writing()
    await say(rig, *(f"{chat}-{number}" for number in range(30) for chat in "12"))
    await until(lambda: old.queued == 60)
    sizes, record_note = [], old.account.record_note

    def speak_after_each_slice(link, kind, text, seqs, *reason, **named):
        record_note(link, kind, text, seqs, *reason, **named)
        if kind == "handed_on":
            frame = json.dumps(group_message(f"1-{30 + len(sizes)}")).encode()
            old.account.receive(frame, read_envelope(frame))
            sizes.append(len(seqs))

    monkeypatch.setattr(old.account, "record_note", speak_after_each_slice)
    if cause == "drained":
        await call(rig, "pool_drain", link="a")
    elif cause == "away":
        await leave(rig, a)
    else:
        rig.document["downstream"].remove(a.links[0])
        await reload(rig)
    await until(lambda: len(b.texts) == 60)
    assert b.texts == [f"1-{number}" for number in range(60)] and sizes == [1] * 30
    assert (old.queued, old.dropped) == ((0, {"closed": 30}) if cause == "removed" else (30, {}))
    assert not rig.hub.relay.holds.watches(heir)


async def test_held_events_keep_their_order_when_their_chat_moves_meanwhile(rig):
    a, b = both = replicas(rig)
    await rig.start()
    await say(rig, "1a", "2a")
    await have(of=both, a="1a", b="2a")
    relay = rig.hub.relay
    relay.holds.add(hold := Hold([relay.link("a"), relay.link("b")], None, 100))
    await say(rig, "2b")
    await until(lambda: relay.link("a").account.events == 3)
    await leave(rig, b)
    await say(rig, "2c")
    await until(lambda: relay.link("a").account.events == 4)
    hold.release()
    await until(lambda: len(a.texts) == 3)
    assert a.texts == ["1a", "2b", "2c"]


@pytest.mark.parametrize(("backlog_after_s", "queued"), [(3600, 0), (-1, 2)])
async def test_only_a_real_backlog_is_paced_on_its_new_replica(rig, monkeypatch, backlog_after_s, queued):
    monkeypatch.setattr("downstream.handover.BACKLOG_AFTER_S", backlog_after_s)
    for name in "ab":
        rig.bot(name, "ws-listen", pool="game", catch_up_pace_s=20)
    qq = await rig.start()
    rig.hub.relay.link("a")._listeners[0].socket.pause_writing()
    await qq.push(*(group_message("/roll") for _ in range(3)))
    await until(lambda: rig.hub.relay.link("a").queued == 3)
    assert [one["queued"] for one in (await call(rig, "pool_drain", link="a"))["items"]] == [0, queued]
    assert sum(len(one["seqs"]) for one in await notes(rig, "caught_up")) == 3 - queued


async def test_replicas_are_upgraded_in_turn_and_then_evened_out(rig):
    both = replicas(rig)
    a = both[0]
    await rig.start()
    await say(rig, "1a", "2a")
    await have(of=both, a="1a", b="2a")
    await call(rig, "pool_drain", link="a")
    with pytest.raises(OperationError, match="no other replica of game is ready"):
        await call(rig, "pool_drain", link="b")
    assert (await a.say("a late answer"))["retcode"] == 0
    async with cured(rig, "replica_drained", "pool resume a"):
        await leave(rig, a)
        await rig.start_bot(a)
        await say(rig, "1b", "3a", "4a")
        await have(of=both, a="1a", b="2a 1b 3a 4a")
        await call(rig, "pool_resume", link="a")
    balanced = await call(rig, "pool_balance", pool="game")
    assert (balanced["moved"], [one["chats"] for one in balanced["items"]]) == (2, [2, 2])
    assert [one["link"] for one in (await call(rig, "pool", chat="group:20004"))["items"]] == ["a"]
    await say(rig, "4b", "2b")
    await have(of=both, a="1a 4b", b="2a 1b 3a 4a 2b")


async def test_chats_outlast_a_restart_and_wait_a_little_for_their_replica(rig, monkeypatch):
    monkeypatch.setattr(pools, "AWAITED_S", 3600)
    monkeypatch.setattr("downstream.catchup.SWEEP_S", 0.02)
    a, b = replicas(rig, catch_up_s=7200)
    c = rig.bot("c", "ws-listen", pool="game", catch_up_s=7200)
    await rig.start()
    await say(rig, "1a", "2a", "3a")
    await have(of=[a, b, c], a="1a", b="2a", c="3a")
    await rig.stop_hub()
    await rig.start_hub()
    rig.qq = await rig.connect_upstream()
    await rig.start_bot(b)
    await say(rig, "1b", "3b", "2b")
    await have(of=[a, b, c], a="1a", b="2a 2b", c="3a")
    await rig.start_bot(a)
    await have(of=[a, b, c], a="1a 1b", b="2a 2b", c="3a")
    monkeypatch.setattr(pools, "AWAITED_S", 0)
    await have(of=[a, b, c], a="1a 1b 3b", b="2a 2b", c="3a")


async def test_a_filter_pins_a_chat_and_a_forgotten_person_leaves_the_pool(rig):
    a, b = both = replicas(rig)
    a.links[0]["filter"] = "-group:20001 -secret"
    qq = await rig.start()
    await say(rig, "1a", "2a", "2secret", "2b")
    await have(of=both, a="2a 2b", b="1a")
    await leave(rig, b)
    await say(rig, "1b")
    await qq.push(private_message("p", user=31234))
    await until(lambda: "p" in a.texts)
    await rig.start_bot(b)
    await leave(rig, a)
    await qq.push(private_message("q", user=31234))
    await have(of=both, a="2a 2b p", b="1a 1b q")
    await call(rig, "forget", user="31234")
    assert [one["latest_chats"] for one in (await call(rig, "pool"))["items"]] == [
        ["group:20002"],
        ["group:20001"],
    ]
    assert [line for line in await rig.ledger("raw") if "31234" in line.get("text", "")] == []


async def test_two_sockets_of_one_replica_never_both_get_an_event(rig):
    a, _ = replicas(rig)
    await rig.start()
    twin = type(a)("twin", 0)
    twin.links = a.links
    await twin.start()
    await until(lambda: twin.lifecycles)
    await say(rig, "1a")
    await have(of=[a, twin], a="", twin="1a")
    await twin.stop()
    await until(lambda: len(rig.hub.relay.link("a")._listeners) == 1)
    await say(rig, "1b")
    await have(of=[a, twin], a="1b", twin="1a")


async def test_a_probe_and_a_route_follow_the_chat_and_give_no_replica_a_new_one(rig):
    a, b = both = replicas(rig)
    await rig.start()
    await say(rig, "1a", "2a")
    await have(of=both, a="1a", b="2a")
    for chat in ("group:20002", "group:20003"):
        route = await call(rig, "route", text="/help", chat=chat)
        assert str(route).count("another replica of its pool has this chat") == 1, route
    await call(rig, "probe", text="/x", chat="group:20002", isolation="virtual", wait_ms=1)
    await until(lambda: len(a.texts + b.texts) == 3)
    assert b.texts == ["2a", "/x"]
    assert [one["chats"] for one in (await call(rig, "pool"))["items"]] == [1, 1]
