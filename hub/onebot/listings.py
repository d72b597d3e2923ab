"""Replies that list things from many chats, as NapCat, LLBot, Lagrange and go-cqhttp shape them."""

from collections.abc import Callable
from typing import Any

from hub.onebot.codec import Json, as_object, dumps
from hub.onebot.events import Event
from hub.onebot.ids import as_id, group_chat, private_chat

Keep = Callable[[str, Json], bool]
"""Takes an entry's chat, which is empty if it cannot be told, and the entry."""


def _group(entry: Json) -> str:
    return group_chat(entry.get("group_id"))


def _person(entry: Json) -> str:
    return private_chat(entry.get("user_id") or entry.get("uin"))


def _guild(entry: Json) -> str:
    return f"guild:{guild}" if (guild := as_id(entry.get("guild_id"))) else ""


def recent_chat(entry: Json) -> str:
    """Return the chat of an entry of `get_recent_contact`, or "" if it is none."""
    # QQ's own kinds of chat: 1 is a friend, 2 a group, 100 a temporary chat. Others are its services.
    chat_of = {"1": private_chat, "2": group_chat, "100": private_chat}.get(as_id(entry.get("chatType")))
    return chat_of(entry.get("peerUin")) if chat_of else ""


def _event(entry: Json) -> str:
    return Event(dumps(entry)).chat


LISTINGS: dict[str, Callable[[Json], str]] = {
    "get_group_list": _group,
    "get_group_system_msg": _group,
    "get_group_ignored_notifies": _group,
    "get_group_ignore_add_request": _group,
    "get_group_requests": _group,
    "get_friend_list": _person,
    "get_friends_with_category": _person,
    "get_unidirectional_friend_list": _person,
    "get_doubt_friends_add_request": _person,
    "get_recent_contact": recent_chat,
    "get_guild_list": _guild,
    "get_event": _event,
}
"""For each such action, the function that returns the chat of one entry."""


def narrow(verb: str, data: Any, keep: Keep) -> Any:
    """Return the `data` of a listing's reply with only the entries that `keep` accepts."""

    def kept(entries: Any) -> Any:
        if not isinstance(entries, list):
            return None
        return [entry for entry in entries if keep(LISTINGS[verb](as_object(entry)), as_object(entry))]

    if verb == "get_friends_with_category" and isinstance(data, list):
        return [_category(one, kept(one.get("buddyList")) or []) for one in map(as_object, data)]
    if isinstance(data, dict):  # several lists, such as join requests and invitations
        return {key: kept(entries) for key, entries in data.items()}
    return kept(data)


def _category(category: Json, friends: list[Json]) -> Json:
    counts = {
        key: min(count, len(friends))
        for key in ("categoryMbCount", "onlineCount")
        if type(count := category.get(key)) is int
    }
    return category | counts | {"buddyList": friends}
