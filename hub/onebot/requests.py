"""An action as a bot asked for it, and whom it addresses."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from hub.onebot.classes import FORWARD_SENDS, MESSAGE_SENDS, QUICK_OPERATION, class_of, verb_of
from hub.onebot.codec import Fields, Json, MalformedError, as_flag, as_object, dumps, loads, split
from hub.onebot.ids import as_id, group_chat, private_chat
from hub.onebot.message import Segment, segments_of

MAX_NESTING = 128
MAX_VALUES = 500_000

_NAME = re.compile(r"[\w./-]{1,100}", re.ASCII)
_SIMPLE_ECHO = re.compile(rb'"echo"\s*:\s*("[^"\\]{0,200}"|-?\d{1,20}|\{"seq":\s*\d{1,20}\})')
_ABOUT_A_PERSON = frozenset(
    {"get_stranger_info", "nc_get_user_status", "get_profile_like", "get_profile_like_count", "get_qq_avatar"}
)
_USER_WINS = frozenset({"forward_group_single_msg", "mark_group_msg_as_read", "mark_msg_as_read"})
"""Given both a user and a group, NapCat takes the user."""


class BadRequestError(MalformedError):
    def __init__(self, reason: str, echo: msgspec.Raw | None) -> None:
        super().__init__(reason)
        self.echo = echo


@dataclass
class Request:
    name: str
    params: Json
    fields: Fields
    """Every top-level field but `echo`, as it came."""
    echo: msgspec.Raw | None = None

    @cached_property
    def verb(self) -> str:
        return verb_of(self.name)

    @property
    def size(self) -> int:
        """Of `frame` without its echo. It can differ much from what came, if that had to be written again."""
        return sum(len(dumps(key)) + len(value) + 2 for key, value in self.fields.items())

    def frame(self, echo: str) -> bytes:
        return dumps({**self.fields, "echo": echo})

    def replace_params(self, params: Json) -> None:
        self.params = params
        self.fields["params"] = msgspec.Raw(dumps(params))
        self.__dict__.pop("segments", None)

    def with_params(self, params: Json) -> "Request":
        """Return the same action with other parameters."""
        return Request(self.name, params, self.fields | {"params": msgspec.Raw(dumps(params))}, self.echo)

    @cached_property
    def segments(self) -> list[Segment]:
        if self.verb in MESSAGE_SENDS:
            return segments_of(self.params.get("message"), as_flag(self.params.get("auto_escape")))
        if self.verb in FORWARD_SENDS:
            return segments_of(self.params.get("messages") or self.params.get("message"))
        return []

    @property
    def chats(self) -> list[str]:
        """Every chat that the action may end up in, the likeliest first."""
        params = as_object(self.params.get("context")) if self.verb == QUICK_OPERATION else self.params
        group, private = group_chat(params.get("group_id")), private_chat(params.get("user_id"))
        if self.verb in _ABOUT_A_PERSON:
            return []
        if self.verb == "delete_friend":  # NapCat prefers `friend_id`, and the others ignore it
            chats = [private_chat(params.get("friend_id")), private, group]
        # NapCat falls back to the group when it cannot resolve the user of a private send.
        elif "private" in self.verb or "friend" in self.verb or params.get("message_type") == "private":
            chats = [group, private] if "group" in self.verb else [private, group]
        elif self.verb in _USER_WINS or (
            self.verb in ("send_msg", "send_forward_msg") and params.get("message_type") != "group"
        ):
            chats = [group, private]
        else:
            chats = [group or private]
        return [chat for chat in chats if chat]

    @property
    def message_ids(self) -> list[str]:
        """The existing messages that the action works on or copies."""
        named = [] if self.verb == "get_forward_msg" else [self.params.get("message_id")]
        return [text for value in named + _node_ids(self.segments) if (text := as_id(value))]

    @property
    def moves_media(self) -> bool:
        """Whether upstream has to transfer something, and may rightly take minutes."""
        return class_of(self.verb) == "files" or any(
            item["type"] in ("image", "record", "video", "file", "node") for item in self.segments
        )


def request_frame(name: str, params: Json) -> bytes:
    return dumps({"action": name, "params": params})


def parse_request(frame: bytes) -> Request:
    """Return the action in a frame, or raise BadRequestError, with the echo if one can be found."""
    echo = None
    try:
        if len(frame) > MAX_VALUES and frame.count(b",") > MAX_VALUES:
            raise MalformedError(f"more than {MAX_VALUES} values")
        fields = split(frame)
        echo = fields.pop("echo", None)
        name = loads(fields["action"]) if "action" in fields else None
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise MalformedError('"action" must be the name of an action')
        params = loads(fields["params"]) if "params" in fields else None
        if params is None or params == []:  # ZeroBot and PHP, for "none"
            params = {}
        if not isinstance(params, dict):
            raise MalformedError('"params" must be an object')
        _check_nesting(params)
    except MalformedError as error:
        raise BadRequestError(f"malformed action: {error}", echo or _salvage_echo(frame)) from None
    return Request(name, params, fields, echo and echo.copy())


def _salvage_echo(frame: bytes) -> msgspec.Raw | None:
    """Find a malformed frame's echo. Without it the bot ignores the failure and waits for its timeout."""
    found = _SIMPLE_ECHO.search(frame[-512:]) or _SIMPLE_ECHO.search(frame[:512])
    try:
        return msgspec.Raw(dumps(loads(found[1]))) if found else None
    except MalformedError:
        return None


def _check_nesting(params: Json) -> None:
    level: list[Any] = [params]
    for _ in range(MAX_NESTING):
        level = [
            child
            for value in level
            for child in (value.values() if type(value) is dict else value)
            if type(child) in (dict, list)
        ]
        if not level:
            return
    raise MalformedError(f"nested more than {MAX_NESTING} deep")


def _node_ids(segments: list[Segment]) -> list[Any]:
    ids = []
    for item in segments:
        if item["type"] == "node":
            ids += [item["data"].get("id"), *_node_ids(segments_of(item["data"].get("content")))]
    return ids
