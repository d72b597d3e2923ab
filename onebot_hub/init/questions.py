"""What `init` asks in a terminal. Enter alone skips a question."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import typer
from pydantic import TypeAdapter, ValidationError

from hub.config import Token, qq_number
from hub.i18n import Language, tr, translate
from hub.terminal import printable
from hub.validation import validation_message
from onebot_hub.init.connections import ClientEntry, Implementation
from onebot_hub.init.implementation import read_implementation
from onebot_hub.init.nonebot import read_nonebot
from onebot_hub.init.settling import NOT_SET
from onebot_hub.init.sources import socket_url
from onebot_hub.init.values import Unknown
from onebot_hub.init.writing import Answers
from onebot_hub.loading import ConfigError
from storage.translatable import msg

T = TypeVar("T")

_IMPLEMENTATION = msg(
    "NapCat, LLOneBot or Lagrange already talks to your bot? Give its folder or file. It "
    "is only read.\n(onebot11_<QQ>.json, config_<QQ>.json, appsettings.json)"
)
_NONEBOT = msg("NoneBot's folder, .env or (NoneBot 1) config.py, if you run one. It is only read.")
_URL = msg(
    "The URL at which your bot is dialled now, such as ws://127.0.0.1:8080/onebot/v11/ws\n"
    "Skip this if you have no bot yet."
)
_TOKEN = msg("The token that goes with it")
_SUPERUSERS = msg("Your own QQ number, for commands such as /status")
_LANGUAGE = msg("The hub's language: zh, en")


def ask(answers: Answers) -> None:
    """Fill in what is missing."""
    print(tr("Enter skips a question, or takes what is in [brackets]."))
    if not answers.has_a_side:
        answers.implementation = _ask(_IMPLEMENTATION, lambda typed: read_implementation(_path(typed)))
        answers.nonebot = _ask(_NONEBOT, lambda typed: read_nonebot(_path(typed), ask_setting))
    if not answers.has_a_side and (url := _ask(_URL, socket_url)):
        token = _ask(_TOKEN, TypeAdapter(Token).validate_python) or ""
        answers.implementation = Implementation(clients=[ClientEntry(url=url, token=token)])
    known = " ".join(map(str, answers.nonebot.superusers if answers.nonebot else ()))
    answers.superusers = _ask(_SUPERUSERS, _numbers, known) or []
    answers.language = _ask(_LANGUAGE, _language, "zh") or "zh"
    print()


def ask_setting(key: str, unknown: Unknown) -> str:
    """Ask for a setting of NoneBot's that its files do not tell. Enter alone does not skip this one."""
    print(f"\n{printable(str(unknown.path))}: {key}: {printable(translate(unknown.cause))}")
    print(tr("What is its value? Type - if it is not set there."))
    typed: str = typer.prompt("", prompt_suffix="> ").strip()
    return "" if typed == NOT_SET else typed


def _ask(question: str, understand: Callable[[str], T], default: str = "") -> T | None:
    print(f"\n{translate(question)}")
    while typed := typer.prompt("", default, show_default=bool(default), prompt_suffix="> ").strip():
        try:
            return understand(typed)
        except ValidationError as error:
            print(translate(validation_message(error.errors()[0])))
        except (ConfigError, ValueError, OSError) as error:
            print(printable(translate(error)))
    return None


def _path(typed: str) -> Path:
    """Return a typed path. Explorer's "Copy as path", and a file dropped on a terminal, come with quotes."""
    return Path(os.path.expanduser(typed.removeprefix("& ").strip("\"'")))  # noqa: PTH111 - Path's can raise


def _numbers(typed: str) -> list[int]:
    return [int(qq_number(word)) for word in re.split(r"[\s,，、]+", typed) if word]


def _language(typed: str) -> Language:
    if typed.lower() not in ("zh", "en"):
        raise ValueError(msg("type zh or en"))
    return "en" if typed.lower() == "en" else "zh"
