"""What a bot is given, and what it is told in QQ's place."""

import aiohttp
import pytest

from hub.madeup import is_made_up
from hub.operations import OperationError
from probes import pacing
from tests.probes.helpers import (
    BRIEF,
    SEVERAL,
    add_bot,
    answer_with,
    ask,
    begin,
    cli,
    probe,
    real_turn,
    texts,
    writes,
)
from tests.rig import SELF_ID


@pytest.fixture
async def bot(rig):
    bot = add_bot(rig, transport="ws-listen")
    await rig.start()
    return bot


async def test_the_admin_api_has_the_fixed_names(rig, bot):
    answer_with(rig, bot, {"/roll": "7"})
    fields = {"text": "/roll", "bot": "bot", "chat": "group:20001", "user": 30001, "isolation": "virtual"}
    headers = {"Authorization": f"Bearer {rig.hub.admin_token}"}
    async with aiohttp.ClientSession(headers=headers) as http:
        reply = await http.post(f"{rig.hub.admin_url}/api/v1/probe", json=fields)
        result = await reply.json()
    assert result["isolation"] == "virtual"
    assert [(r["bot"], r["action"], r["text"]) for r in result["responses"]] == [("bot", "send_msg", "7")]


async def test_the_command_prints_each_bots_answer_its_speed_and_the_caveats(rig):
    dice = add_bot(rig, "dice")
    add_bot(rig, "mute", "http")
    await rig.start()
    answer_with(rig, dice, {"/roll 2d6": "\x1b[2J[bold]7"})
    done = await cli(rig, "probe", "/roll 2d6", "--quiet-ms", 50, "--wait-ms", 1500)
    _, answer, silence, *terms = done.stdout.splitlines()
    assert answer.split()[::2] == ["dice", "ms", answer.split()[-1]]
    assert answer.endswith("[bold]7")
    assert "\x1b" not in answer
    assert silence.split() == ["mute", "(silent)"]
    assert "Isolation: link for dice, virtual for mute" in terms
    for caveat in ("own state does change", "other real chat", "mute was probed over its real link"):
        assert caveat in done.stdout


async def test_a_named_bot_is_the_only_one_to_get_the_probe(rig):
    one, other = add_bot(rig, "one", "ws-listen"), add_bot(rig, "other", "ws-listen")
    await rig.start()
    await probe(rig, "only", bot="one", **BRIEF)
    await probe(rig, "both", **BRIEF)
    await one.received(2)
    await other.received(1)
    assert (one.texts, other.texts) == (["only", "both"], ["both"])


async def test_a_message_has_its_quote_mention_and_picture_and_a_made_up_place(rig, bot):
    picture = "http://127.0.0.1/cat.png"
    fields = {"quote": "早", "mention": True, "image": [picture], "role": "admin", "nickname": "小明"}
    running, event = await begin(rig, bot, "看[CQ:face,id=1]", **fields, **BRIEF)
    assert [item["type"] for item in event["message"]] == ["reply", "at", "text", "text", "face", "image"]
    quote, mention, *_, image = (item["data"] for item in event["message"])
    assert (mention["qq"], image["url"]) == (str(SELF_ID), picture)
    assert (event["sender"]["role"], event["sender"]["nickname"]) == ("admin", "小明")
    assert is_made_up(str(event["group_id"]))
    assert is_made_up(str(event["user_id"]))
    assert (await bot.call("get_msg", message_id=quote["id"]))["data"]["raw_message"] == "早"
    await running
    assert rig.qq.actions == []


async def test_a_real_quoted_message_is_copied_so_that_it_cannot_be_recalled(rig, bot):
    rig.qq.answer = lambda action: {"message": "原话", "sender": {"user_id": 30002, "nickname": "阿狸"}}
    running, event = await begin(rig, bot, "[CQ:reply,id=4242]/recall")
    quote = event["message"][0]["data"]["id"]
    copy = (await bot.call("get_msg", message_id=quote))["data"]
    assert (copy["raw_message"], copy["sender"]["user_id"]) == ("原话", 30002)
    await bot.call("delete_msg", message_id=quote)
    assert [response["action"] for response in (await running)["responses"]] == ["delete_msg"]
    assert writes(rig.qq) == []


async def test_a_captured_send_has_an_id_that_other_actions_accept(rig, bot):
    running, event = await begin(rig, bot)
    sent = (await bot.say("hello", event["group_id"]))["data"]["message_id"]
    await running
    assert (await bot.call("get_msg", message_id=sent))["data"]["raw_message"] == "hello"
    for action in ("set_essence_msg", "delete_msg"):
        assert (await bot.call(action, message_id=sent))["retcode"] == 0

    nodes = [{"type": "node", "data": {"name": "a", "uin": 1, "content": "inside"}}]
    bundle = (await bot.call("send_group_forward_msg", group_id=event["group_id"], messages=nodes))["data"]
    (node,) = (await bot.call("get_forward_msg", id=bundle["forward_id"]))["data"]["messages"]
    assert node["message"] == [{"type": "text", "data": {"text": "inside"}}]
    assert rig.qq.actions == []


