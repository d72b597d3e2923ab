"""Answering a waiting call in the agent view, against a real hub."""

import pytest

from tests.onebot_hub.tui.driving import inspecting
from tests.rig.agent import Scene
from tests.rig.approval import held, results
from tests.rig.model import calls


@pytest.mark.parametrize(("language", "key"), [("en", "y"), ("zh", "n")])
async def test_a_waiting_call_is_read_in_full_and_answered(rig, language, key):
    rig.document["language"] = language
    scene = await Scene(rig).prepare()
    await scene.start(permission="moderate")
    ban = calls(
        "onebot_call", action="set_group_ban", params={"user_id": 30002, "why": "[b]" + "长 " * 60 + "末尾"}
    )
    event, request = await held(scene, ban, role="admin")
    state, button = ("approval?", "Approve (y)") if language == "en" else ("待批准", "批准 (y)")
    async with inspecting(rig, size=(80, 24)) as ui:
        await ui.press("7")
        await ui.sees(state, "set_group_ban", without=["末尾"])
        await ui.press("A", "enter", "tab", "enter")
        await ui.sees(request["code"], "[b]长", "末尾", "30001", button)
        assert (await scene.operate("approvals"))["items"] == [request]
        await ui.press(key)
        (result,) = results(await scene.run_of(event))
        await ui.sees("20001", without=[state, "set_group_ban"])
    assert ("error" in result) == (key == "n")
    assert [one["action"] for one in scene.writes] == ["send_msg", *["set_group_ban"] * (key == "y")]
