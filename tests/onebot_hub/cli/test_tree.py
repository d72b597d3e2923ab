"""The groups of commands, their aliases, and the commands that operations get by themselves."""

import json
import re
import subprocess
import sys

import pytest

from hub.addons.spec import Spec
from hub.operations import ADDONS_ONLY, Operation
from onebot_hub import builtin
from onebot_hub.cli.calls import CliCall
from onebot_hub.cli.tree import build_tree
from storage.section import Section
from tests.rig.processes import ROOT, environment

PACKAGES = ("agent", "downstream", "hub", "observe", "onebot_hub", "probes", "storage")


def listed(help_text):
    return re.findall(r"(?m)^  ([a-z][\w-]*)  ", help_text)


@pytest.fixture
def calls(monkeypatch):
    """Each call that a command makes, as its operation's name and its arguments. It ends the command."""
    made = []

    async def result(call):
        made.append((call.operation.name, call.arguments))
        raise SystemExit(0)

    monkeypatch.setattr(CliCall, "result", result)
    return made


def test_the_first_screen_is_short(typed):
    code, out, _ = typed("--help")
    assert code == 0 and len(out.splitlines()) <= 36
    assert " ".join(listed(out)) == (
        "demo init import run addon admin status doctor tui web history probe bot govern "
        "agent memory knowledge task persona sticker"
    )


def test_every_operation_is_listed_in_some_group():
    offered = {entry.operation for _, entry in build_tree().walk()}
    assert [one.name for one in builtin.all_operations() if one.name not in offered] == []


def test_a_group_without_a_command_shows_its_help_and_fails(typed):
    code, out, err = typed("task")
    assert (code, out, listed(err)) == (2, "", ["list", "add", "edit", "run", "delete"])


@pytest.mark.parametrize(
    ("new", "released"),
    [
        ("history turns -kind:meta 你好 --limit 2", "turns -kind:meta 你好 --limit 2"),
        ("task delete 3", "task_delete 3"),
        ("agent run 7", "run_detail 7"),
        ("agent quota grant group:1 500", "quota_grant group:1 500"),
        ("memory edit 12 --text 新", "memory_edit 12 --text 新"),
        ("memory recall 发票", "recall 发票"),
        ("memory recall --query 发票", "recall 发票"),
        ("admin sweep --agree", "sweep --agree"),
    ],
)
def test_a_released_name_makes_the_same_call(typed, calls, new, released):
    typed(*new.split())
    typed(*released.split())
    assert calls[0] == calls[1] and calls[0][0] == released.split()[0] and calls[0][1]


def test_memory_still_searches_for_a_word_that_names_a_subcommand(typed, calls):
    typed("memory", "delete")
    typed("memory", "edit", "--chat", "group:1")
    assert calls == [("memory", {"query": "delete"}), ("memory", {"query": "edit", "chat": "group:1"})]


@pytest.mark.parametrize(
    ("words", "guess"),
    [
        ("timelin", "'history timeline'"),
        ("task ad", "'add'"),
        ("memory edt 12", "'edit'"),
        ("staus", "'status'"),
    ],
)
def test_a_misspelt_command_is_answered_with_a_guess(typed, words, guess):
    code, _, err = typed(*words.split())
    assert code == 2 and f"Did you mean {guess}" in err


class Roll(Section):
    sides: int
    """How many sides."""
    loud: bool = True
    url: str = ""
    weights: dict[str, int] = {}


@pytest.fixture
def dice(monkeypatch):
    operations = [
        Operation("dice_roll", Roll, dict, "Roll a die."),
        Operation("dice_seed", Section, dict, "Only for addons.", access=ADDONS_ONLY),
    ]
    spec = Spec("dice", "nowhere:Dice", summary="Rolls dice.", operations=operations)
    monkeypatch.setattr(builtin, "SPECS", [*builtin.SPECS, spec])


def test_an_addons_operation_gets_a_command(typed, dice, calls):
    assert "Rolls dice." in typed("--help")[1] and listed(typed("dice", "--help")[1]) == ["roll"]
    assert "How many sides." in typed("dice", "roll", "--help")[1]
    typed("dice", "roll", 6, "--no-loud", "--input-url", "x", "--weights", "six=2")
    typed("dice_roll", "--sides", 20)
    assert calls == [
        ("dice_roll", {"sides": "6", "loud": False, "url": "x", "weights": {"six": 2}}),
        ("dice_roll", {"sides": "20"}),
    ]
    assert typed("dice_seed")[0] == 2


def test_a_result_without_a_printer_of_its_own_is_printed_readably(typed, dice, monkeypatch):
    rolled = {"total": 7, "fair": True, "items": [{"die": 1, "shows": "\x1b[2J3"}, {"die": 2, "shows": "4"}]}

    async def result(call):
        return rolled

    monkeypatch.setattr(CliCall, "result", result)
    rows = [row.split() for row in typed("dice", "roll", 6)[1].splitlines()]
    assert rows == [["total", "7"], ["fair", "yes"], ["die", "shows"], ["1", "�[2J3"], ["2", "4"]]
    assert json.loads(typed("dice", "roll", 6, "--json")[1]) == rolled


async def test_a_bot_is_switched_off_and_on(run):
    assert "group:20001" in (await run("bot", "switch", "dice", "off", "group:20001"))[1]
    assert "dice" in (await run("bot", "switches"))[1]
    assert "No bot is switched off" in (await run("bot", "switch", "dice", "on", "group:20001"))[1]


def test_every_command_that_a_message_names_is_a_listed_one():
    root, wrong = build_tree(), []
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        for named in re.findall(r"`onebot-hub ([a-z_][a-z_ -]*)", path.read_text(encoding="utf-8")):
            entry = root
            for word in named.split():
                if word.startswith("-") or (entry.function and word not in entry.children):
                    break
                if word not in entry.children or entry.children[word].hidden:
                    wrong.append(f"{path.relative_to(ROOT)}: {named}")
                    break
                entry = entry.children[word]
    assert wrong == []


def test_run_imports_no_other_command(tmp_path):
    script = """
import sys
from onebot_hub.cli import main
sys.argv = ["onebot-hub", "run"]
try:
    main()
except SystemExit:  # there is no config
    print(*sys.modules)
"""
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=environment(),
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = set(done.stdout.split())
    assert "onebot_hub.hub" in loaded
    assert not loaded & {"onebot_hub.cli.tree", "onebot_hub.cli.tables", "rich", "textual", "openai", "mcp"}
    assert not loaded & {"onebot_hub.cli.importing", "onebot_hub.importing"}
