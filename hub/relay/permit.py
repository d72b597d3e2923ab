"""What one link may ask for, and what it may be told in reply."""

import re
from collections import OrderedDict
from collections.abc import Container
from typing import Any

from hub.filters.confinement import Confinement
from hub.madeup import FIRST_MADE_UP_ID, FLAG_PREFIX, is_made_up
from hub.onebot.classes import FORWARD_SENDS, POSTS, class_of, only_reads
from hub.onebot.codec import Json, MalformedError, as_object, raw
from hub.onebot.events import Event
from hub.onebot.ids import as_id, private_chat
from hub.onebot.listings import LISTINGS, narrow
from hub.onebot.message import content_of, forward_ids, quoted, quoted_ids
from hub.onebot.replies import ActionError, Reply, Retcode
from hub.onebot.requests import Request

MAX_HANDLES = 10_000

# Implementations ignore parameters that an action does not take, so a stray group_id proves nothing.
_ACCOUNT_WIDE = re.compile(
    r"_qq_|qzone|custom_face|_online_status|longnick|model_show|collection|mark_all"
    r"|flash_(file|task)|fileset|download_file|upload_file_stream|upload_image$"
)
_TO_A_PERSON = re.compile(
    r"send_like|set_input_status|_online_(file|folder)|set_friend_(remark|category)|delete_\w*friend"
)
_ID_KEYS = ("group_id", "user_id", "friend_id", "message_id", "flag")
_NUMERIC = re.compile(r"\s*[-+]?\d+\s*")
_RETURN_MESSAGES = frozenset(
    {"get_msg", "get_forward_msg", "get_group_msg_history", "get_friend_msg_history"}
)
_ANSWER_REQUESTS = frozenset({"set_friend_add_request", "set_group_add_request"})
_SAVED_MESSAGES = "get_collection_list"
"""The account's favourites come from any chat, and the reply does not say plainly from which."""


