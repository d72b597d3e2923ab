"""The page on adding things: its examples run as they are written, and the reference finds a new addon."""

import re
import shutil

import pytest

from scripts.catalog import PACKAGES
from tests.manual.blocks import ROOT, text_of
from tests.onebot_hub.test_addons import python

TRY_THE_EXAMPLES = """
import pytest
from scripts import catalog
from tests.rig import group_message, private_message, until
from tests.rig.agent import Scene
from tests.rig.cures import troubles

@pytest.mark.parametrize("enabled", [True, False])
async def test_the_ability(rig, enabled):
    scene = await Scene(rig).prepare()
    rig.document["dice"] = {"enabled": enabled}
    await scene.start()
    rolled = await scene.use("dice_roll", {"sides": 1})
    assert rolled == ({"number": 1} if enabled else {"error": "there is no tool onebot_dice_roll"})
    assert await scene.operate("dice_roll", sides=1) == {"number": 1}
    assert await troubles(rig) == []

async def test_the_rule(rig):
    games = rig.bot(name="games")
    await rig.start()
    await rig.qq.push(private_message("private"))
    await rig.qq.push(group_message("public"))
    assert await until(lambda: games.texts) == ["public"]

def test_the_catalog():
    assert {(None, "Roll a die."), (None, "How many sides the die has.")} <= catalog.wanted_messages()
"""

PRINT_THE_REFERENCE = """
import tests.onebot_hub.example_addon.listed
from tests.manual import test_command_line, test_keys, test_operations
print(test_keys.config_keys(), test_operations.Page().text(), test_command_line.commands())
"""


@pytest.fixture
def checkout(tmp_path):
    """A copy of the repository, in which somebody has done what the page says and nothing else."""
    for folder in (*PACKAGES, "docs", "scripts", "tests"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    page = text_of("docs/extending.md")
    for path, source in re.findall(r"```python\n# (\S+)\n(.*?)```", page, re.DOTALL):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(source, encoding="utf-8")
    for path, before, added in re.findall(r"```diff\n# (\S+)\n (.*\n)\+(.*\n)```", page):
        source = (tmp_path / path).read_text(encoding="utf-8")
        assert source.count(before) == 1
        (tmp_path / path).write_text(source.replace(before, before + added), encoding="utf-8")
    return tmp_path


async def test_the_examples_run(checkout):
    (checkout / "tests/test_examples.py").write_text(TRY_THE_EXAMPLES, encoding="utf-8")
    done = await python(checkout, "-m", "pytest", "--basetemp=temp", "tests/test_examples.py")
    assert done.returncode == 0, done.stdout + done.stderr


async def test_renewing_the_reference_finds_the_example_although_it_is_off(checkout, monkeypatch):
    monkeypatch.setenv("UPDATE_SNAPSHOTS", "1")
    tests = [f"tests/manual/test_{name}.py" for name in ("in_chats", "operations", "keys", "command_line")]
    done = await python(checkout, "-m", "pytest", "--basetemp=temp", "-k", "is_current", *tests)
    assert done.returncode == 0, done.stdout + done.stderr
    for page, words in [
        ("agent-tools", "`onebot_dice_roll`: Roll a die."),
        ("operations", "### dice_roll"),
        ("config", "Let the agent roll dice."),
        ("cli", "`dice roll`"),
    ]:
        assert words in (checkout / f"docs/reference/{page}.md").read_text(encoding="utf-8")


async def test_the_reference_pages_find_an_addon_by_its_spec(tmp_path):
    done = await python(tmp_path, "-X", "utf8", "-c", PRINT_THE_REFERENCE)
    assert done.returncode == 0, done.stderr
    assert "| `max_entries` | `100` | How many entries the guestbook holds. |" in done.stdout
    assert "Sign the guestbook. (changes) Errors: `conflict`." in done.stdout
    assert "**GuestbookPage** `items:[str]`" in done.stdout
    assert "`guestbook sign [USER] [TEXT]`" in done.stdout
