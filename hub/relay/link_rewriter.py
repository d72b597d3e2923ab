"""Rewrites a link's frames, to give it another account id, other message ids, or the standard form."""

import re
from collections.abc import Callable
from typing import Any

from hub.config import LinkConfig
from hub.onebot.codec import Json, MalformedError, as_flag, dumps, raw
from hub.onebot.events import Event
from hub.onebot.ids import as_id, wire_id
from hub.onebot.replies import ActionError, Reply, Retcode
from hub.onebot.requests import Request
from hub.onebot.standard import standardize
from storage.state import PersistentDict, StateStore

MAX_VIRTUAL_IDS = 20_000
_SKIP_AFTER_RESTART = 100_000
_LARGEST_ID = 2**31 - 1

_USER_KEYS = frozenset({"self_id", "user_id", "target_id", "operator_id", "sender_id", "uin"})
_ID_COPIES = ("real_id", "message_seq")
_MESSAGE_KEYS = frozenset({"message", "raw_message", "content", "reply"})
_CQ_ID = re.compile(r"(\[CQ:(at|reply|node)(?:,[^,\[\]]{0,200}){0,8}?,(?:qq|id)=)(-?\d+)")

Swap = Callable[[str], str]


class VirtualIds:
    """Maps real message ids to the small numbers that one bot is shown, and back."""

    def __init__(self, kept: PersistentDict) -> None:
        self._real = kept
        self._virtual: dict[str, str] = {real: virtual for virtual, real in kept.items()}
        # Ids given out just before a crash were not saved, and must not come to mean another message.
        self._last = int(next(reversed(self._virtual.values()))) + _SKIP_AFTER_RESTART if self._virtual else 0

    def __contains__(self, virtual: str) -> bool:
        return virtual in self._real

    def virtual(self, real: str) -> str:
        if real not in self._virtual:
            self._last = self._last % _LARGEST_ID + 1
            self._virtual[real] = str(self._last)
            self._virtual.pop(self._real.put(str(self._last), real), None)
        return self._virtual[real]

    def real(self, virtual: str) -> str:
        real: str | None = self._real.get(virtual)
        if real is None:
            raise ActionError(Retcode.BAD_REQUEST, f"message {virtual} is unknown to this link, or too old")
        return real


class LinkRewriter:
    """Rewrites the events and replies that go to one link, and the actions that come from it."""

    def __init__(self, config: LinkConfig, real_id: Callable[[], str], state: StateStore) -> None:
        self._config, self._real_id, self._state = config, real_id, state

    def event(self, event: Event) -> bytes | None:
        """Return the event's frame for this link, or None if it has no standard form."""
        body: Json | None = self._outward(event.body)
        if body is not None and self._config.delivery == "synthesize":
            as_string = self._config.message_format == "string"
            body = None if event.is_own else standardize(body, as_string)
        return None if body is None else dumps(body)

    def reply(self, reply: Reply) -> Reply:
        if "data" not in reply.fields:
            return reply
        try:
            return Reply(reply.fields | {"data": raw(self._outward(reply.get("data")))})
        except (RecursionError, MalformedError):
            return Reply.failure(Retcode.INTERNAL, "onebot-hub: the reply is nested too deeply to rewrite")

    def request(self, request: Request) -> None:
        """Put the real account and message ids back into an action."""
        # The id of a forwarded bundle is no message id, though it may be passed as one.
        ids = None if request.verb == "get_forward_msg" else self._virtual_ids()
        params = _swap(request.params, self._exchange_accounts, ids.real if ids else str)
        # NapCat's message_seq is a message id; elsewhere it is a counter that was never replaced.
        if ids and (start := as_id(params.get("message_seq"))) in ids and "message_id" not in params:
            params["message_seq"] = wire_id(ids.real(start))
        request.replace_params(params)

    def _outward(self, value: Any) -> Any:
        ids = self._virtual_ids()
        return _swap(value, self._exchange_accounts, ids.virtual if ids else str)

    def _exchange_accounts(self, user: str) -> str:
        # An exchange, so that a real member who has the link's number is not taken for the bot.
        real, shown = self._real_id(), self._config.self_id
        if shown is None or self._config.delivery == "transparent":
            return user
        return shown if user == real else real if user == shown else user

    def _virtual_ids(self) -> VirtualIds | None:
        if not self._config.virtualize_message_id:
            return None
        # By bot, because one that gets events over http-post sends its actions over http-api.
        space = f"message-ids/{self._real_id()}/{self._config.bot_name}"
        return self._state.shared(space, MAX_VIRTUAL_IDS, VirtualIds)


def _swap(value: Any, user: Swap, message: Swap) -> Any:
    """Return a copy of `value` with every user id and message id passed through the two functions."""
    if type(value) is list:
        return [_swap(item, user, message) for item in value]
    if type(value) is not dict:
        return value
    copy = {}
    for key, item in value.items():
        if key in _USER_KEYS:
            copy[key] = _swap_id(item, user)
        elif key == "message_id" or (key in _ID_COPIES and item == value.get("message_id")):
            copy[key] = _swap_id(item, message)
        elif key in _MESSAGE_KEYS and type(item) is str and not as_flag(value.get("auto_escape")):
            copy[key] = _CQ_ID.sub(
                lambda code: code[1] + (user if code[2] == "at" else message)(code[3]), item
            )
        else:
            copy[key] = _swap(item, user, message)
    kind, data = copy.get("type"), copy.get("data")
    if type(data) is dict:
        if kind == "at" and "qq" in data:
            data["qq"] = _swap_id(data["qq"], user)
        elif kind in ("reply", "node") and "id" in data:
            data["id"] = _swap_id(data["id"], message)
    return copy


def _swap_id(value: Any, swap: Swap) -> Any:
    old = as_id(value)
    new = swap(old) if old else old
    if new == old:
        return value
    return new if type(value) is str else wire_id(new)
