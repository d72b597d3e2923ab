"""Turns the messages between the relay and the worker into bytes and back.

They are pickled, which keeps marked text and half an emoji. Both ends are this program, run by one user.
"""

import io
import pickle
from typing import Any

from msgspec.structs import replace

from hub.action import Action, Origin
from hub.commands.command import Command
from hub.madeup import without_bulk
from hub.onebot.events import Event
from hub.onebot.requests import Request
from hub.records import ActionRecord, FrameRecord, OutcomeRecord, Record
from onebot_hub.worker.messages import left_out
from storage.section import MIB
from storage.translatable import Translatable, edited

LARGEST_WHOLE_ACTION = 64 * 1024
"""A larger one carries files, and reaches the worker with its long strings cut."""
LARGEST_REPLY = 4 * MIB

_SHARED_MODULES = ("builtins.", "msgspec.", "storage.", "hub.", "onebot_hub.worker.messages.")


def pack(message: object) -> bytes:
    """Return a message as bytes."""
    packed = io.BytesIO()
    pickler = pickle.Pickler(packed, pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = _REDUCERS
    pickler.dump(message)
    return packed.getvalue()


def unpack(packed: bytes, may_import: bool) -> Any:
    """Return the message in `packed`. Without `may_import`, no addon's code can get into this process."""
    return (pickle.Unpickler if may_import else _SharedTypesOnly)(io.BytesIO(packed)).load()


def for_worker(batch: list[Record]) -> list[Record]:
    """Return the records without the frames that no addon reads, such as replies that hold credentials."""
    kept = []
    for record in batch:
        if isinstance(record, FrameRecord | ActionRecord) or (
            isinstance(record, OutcomeRecord)
            and (record.action.has_secret_reply or len(record.frame) > LARGEST_REPLY)
        ):
            record = replace(record, frame=b"")
        kept.append(record)
    return kept


class _SharedTypesOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if not f"{module}.".startswith(_SHARED_MODULES):
            raise pickle.UnpicklingError(f"the worker sent a {module}.{name}, which is no plain value")
        return super().find_class(module, name)


def _reduce_text(text: Translatable) -> tuple[Any, ...]:
    plain = edited(text, str)  # its values may be errors of libraries that the other side has not loaded
    assert isinstance(plain, Translatable)
    return Translatable, plain.__getnewargs__()


def _reduce_action(action: Action) -> tuple[Any, ...]:
    request, origin, params = action.request, action.origin, action.request.params
    if action.size > LARGEST_WHOLE_ACTION:
        is_string = isinstance(params.get("message"), str)  # cutting it would leave half a CQ code
        params = without_bulk(params | {"message": request.segments} if is_string else params)
    sender = origin.link, origin.bot, origin.is_bot
    known = {name: getattr(action, name) for name in ("chat", "seq", "time", "probe", "cause", "status")}
    return _detached_action, (request.name, params, sender, action.size, known)


def _detached_action(
    name: str, params: dict[str, Any], sender: tuple[str, str, bool], size: int, known: dict[str, Any]
) -> Action:
    return Action(Request(name, params, {}), Origin(*sender), lambda frame, is_last: None, size, **known)


_REDUCERS: dict[type, Any] = {
    Translatable: _reduce_text,
    Event: lambda event: (Event, (event.frame,)),
    Action: _reduce_action,
    Command: lambda command: (Command, tuple((vars(command) | {"run": left_out}).values())),
}
