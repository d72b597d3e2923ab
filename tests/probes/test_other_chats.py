"""Writes that a probed bot makes to real chats: which are held, which are real, and which are reported."""

import asyncio
import time

import pytest

from probes import pacing
from tests.probes.helpers import (
    BRIEF,
    MultiAccountBot,
    add_bot,
    answer_with,
    ask,
    begin,
    posted,
    probe,
    texts,
    writes,
)
from tests.rig import SELF_ID, group_message, until

OWNER = 10001
STRAY = [
    ("send_private_msg", {"user_id": OWNER, "message": "to the owner"}),
    ("send_group_msg", {"group_id": 20002, "message": "[CQ:at,qq=all]to the staff"}),
    ("send_group_forward_msg", {"group_id": 20002, "messages": [{"type": "node", "data": {"content": "x"}}]}),
    ("set_group_ban", {"group_id": 20002, "user_id": 30005, "duration": 60}),
    ("upload_group_file", {"group_id": 20002, "file": "base64://AAAA", "name": "notes.txt"}),
    ("set_friend_add_request", {"flag": "an old one", "approve": True}),
    ("set_restart", {}),
    (".handle_quick_operation", {"context": {"group_id": 20002}, "operation": {"reply": "quick"}}),
]


@pytest.fixture
def finish(monkeypatch):
    """Probes run until `await finish(running)`, which gives the result."""
    real, is_finished = pacing.finished_at, []
    monkeypatch.setattr(pacing, "finished_at", lambda *args: 0 if is_finished else real(args[0], 100, 100))

    async def end(running):
        is_finished.append(True)
        result = await running
        is_finished.clear()
        return result

    return end


def reported(result):
    return [(row["chat"], row["text"], row["status"]) for row in result["posted"]]


async def given(rig, bot, *events):
    seen = len(bot.frames)
    await rig.qq.push(*events)
    await bot.received(seen + len(events))


@pytest.mark.parametrize("stage", [{"isolation": "virtual"}, {"isolation": "time", "chat": "group:20001"}])
async def test_every_write_that_nothing_real_explains_is_held(rig, transport, finish, stage):
    bot, other = add_bot(rig, transport=transport), add_bot(rig, "other")
    qq = await rig.start(probe={"window_ms": 100_000})
    await given(rig, bot, group_message("just talking", 20003))
    running, _ = await begin(rig, bot, bot="bot", **stage)
    for action, params in STRAY:
        assert (await bot.call(action, **params))["retcode"] == 0
    await other.say("not probed", 20002)
    result = await finish(running)
    assert [(one["status"], one["by_timing"]) for one in result["responses"]] == [("captured", True)] * 8
    assert (result["responses"][0]["chat"], texts(result)[0]) == (f"private:{OWNER}", "to the owner")
    assert (reported(result), posted(qq)) == ([("group:20002", "not probed", "ok")], ["not probed"])
    assert any("scheduled post" in caveat for caveat in result["caveats"])


async def test_under_link_the_real_connection_is_held_too_but_only_while_the_probe_runs(rig, finish):
    bot = add_bot(rig)
    qq = await rig.start()
    running, _ = await begin(rig, bot)
    bot.socket = bot.sockets[SELF_ID]
    await bot.say("during", 20002)
    result = await finish(running)
    await bot.say("after", 20002)
    assert (result["isolation"], texts(result), posted(qq)) == ("link", ["during"], ["after"])


async def test_what_connect_and_disconnect_hooks_send_is_held_and_told_but_is_no_answer(rig, monkeypatch):
    class Announcer(MultiAccountBot):
        async def read(self, socket):
            real = self.sockets.get(SELF_ID)
            announce = '{"action": "send_group_msg", "params": {"group_id": 20002, "message": "%s"}}'
            if real:
                await real.send(announce % "online")
            await super().read(socket)
            if real:
                await real.send(announce % "offline")

    monkeypatch.setattr("probes.prober.GRACE_S", 1)
    rig.add(Announcer("bot"))
    qq = await rig.start()
    result = await probe(rig, "/x", **BRIEF)
    held = [caveat.partition(": ")[2] for caveat in result["caveats"] if caveat.startswith("Held")]
    assert held == ["send_group_msg group:20002 online", "send_group_msg group:20002 offline"]
    assert (result["responses"], writes(qq)) == ([], [])


