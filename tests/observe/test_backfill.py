import asyncio
import errno
import json
import time

import pytest

from observe.backfill import addon, search
from observe.backfill.marks import Mark, Marks
from onebot_hub.cli.history import timeline_rows
from onebot_hub.config import Config
from storage.ledger import Ledger
from tests.onebot_hub.tui.driving import inspecting
from tests.rig import SELF_ID, group_message, notice, private_message, until
from tests.rig.agent import AT_AGENT, SUPERUSER, Scene
from tests.rig.qq_history import QQHistory

ACCOUNT = str(SELF_ID)


@pytest.fixture(autouse=True)
def quick(rig, monkeypatch):
    monkeypatch.setattr(addon, "SETTLE_S", 0)
    rig.history = QQHistory()


def ago(seconds):
    return int(time.time() - seconds)


def first_connected(rig, seconds_ago):
    rig.hub.stream.flush()
    Marks(rig.hub.state).put(ACCOUNT, Mark(ago(seconds_ago)))


async def hear(rig, *events):
    """Have messages said while the hub is connected."""
    account = rig.hub.relay.accounts["upstream"]
    count = account.events + len(events)
    await rig.qq.push(*rig.history.add(*events))
    await until(lambda: account.events >= count)


async def searched(rig):
    rig.hub.stream.flush()
    await until(lambda: not rig.hub.addons["backfill"]._open)


async def reconnect(rig, *missed, wait=True):
    """Cut upstream off while these messages are said."""
    await rig.qq.socket.close()
    await until(lambda: rig.hub.relay.accounts["upstream"].upstream.state != "connected")
    rig.history.add(*missed)
    rig.qq = await rig.connect_upstream()
    if wait:
        await searched(rig)


async def recovered(rig):
    return [line["text"] for line in await rig.ledger("timeline") if line.get("recovered")]


async def notes(rig, kind):
    return [line for line in await rig.ledger("raw") if line["kind"] == f"note.{kind}"]


async def losses(rig):
    return sorted(note["reason"] for note in await notes(rig, "backfill_incomplete"))


def stored(rig):
    return "".join(file.read_text(encoding="utf-8") for file in rig.data.glob("*/*.jsonl"))


async def test_a_restart_loses_no_message_and_doubles_none(rig, transport):
    bot = rig.bot(transport=transport, catch_up_pace_s=0.01)
    await rig.start()
    await hear(rig, group_message("before"))
    await bot.received()
    await rig.stop_hub()
    missed = rig.history.add(group_message("one"), group_message("two"), private_message("three"))
    missed[2]["time"] = rig.history.chats[1, 30001][0]["time"] = missed[1]["time"] + 1
    await rig.start_hub()
    rig.qq = await rig.connect_upstream()
    await searched(rig)
    if transport == "ws-listen":
        await bot.start()
    assert (await bot.received(4))[1:] == list(missed)
    await reconnect(rig)
    await hear(rig, group_message("after"))
    await until(lambda: "after" in bot.texts)
    assert bot.texts == ["before", "one", "two", "three", "after"]
    lines = [line for line in await rig.ledger("timeline") if line.get("recovered")]
    assert [line["sent_time"] for line in lines] == [event["time"] for event in missed]
    raw = [line for line in await rig.ledger("raw") if line.get("recovered")]
    assert [json.loads(line["frame"]) for line in raw] == list(missed)
    ended = {seq for note in await notes(rig, "caught_up") for seq in note["seqs"]}
    assert all(line["to"] == {"held": ["bot"]} and line["seq"] in ended for line in raw)
    assert len(await notes(rig, "backfill")) == 1 and not await losses(rig)


async def test_nothing_from_before_the_first_start_is_recovered_or_stored(rig):
    rig.history.add(group_message("private past", time=ago(3)))
    await rig.start()
    await searched(rig)
    assert not rig.history.asked
    await reconnect(rig, group_message("missed"))
    assert await recovered(rig) == ["missed"]
    assert "private past" not in stored(rig)


