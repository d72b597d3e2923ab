"""Ids and chats. Inside the hub an id is a string, whatever type it had on the wire."""

import re
from typing import Any

from storage.translatable import msg

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,18})")
_CHAT = re.compile(r"(group|private|guild):[0-9A-Za-z_/-]+")


def as_id(value: Any) -> str:
    """Return an id as a string, or "" for anything else, including the 0 that stands for "nobody"."""
    if type(value) is int:
        return str(value) if value else ""
    if type(value) is str and value != "0" and len(value) < 200 and value.isascii():
        return value
    return ""


def wire_id(text: str) -> int | str:
    """Return an id as events carry it: as a number where it is one."""
    return int(text) if _NUMBER.fullmatch(text) else text


def group_chat(group_id: Any) -> str:
    return f"group:{text}" if (text := as_id(group_id)) else ""


def private_chat(user_id: Any) -> str:
    return f"private:{text}" if (text := as_id(user_id)) else ""


def parse_chat(text: str) -> str:
    """Return the chat that a person has typed, or raise ValueError."""
    chat = "".join(text.replace("：", ":").split())
    if not _CHAT.fullmatch(chat):
        raise ValueError(msg("write a chat as group:20001 or private:30001"))
    return chat


def chat_params(chat: str) -> dict[str, Any]:
    """Return the parameters that address `send_msg` to a chat."""
    kind, _, number = chat.partition(":")
    return {"message_type": kind, "group_id" if kind == "group" else "user_id": wire_id(number)}
