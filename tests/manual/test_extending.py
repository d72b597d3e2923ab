"""The page on adding things: its examples run as they are written, and the reference finds a new addon."""

import json
import re

from tests.manual.blocks import text_of
from tests.onebot_hub.test_addons import python
from tests.rig import free_port

TRY_THE_EXAMPLES = """
import asyncio, json, pathlib
from dice.spec import ROLL, SPEC
from hub.addons.spec import Spec
from onebot_hub.builtin import SPECS

SPECS += [SPEC, Spec("no_private_games", "dice.rule:NoPrivateGames")]
SPECS += [Spec("dice_tool", "dice.ability:DiceForTheAgent", needs=["agent"], tools=["onebot_dice_roll"])]

from hub.operations import OPERATOR
from onebot_hub.config import Config
from onebot_hub.process import started_hub

async def main():
    link = {"name": "games", "type": "ws-listen", "url": "ws://127.0.0.1:%d/games"}
    config = Config(upstream=[{"type": "sandbox"}], downstream=[link], admin={"url": "%s"})
    async with started_hub(config, pathlib.Path("config.toml"), console=False) as hub:
        for chat in ("private:30001", "group:20001"):
            await hub.operations.call("say", OPERATOR, {"text": "hi", "chat": chat, "user": 30001})
        while len(turns := (await hub.operations.call("turns", OPERATOR, {}))["items"]) < 2:
            await asyncio.sleep(0.05)
        tools = (await hub.addons.load("dice_tool")).tools(None)
        rolled = await hub.operations.run(ROLL, OPERATOR, sides=1)
    print(json.dumps([rolled, [turn["silent"] for turn in turns], [tool.name for tool in tools]]))

asyncio.run(main())
"""

PRINT_THE_REFERENCE = """
import tests.onebot_hub.example_addon.listed
from tests.manual import test_command_line, test_keys, test_operations
print(test_keys.config_keys(), test_operations.Page().text(), test_command_line.commands())
"""


async def test_the_examples_run(rig):
    (rig.folder / "dice").mkdir()
    for path, source in re.findall(r"```python\n# (\S+)\n(.*?)```", text_of("docs/extending.md"), re.DOTALL):
        (rig.folder / path).write_text(source, encoding="utf-8")
    done = await python(rig.folder, "-c", TRY_THE_EXAMPLES % (free_port(), rig.document["admin"]["url"]))
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [
        {"number": 1},
        [{"games": "filtered"}, {"games": "offline"}],
        ["onebot_dice_roll"],
    ]


async def test_the_reference_pages_find_an_addon_by_its_spec(tmp_path):
    done = await python(tmp_path, "-X", "utf8", "-c", PRINT_THE_REFERENCE)
    assert done.returncode == 0, done.stderr
    assert "| `max_entries` | `100` | How many entries the guestbook holds. |" in done.stdout
    assert "Sign the guestbook. (changes) Errors: `conflict`." in done.stdout
    assert "**GuestbookPage** `items:[str]`" in done.stdout
    assert "`guestbook sign [USER] [TEXT]`" in done.stdout
