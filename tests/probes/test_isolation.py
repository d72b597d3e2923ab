"""`auto`, `link`, `virtual` and `off`."""

import pytest

from hub.madeup import FIRST_MADE_UP_ID, is_made_up
from hub.operations import OperationError
from onebot_hub.config import Config
from tests.probes.helpers import (
    BRIEF,
    SEVERAL,
    add_bot,
    answer_with,
    ask,
    begin,
    cli,
    posted,
    probe,
    restart_hub,
    texts,
    writes,
)
from tests.rig import SELF_ID, group_message, until

WRITES = [
    ("send_group_msg", {"group_id": 20002, "message": "elsewhere"}),
    ("send_private_msg_async", {"user_id": 30001, "message": "psst"}),
    ("set_group_whole_ban", {"group_id": 20001}),
    ("delete_msg", {"message_id": 4242}),
    ("set_restart", {}),
    ("some_future_action", {}),
    (".handle_quick_operation", {"context": group_message("x"), "operation": {"kick": True}}),
]


async def test_a_second_connection_gets_no_real_event_and_none_of_its_writes_leaves(rig):
    bot = add_bot(rig)
    qq = await rig.start()
    running, event = await begin(rig, bot, chat="group:20001", user=30001, **SEVERAL)
    assert (event["self_id"], event["group_id"], event["user_id"]) == (FIRST_MADE_UP_ID, 20001, 30001)
    await qq.push(group_message("real"))
    for action, params in WRITES:
        assert (await bot.call(action, **params))["retcode"] == 0
    result = await running
    assert (result["isolation"], len(result["responses"])) == ("link", len(WRITES))
    assert [(event["self_id"], event["raw_message"]) for event in bot.events[1:]] == [(SELF_ID, "real")]
    await until(lambda: list(bot.sockets) == [SELF_ID])
    await bot.say("real answer")
    assert posted(qq) == ["real answer"]


async def test_the_second_connection_uses_probe_self_id(rig):
    bot = add_bot(rig, probe_self_id=12345)
    await rig.start()
    await probe(rig, "[CQ:at,qq=self] hi", **BRIEF)
    (event,) = await bot.received()
    assert (event["self_id"], event["message"][0]["data"]["qq"]) == (12345, "12345")


async def test_nothing_is_dialled_while_the_real_link_is_down(rig):
    bot = add_bot(rig)
    await rig.start()
    await bot.stop()
    await rig.reaches("bot", "connecting")
    with pytest.raises(OperationError, match="bot: it is not connected"):
        await probe(rig, "/x")
    assert "bot/probe" not in rig.log


async def test_the_second_connection_closes_when_the_real_one_is_lost_though_the_probe_goes_on(rig):
    slow, bot = add_bot(rig, "slow", "ws-listen"), add_bot(rig)
    await rig.start()
    running, _ = await begin(rig, bot, wait_ms=100_000)
    await bot.sockets[SELF_ID].close()
    await until(lambda: FIRST_MADE_UP_ID not in bot.sockets)
    await slow.say("done", (await slow.received())[0]["group_id"])
    assert [one["skipped"] for one in (await running)["bots"]] == ["", "it disconnected during the probe"]


async def refusing(rig, bot, refusals):
    """The bot refuses this many second connections."""
    await bot.stop()
    await rig.reaches("bot", "connecting")
    left = iter(range(refusals))

    def check(socket, request):
        if request.headers["X-Self-ID"] != str(SELF_ID) and next(left, None) is not None:
            return socket.respond(403, "")
        return None

    await bot.start(process_request=check)
    await rig.reaches("bot", "connected")


async def test_auto_falls_back_to_virtual_and_says_why_but_link_does_not_fall_back(rig):
    bot = add_bot(rig)
    qq = await rig.start()
    await refusing(rig, bot, 1000)
    with pytest.raises(OperationError, match="second connection could not be had"):
        await probe(rig, "/x", isolation="link")
    assert bot.frames == []
    answer_with(rig, bot, {"/x": "y"})
    result = await probe(rig, "/x", chat="group:20001", user=30001)
    assert (result["isolation"], texts(result), writes(qq)) == ("virtual", ["y"], [])
    assert is_made_up(result["chat"])
    assert is_made_up(result["user"])
    assert "stand-ins" in result["caveats"][-2]
    assert "HTTP 403" in result["caveats"][-1]


async def test_a_bot_that_has_yet_to_clear_away_the_last_probe_is_dialled_again(rig, monkeypatch):
    monkeypatch.setattr("probes.targets.REFUSED_FOR_S", 20)
    bot = add_bot(rig)
    await rig.start()
    await refusing(rig, bot, 1)
    assert (await probe(rig, "/x", **BRIEF))["isolation"] == "link"


