"""An event: its own bytes, and the little that the hub reads from them."""

from functools import lru_cache
from typing import Any

import msgspec

from hub.onebot.codec import Json, MalformedError, check_text, loads_object
from hub.onebot.ids import as_id, group_chat, private_chat
from hub.onebot.lazy import lazy
from hub.onebot.message import Segment, plain_text, segments_of
from hub.onebot.opening import after_address, leading_text
from storage.encoding import well_formed

RECALLS = ("notice.group_recall", "notice.friend_recall")

_LATEST_S = 10**10
# One string for all of a group's messages is hashed once, and is not kept again with each turn.
_numbered_group = lru_cache(maxsize=4096)(group_chat)


class Envelope(msgspec.Struct, gc=False):
    """Top-level fields of a frame from upstream. Untyped, because implementations disagree on types."""

    post_type: Any = None
    self_id: Any = None
    message_type: Any = None
    message_id: Any = None
    group_id: Any = None
    group_name: Any = None
    user_id: Any = None
    target_id: Any = None
    sender: Any = None
    message: Any = None
    echo: Any = msgspec.UNSET
    status: Any = None
    retcode: Any = None

    @property
    def is_reply(self) -> bool:
        return self.post_type is None and (
            self.echo is not msgspec.UNSET or self.retcode is not None or self.status is not None
        )


_decode_envelope = msgspec.json.Decoder(Envelope).decode


def read_envelope(frame: bytes) -> Envelope:
    """Return a frame's top-level fields, or raise MalformedError if it is no JSON object."""
    try:
        check_text(frame)
        return _decode_envelope(frame)
    except (ValueError, RecursionError):
        body = loads_object(frame)
        return Envelope(**{key: body[key] for key in Envelope.__struct_fields__ if key in body})


class Event:
    """`kind` is dotted, such as `message.group`, `notice.notify.poke` or `meta.heartbeat`."""

    def __init__(self, frame: bytes, envelope: Envelope | None = None) -> None:
        self.frame = frame
        self.envelope = envelope = envelope or read_envelope(frame)
        self.user = as_id(envelope.user_id)
        post_type = envelope.post_type
        self.is_message = post_type == "message" or post_type == "message_sent"
        self.is_meta = post_type == "meta_event"
        self.is_own = self.is_message and (
            post_type == "message_sent" or self.user == as_id(envelope.self_id)
        )
        if not self.is_message:
            self.user = self.user or as_id(self.body.get("operator_id"))
            self.kind = self._other_kind()
            self.chat = self._other_chat()
        elif envelope.message_type == "group":
            self.kind = "message.group" if post_type == "message" else "message_sent.group"
            group = envelope.group_id
            self.chat = _numbered_group(group) if type(group) is int else group_chat(group)
        else:
            self.kind, self.chat = _dotted(post_type, envelope.message_type), self._direct_chat()

    @lazy
    def body(self) -> Json:
        try:
            return loads_object(self.frame)
        except MalformedError:  # valid JSON that Python refuses, such as a huge number; it is still relayed
            return {}

    @lazy
    def segments(self) -> list[Segment]:
        """A message's segments. Every reader gets the same list, so never change it."""
        return segments_of(self.envelope.message) if self.is_message else []

    @lazy
    def text(self) -> str:
        """What was typed, without mentions, pictures and the like."""
        return well_formed(plain_text(self.segments))

    @lazy
    def opening(self) -> str:
        """The text that a message opens with, after a quote or a mention of the account."""
        segments = self.segments
        return leading_text(segments) or leading_text(after_address(segments, as_id(self.envelope.self_id)))

    @property
    def sender_name(self) -> str:
        sender = self.envelope.sender
        name = type(sender) is dict and (sender.get("card") or sender.get("nickname"))
        return name if type(name) is str else ""

    @property
    def message_key(self) -> tuple[str, str]:
        """Its chat and message id. An id alone is a short hash, which two chats may share."""
        return self.chat, as_id(self.envelope.message_id)

    @property
    def sent_time(self) -> int | None:
        """When it happened in Unix seconds, if it says so. A message has this from QQ's clock."""
        time: Any = self.body.get("time")
        if type(time) not in (int, float) or not 0 < time < 1000 * _LATEST_S:
            return None
        return int(time if time < _LATEST_S else time / 1000)  # NapCat falls back to milliseconds

    def _direct_chat(self) -> str:
        if self.envelope.message_type == "guild":
            return f"guild:{as_id(self.body.get('guild_id'))}/{as_id(self.body.get('channel_id'))}"
        # A temporary chat has a group_id too, but is private.
        return (self.is_own and private_chat(self.envelope.target_id)) or private_chat(self.user)

    def _other_kind(self) -> str:
        post_type = self.envelope.post_type
        family = "meta" if self.is_meta else post_type
        return _dotted(family, self.body.get(f"{post_type}_type"), self.body.get("sub_type")) or "unknown"

    def _other_chat(self) -> str:
        if self.is_meta:
            return ""
        body = self.body
        people = (as_id(body.get(key)) for key in ("user_id", "peer_id", "operator_id"))
        peer = next((person for person in people if person not in ("", as_id(body.get("self_id")))), None)
        return group_chat(body.get("group_id")) or private_chat(peer or body.get("target_id"))


def _dotted(*parts: Any) -> str:
    return well_formed(".".join(part[:64] for part in parts if part and type(part) is str))
