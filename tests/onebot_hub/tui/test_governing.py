"""The rules view's parts for lists, expiry, the chats' rules and changes, against a real hub."""

from tests.onebot_hub.tui.driving import inspecting


async def test_a_list_an_end_and_a_rule_are_changed_and_one_change_is_undone(rig):
    rig.bot()
    await rig.start(language="en", lists={"banned": {"users": [30001]}})
    async with inspecting(rig, (80, 24)) as ui:
        await ui.press("R")
        await ui.click("Lists")
        await ui.sees("30001", "banned: 0 groups, 1 users")
        await ui.press("a")
        await ui.fill(users="x")
        await ui.sees("'x' is not a number")
        await ui.fill(users="30002，30003")
        await ui.sees("30003", without=["Add to a list"])
        await ui.press("d", "y")
        await ui.sees("30002", without=["30001"])

        await ui.press("w", "a")
        await ui.fill(group="20001", until="2900-01-01")
        await ui.sees("2900-01-01", without=["When a group expires"])
        await ui.press("r")
        await ui.fill()
        await ui.sees("2900-01-31")

        await ui.press("w", "a")
        await ui.fill(chat="group:20001", subject="[b]抽卡")
        await ui.sees("the command [b]抽卡 is off", without=["New rule"])
        await ui.press("d", "y")
        await ui.sees("No chat has a rule")

        await ui.press("w")
        await ui.sees("lifted: the command [b]抽卡 is off")
        await ui.press("u", "y")
        await ui.sees("undone by change 7")

        await ui.press("2", "f")
        await ui.until(lambda: hasattr(ui.app.focused, "suggester"))
        assert await ui.app.focused.suggester.get_suggestion("-list:b") == "-list:banned"
