"""Which language the command line speaks, and that it speaks it everywhere."""

import ctypes
import json
import re
import sys
from types import SimpleNamespace

import pytest
from rich.cells import cell_len

from hub.i18n import lookup
from onebot_hub.cli.language import config_path, operator_language
from onebot_hub.cli.tree import build_tree
from tests.rig.processes import ROOT

HAN = re.compile("[\u4e00-\u9fff]")


@pytest.fixture
def no_locale(monkeypatch):
    for name in ("ONEBOT_HUB_LANGUAGE", "LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("variables", "config", "language"),
    [
        ({"ONEBOT_HUB_LANGUAGE": "en", "LANG": "zh_CN.UTF-8"}, 'language = "zh"', "en"),
        ({"ONEBOT_HUB_LANGUAGE": "fr", "LANG": "en_US"}, 'language = "zh"', "zh"),
        ({"LANG": "zh_CN.UTF-8"}, 'language = "en"', "en"),
        ({"LANG": "C", "SPOKEN": "zh"}, 'language = "${SPOKEN}"', "zh"),
        ({"LANG": "C"}, 'language = "zh"\nbroken =', "zh"),
        ({"LANG": "C"}, '[speaking]\nlanguage = "zh"', "en"),
        ({"LANG": "zh_TW.UTF-8"}, "", "zh"),
        ({"LANG": "zh_CN.UTF-8", "LC_ALL": "C"}, None, "en"),
        ({"LANGUAGE": "fr:zh_CN:en"}, None, "zh"),
    ],
)
def test_the_variable_comes_first_then_the_config_then_the_locale(
    no_locale, monkeypatch, tmp_path, variables, config, language
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    if config is not None:
        (tmp_path / "config.toml").write_text(config, encoding="utf-8")
    assert operator_language(tmp_path / "config.toml") == language


@pytest.mark.parametrize(("identifier", "language"), [(0x0804, "zh"), (0x0404, "zh"), (0x0409, "en")])
def test_windows_is_asked_for_its_display_language(no_locale, monkeypatch, tmp_path, identifier, language):
    kernel = SimpleNamespace(GetUserDefaultUILanguage=lambda: identifier)
    with monkeypatch.context() as windows:
        windows.setattr(ctypes, "windll", SimpleNamespace(kernel32=kernel), raising=False)
        windows.setattr(sys, "platform", "win32")
        found = operator_language(tmp_path / "config.toml")
    assert found == language


def test_the_config_is_found_among_the_words():
    lines = ("status --config a.toml", "status --config=b.toml", "say -- --config c.toml", "status")
    found = [config_path(line.split()).name for line in lines]
    assert found == ["a.toml", "b.toml", "config.toml", "config.toml"]


def test_every_help_screen_is_chinese_and_fits_the_terminal(typed, chinese, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    english = []
    for path in ("", *dict(build_tree().walk())):
        code, out, _ = typed(*path.split(), "--help")
        assert code == 0 and out.startswith("用法") and "Options" not in out
        assert max(map(cell_len, out.splitlines()[1:])) <= 80, path
        english += [f"{path}: {found}" for found in re.findall(r"\b[A-Z][a-z]* [a-z]+[ .].*", out)]
    assert english == []


@pytest.mark.parametrize(
    "words",
    [
        "nonsense",
        "--nonsense",
        "admin check --confg x",
        "admin check --config",
        "admin check extra",
        "admin check",
        "knowledge add",
        "web --port x",
        "web --port 99999",
        "demo --language fr",
        "demo --seconds -1",
        "demo --plain=1",
        "init --set x",
        "status --url nonsense",
    ],
)
def test_a_mistake_is_told_in_chinese(typed, chinese, words):
    code, _, err = typed(*words.split())
    problem = err.strip().splitlines()[-1]
    assert code and problem.startswith("错误") and not re.search("[a-z]{2,} [a-z]{2,} [a-z]{2,}", problem), (
        err
    )


def test_each_table_has_as_many_headings_in_chinese():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "onebot_hub/cli").glob("*.py"))
    headings = re.findall(r'msg\("(\w+\|[\w |]+)"\)', source)
    assert len(headings) > 20
    assert [one for one in headings if lookup(one, "zh").count("|") != one.count("|")] == []


async def test_tables_and_the_hubs_own_errors_are_chinese_and_json_is_not(run, talk, chinese):
    for words in ("status", "doctor", "history turns", "history stats", "history capture", "task list"):
        assert HAN.search((await run(*words.split()))[1].splitlines()[0]), words
    assert "没有" in (await run("bot", "switch", "nobody", "off", "group:20001"))[2]
    assert not HAN.search(json.dumps(json.loads((await run("doctor", "--json"))[1]), ensure_ascii=False))
    assert (await run("history", "turns", "--limit", "x", "--json"))[2].startswith("error: limit: Input")


async def test_doctor_is_chinese_for_a_stopped_hub_too(rig, run, chinese):
    await rig.stop_hub()
    assert "not running" not in (out := (await run("doctor"))[1]) and HAN.search(out)
    assert "not running" in (await run("doctor", "--json"))[1]
