"""Keys pressed against a real hub."""

import json

from onebot_hub.tui.history import paged, window
from tests.onebot_hub.tui.driving import inspecting
from tests.rig import group_message, until


async def answered_roll(rig):
    dice = rig.bot("dice")
    rig.bot("picky", filter="group:20002")
    qq = await rig.start()
    await qq.push(group_message("/roll 2d6", group_name="摸鱼群"))
    await dice.received()
    await dice.say("🎲 七点")
    return qq, dice


async def test_enter_shows_the_turn_and_its_frames(rig):
    _, dice = await answered_roll(rig)
    async with inspecting(rig) as ui:
        await ui.sees("/roll 2d6", "↳ dice", "🎲 七点", "摸鱼群", "following")
        await ui.press("k", "enter")
        await ui.sees("paired by", "■", "silent: filtered out", 'raw_message: "/roll 2d6"')
        await dice.say("再来一次")
        await ui.sees("再来一次")
        await ui.press("tab", "y")
        assert ui.app.clipboard.encode() == dice.frames[0]
        await ui.press("space")
        await ui.sees("reply", without=["raw_message"])
        await ui.press("q", "1")
        await ui.sees("Upstream", "● connected", "picky", "Findings")
        await ui.press("4")
        await ui.sees("message.group", '{"action"')


async def test_filters_complete_explain_their_mistakes_and_narrow(rig):
    qq, _ = await answered_roll(rig)
    await qq.push(group_message("别处的话", group=20002))
    async with inspecting(rig) as ui:
        await ui.press("3", "f", "b", "tab", "tab")
        await ui.sees("bot:dice", "done by this bot")
        await ui.enter("grop:1")
        await ui.sees("Did you mean group:?", "别处的话")
        await ui.enter("bot:dice")
        await ui.sees("七点", without=["别处的话", "Did you mean"])
        await ui.press("z", "c")
        await ui.sees("# 20002", "# 摸鱼群")
        await ui.press("j", "enter")
        await ui.sees("别处的话", without=["七点"])


async def test_search_pages_back_and_the_way_forward_has_no_holes(rig, monkeypatch):
    for module in (paged, window):
        monkeypatch.setattr(module, "PAGE", 30)
    monkeypatch.setattr(window, "MAX_ROWS", 90)
    qq = await rig.start()
    await qq.push(*(group_message(f"line {n}." + "针" * (n in (3, 150))) for n in range(200)))
    async with inspecting(rig) as ui:
        await ui.sees("line 199.")
        await ui.press("slash")
        await ui.enter("针")
        await ui.until(lambda: "line 150." in ui.cursor_line)
        await ui.press("n")
        await ui.until(lambda: "line 3." in ui.cursor_line)
        await qq.push(group_message("the newest"))
        await ui.press("N")
        await ui.until(lambda: "line 150." in ui.cursor_line)
        numbers = [int(row["text"][5:].partition(".")[0]) for row in ui.app.screen.view.window.rows[:-1]]
        assert numbers == list(range(numbers[0], numbers[0] + 89))
        await ui.press("G")
        await ui.sees("the newest", "following")


async def test_it_reads_a_stopped_hub_and_survives_restarts(rig):
    qq = await rig.start()
    await qq.push(group_message("第一次"))
    await until(lambda: rig.ledger("timeline"))
    await rig.stop_hub()
    async with inspecting(rig) as ui:
        await ui.sees("hub stopped, history only", "第一次")
        await ui.press("enter")
        await ui.sees('raw_message: "第一次"')
        await ui.press("q")
        for text in ("第二次", "第三次"):
            await (await rig.start()).push(group_message(text))
            await ui.sees("第一次", text, "following", without=["hub stopped"])
            await rig.stop_hub()
            await ui.sees("hub stopped, history only", text)


async def test_a_wrong_token_is_named(rig):
    await rig.start()
    async with inspecting(rig, token="wrong") as ui:
        await ui.sees("refused the admin token", without=["history only"])