async def test_it_can_be_switched_off(rig):
    await rig.start()
    await hear(rig, group_message("before"))
    await rig.hub.apply(Config.model_validate(rig.document | {"backfill": {"enabled": False}}))
    await reconnect(rig, group_message("missed"))
    await hear(rig, group_message("after"))
    assert not rig.history.asked and not await recovered(rig)


async def test_the_sandbox_is_asked_nothing(rig):
    for _ in range(2):
        await rig.stop_hub()
        await rig.start_hub(upstream=[{"type": "sandbox"}])
        await Scene(rig).operate("say", text="hello")
        await searched(rig)
    assert not [line for line in await rig.ledger("timeline") if "action" in line]


async def test_each_bot_gets_what_its_filter_admits_and_is_young_enough(rig):
    keys = {"transport": "ws-listen", "catch_up_pace_s": 0}
    usual, patient = rig.bot("usual", **keys), rig.bot("patient", catch_up_s=900, **keys)
    narrow = rig.bot("narrow", filter="group:20002", only_filtered_chats=True, virtualize_message_id=True)
    rig.bot("none", "ws-listen", catch_up_s=0)
    await rig.start()
    first_connected(rig, 3600)
    await reconnect(rig, group_message("old", time=ago(600)), group_message("young", 20002, time=ago(10)))
    await until(
        lambda: (usual.texts, patient.texts, narrow.texts) == (["young"], ["old", "young"], ["young"])
    )
    assert (await narrow.call("get_msg", message_id=narrow.events[0]["message_id"]))["status"] == "ok"
    dropped = {link.name: dict(link.dropped) for link in rig.hub.relay.links()}
    assert dropped == {"usual": {"expired": 1}, "patient": {}, "narrow": {}, "none": {"expired": 2}}


async def test_they_are_paced_and_live_events_pass_them(rig):
    bot = rig.bot(catch_up_pace_s=20)
    await rig.start()
    await reconnect(rig, group_message("/one"), group_message("/two"))
    await bot.received()
    await hear(rig, group_message("/live"))
    await bot.received(2)
    assert bot.texts == ["/one", "/live"]
    await rig.stop_hub()
    assert [note["reason"] for note in await notes(rig, "dropped")] == ["closed"]


async def test_they_expire_while_the_bot_is_away(rig):
    rig.bot(catch_up_s=1.2)
    await rig.start_hub()
    rig.qq = await rig.connect_upstream()
    await reconnect(rig, group_message("missed"))
    await until(lambda: rig.hub.relay.link("bot").dropped == {"expired": 1})


async def test_an_event_that_comes_during_or_after_the_search_is_not_doubled(rig):
    bot = rig.bot(catch_up_pace_s=0)
    await rig.start()
    rig.history.may_answer.clear()
    await reconnect(rig, late := group_message("late"), wait=False)
    await until(lambda: rig.history.asked)
    await hear(rig, group_message("live"))
    await bot.received()
    rig.history.may_answer.set()
    await searched(rig)
    await rig.qq.push(late, group_message("last"))
    await until(lambda: "last" in bot.texts)
    assert bot.texts == ["live", "late", "last"]
    assert await recovered(rig) == ["late"] and len(await notes(rig, "duplicate")) == 1


async def test_a_search_that_is_cut_short_is_made_again(rig):
    await rig.start()
    first_connected(rig, 3600)
    rig.history.instead["get_group_msg_history"] = None
    await reconnect(rig, group_message("missed", time=ago(600)), wait=False)
    await until(lambda: len(rig.history.asked) == 2)
    await hear(rig, group_message("live"))
    await rig.stop_hub()
    await rig.start_hub()
    rig.qq = await rig.connect_upstream()
    await until(lambda: len(rig.history.asked) == 4)
    rig.history.instead.clear()
    rig.qq = await rig.connect_upstream()  # in place of the other, which is still open
    await until(lambda: recovered(rig))
    await searched(rig)
    assert await recovered(rig) == ["missed"] and not await losses(rig)


