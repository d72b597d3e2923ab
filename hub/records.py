"""Everything that the relay sees or decides, as it is published on the stream."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from hub.onebot.events import Event

if TYPE_CHECKING:
    from hub.relay.action import Action

Fate = Literal["sent", "held", "offline", "filtered", "off", "standby", "solo"]
"""What became of an event on one link. `held` ends in a `caught_up` or a `dropped` note."""

Status = Literal["ok", "failed", "refused", "unknown", "captured"]
"""`refused` never left the hub; `unknown` did and got no answer; `captured` was answered in QQ's place."""

Direction = Literal["in", "out"]


@dataclass(slots=True, kw_only=True)
class Record:
    seq: int = 0
    time: float = 0.0
    tick: float = 0.0
    """The monotonic clock's reading. Durations are measured on it, since `time` can jump."""
    account: str
    link: str


@dataclass(slots=True, kw_only=True)
class EventRecord(Record):
    """An event came in over `link`, or the hub made one up."""

    event: Event
    fates: dict[str, Fate] = field(default_factory=dict)
    """By link. Shared between records: never change it."""
    shown_for: str = ""
    """The bot whose send this event shows to the others."""
    probe: bool = False


@dataclass(slots=True, kw_only=True)
class ActionRecord(Record):
    action: "Action"
    frame: bytes


@dataclass(slots=True, kw_only=True)
class OutcomeRecord(Record):
    """An action's one answer, as it went to the bot."""

    action: "Action"
    frame: bytes
    status: Status
    retcode: int | None
    reason: str
    message_id: Any


@dataclass(slots=True, kw_only=True)
class FrameRecord(Record):
    """Any other frame. `ref` is the event or action that it belongs to."""

    direction: Direction
    kind: str
    frame: bytes
    ref: int | None = None
    secret: bool = False


@dataclass(slots=True, kw_only=True)
class Note(Record):
    """Something that is no frame: a link going up or down, a drop, a refusal."""

    kind: str
    text: str
    seqs: list[int] = field(default_factory=list)
    reason: str = ""
    run: int | None = None
    """The agent's run that it is about."""
