"""What `init` asks in a terminal. Enter alone skips a question."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import typer
from pydantic import TypeAdapter, ValidationError

from hub.config import Token, qq_number
from hub.i18n import Language
from hub.terminal import printable
from onebot_hub.init.connections import Client, Implementation
from onebot_hub.init.implementation import read_implementation
from onebot_hub.init.nonebot import read_nonebot
from onebot_hub.init.settling import NOT_SET
from onebot_hub.init.sources import socket_url
from onebot_hub.init.values import Unknown
from onebot_hub.init.writing import Answers
from onebot_hub.loading import ConfigError

T = TypeVar("T")

_IMPLEMENTATION = (
    "NapCat, LLOneBot or Lagrange already talks to your bot? Give its folder or file. It is only read.\n"
    "NapCat、LLOneBot 或 Lagrange 已经连着 bot？给出它的目录或配置文件，只读不改。\n"
    "(onebot11_<QQ>.json, config_<QQ>.json, appsettings.json)"
)
_NONEBOT = (
    "NoneBot's folder, .env or (NoneBot 1) config.py, if you run one. It is only read.\n"
    "NoneBot 的目录、.env 或 NoneBot 1 的 config.py，只读不改。"
)
_URL = (
    "The URL at which your bot is dialled now, such as ws://127.0.0.1:8080/onebot/v11/ws\n"
    "QQ 端现在连接 bot 所用的 URL。还没有 bot 就跳过。"
)
_TOKEN = "The token that goes with it / 对应的 Token"
_SUPERUSERS = "Your own QQ number, for commands such as /status / 你自己的 QQ 号，用于 /status 等管理命令"
_LANGUAGE = "The hub's language / hub 使用的语言: zh, en"


def ask(answers: Answers) -> None:
    """Fills in what is missing."""
    print(
        "Enter skips a question, or takes what is in [brackets]. / 直接回车即跳过，或采用 [方括号] 里的值。"
    )
    if not answers.has_a_side:
        answers.implementation = _ask(_IMPLEMENTATION, lambda typed: read_implementation(_path(typed)))
        answers.nonebot = _ask(_NONEBOT, lambda typed: read_nonebot(_path(typed), ask_setting))
    if not answers.has_a_side and (url := _ask(_URL, socket_url)):
        token = _ask(_TOKEN, TypeAdapter(Token).validate_python) or ""
        answers.implementation = Implementation(clients=[Client(url=url, token=token)])
    known = " ".join(map(str, answers.nonebot.superusers if answers.nonebot else ()))
    answers.superusers = _ask(_SUPERUSERS, _numbers, known) or []
    answers.language = _ask(_LANGUAGE, _language, answers.language) or answers.language
    print()


def ask_setting(key: str, unknown: Unknown) -> str:
    """Asks for a setting of NoneBot's that its files do not tell. Enter alone does not skip this one."""
    print(f"\n{printable(str(unknown.path))}: {key}: {printable(unknown.cause)}.")
    print("What is its value? Type - if it is not set there.")
    print(f"读不出 {key}，请输入它的值；那里没有设置就输入 -")
    typed: str = typer.prompt("", prompt_suffix="> ").strip()
    return "" if typed == NOT_SET else typed


def _ask(question: str, understand: Callable[[str], T], default: str = "") -> T | None:
    print(f"\n{question}")
    while typed := typer.prompt("", default, show_default=bool(default), prompt_suffix="> ").strip():
        try:
            return understand(typed)
        except ValidationError as error:
            print(error.errors()[0]["ctx"]["error"])
        except (ConfigError, ValueError, OSError) as error:
            print(printable(str(error)))
    return None


def _path(typed: str) -> Path:
    """Explorer's "Copy as path", and a file dropped on a terminal, come with quotes."""
    return Path(os.path.expanduser(typed.removeprefix("& ").strip("\"'")))  # noqa: PTH111 - Path's can raise


def _numbers(typed: str) -> list[int]:
    return [int(qq_number(word)) for word in re.split(r"[\s,，、]+", typed) if word]


def _language(typed: str) -> Language:
    if typed.lower() not in ("zh", "en"):
        raise ValueError("type zh or en")
    return "en" if typed.lower() == "en" else "zh"
