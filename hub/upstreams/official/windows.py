"""The messages that can still be answered, and the `msg_seq` of each. One pool per chat, for all senders."""

import time
from collections.abc import Callable
from typing import Literal, TypedDict

from hub.config import ReplyWindows
from hub.onebot.codec import Json
from hub.upstreams.official.api import Target
from storage.state import PersistentDict

MAX_CHATS = 2000
PER_CHAT = 12

Field = Literal["msg_id", "event_id"]


class _ReplyWindow(TypedDict):
    field: Field
    id: str
    opened: float
    used: int
    seq: int
    refused: bool


class Windows:
    def __init__(self, kept: PersistentDict, limits: Callable[[], ReplyWindows]) -> None:
        self._kept, self._limits = kept, limits
        self._wall_offset = time.time() - time.monotonic()

    def open(self, target: Target, field: Field, platform_id: str) -> None:
        """Open a window now, not at the message's own time: the platform's clock may differ from ours."""
        pool, now = self._pool(target), self._now()
        if all(window["id"] != platform_id for window in pool):
            new = _ReplyWindow(field=field, id=platform_id, opened=now, used=0, seq=0, refused=False)
            usable = [window for window in pool if self._is_usable(target, window, now)]
            self._kept.put(str(target), [*usable, new][-PER_CHAT:])

    def take(self, target: Target, preferred: str = "") -> Json | None:
        """Return the keys that make a send a reply: to `preferred` if it has room, else to the newest."""
        now = self._now()
        usable = [window for window in self._pool(target) if self._is_usable(target, window, now)]
        if not usable:
            return None
        window = next((window for window in usable if window["id"] == preferred), usable[-1])
        self._change(target, window["id"], used=window["used"] + 1, seq=window["seq"] + 1)
        return {window["field"]: window["id"], "msg_seq": window["seq"] + 1}

    def give_back(self, target: Target, taken: Json) -> None:
        """Return a reply to its window, after a refusal of its content. Its `msg_seq` stays used."""
        for window in self._pool(target):
            if window["id"] == taken.get(window["field"]):
                self._change(target, window["id"], used=window["used"] - 1)

    def close(self, target: Target, taken: Json) -> None:
        self._change(target, taken.get("msg_id") or taken["event_id"], refused=True)

    def why_none(self, target: Target) -> str:
        pool = self._pool(target)
        life_s, replies = self._limits_of(target)
        if not pool:
            return "nobody has written in this chat lately"
        if (age_s := self._now() - pool[-1]["opened"]) >= life_s:
            return f"the last message came {age_s:.0f} s ago, and can be answered for {life_s:g} s"
        if pool[-1]["refused"]:
            return "the platform takes no more replies to the last message"
        return f"the last message has had its {replies} replies"

    def _now(self) -> float:
        """Return a time that no clock change moves, but that still means something after a restart."""
        return self._wall_offset + time.monotonic()

    def _pool(self, target: Target) -> list[_ReplyWindow]:
        return self._kept.get(str(target)) or []

    def _limits_of(self, target: Target) -> tuple[float, int]:
        limits = self._limits()
        if target.kind == "group":
            return limits.group_s, limits.group_replies
        return limits.private_s, limits.private_replies

    def _is_usable(self, target: Target, window: _ReplyWindow, now: float) -> bool:
        life_s, replies = self._limits_of(target)
        return not window["refused"] and window["used"] < replies and now - window["opened"] < life_s

    def _change(self, target: Target, platform_id: str, **changes: object) -> None:
        # New objects, since the store's thread may be writing the old ones.
        pool = [{**one, **changes} if one["id"] == platform_id else one for one in self._pool(target)]
        self._kept.put(str(target), pool)