async def test_what_came_while_qq_was_logged_out_is_recovered(rig):
    await rig.start()
    rig.history.add(group_message("missed"))
    await rig.qq.push(notice("bot_offline"), notice("bot_online"))
    assert await until(lambda: recovered(rig)) == ["missed"]


async def test_no_bot_gets_what_may_have_been_answered_without_the_hub(rig):
    bot = rig.bot(catch_up_pace_s=0)
    await rig.start()
    rig.history.may_answer.clear()
    await reconnect(
        rig,
        private_message("/answered"),
        private_message("pong", SELF_ID, target_id=30001),
        private_message("/open"),
        private_message([]),
        wait=False,
    )
    sent = await bot.call("send_private_msg", user_id=30001, message="through the hub")
    rig.history.add(private_message("through the hub", SELF_ID, target_id=30001, **sent["data"]))
    rig.history.may_answer.set()
    await bot.received()
    assert bot.texts == ["/open"] and await recovered(rig) == ["/answered", "/open"]
    assert rig.hub.relay.link("bot").dropped == {"answered": 1}


async def test_it_runs_no_command_and_wakes_no_agent(rig):
    scene = await Scene(rig).prepare()
    await scene.start()
    await reconnect(rig, group_message("/status", user=SUPERUSER), called := group_message([AT_AGENT]))
    assert await scene.why(called) == "recovered"
    assert len(await notes(rig, "command_skipped")) == 1
    assert not scene.model.requests and not scene.posts


async def test_a_forgotten_person_does_not_come_back(rig):
    await rig.start()
    await hear(rig, group_message("their words", user=31234), private_message("their secret", 31234))
    await hear(rig, group_message("other words"))
    mention = {"type": "at", "data": {"qq": "31234"}}
    rig.history.add(group_message("their last", user=31234), group_message([mention]))
    await Scene(rig).operate("forget", user=31234)
    await reconnect(rig, group_message("missed"))
    assert await recovered(rig) == ["missed"]
    assert "their " not in stored(rig)
    assert '31234"' not in stored(rig)


async def test_a_deleted_day_does_not_come_back(rig):
    await rig.start()
    await hear(rig, group_message("swept away"))
    await rig.stop_hub()
    for file in rig.data.glob("*/*.jsonl"):
        file.unlink()
    rig.history.add(group_message("missed", time=ago(-1)))
    await rig.start_hub()
    rig.qq = await rig.connect_upstream()
    await searched(rig)
    assert await recovered(rig) == ["missed"] and "swept away" not in stored(rig)


@pytest.mark.parametrize("skew_s", [-3 * 86400, 3 * 86400])
async def test_a_clock_that_is_always_wrong_does_no_harm(rig, skew_s):
    bot = rig.bot()
    await rig.start()
    rig.history.add(group_message("before the first start", time=ago(3 - skew_s)))
    await hear(rig, group_message("before", time=ago(-skew_s)))
    await reconnect(rig, group_message("missed", time=ago(-skew_s)))
    await bot.received(2)
    assert bot.texts == ["before", "missed"] and await recovered(rig) == ["missed"]


async def test_bots_get_nothing_when_the_clock_has_fallen_behind(rig):
    rig.bot()
    await rig.start()
    await reconnect(rig, group_message("/old", time=ago(-1)), group_message("/newer", time=ago(-7200)))
    assert await recovered(rig) == ["/old", "/newer"]
    assert rig.hub.relay.link("bot").dropped == {"expired": 2}
    assert "clock" in (await notes(rig, "backfill"))[0]["text"]


@pytest.mark.parametrize("flavour", ["llbot", "lagrange"])
async def test_without_a_list_of_recent_chats_the_known_ones_are_asked(rig, flavour):
    rig.history = QQHistory(flavour)
    await rig.start()
    await hear(rig, *(group_message("before") for _ in range(50)), private_message("before"))
    missed = [group_message(f"missed {number}") for number in range(12)]
    own = private_message("own", SELF_ID, target_id=30001)
    await reconnect(rig, *missed, own, private_message("aside"), group_message("unknown chat", 20009))
    texts = await recovered(rig)
    assert "aside" in texts
    assert [text for text in texts if text != "aside"] == [event["raw_message"] for event in missed]
    assert "unlisted" in await losses(rig)