async def test_look_ups_of_the_made_up_are_local_and_real_ones_go_upstream(rig):
    bot = add_bot(rig)
    qq = await rig.start()
    running, event = await begin(rig, bot, role="owner")
    group, user = event["group_id"], event["user_id"]
    assert (await bot.call("get_group_member_info", group_id=group, user_id=user))["data"]["role"] == "owner"
    assert (await bot.call("get_group_info", group_id=group))["data"]["group_id"] == group
    assert (await bot.call("get_stranger_info", user_id=user))["data"]["nickname"] == "探针"
    members = (await bot.call("get_group_member_list", group_id=group))["data"]
    assert [member["user_id"] for member in members] == [event["self_id"], user]
    assert qq.actions == []
    assert (await bot.call("get_group_info", group_id=20001))["data"] == {"asked": {"group_id": 20001}}
    await bot.say("done", group)
    assert texts(await running) == ["done"]


async def test_a_bot_that_never_goes_quiet_is_cut_off_and_the_result_says_so(rig, bot):
    running, event = await begin(rig, bot, quiet_ms=100_000)
    for _ in range(pacing.MAX_RESPONSES + 5):
        await bot.send({"action": "send_msg", "params": {"group_id": event["group_id"], "message": "x"}})
    result = await running
    assert len(result["responses"]) == pacing.MAX_RESPONSES
    assert "Only the first 200 actions" in result["caveats"][-1]


async def test_steps_share_one_chat_and_user(rig, bot):
    answer_with(rig, bot, {"/weather": "which city?", "北京": "sunny"})
    result = await probe(rig, "/weather", then=["北京"])
    assert [(r["step"], r["text"]) for r in result["responses"]] == [(0, "which city?"), (1, "sunny")]
    assert len({(event["group_id"], event["user_id"]) for event in bot.events}) == 1


async def test_a_late_answer_is_not_taken_for_the_next_probes(rig, bot):
    running, earlier = await begin(rig, bot, **BRIEF)
    await running
    running, event = await begin(rig, bot, **SEVERAL)
    await bot.say("late", earlier["group_id"])
    await bot.say("prompt", event["group_id"])
    assert texts(await running) == ["prompt"]


async def test_probe_traffic_is_marked_in_every_ledger_and_real_traffic_is_not(rig):
    bot = add_bot(rig, "main-link", bot="dice")
    await rig.start()
    answer_with(rig, bot, {"/made-up": "unseen", "/real": "seen"})
    await probe(rig, "/made-up")
    await real_turn(rig, "/real")
    marks = {
        line["text"]: line.get("probe", False) for line in await rig.ledger("timeline") if "text" in line
    }
    assert marks == {"/made-up": True, "unseen": True, "/real": False, "seen": False}
    (turn,) = (await ask(rig, "turns", filter="is:probe"))["items"]
    assert (texts(turn), turn["silent"]) == (["unseen"], {})
    marked = [line["kind"] for line in await rig.ledger("raw") if line.get("probe")]
    assert marked == ["message.group", "action", "reply"]


async def test_a_recorded_message_is_sent_again_with_its_old_answer_beside_the_new(rig):
    bot = add_bot(rig)
    await rig.start()
    answer_with(rig, bot, answers := {"/roll": "old"})
    await real_turn(rig, "/roll")
    (turn,) = (await ask(rig, "turns"))["items"]
    answers["/roll"] = "new"
    for seq in (turn["seq"], turn["responses"][0]["seq"]):
        result = await probe(rig, again=seq)
        assert ([old["text"] for old in result["previous"]], texts(result)) == (["old"], ["new"])
    assert result["user"] == "30001"
    assert is_made_up(result["chat"])
    assert len(writes(rig.qq)) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "give a text"),
        ({"text": "x", "bot": "nobody"}, "no bot 'nobody'. There are: bot"),
        ({"text": "x", "chat": "20001"}, "group:20001"),
        ({"text": "x", "chat": "private:30001", "user": 30002}, "only 30001 can speak"),
        ({"notice": "join", "chat": "private"}, "needs a group"),
        ({"text": "x", "isolation": "time"}, "needs a real chat"),
        ({"text": "x", "isolation": "link"}, "needs a ws-dial link"),
        ({"text": "x", "predict": True, "then": ["y"]}, "one message"),
        ({"again": 999_999}, "is no message"),
    ],
)
async def test_a_probe_that_cannot_be_made_names_the_cause(rig, bot, arguments, cause):
    with pytest.raises(OperationError, match=cause):
        await ask(rig, "probe", **arguments)
    assert bot.frames == []