async def test_chat_text_stays_text(rig):
    hostile = "[b]x[/] [/no] \x1b[2J\x9b\u202e\ud83d"
    bot = rig.bot()
    qq = await rig.start()
    sender = {"nickname": "[/]\x1b]0;t\x07"}
    await qq.push(group_message(hostile, sender=sender, group_name="[/red]\x1bc", **{"[/key]\x1b": hostile}))
    await bot.received()
    await bot.say(hostile)
    async with inspecting(rig, size=(140, 50)) as ui:
        for keys, expected in (
            ("", "[/red]�c"),
            ("3", "[b]x[/] [/no] �[2J"),
            ("enter", r'[/key]\u001b: "[b]x[/] [/no] \u001b[2J\u009b\u202e\ud83d"'),
            ("y q 4", "message.group"),
        ):
            await ui.press(*keys.split())
            await ui.sees(expected)
            assert (ui.screen.replace("\n", "") + ui.app.clipboard).isprintable()
        await ui.press("slash")
        await ui.enter("[/nowhere]")
        await ui.sees("No older row has “[/nowhere]”")


async def test_export_masks_and_never_overwrites(rig, tmp_path):
    await answered_roll(rig)
    taken, new = tmp_path / "taken.jsonl", tmp_path / "new.jsonl"
    taken.write_bytes(b"mine")
    async with inspecting(rig) as ui:
        await ui.sees("七点")
        await ui.press("x", "tab", "space", "shift+tab")
        await ui.enter(str(taken))
        await ui.sees("That file exists")
        await ui.enter(str(new))
        await ui.sees("Wrote 2 records")
    items = [json.loads(line) for line in new.read_bytes().splitlines()]
    assert [item["text"] for item in items] == ["/roll 2d6", "🎲 七点"]
    assert items[0]["user"] != "30001"
    assert taken.read_bytes() == b"mine"


async def test_the_sandbox_line_speaks_as_any_member(rig):
    bot = rig.bot()
    await rig.start(upstream=[{"type": "sandbox"}])
    async with inspecting(rig, size=(80, 24)) as ui:
        await ui.sees("管理员", "摸鱼交流群")
        await ui.press("i", "down")
        await ui.enter("大家好")
        (event,) = await bot.received()
        assert (event["user_id"], event["group_id"], event["raw_message"]) == (30001, 20001, "大家好")


async def test_mouse_palette_and_quit(rig):
    await answered_roll(rig)
    async with inspecting(rig) as ui:
        await ui.sees("七点")
        await ui.pilot.click("#timeline RowList", offset=(20, 1), times=2)
        await ui.sees("Frames")
        await ui.press("escape", "colon")
        await ui.sees("Drop the filter")
        ui.app.focused.value = "Overview"
        await ui.sees("Go to the overview", without=["Drop the filter"])
        await ui.press("enter")
        await ui.sees("Upstream")
        await ui.press("q", "y")
        await ui.until(lambda: ui.app.return_code == 0)


async def test_the_same_answer_is_called_so_though_it_quotes_another_message(rig):
    dice = rig.bot("dice", "ws-listen")
    qq = await rig.start(probe={"quiet_ms": 100, "wait_ms": 20_000})

    async def answer(count):
        event = (await dice.received(count))[-1]
        await dice.say(f"[CQ:reply,id={event['message_id']}]在的", group=event["group_id"])

    await qq.push(group_message("/ping"))
    await answer(1)
    async with inspecting(rig) as ui:
        await ui.sees("在的")
        await ui.press("r")
        await answer(2)
        await ui.sees("same answer")


async def test_probes_and_capabilities(rig):
    dice = rig.bot("dice", "ws-listen")
    qq = await rig.start(probe={"quiet_ms": 100, "wait_ms": 20_000})
    await qq.push(group_message("/roll"))
    await dice.received()
    await dice.say("旧的答案")
    async with inspecting(rig) as ui:
        await ui.sees("旧的答案")
        await ui.press("r")
        await dice.say("新的答案", group=(await dice.received(2))[-1]["group_id"])
        await ui.until(
            lambda: any("旧的答案" in line and "新的答案" in line for line in ui.screen.splitlines())
        )
        await ui.sees("different answer", "isolation virtual")
        await ui.press("q", "6")
        await ui.sees("/roll  ↳")
        await ui.press("a", "e")
        await ui.enter("[b]掷骰子")
        await ui.sees("confirmed", "[b]掷骰子", without=["Describe /roll"])
        await ui.press("r", "ctrl+y")
        await ui.sees("would get it", "learned")
        await ui.press("enter")
        await dice.say("面板的答案", group=(await dice.received(3))[-1]["group_id"])
        await ui.sees("面板的答案", "cannot promise")
    assert [action["action"] for action in qq.actions].count("send_group_msg") == 1
