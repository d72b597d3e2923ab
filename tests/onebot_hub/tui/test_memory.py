"""The memory view, against a real hub with a scripted model."""

import json

import pytest

from onebot_hub.tui import listing
from onebot_hub.tui.memory import changes
from tests.onebot_hub.tui.driving import inspecting
from tests.rig.agent import Scene
from tests.rig.model import calls

HOSTILE = "[b]粗[/] \x1b[2J [@click=app.quit]点[/]"


@pytest.fixture
async def scene(rig):
    scene = await Scene(rig).prepare()
    await scene.start()
    return scene


async def remember(scene, text, said="记一下", user=30001, group=20001, **more):
    await scene.ask(said, calls("onebot_memory", op="add", text=text, **more), user=user, group=group)


async def texts(scene):
    return [item["text"] for item in (await scene.operate("memory"))["items"]]


async def test_an_item_is_explained_corrected_and_deleted(scene):
    await remember(scene, HOSTILE, said=f"原话 {HOSTILE}", tags=["[i]签"])
    async with inspecting(scene.rig, (80, 24)) as ui:
        await ui.press("8")
        await ui.sees("[b]粗[/] �[2J [@click=app.quit]点[/]", "#[i]签", "it is not marked shareable")
        await ui.press("enter")
        await ui.sees("Source messages", "原话 [b]粗[/]")
        assert ui.screen.replace("\n", "").isprintable()

        await ui.press("e")
        await ui.fill(expires="明天", mark="shareable")
        await ui.sees("expires: write it as 12h")
        await ui.fill(expires="30d")
        await ui.sees("it is marked shareable", "until 20", without=["Correct memory"])
        assert await texts(scene) == [HOSTILE], "a field that was not touched is not written"

        await ui.press("e")
        await ui.fill(text="改成\n周日", tags="甲，乙 丙", expires="")
        await ui.sees("改成 周日", "#甲 #乙 丙", "Earlier versions", "by the operator", without=["until 20"])
        await ui.press("v")
        await ui.fill(chat="private:5", speaking="5")
        await ui.sees("✓ @5", "(while 5 speaks)")
        await ui.press("d")
        await ui.sees("Delete memory 1")
        await ui.press("y")
        await ui.sees("remembers nothing yet")
    assert await texts(scene) == []


async def test_it_pages_searches_filters_and_exports_all_that_matches(scene, tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "PAGE", 2)
    monkeypatch.setattr(changes, "MAX_ITEMS", 1)
    await remember(scene, "新买的磨豆机不错")
    await remember(scene, "周六打球")
    await remember(scene, "二群的事", group=20002)
    async with inspecting(scene.rig, (80, 24)) as ui:
        await ui.press("8")
        await ui.sees("二群的事", "1 of 2+", without=["磨豆机"])
        await ui.press("j")
        await ui.sees("磨豆机", "2 of 3")
        await ui.press("slash")
        await ui.enter("谁买了磨豆机")
        await ui.sees("1 of 1", "磨豆机不错", without=["周六打球"])
        await ui.press("z", "f")
        await ui.fill(visible_in="group:20001")
        await ui.sees("visible in #20001", "周六打球", without=["二群的事"])

        taken, path = tmp_path / "config.toml", tmp_path / "memory.jsonl"
        taken.write_text("mine")
        await ui.press("x")
        await ui.fill(file=str(taken))
        await ui.sees("That file exists")
        await ui.fill(file=str(path))
        await ui.sees("Wrote 2 records")
    assert [json.loads(line)["text"] for line in path.read_bytes().splitlines()] == [
        "新买的磨豆机不错",
        "周六打球",
    ]
    assert taken.read_text() == "mine"


async def test_a_person_is_forgotten_only_after_a_yes(scene):
    await remember(scene, "别人的事", user=30002)
    await remember(scene, "他爱钓鱼", people=["30001"])
    async with inspecting(scene.rig, (80, 24)) as ui:
        await ui.press("8")
        await ui.sees("concerns 30001")
        await ui.press("X")
        await ui.fill(user="小明")
        await ui.sees("in digits only")
        await ui.fill(user=" ３０００１")
        await ui.sees("Forget 30001 (用户30001)?")
        await ui.press("enter", "enter", "n")
        await ui.sees(without=["undone", "Forgetting"])
        assert len(await texts(scene)) == 2
        await ui.press("X")
        await ui.fill()
        await ui.sees("Forget 30001")
        await ui.press("y")
        await ui.sees("30001 is forgotten", "别人的事", without=["钓鱼"])
    assert await texts(scene) == ["别人的事"]
