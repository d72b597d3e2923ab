"""Writes a plan as a config file with its long lists beside it, and tells the operator what to do."""

import contextlib
import itertools
import os
import re
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomlkit

from hub.i18n import tr, translate
from hub.library_messages import mark
from hub.net.address import Address
from hub.terminal import printable
from onebot_hub.importing.plan import Plan, Table
from onebot_hub.init.wiring import ADMIN_PORT
from onebot_hub.init.writing import config_option, create_private, literal
from onebot_hub.loading import ConfigError, load_text
from storage.atomic import DraftFile
from storage.translatable import msg

MAX_INLINE_NUMBERS = 1000
"""A longer list goes into a file of its own."""

_HEADING = """\
# onebot-hub, imported from {program}. Saving this file applies it at once. All keys: docs/reference/config.md
# 从 {program} 导入。保存即生效，无需重启。全部配置项见 docs/reference/config.md

"""
_SWITCHED_OFF = "\n# Switched off. Remove each # to switch it on / 已停用，去掉行首的 # 即可启用\n"


def write_plan(plan: Plan, path: Path, may_replace: bool) -> str:
    """Write the files and return the report. Nothing is written unless the config loads."""
    tables = _first_keys(plan, path) | plan.tables
    files = dict(_list_files(tables, path))
    text = _HEADING.format(program=plan.program) + _toml(tables)
    if plan.switched_off:
        text += _SWITCHED_OFF + "".join(f"# {line}\n" for line in _toml(plan.switched_off).split("\n")[:-1])
    try:
        load_text(text, path)
    except ConfigError as error:
        cause = msg("the hub could not run this, so nothing was written: {cure}", cure=error.cure)
        raise ConfigError(
            plan.source, plan.origins.get(error.key.partition(".")[0], error.key), cause
        ) from None
    files[path] = text  # last, so that it never names a file that is not there
    for target in files:
        _check_target(target, plan.source, may_replace)
    _write_all(files)
    return _report(plan, list(files), config_option(path))


def _first_keys(plan: Plan, path: Path) -> Table:
    endpoints = [
        table
        for tables in (plan.tables, plan.switched_off)
        for table in (*tables.get("upstream", ()), *tables.get("downstream", ()))
    ]
    taken = {Address.parse(table["url"]).port for table in endpoints}
    port = next(port for port in itertools.count(ADMIN_PORT) if port not in taken)
    # Beside BotShepherd's `config`, `data` is its own.
    is_beside = os.path.realpath(path.parent / "config") == os.path.realpath(plan.source)
    admin = {"url": f"http://127.0.0.1:{port}", "token": secrets.token_hex(16)}
    return {"data_dir": "hub-data" if is_beside else "data", "admin": admin}


def _list_files(tables: Table, path: Path) -> Iterator[tuple[Path, str]]:
    """Take each long list out of the tables, and yield its file with its content."""
    for name, sides in tables.get("lists", {}).items():
        for side in [side for side, numbers in sides.items() if len(numbers) > MAX_INLINE_NUMBERS]:
            file = path.parent / f"{path.stem}.{name}.txt"
            sides[f"{side}_file"] = file.name
            yield file, "".join(f"{number}\n" for number in sides.pop(side))


def _toml(tables: Table) -> str:
    """Return the tables as TOML. Each is written alone, since tomlkit is slow on a long document."""
    parts = []
    for name, value in tables.items():
        for one in [[row] for row in value] if isinstance(value, list) else [value]:
            parts.append(tomlkit.dumps({name: _as_written(one)}))
    return "\n".join(parts)


def _as_written(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_written(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_written(item) for item in value]
    if not isinstance(value, str):
        return value
    # Single quotes spare a regex a second backslash.
    is_literal = bool(re.search(r'["\\]', value)) and "'" not in value and value.isprintable()
    return tomlkit.string(literal(value), literal=is_literal)


def _check_target(target: Path, source: Path, may_replace: bool) -> None:
    if not os.path.lexists(target):
        return
    real, read = Path(os.path.realpath(target)), Path(os.path.realpath(source))
    if real == read or (real.is_relative_to(read) and real.suffix == ".json"):
        raise ConfigError(target, "", msg("it is being imported. Give --config another file"))
    if target.exists() and not target.is_file():
        raise ConfigError(target, "", msg("it is not a file. Give --config the name of one"))
    if not may_replace:
        cause = msg("already exists, and was left alone. Give --force to replace it, or --config")
        raise ConfigError(target, "", cause)


def _write_all(files: dict[Path, str]) -> None:
    """Write the files, for their owner alone. None is replaced until all of them are on the disk."""
    with contextlib.ExitStack() as drafting, contextlib.ExitStack() as undoing:
        drafts = {}
        for target, text in files.items():
            with _naming(target):
                if os.path.lexists(target):
                    draft = drafts[target] = drafting.enter_context(DraftFile.beside(target.resolve()))
                    draft.file.write(text.encode())
                    draft.sync()
                else:
                    create_private(target, text)
                    undoing.callback(target.unlink)
        for target, draft in drafts.items():
            with contextlib.suppress(OSError):  # the draft takes the old file's mode, and holds tokens
                target.chmod(0o600)
            with _naming(target):
                draft.replace(target.resolve())
        undoing.pop_all()


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ConfigError(path, "", msg("cannot be written: {reason}", reason=mark(error.strerror))) from None


def _report(plan: Plan, written: list[Path], option: str) -> str:
    lines = [tr("Wrote {path}", path=path) for path in written]
    for heading, notes in (
        (tr("Not carried over:"), plan.lost),
        (tr("Carried over with another meaning:"), plan.changed),
        (tr("Check before you start:"), plan.to_do),
    ):
        if notes:
            lines += ["", heading, *(f"  - {translate(note)}" for note in dict.fromkeys(notes))]
    lines += [
        "",
        "1. " + tr("Stop {program}, and start the hub", program=plan.program),
        f"     onebot-hub run{option}",
        "2. " + tr("NapCat has to dial this port and this very path. The bots stay as they are"),
        *(f"     {upstream['url']}" for upstream in plan.tables["upstream"]),
        "3. " + tr("Check it, in a second terminal"),
        f"     onebot-hub doctor{option}",
    ]
    return "".join(f"{printable(line)}\n" for line in lines)
