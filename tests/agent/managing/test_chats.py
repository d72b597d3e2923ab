"""The operations that change one chat, which its commands call too."""

import pytest

from hub.operations import MCP_CALLER, Caller, OperationError, Rank

CHAT = "group:20001"


async def test_choices_hold_over_a_restart_until_they_are_reset(scene):
    await scene.start()
    changes = {"persona": "蓝色大肥鱼", "model": "fake/two", "permission": "interact"}
    changed = await scene.operate("chat_set", chat=CHAT, **changes)
    assert (changed["model"], changed["permission"]) == ("fake/two", "interact")
    await scene.restart()
    run = await scene.ask()
    assert run["model"] == "fake/two" and "大肥鱼" in run["system"]
    back = await scene.operate("chat_set", chat=CHAT, reset=True)
    assert (back["model"], back["permission"], back["persona"]) == ("fake/one", "read-only", "小助手")


@pytest.mark.parametrize(("field", "value"), [("persona", "谁"), ("permission", "all"), ("model", "no/x")])
async def test_one_bad_choice_changes_nothing(scene, field, value):
    await scene.start()
    with pytest.raises(OperationError) as refused:
        await scene.operate("chat_set", chat=CHAT, **{"name": "猫猫", "model": "fake/two", field: value})
    assert (refused.value.code, refused.value.field) == ("not_found", field)
    chat = (await scene.operate("agent"))["items"][0]
    assert (chat["model"], chat["persona"]) == ("fake/one", "小助手")


async def test_clearing_drops_the_transcript(scene):
    await scene.start()
    await scene.ask("暗号是西瓜")
    await scene.operate("chat_clear", chat=CHAT)
    await scene.ask()
    assert "西瓜" not in scene.last_prompt


@pytest.mark.parametrize(
    "caller",
    [
        MCP_CALLER,
        Caller("10000", CHAT, rank=Rank.SUPERUSER, via="tool"),
        Caller("10000", CHAT, rank=Rank.OWNER, via="command"),
        Caller("10000", "group:20002", rank=Rank.SUPERUSER, via="command"),
    ],
)
async def test_no_model_lower_rank_or_other_chat_may_change_a_chat(scene, caller):
    await scene.start()
    arguments = {"chat": CHAT, "account": "10000", "permission": "moderate"}
    with pytest.raises(OperationError) as refused:
        await scene.rig.hub.operations.call("chat_set", caller, arguments)
    assert refused.value.code == "forbidden"
