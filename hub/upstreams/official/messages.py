"""Recent messages in both directions, under the numbers that bots know them by."""

import time
from typing import Any, Literal, TypedDict

from hub.onebot import compose
from hub.onebot.codec import Json, dumps
from hub.onebot.ids import as_id
from hub.onebot.message import Segment, mentioned, text_segment
from hub.onebot.reading import read_segments
from hub.onebot.replies import ActionError, Retcode
from hub.upstreams.official.api import Target
from hub.upstreams.official.directory import SELF, Directory, kept
from storage.state import StateStore

MAX_MESSAGES = 5000
LARGEST_KEPT = 32 * 1024
LAST_NUMBER = 2**30 - 1
"""The hub's made-up messages have the numbers above."""
_SKIPPED_AT_START = 10_000
"""More than can have been handed out and not yet saved when a hub crashed."""


class KeptMessage(TypedDict):
    kind: Literal["group", "private"]
    chat: str
    sender: str
    """An openid, SELF, or empty for the author of a quote who was not named."""
    name: str
    role: str
    time: float
    segments: list[Segment]
    ids: list[str]
    """The platform's ids, for recalling. One send may have become several messages."""
    refs: list[str]
    """The platform's other ids, for quoting."""


def target_of(message: KeptMessage) -> Target:
    return Target(message["kind"], message["chat"])


class Messages:
    def __init__(self, state: StateStore, app_id: str, directory: Directory) -> None:
        self._directory = directory
        self._kept = kept(state, app_id, "messages", MAX_MESSAGES)
        self._counter = kept(state, app_id, "counter", 1)
        self._by_ref = {key: number for number, message in self._kept.items() for key in _ref_keys(message)}
        # From the clock at first, so that old ledgers do not see the same ids again if the state is lost.
        self._counter.put("last", (self._counter.get("last") or int(time.time())) + _SKIPPED_AT_START)

    def add(self, message: KeptMessage) -> str:
        last = self._counter.get("last") % LAST_NUMBER + 1
        self._counter.put("last", last)
        number = str(last)
        if evicted := self._kept.put(number, message | {"segments": _bounded(message["segments"])}):
            self._unlist(evicted)
        self._by_ref |= dict.fromkeys(_ref_keys(message), number)
        return number

    def get(self, number: str) -> KeptMessage | None:
        message: KeptMessage | None = self._kept.get(number)
        return message

    def find(self, number: Any) -> KeptMessage:
        """Return the message with this number, or raise ActionError."""
        if not as_id(number):
            raise ActionError(Retcode.BAD_REQUEST, "message_id is missing")
        if message := self.get(as_id(number)):
            return message
        reason = f"message {number} is not among the last {MAX_MESSAGES}, and the platform keeps no history"
        raise ActionError(Retcode.FAILED, reason)

    def with_ref(self, target: Target, ref: str) -> str | None:
        return self._by_ref.get(f"{target}/{ref}")

    def recalled(self, number: str, platform_id: str) -> None:
        if message := self.get(number):
            self._kept.put(number, message | {"ids": [one for one in message["ids"] if one != platform_id]})

    def forget(self, user: str, openids: list[str]) -> None:
        """Forget what a person said, was told in private, or is mentioned in."""
        for number, message in list(self._kept.items()):
            if {message["sender"], message["chat"]} & {*openids} or user in mentioned(message["segments"]):
                self._unlist(self._kept.remove(number))

    def _unlist(self, message: KeptMessage) -> None:
        for key in _ref_keys(message):
            self._by_ref.pop(key, None)

    def event(self, number: str, message: KeptMessage) -> Json:
        """Return the message as a OneBot event, which is also the answer to `get_msg`."""
        directory, sender = self._directory, message["sender"]
        body = compose.message(
            directory.self_id,
            message["time"],
            chat=f"{message['kind']}:{directory.number(message['chat'])}",
            user=directory.number(sender) if sender else "0",
            name=message["name"],
            role=message["role"],
            message_id=int(number),
            segments=message["segments"],
        )
        if sender not in ("", SELF):
            body["user_openid"] = sender
        return body | ({"group_openid": message["chat"]} if message["kind"] == "group" else {})


def _ref_keys(message: KeptMessage) -> list[str]:
    return [f"{target_of(message)}/{ref}" for ref in message["refs"]]


def _bounded(segments: list[Segment]) -> list[Segment]:
    if len(dumps(segments)) <= LARGEST_KEPT:
        return segments
    return [text_segment(read_segments(segments)[: LARGEST_KEPT // 4])]
