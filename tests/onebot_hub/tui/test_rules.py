"""The rules view, and a real message's why."""

from tests.observe.asking import arrive
from tests.onebot_hub.tui.driving import inspecting
from tests.rig import group_message


async def test_the_inspector_explains_a_real_and_a_typed_message_and_previews_a_rule(rig):
    rig.bot("yunzai", aliases={"yz": "#"}), rig.bot("hosted", require_prefix=["[b]"])
    await rig.start()
    await arrive(rig, group_message("yz帮助"))
    async with inspecting(rig, (80, 24)) as ui:
        await ui.sees("yz帮助")
        await ui.press("enter", "w")
        await ui.sees("decided then", "delivered  #帮助", "yz became #  downstream[1].aliases", "prefix: [b]")
        await ui.press("q", "q", "R", "enter")
        await ui.enter("[b]yz")
        await ui.sees("✓ yunzai  delivered\n", "✓ hosted  delivered\n")
        await ui.press("escape", "w")
        await ui.sees("yz → #", "required prefix")
        await ui.press("p")
        await ui.fill(toml="[[rules]]\nignore_commands = ['#帮助']")
        await ui.sees("1 of 1 recorded events", "yunzai  loses 1  #帮助 is ignored")
