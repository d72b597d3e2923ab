"""The agent view, against a real hub with a scripted model."""

import json

import pytest

from onebot_hub.tui.agent import view
from tests.onebot_hub.tui.driving import inspecting
from tests.rig import until
from tests.rig.agent import Scene
from tests.rig.model import calls, fails, hangs


@pytest.fixture
async def scene(rig):
    return await Scene(rig).prepare()


async def test_a_run_shows_its_prompts_and_tools_and_its_turn_leads_to_it(scene):
    await scene.start(groups=[{"id": 20001, "quota": {"tokens_per_day": 200_000}}])
    run = await scene.ask("[b]在吗\x1b[2J", calls("onebot_reply", text="[/]在的"))
    async with inspecting(scene.rig, size=(120, 100)) as ui:
        await ui.press("7")
        await ui.sees("fake/one", f"{run['input'] + run['output']:,}/200k", "mention", "spoke", "[/]在的")
        await ui.press("X")
        await ui.sees(f"Run {run['id']} has ended")
        await ui.press("enter")
        await ui.sees(
            '→ {"text": "[/]在的"}', f"{run['cached']:,} of them cached", "System prompt", "[b]在吗"
        )
        assert ui.screen.replace("\n", "").isprintable()
        await ui.press("y")
        assert json.loads(ui.app.clipboard) == run
        await ui.press("q", "3")
        await ui.rests_on("在吗")
        await ui.press("enter")
        await ui.sees(f"read by run {run['id']}")
        await ui.press("a")
        await ui.sees("System prompt")


@pytest.mark.parametrize("keys", ["", "enter"], ids=["in the list", "opened"])
async def test_a_running_run_is_cancelled_after_a_question(scene, keys):
    await scene.start()
    scene.model.script(hangs())
    async with inspecting(scene.rig, size=(80, 24)) as ui:
        await ui.press("7")
        await ui.sees("has not woken yet", "asleep")
        asked = await scene.address()
        await until(lambda: scene.model.hanging)
        await ui.rests_on("running")
        await ui.press(*keys.split())
        await ui.sees("X Cancel")
        await ui.press("X", "n")
        assert scene.model.hanging
        await ui.press("X")
        await ui.sees("Cancel run")
        await ui.press("y")
        await ui.sees("cancelled", without=["running"])
    assert await scene.why(asked) == "cancelled"


async def test_decisions_say_why_it_did_not_wake_in_its_own_chats(scene):
    await scene.start()
    await scene.say("别处的话", group=20009)
    await scene.turn(await scene.say("闲聊"))
    run = await scene.ask("在吗", fails(401))
    async with inspecting(scene.rig, size=(120, 30)) as ui:
        await ui.press("7")
        await ui.sees("#20002", "failed")  # the titles move down when the table above them is filled
        await ui.click("Decisions")
        await ui.sees("asleep, and not addressed", f"run {run['id']}  its run failed", without=["别处的话"])
        await ui.press("f")
        await ui.enter("闲聊 or 别处")
        await ui.sees("asleep, and not addressed", without=["its run failed", "别处的话"])


async def test_search_reaches_runs_beyond_the_newest_page(scene, monkeypatch):
    monkeypatch.setattr(view, "NEWEST_RUNS", 1)
    await scene.start()
    for user, words in enumerate(("第一问", "第二问", "第三问"), 30001):
        await scene.ask(words, user=user)
    async with inspecting(scene.rig, size=(120, 30)) as ui:
        await ui.press("7")
        await ui.sees("第三问", without=["第一问"])
        await ui.press("slash")
        await ui.enter("第一问")
        await ui.rests_on("第一问")


async def test_an_agent_that_is_off_is_said_to_be(rig):
    await rig.start()
    async with inspecting(rig) as ui:
        await ui.press("7", "w")
        await ui.sees("The agent is off", "Nothing has happened yet")
