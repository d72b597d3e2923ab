"""Reads the source, so that no cure is printed which no test has applied."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent
PACKAGES = ("onebot_hub", "agent", "probes", "observe", "downstream", "hub", "storage")


def calls(name, *folders):
    for path in sorted(path for folder in folders for path in (ROOT / folder).rglob("*.py")):
        if f"{name}(" in (source := path.read_text(encoding="utf-8")):
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == name:
                    yield f"{path.relative_to(ROOT).as_posix()}:{node.lineno}", node


def literal(node):
    return node.value if isinstance(node, ast.Constant) else None


def troubles_in_the_source(packages=PACKAGES):
    """Yield where each warning or error is made, its code, and whether it has a cure."""
    for place, call in calls("Finding", *packages):
        given = dict(zip(("level", "subject", "text", "cure"), call.args, strict=False))
        given |= {keyword.arg: keyword.value for keyword in call.keywords}
        if literal(given.get("level")) != "ok":
            yield place, literal(given.get("code")), "cure" in given


def test_each_warning_and_error_has_a_code_that_is_written_out():
    found = list(troubles_in_the_source())
    assert "qq_logged_out" in {code for _, code, _ in found}
    assert [place for place, code, _ in found if not re.fullmatch("[a-z][a-z0-9_]+", code or "")] == []


def test_each_cure_is_applied_by_a_test():
    applied = {literal(call.args[1]) for _, call in calls("cured", "tests")}
    untested = [
        f'{place}: no test has `async with cured(rig, "{code}")`'
        for place, code, has_cure in troubles_in_the_source()
        if has_cure and code not in applied
    ]
    assert untested == []


def test_the_manual_lists_the_codes_of_connections_and_of_the_set_up():
    manual = (ROOT / "docs/reference/findings.md").read_text(encoding="utf-8")
    assert {code for _, code, _ in troubles_in_the_source(["observe"]) if f"`{code}`" not in manual} == set()
