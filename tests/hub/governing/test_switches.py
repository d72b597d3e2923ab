"""The operations behind `/bot off`."""

from dataclasses import replace

import pytest

from hub.governing.operations import BOT_SWITCH, BOTS_OFF
from hub.operations import API_CALLER, MCP_CALLER, Caller, OperationError, Rank
from tests.downstream.away import push
from tests.fates import fates
from tests.rig import SELF_ID, group_message

SUPERUSER = Caller(str(SELF_ID), "group:20001", "10001", rank=Rank.SUPERUSER, via="command")
OFF_HERE = {"items": [{"bot": "bot", "chat": "group:20001"}]}


async def test_a_bot_that_is_off_in_a_chat_gets_nothing_from_it_and_cannot_post_there(rig):
    bot = rig.bot()
    await rig.start()
    run = rig.hub.operations.run
    assert await run(BOT_SWITCH, API_CALLER, bot="bot", chat="group:20001", on=False) == OFF_HERE
    await push(rig, "here", group_message("there", 20002))
    assert await fates(rig) == [{"off": ["bot"]}, {"sent": ["bot"]}]
    assert [(await bot.say("hi", group))["retcode"] for group in (20001, 20002)] == [1403, 0]
    assert await run(BOT_SWITCH, API_CALLER, bot="bot", chat="group:20001", on=True) == {"items": []}
    assert (await bot.say("hi"))["retcode"] == 0


async def test_a_chat_sees_only_its_own_switches_and_the_operator_all(rig):
    rig.bot()
    await rig.start()
    run = rig.hub.operations.run
    await run(BOT_SWITCH, SUPERUSER, bot="bot", on=False)
    await run(BOT_SWITCH, API_CALLER, bot="bot", chat="group:20002", on=False)
    assert await run(BOTS_OFF, SUPERUSER) == OFF_HERE
    assert [row["chat"] for row in (await run(BOTS_OFF, API_CALLER))["items"]] == [
        "group:20001",
        "group:20002",
    ]


@pytest.mark.parametrize(
    ("caller", "changes", "code"),
    [
        (SUPERUSER, {"chat": "group:20002"}, "forbidden"),
        (replace(SUPERUSER, rank=Rank.OWNER), {}, "forbidden"),
        (replace(SUPERUSER, via="tool"), {}, "forbidden"),
        (MCP_CALLER, {}, "forbidden"),
        (API_CALLER, {"bot": "nobody"}, "not_found"),
        (API_CALLER, {"chat": None}, "invalid_input"),
        (API_CALLER, {"upstream": "nowhere"}, "invalid_input"),
    ],
)
async def test_a_refused_switch_changes_nothing(rig, caller, changes, code):
    rig.bot()
    await rig.start()
    with pytest.raises(OperationError) as refusal:
        await rig.hub.operations.run(
            BOT_SWITCH, caller, **{"bot": "bot", "chat": "group:20001", "on": False} | changes
        )
    assert (refusal.value.code, await rig.hub.operations.run(BOTS_OFF, API_CALLER)) == (code, {"items": []})


async def test_a_switch_needs_the_account_to_be_known(rig):
    rig.bot()
    await rig.start_hub()
    with pytest.raises(OperationError, match="has not told its account") as refusal:
        await rig.hub.operations.run(BOT_SWITCH, API_CALLER, bot="bot", chat="group:20001", on=False)
    assert refusal.value.code == "conflict"