class Permit:
    """Applies a link's `allow` and `only_filtered_chats` to its actions and to their replies."""

    def __init__(self) -> None:
        self.allow: list[str] | None = None
        self.chats: Confinement | None = None
        """With a filter here, actions and their replies must stay within the chats that it admits."""
        self._chat_of: OrderedDict[str, str] = OrderedDict()

    def saw(self, chat: str, *handles: object) -> None:
        """Note the chat of message ids, bundle ids or request flags: actions name those instead of a chat."""
        for handle in handles:
            if self.chats and chat and (key := as_id(handle)):
                self._chat_of[key] = chat
                if len(self._chat_of) > MAX_HANDLES:
                    self._chat_of.popitem(last=False)

    def saw_event(self, event: Event) -> None:
        """Note the ids in an event that the link may name in later actions."""
        if not self.chats:
            return
        if not self.chats.admits_chat(event.chat):
            if event.kind.startswith("request.") and self.chats.admits(event):
                self.saw(event.chat, _request_key(event.body.get("flag")))
            return
        self.saw(event.chat, event.envelope.message_id)
        if not event.is_message:
            self.saw(event.chat, event.body.get("flag"))
            return
        segments = event.segments
        self.saw(event.chat, *forward_ids(segments))
        if not event.is_own:  # frameworks look up a quoted message, however old, before any plugin runs
            self.saw(event.chat, quoted(segments))

    def check(self, request: Request, made_up: Container[str] = ()) -> None:
        """Raise ActionError unless the link may ask for this.

        A probe's made-up chats, and its messages in `made_up`, are open to every link.
        """
        verb = request.verb
        if self.allow is not None and verb not in self.allow and class_of(verb) not in self.allow:
            raise _forbidden(f"{verb} (class {class_of(verb)}) is not in this link's allow list")
        if self.chats is None:
            return
        if verb in _ANSWER_REQUESTS and _request_key(request.params.get("flag")) in self._chat_of:
            return  # the filter gave it this request, from a chat in which it may do nothing else
        named = [*map(request.params.get, _ID_KEYS), *_bundles_of(request), *quoted_ids(request.segments)]
        if any(value not in (None, "", 0, "0") and not as_id(value) for value in named):
            raise _forbidden("an id must be a whole number or a string on a link that is limited to chats")
        chats = _chats_of(request)
        for handle in _handles_of(request):
            if handle in made_up or handle.startswith(FLAG_PREFIX):
                chats.append(f"group:{FIRST_MADE_UP_ID}")
                continue
            if handle not in self._chat_of:
                raise _forbidden(f"{handle} is no recent message or request of this link's chats")
            chats.append(self._chat_of[handle])
        for chat in chats:
            if not is_made_up(chat) and not self._admits(chat):
                raise _forbidden(f"{chat} is outside this link's filter")
        is_account_wide = not chats or class_of(verb) == "control" or _ACCOUNT_WIDE.search(verb)
        is_harmless = only_reads(verb) and verb != _SAVED_MESSAGES
        if is_account_wide and not is_harmless and verb not in (self.allow or ()):
            raise _forbidden(f"{verb} names no chat, and this link is limited to its filter's chats")

    def confine(self, request: Request, reply: Reply) -> Reply:
        """Return the reply without what it says of other chats: the same object, if it says nothing of them.

        The link may go on to ask about the messages and requests that are left in it.
        """
        if self.chats is None or "data" not in reply.fields:
            return reply
        try:
            if request.verb in LISTINGS:
                data = reply.get("data")
                kept = narrow(request.verb, data, self._keep)
                return reply if kept == data else Reply(reply.fields | {"data": raw(kept)})
            if request.verb in POSTS or request.verb in _RETURN_MESSAGES:
                self._saw_reply(request, as_object(reply.get("data")))
        except (MalformedError, RecursionError):
            return Reply.failure(Retcode.INTERNAL, "onebot-hub: the reply cannot be checked for other chats")
        return reply

    def _admits(self, chat: str) -> bool:
        return self.chats is not None and _is_canonical(chat) and self.chats.admits_chat(chat)

    def _keep(self, chat: str, entry: Json) -> bool:
        if not self._admits(chat):
            return False
        self.saw(chat, entry.get("flag"), entry.get("request_id"))
        self._saw_message(chat, as_object(entry.get("lastestMsg")))  # as NapCat spells it
        return True

    def _saw_reply(self, request: Request, data: Json) -> None:
        chats = request.chats
        if request.verb in ("get_msg", "get_forward_msg"):
            chats = [self._chat_of.get(handle, "") for handle in _handles_of(request)]
        chat = chats[0] if chats else ""
        if request.verb in POSTS:
            bundle = [data.get("forward_id"), data.get("res_id")] if request.verb in FORWARD_SENDS else []
            self.saw(chat, data.get("message_id"), *bundle)
            return
        listed = data.get("messages") or data.get("message")
        for message in listed if request.verb != "get_msg" and type(listed) is list else [data]:
            if request.verb == "get_forward_msg":  # its messages keep the ids that they have in other chats
                self.saw(chat, *forward_ids(content_of(as_object(message))))
            else:
                self._saw_message(chat, as_object(message))

    def _saw_message(self, chat: str, message: Json) -> None:
        self.saw(chat, message.get("message_id"), *forward_ids(content_of(message)))


def _chats_of(request: Request) -> list[str]:
    if not _TO_A_PERSON.search(request.verb):
        return request.chats
    return [chat for key in ("friend_id", "user_id") if (chat := private_chat(request.params.get(key)))]


def _bundles_of(request: Request) -> list[Any]:
    """Return the ids of the bundles that the action opens or sends on, if they can be guessed.

    NapCat takes a number for the id of a message in any chat. Any other string is QQ's own secret key.
    """
    ids = forward_ids(request.segments)
    if request.verb == "get_forward_msg":
        ids = [request.params.get("id"), request.params.get("message_id")]
    return [one for one in ids if type(one) is not str or _NUMERIC.fullmatch(one)]


def _handles_of(request: Request) -> list[str]:
    """Return the ids by which the action names something that belongs to a chat."""
    named = [*request.message_ids, request.params.get("flag"), *_bundles_of(request)]
    named += quoted_ids(request.segments)
    return [handle for one in named if (handle := as_id(one))]


def _request_key(flag: object) -> str:
    """Return a key for the flag that no message id has."""
    return f"request {text}" if (text := as_id(flag)) else ""


def _is_canonical(chat: str) -> bool:
    """Return whether the number is written plainly: "020001" would slip past `-group:20001`."""
    number = chat.partition(":")[2]
    return number.isdecimal() and not number.startswith("0")


def _forbidden(reason: str) -> ActionError:
    return ActionError(Retcode.FORBIDDEN, f"not allowed: {reason}")
