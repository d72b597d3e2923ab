"""Declares the operations that look at a hub. It has no handlers, so that a client can import it."""

import re
import time
from datetime import date, datetime
from datetime import time as time_of_day
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from hub.config import Id
from hub.inputs import Chat, Nothing, Seq
from hub.operations import ANYONE, Operation, Result
from observe.operations.filters import parse_query, parse_status_filter
from observe.operations.results import (
    ActionReply,
    ChatList,
    DoctorReport,
    Export,
    HubStatus,
    MediaItem,
    OfficialIds,
    Page,
    RawItem,
    SaidMessage,
    Stats,
    TimelineItem,
    TurnItem,
)
from storage.encoding import well_formed
from storage.section import Section
from storage.translatable import msg

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def _parse_time(value: Any) -> Any:
    """Return Unix seconds for a time as people write it. Any other type is left to pydantic."""
    if not isinstance(value, str):
        return value
    text = value.strip().replace("：", ":").replace("/", "-")
    if ago := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd])", text):
        return time.time() - float(ago[1]) * _UNITS[ago[2]]
    if re.fullmatch(r"\d{9,11}(\.\d+)?", text):
        return float(text)
    padded = re.sub(r"(?<![\d.])(\d)(?!\d)", r"0\1", text)
    try:
        if re.match(r"\d\d:", padded):
            return datetime.combine(date.today(), time_of_day.fromisoformat(padded)).timestamp()
        return datetime.fromisoformat(padded).timestamp()
    except (ValueError, OSError):
        raise ValueError(msg("write a time as 10m, 2h or 3d ago, as 08:30, or as 2026-01-31 08:30")) from None


def _checked_filter(source: str) -> str:
    parse_query(source := well_formed(source))
    return source


def _checked_status_filter(source: str) -> str:
    parse_status_filter(source := well_formed(source))
    return source


Moment = Annotated[float, BeforeValidator(_parse_time, json_schema_input_type=str | float)]
FilterText = Annotated[str, AfterValidator(_checked_filter)]


class Span(Section):
    filter: FilterText = ""
    """In the filter language, such as: group:20001 bot:nonebot "签到"."""
    chat: Chat | None = None
    """Only this chat: group:20001 or private:30001."""
    since: Moment | None = None
    """From this time: 10m, 2h, 3d, 08:30, 2026-01-31 08:30, or Unix seconds."""
    until: Moment | None = None
    """Up to this time."""


class Query(Span):
    limit: int = Field(default=50, ge=1, le=10_000)
    """How many of the newest matches."""
    before: Seq | None = None
    """For the page before: the `next_before` of the last one."""


class StatsQuery(Span):
    limit: int = Field(default=10, ge=1, le=1000)
    """Rows in each ranking."""


class ExportQuery(Query):
    limit: int = Field(default=1000, ge=1, le=10_000)
    """How many of the newest matches, from each ledger."""
    ledger: Literal["all", "raw", "timeline", "turns"] = "all"
    """Which ledger: all, raw, timeline or turns."""
    mask: bool = False
    """Replace ids and names by stand-ins, and cut URLs. What people wrote stays."""


class StatusQuery(Section):
    filter: Annotated[str, AfterValidator(_checked_status_filter)] = ""
    """Only upstreams and links that match, by link:, bot:, account: or status:."""


class ActionRequest(Section):
    action: str
    """A OneBot action, such as get_group_list."""
    params: dict[str, Any] = {}
    """Its parameters, as a JSON object."""
    upstream: str | None = None
    """Which account, when there are several."""


class SayInput(Section):
    text: str = Field(min_length=1, max_length=20_000)
    """The message. CQ codes work: [CQ:at,qq=10000]."""
    chat: Chat = "group:20001"
    """One of the sandbox's chats."""
    user: Id | None = None
    """Who speaks. By default the other side of a private chat, or 30001."""
    upstream: str | None = None
    """Which sandbox, when there are several."""


def _view(name: str, result: type[Result], summary: str) -> Operation[Query, Result]:
    return Operation(name, Query, result, summary, access=ANYONE, follows=True)


STATUS = Operation(
    "status", StatusQuery, HubStatus, msg("The state of each upstream and link."), follows=True
)
TIMELINE = _view(
    "timeline",
    Page[TimelineItem],
    msg("Messages, notices, requests and actions, as a person would read them."),
)
TURNS = _view(
    "turns", Page[TurnItem], msg("Each message with what bots did about it, or why they were silent.")
)
RAW = _view("raw", Page[RawItem], msg("The frames on the wire, and the hub's notes on links and drops."))
CAPTURE = _view("capture", Page[TimelineItem], msg("The actions that bots sent, with their results."))
MEDIA = _view("media", Page[MediaItem], msg("Pictures, voice and files in the blob store."))
VIEWS: tuple[Operation[Query, Page[Any]], ...] = (TIMELINE, TURNS, RAW, CAPTURE, MEDIA)
CHATS = Operation(
    "chats", Nothing, ChatList, msg("The chats seen, the most recently active first."), access=ANYONE
)
STATS = Operation(
    "stats",
    StatsQuery,
    Stats,
    msg("Counts by kind, chat, user and bot; of probes only with is:probe."),
    access=ANYONE,
    follows=True,
)
EXPORT = Operation("export", ExportQuery, Export, msg("Records for a bug report, optionally masked."))
DOCTOR = Operation("doctor", Nothing, DoctorReport, msg("Check the set-up, and name cures."))
CALL = Operation(
    "call",
    ActionRequest,
    ActionReply,
    msg("Send an action as the operator. It really reaches QQ."),
    "changes",
)
SAY = Operation("say", SayInput, SaidMessage, msg("Speak in the sandbox as one of its people."), "changes")
OFFICIAL_IDS = Operation(
    "official_ids",
    Nothing,
    OfficialIds,
    msg("List the users and groups that the hub has seen, with their numbers and openids."),
)

OPERATIONS: tuple[Operation[Any, Any], ...] = (
    STATUS,
    *VIEWS,
    CHATS,
    STATS,
    EXPORT,
    DOCTOR,
    CALL,
    SAY,
    OFFICIAL_IDS,
)
