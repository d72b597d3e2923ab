"""The rules view's parts for outgoing rules, files and pools."""

from tests.observe.asking import arrive
from tests.onebot_hub.tui.driving import inspecting
from tests.rig import group_message


async def test_a_post_and_a_path_are_tried_and_a_replica_is_drained(rig):
    rig.bot("one", pool="games", carry_files={"/app": str(rig.folder / "absent")})
    rig.bot("two", pool="games")
    await rig.start(outgoing=[{"name": "[b]words", "replace": {"傻瓜": "[b]"}}])
    await arrive(rig, group_message("hi"))
    async with inspecting(rig, (80, 24)) as ui:
        await ui.press("R")
        while ui.app.screen.query_one("#rules").part.id != "outgoing":
            await ui.press("w")
        await ui.sees("outgoing[1] ([b]words)", "傻瓜 → [b]")
        await ui.press("t")
        await ui.fill(text="你这个傻瓜")
        await ui.sees("replaced '傻瓜'", "你这个&#91;b&#93;")
        await ui.press("escape", "w")
        await ui.sees("/app", "carried", "the hub has no such folder")
        await ui.press("t")
        await ui.fill(path="/other/a.png")
        await ui.sees("unchanged", "/other/a.png")
        await ui.press("escape", "w")
        await ui.sees("games", "two", "20001")
        await ui.press("d", "y")
        await ui.sees("drained")
        await ui.press("u")
        await ui.sees("connected", without=["drained"])
