"""Makes and keeps the messages, users and groups that exist only in the hub."""

import secrets
import time
from typing import Any

from hub.onebot import compose
from hub.onebot.classes import FORWARD_SENDS
from hub.onebot.codec import Json, dumps
from hub.onebot.ids import as_id
from hub.onebot.message import Segment, segment, text_segment
from hub.onebot.reading import read_segments
from hub.onebot.replies import Reply
from hub.onebot.requests import Request
from storage.state import PersistentDict

MAX_MESSAGES = 2000
MAX_SHOWN_BYTES = 256 * 1024
"""Larger inline media is shown as words. An event holds it twice, and NoneBot may hang up at 1 MiB."""
_LONGEST_VALUE = 8192

FIRST_MADE_UP_ID = 990_000_000_001
"""Users and groups of probes have twelve digits that start with 9900. QQ's own have ten at most."""
FLAG_PREFIX = "probe-"


def made_up_id() -> str:
    """Return a new user or group id, so that a plugin's state from one probe does not affect the next."""
    return str(FIRST_MADE_UP_ID + 1000 + secrets.randbelow(99_000_000))


def is_made_up(id_or_chat: str) -> bool:
    """Return whether a user, group or chat is one that a probe made up."""
    number = id_or_chat.rpartition(":")[2]
    return len(number) == 12 and number.startswith("9900")


class MadeUpMessages:
    """The latest messages that the hub made up, kept so that bots can look them up and quote them."""

    def __init__(self, kept: PersistentDict) -> None:
        self._kept = kept

    def __contains__(self, message_id: object) -> bool:
        return str(message_id) in self._kept

    def get(self, message_id: str) -> Json | None:
        message: Json | None = self._kept.get(message_id)
        return message

    def add(self, self_id: str, *, probe: bool = False, **fields: Any) -> Json:
        """Make a message event, with the fields of `compose.message`, under a fresh id."""
        message_id = 2**30 + secrets.randbelow(2**30)
        body = compose.message(self_id, time.time(), message_id=message_id, **fields)
        self._kept.put(str(message_id), {"probe": probe, "body": without_bulk(body)})
        return body

    def answer(self, request: Request) -> Reply | None:
        """Return the reply to an action that works on a made-up message, or None for any other action."""
        message_id = as_id(request.params.get("message_id"))
        entry = self._kept.get(message_id)
        if entry is None:
            return None
        return Reply.success(entry["body"] if request.verb == "get_msg" else None)


def shown_segments(request: Request) -> list[Segment]:
    """Return what a member of the chat would receive of a send."""
    segments = request.segments
    if request.verb in FORWARD_SENDS:
        segments = [segment("forward", id="0", content=[item["data"] for item in segments])]
    shown, room = [], MAX_SHOWN_BYTES
    for item in segments:
        size = len(dumps(item))
        if size <= room:
            room -= size
            shown.append(item)
        else:
            shown.append(text_segment(read_segments([without_bulk(item)])[:200]))
    return shown


def without_bulk(value: Any) -> Any:
    """Return a copy of a JSON value with its long strings and lists cut short."""
    if isinstance(value, dict):
        return {key: without_bulk(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_bulk(item) for item in value[:200]]
    return value[:_LONGEST_VALUE] if isinstance(value, str) else value
