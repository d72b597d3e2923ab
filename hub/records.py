"""Everything that the relay sees or decides, as it is published on the stream."""

from typing import Any, Literal

import msgspec

from hub.action import Action, Status
from hub.onebot.events import Event

Fate = Literal["sent", "held", "offline", "filtered", "off", "standby", "solo"]
"""What became of an event on one link. `held` ends in a `caught_up` or a `dropped` note."""

State = Literal["connected", "listening", "connecting", "waiting"]
"""Of an upstream or a link. `waiting`: the hub cannot dial a bot until it knows the account."""

Direction = Literal["in", "out"]


class Cause(msgspec.Struct, eq=False, gc=False):
    """Why a rule withheld an event from a link, or rewrote it."""

    rule: str
    did: Literal["withheld", "rewrote"]
    reason: str
    """Made by `msg`, and fit for the event's own chat to read."""
    source: str = ""
    """Where the rule is written, for the operator."""


Causes = dict[str, tuple[Cause, ...]]
"""By link, what the rules did to an event, in the order in which they ran."""


class TimelineEntry(msgspec.Struct, omit_defaults=True, gc=False):
    """The timeline's line for a message, notice, request or action."""

    v: int
    seq: int
    time: float
    account: str
    kind: str
    chat: str
    origin: str
    """`upstream`, `bot`, `probe`, `hub` or `operator`."""
    link: str
    text: str
    user: str = ""
    name: str = ""
    chat_name: str = ""
    message_id: Any = None
    bot: str = ""
    action: str = ""
    probe: bool = False
    typed: str | None = None
    """For filters: what was typed in an event, unless that is `text` as the index folds it."""
    people: list[str] = []
    """For `forget`: the other people whom `text` shows by name."""
    recovered: bool = False
    sent_time: float | None = None
    """Of a recovered message: when it was sent, by QQ's clock."""


class Outcome(msgspec.Struct, omit_defaults=True, gc=False):
    """The timeline's line for how the action numbered `ref` ended, which can be minutes later."""

    v: int
    seq: int
    time: float
    kind: str
    ref: int
    status: str
    took_ms: float
    retcode: int | None = None
    reason: str = ""
    message_id: Any = None


class Record(msgspec.Struct, kw_only=True):
    """One numbered item of the stream. The stream sets `seq`, `time` and `tick`."""

    seq: int = 0
    time: float = 0.0
    tick: float = 0.0
    """The monotonic clock's reading. Durations are measured on it, since `time` can jump."""
    account: str
    link: str
    answered: dict[int, list[str]] | None = None
    """For each turn whose responses have changed, by the `seq` of its event: the bots that now have a post
    in it that was neither refused nor failed. A later record's list replaces this one."""


class EventRecord(Record, kw_only=True):
    """An event came in over `link`, or the hub made one up."""

    event: Event
    fates: dict[str, Fate] = {}
    """By link. Shared between records: never change it."""
    causes: Causes | None = None
    """Shared between records too."""
    shown_for: str = ""
    """The bot whose send this event shows to the others."""
    probe: bool = False
    recovered: bool = False
    """It was missed, and has been fetched from the implementation's history. The hub never answers it."""
    is_command: bool = False
    """The hub has taken it as a chat command."""
    barred: Literal["", "access", "expired"] = ""
    """Why it is for no bot and no agent: the keys of `[access]` for all, or its group's expiry."""
    entry: TimelineEntry | None = None
    """Its timeline entry, filled in before any listener sees it. A meta event has none."""
    answer_times_s: dict[str, float] | None = None
    """For each bot that is known to answer this command, the longest that it has taken lately."""


class ActionRecord(Record, kw_only=True):
    """An action came to the gate over `link`."""

    action: Action
    frame: bytes
    entry: TimelineEntry | None = None


class OutcomeRecord(Record, kw_only=True):
    """An action's one answer, as it went to the bot."""

    action: Action
    frame: bytes
    status: Status
    retcode: int | None
    reason: str
    message_id: Any


class FrameRecord(Record, kw_only=True):
    """Any other frame. `ref` is the event or action that it belongs to."""

    direction: Direction
    kind: str
    frame: bytes
    ref: int | None = None
    secret: bool = False


class Note(Record, kw_only=True):
    """Something that is no frame: a link going up or down, a drop, a refusal."""

    kind: str
    text: str
    seqs: list[int] = []
    reason: str = ""
    run: int | None = None
    """The agent's run that it is about."""


class Redecision(Note, kw_only=True):
    """The rules decided otherwise about the event numbered `ref` as it left a link's queue."""

    ref: int
    causes: Causes
