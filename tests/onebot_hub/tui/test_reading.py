"""Moving about in a real hub's traffic, and how it is drawn."""

import json

from rich.cells import cell_len
from textual import events

from onebot_hub.tui.history import paged, window
from tests.onebot_hub.tui.driving import inspecting
from tests.rig import FRAMES, group_message


async def test_it_follows_until_the_reader_moves(rig):
    qq = await rig.start()
    async with inspecting(rig, size=(80, 24)) as ui:
        await ui.sees("Nothing has happened yet")
        await qq.push(*(group_message(f"line {n}.") for n in range(40)))
        await ui.rests_on("line 39.")
        await ui.press("k")
        await qq.push(group_message("later"))
        await ui.sees("paused", "39 of 41", without=["later"])
        await ui.press("F")
        await ui.rests_on("later")


async def test_paging_back_reaches_the_first_message(rig, monkeypatch):
    for module in (paged, window):
        monkeypatch.setattr(module, "PAGE", 50)
    qq = await rig.start()
    await qq.push(*(group_message(f"line {n}.") for n in range(120)))
    async with inspecting(rig) as ui:
        await ui.rests_on("line 119.")

        async def is_at_the_start():
            await ui.press("pageup")
            return "line 0." in ui.cursor_line

        await ui.until(is_at_the_start)
        await ui.sees("1 of 120 ")


async def test_the_mouse_scrolls_and_chooses_tabs_and_chats(rig):
    qq = await rig.start()
    await qq.push(group_message("别处的话", group=20002), *(group_message(f"line {n}.") for n in range(60)))
    async with inspecting(rig, size=(120, 24)) as ui:
        await ui.sees("line 59.", "# 20002")
        rows = ui.app.screen.view.rows
        rows.post_message(events.MouseScrollUp(rows, 30, 5, 0, -1, 0, False, False, False))
        await ui.sees("paused", without=["line 59."])
        await ui.click("# 20002")
        await ui.sees("别处的话", without=["line 5"])
        await ui.click("Turns")
        await ui.sees("别处的话", "silent", without=["line 5"])


async def test_columns_line_up_whatever_the_script(rig):
    names = ["abc", "很长很长很长的名字", "a很长很长很长的名字", "👨‍👩‍👧👍🏽❤️", "e\u0301ｆｕｌｌ"]
    qq = await rig.start()
    await qq.push(*(group_message("|" + name * 30, sender={"nickname": name}) for name in names))
    async with inspecting(rig, size=(80, 24)) as ui:
        await ui.sees("5 of 5")
        lines = [line for line in ui.screen.splitlines() if "|" in line]
        assert len(lines) == len(names)
        assert len({cell_len(line.partition("|")[0]) for line in lines}) == 1
        assert len({cell_len(line) for line in lines}) == 1
        assert all(line.endswith("…") for line in lines)
        assert not set("\u200d\ufe0f🏽") & set(ui.screen)


async def test_rows_lead_with_what_tells_them_apart(rig):
    bot = rig.bot("dice", allow=["send"])
    qq = await rig.start()
    await qq.push(asked := group_message("掷骰子"))
    await bot.received()
    await bot.say(f"[CQ:reply,id={asked['message_id']}]七点")
    await bot.call("set_group_ban", group_id=20001, user_id=30001)
    async with inspecting(rig, size=(80, 24)) as ui:
        await ui.sees("« 七点", "✓", "‹refused› set_group_ban", "✗")
        await ui.press("4")
        await ui.sees("掷骰子  {", "send_group_msg  {", "ok  {")


async def test_copy_gives_the_whole_of_a_long_text_or_its_record(rig):
    text = "长" * (window.MAX_CHARS + 1) + "\n完"
    await (await rig.start()).push(group_message(text))
    async with inspecting(rig) as ui:
        await ui.rests_on("长长")
        await ui.press("y")
        await ui.until(lambda: ui.app.clipboard == text)
        await ui.press("Y")
        await ui.until(lambda: ui.app.clipboard != text)
        assert json.loads(ui.app.clipboard)["chat"] == "group:20001"


async def test_an_opened_row_unfolds_and_leads_to_its_neighbours(rig):
    qq = await rig.start()
    await qq.push(group_message("第一句"), group_message("第二句"))
    async with inspecting(rig, size=(100, 50)) as ui:
        await ui.rests_on("第二句")
        await ui.press("enter")
        await ui.sees('raw_message: "第二句"', without=["nickname: "])
        await ui.press("tab", "e")
        await ui.sees('nickname: "用户30001"', 'text: "第二句"')
        await ui.press("K")
        await ui.sees('raw_message: "第一句"')
        await ui.press("K", "J")
        await ui.sees('raw_message: "第二句"')
        await ui.press("K", "q")
        await ui.rests_on("第一句")


async def test_frames_of_every_implementation_and_broken_ones_can_be_read(rig):
    qq = await rig.start()
    await qq.push(*FRAMES, "not json", '{"post_type":"x","deep":' + "[" * 500 + "]" * 500 + "}")
    await qq.push(group_message("最后"))
    async with inspecting(rig, size=(120, 130)) as ui:
        for key in "234":
            await ui.press(key)
            await ui.sees("最后")
        await ui.sees("not json")
        await ui.press("k", "enter")
        await ui.sees("deep: [[[")
        await ui.press("tab", "e", "y")
        assert ui.app.clipboard.endswith("]]]}")


async def test_help_lists_keys_and_filters_and_escape_leaves_an_input(rig):
    await rig.start()
    async with inspecting(rig, size=(80, 24)) as ui:
        await ui.press("f", "slash", "q")
        await ui.sees("filter /q", "esc Leave", without=["/ Search"])
        await ui.press("escape")
        await ui.sees("/ Search", without=["esc Leave", "/q"])
        await ui.press("question_mark")
        await ui.sees("The command palette")
        await ui.press("end")
        await ui.sees("a comma gives several values")
        await ui.press("question_mark")
        await ui.sees("following", without=["esc closes"])
