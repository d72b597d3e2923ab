"""The settings view at 80x24, on a real hub."""

import contextlib

from onebot_hub.config import Config
from onebot_hub.loading import load
from onebot_hub.settings.shapes import shape_of
from onebot_hub.tui.settings import tables
from onebot_hub.tui.settings.tables import naming_of
from tests.onebot_hub.settings.editing import start
from tests.onebot_hub.tui.driving import inspecting
from tests.rig import free_port, group_message, private_message
from tests.rig.model import FakeModel, calls
from tests.rig.peers import DialledBot


@contextlib.asynccontextmanager
async def settings(rig):
    async with inspecting(rig, (80, 24)) as ui:
        await ui.until(lambda: ui.app.session.status)
        await ui.press("0")
        await ui.sees("config.toml", "downstream ›")
        yield ui


async def fill(ui, *texts):
    """The inputs of the open dialog, in order."""
    await ui.until(lambda: ui.app.screen.query("Input"))
    inputs = list(ui.app.screen.query("Input"))
    for one, text in zip(inputs, texts, strict=True):
        one.value = text
    inputs[-1].focus()
    await ui.until(lambda: inputs[-1].has_focus)
    await ui.press("enter")


async def go_to(ui, key):
    await ui.press("slash")
    await ui.enter(key)
    await ui.sees(f"─ {key} ─", without=["esc "])


async def save(ui, *lines):
    await ui.press("s")
    await ui.sees("Save and apply (y)", *lines)
    await ui.press("y")


async def test_a_key_is_checked_staged_shown_as_a_diff_and_applied(rig):
    await start(rig)
    async with settings(rig) as ui:
        await go_to(ui, "retention.days")
        await ui.sees("Days to keep", "≥ 0, ≤ 3650", "default: 7")
        await ui.press("enter")
        await fill(ui, "9999")
        await ui.sees("✗ retention.days: must be less than")
        await fill(ui, "３０")
        await ui.sees("unsaved changes: 1")
        assert rig.hub.config.retention.days == 7

        rig.path.write_bytes(rig.path.read_bytes() + b"\n# a later thought\n")
        await save(ui, "+ days = 30")
        await ui.sees("The file changed meanwhile", "unsaved changes: 1")
        assert load(rig.path).retention.days == 7
        await save(ui, "+ days = 30")
        await ui.sees("nothing unsaved")
        assert load(rig.path).retention.days == rig.hub.config.retention.days == 30
        assert "# a later thought" in rig.path.read_text(encoding="utf-8")

        await go_to(ui, "admin.token")
        await ui.press("enter")
        await ui.sees("admin.token: can be changed only", without=[rig.hub.admin_token])


async def test_a_link_is_added_tested_and_switched_off(rig):
    await start(rig)
    bot = DialledBot("new", free_port())
    await bot.start()
    rig.cleanup.push_async_callback(bot.stop)
    async with settings(rig) as ui:
        await ui.press("a")
        await ui.enter("new")
        await ui.sees("space: open the list   enter: next")
        await ui.press("enter")
        await ui.until(lambda: ui.app.screen.inputs["url"].has_focus)
        await ui.press("up", "q", "x")  # typed at the drop-down
        await ui.until(lambda: ui.app.screen.inputs["url"].value == "qx")
        await ui.fill(token="hush-hush")
        await ui.sees("✗ url: ", "•••", without=["hush"])
        await fill(ui, "new", bot.links[0]["url"], "hush-hush")
        await ui.sees("● new ›", "t Test")
        await ui.press("t")
        await ui.sees("accepts the connection")
        await ui.press("escape")
        await save(ui, '+ name = "new"', '+ token = "***"')
        await ui.sees("connected  ws-dial")
        assert rig.hub.config.downstream[0].token == "hush-hush"

        await ui.press("space")
        await ui.sees("off  ws-dial", "? Help")
        await save(ui, "+ enabled = false")
        await ui.sees("nothing unsaved")
        assert list(rig.hub.relay.links()) == []


async def test_an_edit_does_not_land_on_another_link_when_the_list_has_changed(rig):
    rig.bot("first"), rig.bot("second")
    await start(rig)
    async with settings(rig) as ui:
        await ui.press("enter", "d")
        await ui.sees("to be removed")
        await ui.press("u")
        await ui.sees("nothing unsaved", without=["to be removed"])
        await ui.press("d")
        await ui.sees("to be removed")
        theirs = rig.path.read_text(encoding="utf-8").replace("first", "third")
        rig.path.write_text(theirs, encoding="utf-8")
        await save(ui, '- name = "first"')
        await ui.sees("dropped: 1", "third ›", "nothing unsaved")
        assert rig.path.read_text(encoding="utf-8") == theirs


async def test_the_agent_is_set_up_from_the_chats_seen_and_a_providers_list(rig):
    model = await FakeModel.start()
    rig.cleanup.push_async_callback(model.stop)
    model.script(calls("ping"))
    await start(rig)
    await rig.qq.push(private_message("hi"), group_message("hi"))
    async with settings(rig) as ui:
        await ui.until(lambda: len(ui.app.session.chats) == 2)
        await ui.press("w")
        await ui.sees("[ ]  # 20001")
        await ui.press(*["j"] * (ui.screen.index("# 20001") > ui.screen.index("@ 30001")), "space")
        await ui.sees("[✓]  # 20001", "[ ]  @ 30001")
        await ui.press("enter")
        await ui.sees("✗ agent.model: missing")

        await ui.press("j", "j", "a")
        await fill(ui, "local", model.url, "")
        await ui.sees("● local ›", "m Models")
        await ui.press("m")
        await ui.sees("choose one to test", "large")
        await ui.press("j", "enter")
        await ui.sees("it calls tools", "Use as agent.model")
        await ui.press("y")
        await ui.sees("unsaved changes: 3", "? Help")
        await ui.press("w")
        await ui.sees("[✓]  # 20001")
        await ui.press("escape", "h")
        await ui.sees("model=local/large  groups=20001")

        await go_to(ui, "agent.persona")
        await ui.press("enter")
        await ui.sees("unset", "小助手", "蓝色大肥鱼")
        await ui.press("j", "j", "enter")
        await ui.sees("unsaved changes: 4")
        await save(ui, "+ id = 20001", '+ model = "local/large"')
        await ui.sees("nothing unsaved")
        [chat] = rig.worker.host["agent"].chats.all()
        assert (chat.id, chat.persona[0]) == ("group:20001", "蓝色大肥鱼")


def test_each_table_of_names_says_what_they_stand_for():
    def named(shape, path):
        if shape.kind == "named" and not shape.is_file_only:
            yield path
        for step, child in (shape.fields | ({"any": shape.entry} if shape.entry else {})).items():
            yield from named(child, (*path, step))

    labels = {path: naming_of(path) for path in named(shape_of(Config), ())}
    assert labels["providers", "any", "prices"][0] == "model"
    assert [path for path, naming in labels.items() if naming is tables.ANY_NAMING] == []


async def test_it_and_the_descriptions_turn_chinese_with_the_saved_language(rig):
    await start(rig)
    async with settings(rig) as ui:
        await go_to(ui, "language")
        await ui.press("enter")
        await ui.sees("esc ")
        await ui.press("k", "enter")
        await ui.sees("unsaved changes: 1")
        await save(ui, '+ language = "zh"')
        await ui.sees("没有未保存的修改", "监视器里用的语言", "默认：zh", "s 保存")
