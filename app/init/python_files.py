"""Reads settings out of a bot's Python files. They are parsed, and never run."""

import ast
import re
import sys
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from app.init.sources import read_bytes
from app.loading import ConfigError

NONEBOT1_DEFAULTS = "nonebot.default_config"
START_SCRIPTS = ("bot.py", "run.py", "main.py", "app.py")

_PASSES_SETTINGS = re.compile(rb"\b(init|run)\(\s*[^)\s]")
_BINDS_ANY_NAME = ("exec", "globals", "locals", "vars", "setattr")


@dataclass(frozen=True)
class Unknown:
    """Stands for a value that only running the bot would tell."""

    path: Path
    cause: str


def module_settings(path: Path, wanted: Collection[str]) -> dict[str, Any]:
    """Returns what those of the `wanted` names that the module sets hold once it has run."""
    values: dict[str, Any] = {}
    for statement in _parse(path, read_bytes(path)).body:
        if isinstance(statement, ast.ImportFrom) and statement.module == NONEBOT1_DEFAULTS:
            imported = {alias.name for alias in statement.names}
            for name in wanted if "*" in imported else imported:
                values.pop(name, None)
        elif isinstance(statement, ast.AnnAssign) and statement.value is None:
            continue
        else:
            unknown = _computed(path, statement)
            known = dict(_assigned(statement, values, unknown))
            values |= dict.fromkeys(_names_changed(statement, wanted), unknown) | known
    return {name: values[name] for name in wanted if name in values}


def script_settings(folder: Path, wanted: Collection[str]) -> dict[str, Any]:
    """Returns the `wanted` settings that a start script gives to `nonebot.init` or `nonebot.run`."""
    settings: dict[str, Any] = {}
    for path in filter(Path.is_file, (folder / name for name in START_SCRIPTS)):
        content = read_bytes(path)
        if b"nonebot" not in content or not _PASSES_SETTINGS.search(content):
            continue
        for name, value in _passed(path, _parse(path, content), wanted):
            if name in wanted and settings.setdefault(name, value) != value:
                settings[name] = Unknown(path, "it is set in more than one place")
    return settings


def _parse(path: Path, content: bytes) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):  # such as those on a backslash in a string
            return ast.parse(content)
    except SyntaxError as error:
        raise ConfigError(path, "", f"not valid Python: line {error.lineno}: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError):
        raise ConfigError(path, "", "not valid Python. Is it saved as UTF-8?") from None


def _computed(path: Path, node: ast.stmt | ast.expr) -> Unknown:
    return Unknown(path, f"it depends on line {node.lineno}, and init does not run the file")


def _value(node: ast.expr, values: dict[str, Any], unknown: Unknown) -> Any:
    if isinstance(node, ast.Name):
        return values.get(node.id, unknown)
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError, RecursionError):
        return unknown


def _assigned(statement: ast.stmt, values: dict[str, Any], unknown: Unknown) -> Iterator[tuple[str, Any]]:
    """Yields the names and values of `A = B = 1`, `A: int = 1` and `A, B = 1, 2`."""
    if not isinstance(statement, ast.Assign | ast.AnnAssign) or statement.value is None:
        return
    for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
        pairs = [(target, statement.value)]
        if isinstance(target, ast.Tuple) and isinstance(statement.value, ast.Tuple):
            is_plain = not any(isinstance(one, ast.Starred) for one in target.elts + statement.value.elts)
            pairs = list(zip(target.elts, statement.value.elts, strict=False)) if is_plain else []
        yield from (
            (one.id, _value(node, values, unknown)) for one, node in pairs if isinstance(one, ast.Name)
        )


def _names_changed(statement: ast.stmt, wanted: Collection[str]) -> Iterator[str]:
    """Yields each name that the statement may bind, in whichever branch."""
    for node in ast.walk(statement):
        match node:
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()):
                yield name
            case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="add" | "update" | "append")):
                yield name
            case ast.ImportFrom(module=module, names=[ast.alias(name="*")], level=level):
                if level or module not in sys.stdlib_module_names:
                    yield from wanted
            case ast.alias(name=name, asname=other):
                yield other or name
            case ast.Call(func=ast.Name(id=name)) if name in _BINDS_ANY_NAME:
                yield from wanted


def _passed(path: Path, script: ast.Module, wanted: Collection[str]) -> Iterator[tuple[str, Any]]:
    for node in ast.walk(script):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):  # as in `config.PORT = 1`
            if "config" in ast.unparse(node.value):
                yield node.attr.upper(), _computed(path, node)
        elif isinstance(node, ast.Call) and (called := _nonebot_function(node)):
            given = [(keyword.arg, keyword.value) for keyword in node.keywords]
            given += zip(("host", "port"), node.args, strict=False) if called == "run" else ()
            for key, value in given:
                if key is None:
                    yield from ((name, _computed(path, value)) for name in wanted)
                elif (
                    not ast.unparse(value).upper().endswith(f"CONFIG.{key.upper()}")
                ):  # which changes nothing
                    yield key.upper(), _value(value, {}, _computed(path, value))


def _nonebot_function(call: ast.Call) -> str:
    """Returns `init` or `run` for a call of NoneBot's, and otherwise nothing."""
    owner, _, name = ast.unparse(call.func).rpartition(".")
    is_nonebots = owner in ("", "nonebot", "bot", "driver", "nonebot.get_bot()", "get_bot()")
    return name if is_nonebots and name in ("init", "run") and (owner or call.keywords) else ""
