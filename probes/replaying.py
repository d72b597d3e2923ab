"""A recorded message as the input of a probe."""

from collections.abc import Awaitable
from typing import Any, Protocol, cast

from hub.onebot.codec import Json, as_object
from hub.onebot.events import Event
from hub.onebot.ids import as_id
from hub.onebot.message import escape, segment, to_cq
from hub.operations import Operation, OperationError, Result
from observe.operations.catalog import RAW, TIMELINE, TURNS
from observe.operations.results import TurnItem
from storage.translatable import msg


class RunOperation(Protocol):
    """Calls an operation as the operator, as `Client.run` does."""

    def __call__(self, operation: Operation[Any, Result], /, **arguments: Any) -> Awaitable[Result]: ...


_NOTICES = {
    "notice.notify.poke": "poke",
    "notice.group_increase": "join",
    "notice.group_decrease": "leave",
    "notice.group_recall": "recall",
    "notice.friend_recall": "recall",
    "request.friend": "friend_request",
    "request.group": "join_request",
}


async def turn_numbered(run: RunOperation, seq: int) -> TurnItem:
    """Return a turn by the number of its message, of an answer to it, or of any frame of either."""
    frames = (await run(RAW, filter=f"seq:{seq}", limit=1))["items"]
    head = frames[0].get("ref", frames[0]["seq"]) if frames else seq
    turns = (await run(TURNS, filter=f"seq:{head}", limit=1))["items"]
    if not turns:  # a notice that nobody answered has no turn, but can be sent again all the same
        entries = (await run(TIMELINE, filter=f"seq:{head} -kind:action", limit=1))["items"]
        turns = [cast(TurnItem, {"user": "", "name": "", "responses": [], **entry}) for entry in entries]
    if not turns or turns[0]["kind"] == "unprompted":
        raise OperationError(msg("record {seq} is no message, nor an answer to one", seq=seq), "not_found")
    return turns[0]


async def as_probe(run: RunOperation, turn: TurnItem) -> Json:
    """Return a probe's input that repeats the turn in a made-up group, which is safe even from get_bot()."""
    fields: Json = {"chat": "group" if turn["chat"].startswith("group:") else "private"}
    if turn["user"].isdecimal():
        fields |= {"user": turn["user"], "nickname": turn["name"][:60] or turn["user"]}
    if not turn["kind"].startswith("message"):
        notice = next((name for kind, name in _NOTICES.items() if turn["kind"].startswith(kind)), None)
        if notice is None:
            raise OperationError(msg("a probe cannot make a {kind}", kind=turn["kind"]))
        return fields | {"notice": notice}
    lines = (await run(RAW, filter=f"seq:{turn['seq']}", limit=1, before=turn["seq"] + 1))["items"]
    if not lines or "frame" not in lines[0]:  # past raw's retention: only the reading is left
        return fields | {"text": escape(turn["text"])}
    event = Event(lines[0]["frame"].encode())
    segments = [
        segment("at", qq="self")
        if item["type"] == "at" and as_id(item["data"].get("qq")) == turn["account"]
        else item
        for item in event.segments
    ]
    role = as_object(event.envelope.sender).get("role")
    return fields | {"text": to_cq(segments)} | ({"role": role} if role in ("admin", "owner") else {})
