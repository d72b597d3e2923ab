"""Writes the first config file from what is known, keeping the template's comments."""

import os
import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit

from hub.i18n import Language, tr
from hub.library_messages import mark
from onebot_hub.init import steps, template
from onebot_hub.init.connections import Implementation
from onebot_hub.init.nonebot import NoneBot
from onebot_hub.init.wiring import Table, Wiring, wire
from onebot_hub.loading import ConfigError, load
from storage.translatable import msg


@dataclass
class Answers:
    implementation: Implementation | None = None
    nonebot: NoneBot | None = None
    superusers: list[int] = field(default_factory=list)
    language: Language | None = None
    """None if nobody was asked. The key is then left out, so that the command line follows the system."""

    @property
    def has_a_side(self) -> bool:
        return bool(self.implementation or self.nonebot)


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise ConfigError(path, "", msg("already exists, and was left alone. Move it away, or give --config"))


def create_private(path: Path, text: str) -> None:
    """Write a new file that only its owner can read, and leaves none if that fails."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            with os.fdopen(descriptor, "w", encoding="utf-8") as file:
                file.write(text)
        except OSError:
            path.unlink()
            raise
    except OSError as error:
        raise ConfigError(path, "", msg("cannot be written: {reason}", reason=mark(error.strerror))) from None


def write_config(path: Path, answers: Answers | None = None) -> str:
    """Return the instructions to print."""
    answers = answers or Answers()
    wiring = wire(answers.implementation, answers.nonebot) if answers.has_a_side else None
    refuse_existing(path)
    create_private(path, _text(answers, wiring))
    try:
        config = load(path)
    except ConfigError:
        path.unlink()  # or the next try would find it in the way
        raise
    option = config_option(path)
    todo = steps.one_change(wiring, option) if wiring else steps.from_nothing(config, option)
    return tr("Wrote {path}", path=path) + f"\n\n{todo}"


def _text(answers: Answers, wiring: Wiring | None) -> str:
    text = template(*(secrets.token_hex(16) for _ in range(3)))
    if answers.language:
        text = text.replace('# language = "zh"', f'language = "{answers.language}"  ')
    document: Any = tomlkit.parse(text)
    document["commands"]["superusers"] = answers.superusers
    if wiring is None:
        return tomlkit.dumps(document)
    first, *others = map(_literal, wiring.links)
    document["admin"]["url"] = f"http://127.0.0.1:{wiring.admin_port}"
    document["upstream"][0].update(_literal(wiring.upstream))
    document["downstream"][0].update(first)
    return tomlkit.dumps(document) + "".join(f"\n[[downstream]]\n{tomlkit.dumps(link)}" for link in others)


def config_option(path: Path) -> str:
    """Return what a command needs after its name to find this config file."""
    return "" if path == Path("config.toml") else f' --config "{path}"'


def literal(text: str) -> str:
    """Escape each ${NAME}, so that a token with one in it is not taken for an environment variable."""
    return re.sub(r"\$\{[A-Za-z_]\w*\}", r"$\g<0>", text)


def _literal(table: Table) -> Table:
    return {key: literal(value) if isinstance(value, str) else value for key, value in table.items()}
