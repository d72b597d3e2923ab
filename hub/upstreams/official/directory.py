"""The people and groups that the hub has seen, or has been told of by the platform."""

import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal

from hub.onebot.codec import Json
from hub.onebot.ids import as_id
from hub.onebot.replies import ActionError, Retcode
from hub.upstreams.official.api import Target
from hub.upstreams.official.ids import Numbers
from hub.upstreams.official.values import as_text
from storage.state import PersistentDict, StateStore

NEVER_FULL = sys.maxsize
MAX_MEMBERS = 100_000
LONGEST_NAME = 200
SELF = "self"
"""Stands for the bot wherever an openid is expected, since the platform seldom tells the bot's own."""

_ROLES = ("owner", "admin", "member")


def kept(state: StateStore, app_id: str, name: str, capacity: int) -> PersistentDict:
    """Return a stored dict of one AppID's. Openids and message ids mean nothing to another bot."""
    return state.map(f"official/{app_id}/{name}", capacity)


class Directory:
    def __init__(
        self, state: StateStore, app_id: str, self_id: str, pins: Callable[[], Mapping[str, str]]
    ) -> None:
        self.self_id = self_id
        self.numbers = Numbers(
            kept(state, app_id, "numbers", NEVER_FULL), kept(state, app_id, "pinned", NEVER_FULL), pins
        )
        self._people = kept(state, app_id, "people", NEVER_FULL)
        self._chats = kept(state, app_id, "chats", NEVER_FULL)
        self._members = kept(state, app_id, "members", MAX_MEMBERS)

    def number(self, openid: str, remember: bool = True) -> str:
        return self.self_id if self.is_self(openid) else self.numbers.of(openid, remember)

    def aliases(self, user: str) -> set[str]:
        return self.numbers.aliases(user, lambda openid: f"group:{openid}" not in self._chats)

    def is_self(self, openid: str) -> bool:
        return openid == SELF or bool(_row(self._people, openid).get("self"))

    def met_self(self, profile: Json, openid: str = "") -> None:
        if openid:
            _update(self._people, openid, self=True)
        self.met(SELF, profile)

    def met(self, openid: str, profile: Json, group: str = "", **facts: Any) -> None:
        """Keep what an author's or a mention's `profile` says. What it leaves out stays as it was."""
        openid = SELF if self.is_self(openid) else openid
        name = as_text(profile.get("username"))[:LONGEST_NAME]
        named = {"name": name} if name else {}
        self.number(openid)
        _update(self._people, openid, **named)
        if group:
            role = {"role": profile["member_role"]} if profile.get("member_role") in _ROLES else {}
            _update(self._members, f"{group}/{openid}", **named, **role, **facts)

    def member_left(self, group: str, openid: str) -> None:
        self._members.remove(f"{group}/{openid}")

    def forget(self, number: str) -> list[str]:
        """Forget a person, and return their openids. The number stays, since plugins' data goes by it."""
        openids = [openid for openid in self.numbers.openids(number) if openid in self._people]
        for openid in openids:
            self._people.put(openid, {})
            self._chats.remove(f"private:{openid}")
        for key in [key for key, _ in self._members.items() if key.partition("/")[2] in openids]:
            self._members.remove(key)
        return openids

    def note_chat(self, target: Target, **facts: bool | str | int) -> None:
        """Keep facts about a chat: `present` (the bot is in it), `allows_active`, `name` and `size`."""
        self.number(target.openid)
        _update(self._chats, str(target), **facts)

    def group(self, openid: str) -> tuple[str, int]:
        """Return a group's name and number of members, which are empty and 0 until the platform has told."""
        row = _row(self._chats, f"group:{openid}")
        return row.get("name", ""), row.get("size", 0)

    def refuses_active(self, target: Target) -> bool:
        return _row(self._chats, str(target)).get("allows_active") is False

    def name(self, openid: str, group: str = "") -> str:
        name = _row(self._members, f"{group}/{openid}").get("name")
        return as_text(name or _row(self._people, openid).get("name"))

    def role(self, openid: str, group: str) -> str:
        return as_text(_row(self._members, f"{group}/{openid}").get("role", "member"))

    def member(self, group: str, openid: str) -> Json | None:
        member: Json | None = self._members.get(f"{group}/{openid}")
        return member or ({} if openid == SELF else member)

    def members(self, group: str) -> list[str]:
        prefix = f"{group}/"
        seen = [key.removeprefix(prefix) for key, _ in self._members.items() if key.startswith(prefix)]
        return [SELF, *(openid for openid in seen if not self.is_self(openid))]

    def chats(self, kind: Literal["group", "private"]) -> list[str]:
        """Return the openids of the chats of this kind that the bot is still in."""
        rows = ((key.partition(":"), row) for key, row in self._chats.items())
        return [openid for (its_kind, _, openid), row in rows if its_kind == kind and row.get("present")]

    def everyone(self) -> Iterator[tuple[str, str]]:
        """Yield `group` or `user`, and the openid, for all that have been seen."""
        yield from (("group", key[6:]) for key, _ in self._chats.items() if key.startswith("group:"))
        yield from (("user", openid) for openid, _ in self._people.items() if not self.is_self(openid))

    def find_group(self, number: Any) -> str:
        """Return a group's openid. Like `find_user` and `find_chat`, it may raise ActionError."""
        openids = self._openids(number, "group_id")
        seen = [openid for openid in openids if f"group:{openid}" in self._chats]
        return _only(seen or self._unseen(openids), f"group {number}")

    def find_user(self, number: Any, group: str = "") -> str:
        """Return a person's openid. Of several, it is the one seen in `group`, or else in private."""
        if as_id(number) == self.self_id:
            return SELF
        openids = self._openids(number, "user_id")
        seen = [openid for openid in openids if openid in self._people]
        rows, prefix = (self._members, f"{group}/") if group else (self._chats, "private:")
        here = [openid for openid in seen if prefix + openid in rows]
        return _only(here or seen[:1] or self._unseen(openids), f"user {number}")

    def find_chat(self, chat: str) -> Target:
        kind, _, number = chat.partition(":")
        if kind == "group":
            return Target("group", self.find_group(number))
        if number == self.self_id:
            raise ActionError(Retcode.FAILED, "an official bot cannot write to itself")
        return Target("private", self.find_user(number))

    def _openids(self, number: Any, key: str) -> list[str]:
        if not as_id(number):
            raise ActionError(Retcode.BAD_REQUEST, f"{key} is missing")
        return self.numbers.openids(as_id(number))

    def _unseen(self, openids: list[str]) -> list[str]:
        """Return those that were pinned but have never shown up, and so may be users or groups."""
        return [one for one in openids if one not in self._people and f"group:{one}" not in self._chats]


def _only(openids: list[str], what: str) -> str:
    if not openids:
        reason = f"the hub has not seen {what}. An official bot knows only those who have written to it"
        raise ActionError(Retcode.FAILED, reason)
    if len(openids) > 1:
        raise ActionError(Retcode.FAILED, f"{what} is ambiguous: {len(openids)} openids are pinned to it")
    return openids[0]


def _row(rows: PersistentDict, key: str) -> Json:
    return rows.get(key) or {}


def _update(rows: PersistentDict, key: str, /, **facts: Any) -> None:
    if (row := _row(rows, key) | facts) != rows.get(key):
        rows.put(key, row)