async def test_an_answer_that_names_a_real_message_passes_unreported(rig, finish):
    bot = add_bot(rig, transport="ws-listen")
    qq = await rig.start()
    running, _ = await begin(rig, bot)
    await given(rig, bot, real := group_message("/draw", user=30001))
    await bot.say("[CQ:at,qq=30001]mention")
    await bot.say(f"[CQ:reply,id={real['message_id']}]quote")
    await bot.call("send_msg", group_id=20001, user_id=30001, message="as NoneBot sends")
    await bot.call(".handle_quick_operation", context=real, operation={"reply": "quick"})
    await bot.call("delete_msg", message_id=real["message_id"])
    await bot.call("mark_group_msg_as_read", group_id=20002)
    result = await finish(running)
    assert (result["responses"], result["posted"], len(writes(qq))) == ([], [], 6)


async def as_answer(bot, text, group=20002, user=30002):
    """Send as NoneBot answers an event, be it fresh or saved."""
    await bot.call("send_msg", group_id=group, user_id=user, message=text)


@pytest.mark.parametrize(
    ("said", "probed", "write"),
    [
        ("just talking", "/push", "the daily news"),
        ("/sub", "/announce hello-world", "news: hello-world"),
        ("/sub", "/announce 3 Hello World", "news: hello"),
        ("/sub", "/show [CQ:image,file=cat.png]", "[CQ:image,file=cat.png]"),
        ("/sub", "/push", "[CQ:reply,id=4242]an old message"),
    ],
)
async def test_the_asker_of_an_open_message_is_not_always_proof(rig, finish, said, probed, write):
    bot = add_bot(rig, transport="ws-listen")
    qq = await rig.start()
    running, _ = await begin(rig, bot, probed)
    await given(rig, bot, group_message(said, 20002, 30002))
    await as_answer(bot, write)
    assert (len((await finish(running))["posted"]), len(writes(qq))) == (1, 1)


async def test_a_saved_event_with_the_probes_words_is_held_though_its_chat_is_busy(rig, finish):
    bot = add_bot(rig, transport="ws-listen")
    qq = await rig.start()
    running, _ = await begin(rig, bot, "/announce hello-world")
    await given(rig, bot, group_message("/draw", 20002, 30003))
    await as_answer(bot, "news: hello-world")
    await as_answer(bot, "a drawing", user=30003)
    result = await finish(running)
    assert (texts(result), result["posted"], posted(qq)) == (["news: hello-world"], [], ["a drawing"])


async def test_a_slow_real_answer_is_reported_and_not_swallowed_for_the_probes_words(
    rig, finish, monkeypatch
):
    monkeypatch.setattr(pacing, "OWED_FOR_S", 0)
    bot = add_bot(rig, transport="ws-listen")
    await rig.start()
    await given(rig, bot, group_message("/ai greet me", 20002, 30002))
    running, _ = await begin(rig, bot, "/say hello")
    await as_answer(bot, "hello there")
    assert reported(await finish(running)) == [("group:20002", "hello there", "ok")]


async def test_many_writes_with_a_saved_event_do_not_make_it_fresh(rig, finish):
    bot = add_bot(rig, transport="ws-listen")
    await rig.start()
    await given(rig, bot, saved := group_message("/sub", 20002, 30002))
    await as_answer(bot, "subscribed")
    running, _ = await begin(rig, bot, "/push")
    for _ in range(60):
        await as_answer(bot, f"[CQ:reply,id={saved['message_id']}]news")
        rig.hub.stream.flush()
    assert len((await finish(running))["posted"]) == 60


async def test_the_message_that_starts_a_probe_is_no_proof_for_its_senders_saved_event(rig):
    bot = add_bot(rig, transport="ws-listen")
    qq = await rig.start(commands={"superusers": [OWNER]}, language="en")
    await given(rig, bot, group_message("/probe /push", 20002, OWNER))
    await bot.received(2)
    await as_answer(bot, "the daily news", user=OWNER)
    await until(lambda: len(posted(qq)) == 2)
    assert "Posted: bot send_msg → group:20002 (ok): the daily news" in posted(qq)[1]


async def test_a_quick_operation_passes_unreported_only_for_an_open_request(rig, finish):
    bot = add_bot(rig, transport="ws-listen")
    qq = await rig.start()
    asking = {"time": 1, "self_id": SELF_ID, "post_type": "request", "request_type": "friend"}
    running, _ = await begin(rig, bot, "/approve-all")
    await given(rig, bot, fresh := asking | {"user_id": 30008, "flag": "fresh"})
    for context in (fresh, asking | {"user_id": 30009, "flag": "saved"}):
        await bot.call(".handle_quick_operation", context=context, operation={"approve": True})
    result = await finish(running)
    assert ([row["params"]["flag"] for row in result["posted"]], len(writes(qq))) == (["saved"], 2)


