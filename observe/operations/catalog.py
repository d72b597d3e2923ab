"""The operations and their inputs. Free of handlers, so that a client can import it."""

import re
import time
from datetime import date, datetime
from datetime import time as time_of_day
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from hub.config import Id
from hub.onebot.codec import Json
from hub.onebot.ids import parse_chat
from hub.operations import ANYONE, Operation
from observe.history.query_filter import parse_query
from observe.operations.status_filter import parse_status_filter
from storage.encoding import well_formed
from storage.section import Section

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def _moment(value: Any) -> Any:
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
        raise ValueError("write a time as 10m, 2h or 3d ago, as 08:30, or as 2026-01-31 08:30") from None


def _filter(source: str) -> str:
    parse_query(source := well_formed(source))
    return source


def _status_filter(source: str) -> str:
    parse_status_filter(source := well_formed(source))
    return source


Chat = Annotated[str, AfterValidator(well_formed), AfterValidator(parse_chat)]
Moment = Annotated[float, BeforeValidator(_moment, json_schema_input_type=str | float)]
FilterText = Annotated[str, AfterValidator(_filter)]
Seq = Annotated[int, Field(ge=0, lt=2**53)]


class Nothing(Section):
    pass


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
    filter: Annotated[str, AfterValidator(_status_filter)] = ""
    """Only upstreams and links that match, by link:, bot:, account: or status:."""


class CallInput(Section):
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


def _view(name: str, summary: str) -> Operation[Query, Json]:
    return Operation(name, Query, Json, summary, access=ANYONE, follows=True)


STATUS = Operation("status", StatusQuery, Json, "The state of each upstream and link.", follows=True)
VIEWS = (
    _view("timeline", "Messages, notices, requests and actions, as a person would read them."),
    _view("turns", "Each message with what bots did about it, or why they were silent."),
    _view("raw", "The frames on the wire, and the hub's notes on links and drops."),
    _view("capture", "The actions that bots sent, with their results."),
    _view("media", "Pictures, voice and files in the blob store."),
)
CHATS = Operation("chats", Nothing, Json, "The chats seen, the most recently active first.", access=ANYONE)
STATS = Operation(
    "stats",
    StatsQuery,
    Json,
    "Counts by kind, chat, user and bot; of probes only with is:probe.",
    access=ANYONE,
    follows=True,
)
EXPORT = Operation("export", ExportQuery, Json, "Records for a bug report, optionally masked.")
DOCTOR = Operation("doctor", Nothing, Json, "Check the set-up, and name cures.")
CALL = Operation("call", CallInput, Json, "Send an action as the operator. It really reaches QQ.", "changes")
SAY = Operation("say", SayInput, Json, "Speak in the sandbox as one of its people.", "changes")

OPERATIONS: tuple[Operation[Any, Any], ...] = (STATUS, *VIEWS, CHATS, STATS, EXPORT, DOCTOR, CALL, SAY)
