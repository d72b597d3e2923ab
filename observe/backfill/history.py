"""Reads chat history from the implementation, in the one way that NapCat, LLBot and Lagrange share.

Each pages by another parameter. Without one, all give a chat's latest `count` messages, oldest first and
with the ids that their events have. So a longer list is asked for in place of a next page.
"""

import contextlib
import re
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from hub.action import Origin
from hub.onebot.codec import Json, MalformedError, dumps, loads
from hub.onebot.events import Event
from hub.onebot.ids import as_id, chat_params
from hub.onebot.listings import recent_chat
from hub.onebot.replies import Retcode
from hub.relay.account import Account
from storage.section import MIB

COUNTS = (10, 50, 200)
"""Few at first: NapCat remembers only 5000 message ids, and each fetched one pushes out one that bots use."""
MAX_REPLY_BYTES = 4 * MIB

_MESSAGE_ID = re.compile(r"-?\d{1,19}")

T = TypeVar("T")


class NoHistoryError(Exception):
    """Upstream did not give what was asked for."""


class UnsupportedError(NoHistoryError):
    """Upstream has no such action."""


class NoAnswerError(Exception):
    """Upstream did not answer, so it is asked nothing more."""


@dataclass
class Message:
    """One message of a chat's history."""

    event: Event
    time: int
    is_answered: bool = False
    """The account has posted in its chat since, and the hub has no record of that."""


@dataclass
class ChatHistory:
    """A chat's latest messages, oldest first."""

    messages: list[Message]
    is_cut: bool
    """There may be more of the time that was asked for."""
    has_unreadable: bool


class _Page(msgspec.Struct):
    messages: list[Any]


class History:
    """Asks one account's upstream, through the gate."""

    def __init__(self, account: Account) -> None:
        self._account = account
        # A reply reaches back before the gap, to what was forgotten or deleted, or was never the hub's.
        self._origin = Origin("hub", "hub", hides_replies=True)

    async def recent_chats(self, count: int) -> list[tuple[str, int]]:
        """Return the latest chats, each with the time of its last message. Only NapCat can tell."""
        entries = await self._ask("get_recent_contact", {"count": count}, list[Json])
        times = [(recent_chat(entry), as_id(entry.get("msgTime"))) for entry in entries[:count]]
        return [(chat, int(time)) for chat, time in times if time.isdecimal()]

    async def since(self, chat: str, time: float) -> ChatHistory:
        """Return a chat's messages back to this time, and perhaps some older ones."""
        history = await self._latest(chat, COUNTS[0], time)
        with contextlib.suppress(NoHistoryError):  # Lagrange fails if a group never had so many
            for count in COUNTS[1:]:
                if history.is_cut:
                    history = await self._latest(chat, count, time)
        return history

    async def _latest(self, chat: str, count: int, time: float) -> ChatHistory:
        # NapCat would put the whole content in each forward, which by default it does not do in events.
        params = chat_params(chat) | {"count": count, "parse_mult_msg": False}
        kind = "group" if params.pop("message_type") == "group" else "friend"
        items = (await self._ask(f"get_{kind}_msg_history", params, _Page)).messages[-count:]
        messages = [message for item in items if (message := self._read(item, chat))]
        messages.sort(key=lambda message: message.time)
        # NapCat leaves out what it cannot convert, so a list that is a little short is not the whole chat.
        is_cut = len(messages) > count // 2 and messages[0].time >= time
        return ChatHistory(messages, is_cut, has_unreadable=len(messages) < len(items))

    def _read(self, item: Any, chat: str) -> Message | None:
        """Return an item of a chat's history, or None if it could not be an event of that chat."""
        try:
            event = Event(dumps(item))
        except (MalformedError, RecursionError):
            return None
        envelope, time = event.envelope, event.sent_time
        # The account's own private messages do not say whom they went to.
        is_here = as_id(envelope.self_id) == self._account.self_id and (event.is_own or event.chat == chat)
        has_id = _MESSAGE_ID.fullmatch(as_id(envelope.message_id))
        is_whole = event.is_message and event.user and has_id and isinstance(envelope.message, str | list)
        return Message(event, time) if time and is_here and is_whole else None

    async def _ask(self, action: str, params: Json, shape: type[T]) -> T:
        status, reply = await self._account.gate.perform(self._origin, action, params)
        if status in ("unknown", "refused"):
            raise NoAnswerError
        if reply.retcode in (404, Retcode.UNSUPPORTED):
            raise UnsupportedError
        data = reply.fields.get("data", b"")
        if status != "ok" or len(data) > MAX_REPLY_BYTES:
            raise NoHistoryError
        try:
            return msgspec.convert(loads(data), shape)  # msgspec's own decoder refuses half an emoji
        except ValueError:
            raise NoHistoryError from None