async def test_a_probe_only_link_gets_probes_alone_and_never_writes(rig, transport):
    bot = add_bot(rig, transport=transport, probe_only=True)
    qq = await rig.start()
    await qq.push(group_message("real"))
    running, _ = await begin(rig, bot, chat="group:20001")
    await bot.say("answer")
    assert (await running)["isolation"] == "link"
    for action, params in WRITES:
        assert (await bot.call(action, **params))["retcode"] == 0
    assert (bot.texts, qq.actions) == (["/x"], [])


async def test_virtual_captures_what_names_its_chat_user_or_message_even_after_a_restart(rig, transport):
    bot = add_bot(rig, transport=transport)
    await rig.start()
    running, event = await begin(rig, bot, isolation="virtual", **BRIEF)
    await running
    qq = await restart_hub(rig)
    if transport == "ws-listen":
        await bot.start()
    await until(lambda: transport == "http" or len(bot.lifecycles) == 2)
    late = [
        ("send_group_msg", {"group_id": str(event["group_id"]), "message": "late"}),
        ("send_private_msg", {"user_id": event["user_id"], "message": "late"}),
        ("send_group_msg", {"group_id": 20001, "message": f"[CQ:reply,id={event['message_id']}]late"}),
        ("delete_msg", {"message_id": event["message_id"]}),
        (".handle_quick_operation", {"context": event, "operation": {"reply": "late", "ban": True}}),
    ]
    for action, params in late:
        assert (await bot.call(action, **params))["retcode"] == 0
    await bot.say("real")
    assert posted(qq) == ["real"]


async def test_a_late_recall_is_captured_before_upstream_is_back(rig):
    bot = add_bot(rig, transport="http")
    await rig.start()
    running, event = await begin(rig, bot, **BRIEF)
    await running
    await rig.stop_hub()
    await rig.start_hub(limits={"upstream_wait_s": 0})
    assert (await bot.call("delete_msg", message_id=event["message_id"]))["retcode"] == 0


async def test_the_configured_isolation_is_the_default_and_a_call_overrides_it(rig):
    add_bot(rig)
    await rig.start(probe={"isolation": "virtual"})
    assert (await probe(rig, "/x", **BRIEF))["isolation"] == "virtual"
    assert (await probe(rig, "/x", isolation="auto", **BRIEF))["isolation"] == "link"


async def test_off_posts_but_only_with_live_even_where_it_is_configured(rig):
    bot = add_bot(rig)
    qq = await rig.start(probe={"isolation": "off", "wait_ms": 20_000, "quiet_ms": 50})
    answer_with(rig, bot, {"/x": "for real"})
    refused = await cli(rig, "probe", "/x", "--chat", "group:20001")
    assert (refused.returncode, bot.frames) == (1, [])
    assert "--live" in refused.stderr
    done = await cli(rig, "probe", "/x", "--chat", "group:20001", "--live")
    assert "really posted" in done.stdout
    assert posted(qq) == ["for real"]


async def test_live_alone_posts_nothing(rig):
    bot = add_bot(rig, transport="ws-listen")
    qq = await rig.start()
    answer_with(rig, bot, {"/x": "y"})
    assert texts(await probe(rig, "/x", chat="group:20001", live=True)) == ["y"]
    assert qq.actions == []


async def test_a_probe_only_link_stays_mute_during_a_live_probe(rig):
    real, spare = add_bot(rig), add_bot(rig, "spare", "ws-listen", bot="bot", probe_only=True)
    qq = await rig.start()
    running, _ = await begin(rig, real, chat="group:20001", isolation="off", live=True, **SEVERAL)
    await spare.say("spare")
    await real.say("real")
    await running
    assert posted(qq) == ["real"]


async def test_a_bot_that_rejects_the_event_is_not_called_silent(rig):
    bot = add_bot(rig, transport="http")
    bot.links[0]["url"] += "/wrong"
    await rig.start()
    (row,) = (await probe(rig, "/x"))["bots"]
    assert "HTTP 404" in row["skipped"]


async def test_a_link_that_a_reload_removes_ends_its_probe(rig):
    bot = add_bot(rig)
    await rig.start()
    running, _ = await begin(rig, bot, wait_ms=100_000)
    await rig.hub.apply(Config.model_validate(rig.document | {"downstream": []}))
    assert "disconnected" in (await running)["bots"][0]["skipped"]
    await until(lambda: not bot.sockets)


async def test_no_probe_is_made_before_the_account_is_known(rig):
    add_bot(rig)
    await rig.start_hub()
    with pytest.raises(OperationError, match="has not told its account"):
        await ask(rig, "probe", text="/x")