async def test_another_bots_write_is_reported_unless_it_answers_an_open_message(rig, finish):
    bot, other = add_bot(rig, transport="ws-listen"), add_bot(rig, "other", "ws-listen")
    qq = await rig.start()
    running, event = await begin(rig, bot, bot="bot")
    await given(rig, other, group_message("/draw", 20002, 30002))
    await as_answer(other, "a drawing")
    await as_answer(other, text := f"group {event['group_id']} asks for help")
    await other.say("to the made-up group", event["group_id"])
    result = await finish(running)
    assert (reported(result), posted(qq)) == ([("group:20002", text, "ok")], ["a drawing", text])


@pytest.mark.parametrize("second", ["bot", "other"])
async def test_a_probe_accounts_for_an_earlier_one_whose_window_is_still_open(rig, finish, second):
    bots = {name: add_bot(rig, name, "ws-listen") for name in ("bot", "other")}
    qq = await rig.start(probe={"window_ms": 100_000})
    running, _ = await begin(rig, bots["bot"], "/say hello", bot="bot", isolation="time", chat="group:20001")
    await finish(running)
    running, _ = await begin(rig, bots[second], bot=second)
    await as_answer(bots["bot"], "news: hello")
    await as_answer(bots["bot"], "the daily news")
    result = await finish(running)
    assert (reported(result), posted(qq)) == ([("group:20002", "the daily news", "ok")], ["the daily news"])


JOINED = {
    "time": 1,
    "self_id": SELF_ID,
    "post_type": "notice",
    "notice_type": "group_increase",
    "sub_type": "approve",
    "group_id": 20001,
    "user_id": 30009,
}