async def test_a_month_away_from_2000_groups_is_bounded_and_noted_once(rig, monkeypatch):
    monkeypatch.setattr(search, "MAX_MESSAGES", 250)
    await rig.start()
    first_connected(rig, 30 * 86400)
    quiet = [group_message("quiet", 40000 + number, time=ago(9000 + number)) for number in range(2000)]
    busy = [group_message(f"busy {number}", time=ago(1000 - number)) for number in range(500)]
    stale = [group_message("stale", 20002, time=ago(2 * 86400)), group_message("new", 20002, time=ago(2000))]
    await reconnect(rig, *quiet, *busy, *stale)
    texts = await recovered(rig)
    assert texts == ["quiet"] * 49 + ["new"] + [f"busy {number}" for number in range(300, 500)]
    assert len(rig.history.asked) == 1 + 3 + 50
    await reconnect(rig)
    assert await recovered(rig) == texts and await losses(rig) == ["too_many", "too_old"]


UNSUPPORTED = {"status": "failed", "retcode": 1404}
BAD_ITEMS = [
    *(None, 7, "text", [], {}, notice("group_recall"), group_message("other chat", 20002)),
    *(group_message("bad", time=time) for time in (None, "soon", -1, 1e300, True)),
    *(group_message("bad", message_id=bad) for bad in (None, "1 OR 2", {}, 10**30)),
    group_message("other account", self_id=77777),
    group_message("bad") | {"message": 5},
]


@pytest.mark.parametrize(
    ("recent", "history", "reasons"),
    [
        (UNSUPPORTED, UNSUPPORTED, ["unsupported"]),
        (None, None, ["no_answer"]),
        ({"data": "text"}, {"data": {"messages": {}}}, ["failed", "unlisted"]),
        ({"data": [1]}, {"data": None}, ["failed", "unlisted"]),
        ({"data": None}, {"data": {"messages": ["x" * 5_000_000]}}, ["failed", "unlisted"]),
        ({"data": {}}, {"data": {"messages": BAD_ITEMS[:9]}}, ["failed", "unlisted"]),
        ({"data": {}}, {"data": {"messages": BAD_ITEMS[9:]}}, ["failed", "unlisted"]),
    ],
)
async def test_no_answer_or_garbage_recovers_nothing_and_is_noted(rig, recent, history, reasons):
    await rig.start(limits={"action_timeout_s": 25 if recent else 0.05})
    first_connected(rig, 3600)
    await hear(rig, group_message("before"))
    rig.history.instead = {"get_recent_contact": recent, "get_group_msg_history": history}
    await reconnect(rig)
    assert await losses(rig) == reasons and not await recovered(rig)
    assert len(rig.history.asked) <= 2


async def test_nothing_is_recovered_while_the_ledgers_cannot_tell_what_is_new(rig, monkeypatch):
    await rig.start()
    monkeypatch.setattr(type(rig.hub.recording.writer), "problem", "No space left on device")
    await reconnect(rig, group_message("missed"))
    assert await losses(rig) == ["no_ledger"] and not await recovered(rig)


async def test_the_timeline_shows_it_as_recovered(rig):
    await rig.start(language="zh")
    await reconnect(rig, group_message("missed"))
    (item,) = (await Scene(rig).operate("timeline", filter="missed"))["items"]
    assert timeline_rows(item)[0][-1].startswith("(recovered, sent ")
    async with inspecting(rig) as ui:
        await ui.sees("‹补录› missed")


async def test_half_an_emoji_costs_no_message(rig):
    bot = rig.bot(catch_up_pace_s=0)
    await rig.start()
    missed = group_message("plain"), group_message("half \ud83d")
    await reconnect(rig, *missed)
    assert not await losses(rig)
    assert await bot.received(2) == list(missed)


