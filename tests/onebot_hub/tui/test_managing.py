"""The manage view, against a real hub with a scripted model."""

import pytest
import tomlkit
from PIL import Image

from onebot_hub.tui.managing import charts
from tests.onebot_hub.tui.driving import inspecting
from tests.rig import until
from tests.rig.agent import Scene
from tests.rig.model import calls


@pytest.fixture
async def scene(rig):
    return await Scene(rig).prepare()


async def test_a_persona_is_edited_beside_an_edit_of_the_file(scene):
    await scene.start()
    path = scene.rig.data / "personas.toml"
    async with inspecting(scene.rig, (80, 24)) as ui:
        await ui.press("9")
        await ui.sees("蓝色大肥鱼")
        await ui.press("e")
        await ui.sees("Edit the persona 小助手")
        by_hand = path.read_text(encoding="utf-8").replace("简短、友好", "手改的")
        path.write_text(by_hand, encoding="utf-8")
        await ui.press("tab", "q", "escape")
        await ui.sees("Discard what is not saved?")
        await ui.press("n")
        await ui.fill(name="[b]阿助")
        await ui.sees("[b]阿助", "手改的", without=["Edit the persona"])
        wanted = by_hand.replace('name = "小助手"', 'name = "[b]阿助"').replace("不知道。", "不知道。q")
        assert path.read_text(encoding="utf-8") == wanted

        await ui.press("a")
        await ui.fill(key="小助手", role="讲证据")
        await ui.sees("key: there is a persona 小助手 already")
        await ui.fill(key="侦探")
        await ui.sees("侦探", "讲证据", without=["New persona"])
        await ui.press("G", "d")
        await ui.sees("Delete the persona 侦探?")
        await ui.press("y")
        await ui.sees(without=["侦探"])


async def test_a_task_spends_a_quota_which_is_then_granted_reset_and_charted(scene):
    await scene.start(groups=[{"id": 20001, "quota": {"tokens_per_day": 10}}])
    async with inspecting(scene.rig, (80, 24)) as ui:
        await ui.press("9", "w", "a")
        await ui.fill(when="明天", prompt="[b]交周报")
        await ui.sees("when: not a known form", "[b]交周报")
        await ui.fill(when="every:3600")
        await ui.sees("set by operator")
        await ui.press("e")
        await ui.fill(title="周报啊")
        await ui.sees("周报啊", without=["Edit task"])
        scene.model.script(calls("onebot_reply", text="该交了"))
        await ui.press("r")
        await ui.sees("Run “周报啊” now?")
        await ui.press("y")
        await until(lambda: scene.posts == ["该交了"])
        await ui.press("d", "y")
        await ui.sees("No tasks")
        (run,) = (await scene.operate("runs"))["items"]
        tokens = f"{run['input'] + run['output']:,}"

        await ui.press("w")
        await ui.sees(f"{tokens}/10 ")
        await ui.press("a")
        await ui.fill(amount="50000")
        await ui.sees(f"{tokens} / 50,010", "50,000 of it granted")
        await ui.press("u", "y")
        await ui.sees(" 0/50,010")
        await ui.click("Usage")
        await ui.sees("last 30 days", f"{tokens} tokens", "█", "#20001", "answer", "100%")
        await ui.press("t", "p")
        await ui.sees("last 60 days", "All cost is 0")


async def test_limits_are_saved_in_the_chats_own_row_of_the_config(scene):
    rig = scene.rig
    rig.document["agent"] = {"model": "fake/one", "groups": [20001, 20002]}
    rig.path.write_text("# 我的配置\n" + tomlkit.dumps(rig.document), encoding="utf-8")
    await rig.start()
    async with inspecting(rig, (80, 24)) as ui:
        await ui.press("9", "w", "w")
        await ui.sees("#20002")
        await ui.press("j", "e")
        await ui.sees("Limits of #20002")
        for text in ("5000", "", "", "2"):
            await ui.enter(text)
        await ui.sees("a cost quota needs the price")
        await ui.enter("0")
        await ui.sees("5000", "(y)")
        await ui.press("y")
        await ui.sees("0/5,000")
    assert [row.quota.tokens_per_day for row in rig.hub.config.agent.groups] == [0, 5000]
    assert rig.path.read_text(encoding="utf-8").startswith("# 我的配置")


async def test_stickers_are_imported_found_shared_and_deleted(scene):
    await scene.start()
    await scene.why(await scene.say("早"))
    folder = scene.rig.folder / "图 片"
    folder.mkdir()
    for name, colour in (("[b]大笑", "red"), ("无语", "blue")):
        Image.new("RGB", (8, 8), colour).save(folder / f"{name}.png")
    (folder / "坏.png").write_text("no picture")
    async with inspecting(scene.rig, (80, 24)) as ui:
        await ui.until(lambda: ui.app.session.chats)
        await ui.press("9", "left", "left", "a")
        await ui.fill(folder=f'"{folder}"', chat="group:20001")
        await ui.sees("Added 2", "Skipped 1: 坏.png", "[b]大笑", "无语")
        ui.app.clear_notifications()
        await ui.press("slash")
        await ui.enter("大笑")
        await ui.sees("1 of 1", without=["无语"])
        await ui.press("s", "y")
        await ui.sees("shared")
        await ui.press("s")
        await ui.sees(without=["shared"])
        await ui.press("d", "y")
        await ui.sees("Nothing matches")
    assert [one["description"] for one in (await scene.operate("stickers"))["items"]] == ["无语"]


def test_columns_start_at_zero_and_the_least_use_shows():
    lines = charts.columns([0, 1, 400, 800], ["01-01", "01-02", "01-03", "01-04"], "tokens", 40, 2)
    assert [line.plain.rstrip() for line in lines] == [
        "    800 │                     █████",
        "      0 │       ▁▁▁▁▁  █████  █████",
        "         01-01  01-02  01-03  01-04",
    ]
    assert [charts.bar(share, 4, "").plain for share in (0, 0.001, 0.5, 7)] == [
        "┄┄┄┄",
        "━┄┄┄",
        "━━┄┄",
        "━━━━",
    ]