@pytest.mark.parametrize(
    ("event", "group", "answer"),
    [
        (group_message("早"), 20001, "an answer in the same chat"),
        (group_message("早"), 20001, "hello, which the probe said too"),
        (group_message("/report"), 20002, "a command's effect elsewhere"),
        (group_message("see you at noon"), 20002, "relayed: see you at noon"),
        (group_message("/feedback hello"), 20002, "feedback: hello"),
        (JOINED, 20002, "somebody joined"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_write_that_may_answer_something_real_passes_and_is_reported(
    rig, finish, event, group, answer
):
    bot = add_bot(rig, transport="ws-listen")
    qq = await rig.start()
    running, _ = await begin(rig, bot, "/feedback hello")
    await given(rig, bot, event)
    await bot.say(answer, group)
    result = await finish(running)
    assert (posted(qq), result["responses"]) == ([answer], [])
    assert reported(result) == [(f"group:{group}", answer, "ok")]
    (note,) = (await ask(rig, "raw", filter="kind:note.probe_passed"))["items"]
    assert note["seqs"] == [result["posted"][0]["seq"]]


async def test_an_instant_answer_is_not_swallowed_though_turns_lag_behind(rig, finish, monkeypatch):
    bot = add_bot(rig, transport="ws-listen")
    qq = await rig.start()
    running, _ = await begin(rig, bot)
    monkeypatch.setattr("hub.stream.DELAY_S", 100)
    monkeypatch.setattr("hub.stream.LULL_DELAY_S", 100)
    rig.hub.stream.flush()
    await given(rig, bot, group_message("早"))
    await bot.say("早上好")
    await finish(running)
    assert posted(qq) == ["早上好"]


async def test_the_probes_own_words_are_held_among_real_commands_that_get_their_answers(rig, finish):
    bot = add_bot(rig, transport="ws-listen")
    qq = await rig.start()
    await given(rig, bot, group_message("/feedback hello"), group_message("/draw a cat", 20003))
    await bot.say("thanks")
    await bot.say("feedback: hello", 20002)
    running, event = await begin(rig, bot, "/feedback hello")
    await bot.say("feedback: hello", 20002)
    await bot.say(f"{event['user_id']} has complained", 20002)
    await bot.say("a drawing", 20003)
    result = await finish(running)
    assert (len(texts(result)), reported(result)) == (2, [("group:20003", "a drawing", "ok")])
    assert posted(qq) == ["thanks", "feedback: hello", "a drawing"]


async def test_a_probe_waits_for_the_rest_of_a_real_answer(rig, finish):
    bot = add_bot(rig, transport="ws-listen")
    qq = await rig.start()
    await given(rig, bot, group_message("/report"))
    await bot.say("thanks")
    answered = time.monotonic()
    running, _ = await begin(rig, bot, quiet_ms=1000)
    assert time.monotonic() - answered > 0.5
    await bot.say("the probe's", 20002)
    assert (texts(await finish(running)), posted(qq)) == (["the probe's"], ["thanks"])


async def test_a_probe_comes_after_a_backlog_and_swallows_none_of_its_answers(rig):
    bot = add_bot(rig, transport="ws-listen")
    await rig.start_hub()
    qq = rig.qq = await rig.connect_upstream()
    await qq.push(*(group_message("/roll") for _ in range(3)))
    await until(lambda: rig.hub.relay.link("bot").queued == 3)
    answer_with(rig, bot, {"/roll": "7", "/x": "y"})
    await rig.start_bot(bot)
    assert rig.hub.relay.link("bot").is_catching_up
    assert texts(await probe(rig, "/x", wait_ms=1000)) == ["y"]
    assert (bot.texts, posted(qq)) == (["/roll"] * 3 + ["/x"], ["7"] * 3)


async def test_a_broadcast_under_way_a_reminder_and_a_late_recall_go_on_and_are_reported(rig, finish):
    bot = add_bot(rig, transport="ws-listen")
    qq = await rig.start()
    running, _ = await begin(rig, bot, "/recall 5151")
    await bot.say("[CQ:at,qq=30001]time for tea")
    await bot.call("delete_msg", message_id=4242)
    await bot.call("delete_msg", message_id=5151)
    result = await finish(running)
    assert (texts(result), len(result["posted"])) == (["message_id=5151"], 2)

    await bot.say("news", 20002)
    await bot.say("news", 20003)
    running, _ = await begin(rig, bot)
    await bot.say("news", 20004)
    assert reported(await finish(running)) == [("group:20004", "news", "ok")]
    assert posted(qq) == ["time for tea", "delete_msg", "news", "news", "news"]


async def test_the_report_has_the_outcome_and_leaves_out_what_never_left(rig, finish, monkeypatch):
    monkeypatch.setattr("probes.prober.OUTCOME_PATIENCE_S", 0.1)
    bot = add_bot(rig, transport="ws-listen", allow=["send"])
    qq = await rig.start()
    qq.answer = None
    running, _ = await begin(rig, bot)
    await given(rig, bot, group_message("早"))
    await bot.call("set_group_whole_ban", group_id=20001)
    for text in ("muted", "unanswered"):
        await bot.send({"action": "send_group_msg", "params": {"group_id": 20001, "message": text}})
    await qq.reply((await qq.asked(2))[0], status="failed", retcode=1200, message="muted here")
    await until(lambda: len(bot.replies) == 2)
    result = await finish(running)
    assert reported(result) == [("group:20001", "muted", "failed"), ("group:20001", "unanswered", "pending")]
    assert "muted here" in result["posted"][0]["reason"]


async def test_a_broadcast_longer_than_the_report_is_held_to_its_end(rig):
    bot = add_bot(rig, transport="ws-listen")
    qq = await rig.start()
    running, _ = await begin(rig, bot, quiet_ms=1500)
    for group in range(20001, 20231):
        await bot.send({"action": "send_group_msg", "params": {"group_id": group, "message": "news"}})
    await until(lambda: len(bot.replies) == 230)
    await asyncio.wait([running], timeout=0.1)
    await bot.say("the last")
    assert (len((await running)["responses"]), writes(qq)) == (200, [])


async def test_a_bot_that_is_still_sending_when_its_time_is_up_is_said_to_be(rig, monkeypatch):
    monkeypatch.setattr(pacing, "LONGEST_STEP_S", 1.5)
    bot = add_bot(rig, transport="ws-listen")
    await rig.start()
    running, _ = await begin(rig, bot, quiet_ms=100_000)
    await bot.say("one of many")
    assert any("had not finished" in caveat for caveat in (await running)["caveats"])


async def test_a_live_probe_lists_what_it_posted_anywhere(rig, finish):
    bot = add_bot(rig, transport="ws-listen")
    await rig.start()
    running, _ = await begin(rig, bot, chat="group:20001", isolation="off", live=True)
    await bot.say("thanks")
    await bot.say("forwarded", 20002)
    assert reported(await finish(running)) == [
        ("group:20001", "thanks", "ok"),
        ("group:20002", "forwarded", "ok"),
    ]


@pytest.mark.parametrize("step_s", [-3600, 3600])
async def test_a_probe_ends_when_the_bot_has_answered_though_the_wall_clock_steps(rig, monkeypatch, step_s):
    bot = add_bot(rig)
    await rig.start()
    running, _ = await begin(rig, bot)
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + step_s)
    await asyncio.wait([running], timeout=0.2)
    assert not running.done()
    await bot.say("answer")
    (response,) = (await asyncio.wait_for(running, 15))["responses"]
    assert 200 <= response["latency_ms"] < 20_000