async def test_an_event_that_is_on_its_way_stays_a_live_one(rig, monkeypatch):
    bot = rig.bot(catch_up_s=0)
    await rig.start()
    monkeypatch.setattr(addon, "SETTLE_S", 0.5)
    run, has_run = search.Search.run, asyncio.Event()

    async def run_and_tell(self):
        await run(self)
        has_run.set()

    monkeypatch.setattr(search.Search, "run", run_and_tell)
    await reconnect(rig, slow := group_message("slow"), wait=False)
    await has_run.wait()
    await rig.qq.push(slow, group_message("last"))
    await until(lambda: "last" in bot.texts)
    await searched(rig)
    assert bot.texts == ["slow", "last"] and not await recovered(rig)


async def test_a_recall_during_the_search_keeps_its_message_out_and_a_reaction_does_not(rig, monkeypatch):
    await rig.start()
    recalled, liked = group_message("recalled"), group_message("liked")
    run = search.Search.run

    async def tell(kind, message):
        count = rig.hub.relay.accounts["upstream"].events
        await rig.qq.push(notice(kind, group_id=20001, user_id=30001, message_id=message["message_id"]))
        await until(lambda: rig.hub.relay.accounts["upstream"].events > count)

    async def run_between_notices(self):
        await tell("group_msg_emoji_like", liked)
        await run(self)
        await tell("group_recall", recalled)

    monkeypatch.setattr(search.Search, "run", run_between_notices)
    monkeypatch.setattr(addon, "SETTLE_S", 0.2)
    await reconnect(rig, recalled, liked)
    assert await recovered(rig) == ["liked"]


async def test_a_post_is_not_taken_for_the_answer_to_what_its_bot_never_got(rig):
    bot = rig.bot()
    await rig.start()
    first_connected(rig, 3600)
    await reconnect(rig, group_message("/old", time=ago(600)))
    await bot.call("send_group_msg", group_id=20001, message="good morning")
    (turn,) = (await Scene(rig).operate("turns", filter="/old"))["items"]
    assert not turn["responses"]


async def test_the_agent_is_told_when_it_was_sent(rig):
    scene = await Scene(rig).prepare()
    await scene.start()
    first_connected(rig, 5 * 3600)
    await reconnect(rig, old := group_message("see you in a minute", time=ago(3 * 3600)))
    await hear(rig, group_message([AT_AGENT]))
    await until(lambda: scene.model.requests)
    assert time.strftime("%H:%M", time.localtime(old["time"])) in str(scene.model.requests[0])


def disk_full(*arguments):
    raise OSError(errno.ENOSPC, "No space left on device")


async def test_what_was_relayed_while_the_disk_was_full_is_not_given_again(rig, monkeypatch):
    bot = rig.bot(catch_up_pace_s=0)
    await rig.start()
    await hear(rig, group_message("before"))
    await rig.hub.written()
    with monkeypatch.context() as disk:
        disk.setattr(Ledger, "append", disk_full)
        await hear(rig, group_message("unrecorded"))
        await rig.hub.written()
    await hear(rig, group_message("after"))
    await until(lambda: not rig.hub.recording.writer.problem)
    await reconnect(rig, group_message("missed", time=ago(-2)))
    await until(lambda: "missed" in bot.texts)
    assert bot.texts == ["before", "unrecorded", "after", "missed"]


async def test_a_restart_on_a_full_disk_doubles_nothing(rig, monkeypatch):
    bot = rig.bot(catch_up_pace_s=0)
    await rig.start()
    await hear(rig, group_message("before"))
    await rig.hub.written()
    with monkeypatch.context() as disk:
        disk.setattr(Ledger, "append", disk_full)
        disk.setattr(Marks, "put", lambda *arguments: None)
        await hear(rig, group_message("unrecorded"))
        await bot.received(2)
        await rig.stop_hub()
    await rig.start_hub()
    rig.qq = await rig.connect_upstream()
    await searched(rig)
    assert not await recovered(rig) and await losses(rig) == ["no_ledger"]
