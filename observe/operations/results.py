"""What the operations of `observe.operations.catalog` return. Every time is in Unix seconds."""

from typing import Any, Generic, Literal, NotRequired, TypeVar

from pydantic import with_config
from typing_extensions import TypedDict

from hub.findings import Finding, Level
from hub.i18n import Language
from hub.records import Fate, State
from observe.turns.labels import Evidence

Item = TypeVar("Item")

ActionStatus = Literal["ok", "failed", "refused", "unknown", "captured", "pending"]
MessageId = int | str | None


class FindingItem(TypedDict):
    level: Level
    subject: str
    """The upstream, link, bot or part of the hub that it is about."""
    text: str
    cure: str
    code: str
    """The kind of trouble, such as `qq_logged_out`. It never changes, and is empty at the level `ok`."""


def finding_item(finding: Finding) -> FindingItem:
    return FindingItem(
        level=finding.level, subject=finding.subject, text=finding.text, cure=finding.cure, code=finding.code
    )


class HealthReport(TypedDict):
    level: Level
    """The level of the worst finding."""
    upstream: bool
    """Whether messages can pass through every upstream."""
    bots: bool
    """Whether messages can pass through every link."""
    recording: bool
    upstreams: dict[str, bool]
    """By name, whether messages can pass."""
    findings: list[FindingItem]
    """The warnings and errors, the worst first."""
    notes: list[FindingItem]
    """What is worth knowing and is no trouble."""


class DoctorReport(TypedDict):
    items: list[FindingItem]
    """A line for each upstream and link that is well, then the notes, warnings and errors."""
    health: HealthReport


class PeerStatus(TypedDict):
    name: str
    url: str
    state: State
    """`waiting`: the hub cannot dial a bot until it knows the account."""
    since: float
    """When the state last changed."""
    for_s: float
    problem: str
    type: str
    account: str
    """The QQ number, or empty while it is not known."""
    pending: int
    """Actions that are not answered yet."""
    up: bool
    """Whether messages can pass, which takes more than an open socket."""


class SandboxGroup(TypedDict):
    name: str
    members: list[str]


class SandboxStatus(TypedDict):
    people: dict[str, str]
    """Names by QQ number."""
    groups: dict[str, SandboxGroup]
    """By chat, such as `group:20001`."""


class OfficialStatus(TypedDict):
    mode: Literal["gateway", "webhook"]
    member_events: bool | None
    """Whether the gateway sends events about group members. Null for a webhook."""
    lost_sessions: int | None
    duplicates: int
    """Events that the platform sent twice."""
    unreadable_events: int
    closed_apis: list[str]
    """What the platform does not let this bot call."""


class UpstreamStatus(PeerStatus):
    events: int
    last_message: float | None
    quiet_s: float | None
    """Seconds since the last message."""
    qq_online: bool | None
    """Whether the implementation says that QQ is logged in. Null until it has said either."""
    sandbox: NotRequired[SandboxStatus]
    official: NotRequired[OfficialStatus]
    unknown_events: NotRequired[dict[str, int]]
    """By type, how many events of the official platform have no OneBot form."""


class LinkStatus(PeerStatus):
    bot: str
    upstream: str
    sent: int
    """Events written to the bot."""
    queued: int
    """Events that wait for the bot."""
    catching_up: bool
    dropped: dict[str, int]
    """Events that the bot never got, by reason."""
    actions: int
    errors: int
    """Actions that failed or were refused."""
    last_action: float | None
    latency_ms: float | None
    """The median time that recent actions took."""


class LedgerStatus(TypedDict):
    seq: int
    """The number of the newest record."""
    lost: int
    """Records that could not be written."""
    problem: str


class IndexStatus(TypedDict):
    behind_bytes: int
    """How much of the ledgers is not indexed yet."""
    problem: str


class WorkerStatus(TypedDict):
    """The process of the agent and of third-party addons."""

    state: Literal["off", "starting", "running", "down"]
    pid: int | None
    restarts: int
    """How often it has been started again, after it died or hung."""
    problem: str
    """Why it is down, or empty."""


class PartsStatus(TypedDict):
    """The state of the parts around the relay."""

    language: Language
    ledgers: LedgerStatus
    index: IndexStatus
    worker: WorkerStatus
    config_problem: str
    """Why the saved config file is not in use, or empty."""


class HubStatus(PartsStatus):
    running: bool
    version: str
    preset: str
    time: float
    started: float
    uptime_s: float
    health: HealthReport
    upstreams: list[UpstreamStatus]
    links: list[LinkStatus]


class Page(TypedDict, Generic[Item]):
    """The newest matches, oldest first. A stream's later pages hold the items that are new or changed."""

    items: list[Item]
    next_before: NotRequired[int | None]
    """The `before` that gives the previous page, or null if there is none. Not in a stream's later pages."""
    cursor: int
    """The number of the newest record that was searched."""
    complete: NotRequired[bool]
    """False if the index had not caught up with the ledgers. Not in a stream's later pages."""
    hint: NotRequired[str]
    """Advice on a filter that may have missed what was meant."""


class LedgerItem(TypedDict):
    """What the timeline and the raw ledger share. The kind `gap` stands for records that were not written."""

    v: int
    """The version of the ledger's format."""
    seq: int
    time: float
    account: str
    kind: str
    chat: str
    link: str
    probe: NotRequired[bool]
    recovered: NotRequired[bool]
    """The message was missed, and fetched later from the implementation's history."""
    reason: NotRequired[str]
    """Why an action failed, why a note was made, or why there is a gap."""
    first_seq: NotRequired[int]
    """The first record that a gap stands for."""
    since: NotRequired[float]
    """When a gap began."""
    count: NotRequired[int]
    """How many records a gap stands for, or 0 if that is not known."""


class TimelineItem(LedgerItem):
    """A message, notice, request or action."""

    origin: str
    """`upstream`, `bot`, `probe`, `operator`, or the part of the hub that sent it."""
    text: str
    user: NotRequired[str]
    name: NotRequired[str]
    chat_name: NotRequired[str]
    message_id: NotRequired[MessageId]
    bot: NotRequired[str]
    sent_time: NotRequired[float]
    """When a recovered message was sent, by QQ's clock."""
    action: NotRequired[str]
    """The OneBot action. Only an action has this key and the ones below."""
    status: NotRequired[ActionStatus]
    took_ms: NotRequired[float]
    retcode: NotRequired[int]
    turn: NotRequired[int | None]
    """The `seq` of the turn that it is a response in."""


class ResponseItem(TypedDict):
    """An action that a bot sent because of a turn's message."""

    seq: int
    bot: str
    action: str
    chat: str
    text: str
    latency_ms: float
    evidence: Evidence
    """Why it is taken for a response to this message."""
    status: ActionStatus
    reason: str
    message_id: MessageId


class TurnItem(TypedDict):
    """A message, and what bots did about it."""

    v: int
    seq: int
    time: float
    account: str
    chat: str
    kind: str
    """The event's kind, or `unprompted` for an action that no event caused."""
    user: str
    name: str
    message_id: MessageId
    text: str
    probe: bool
    responses: list[ResponseItem]
    silent: dict[str, str]
    """By bot, why it did not answer, such as `ignored` or `offline`."""
    run: NotRequired[int | None]
    """The agent's run that read it."""


class BodyReference(TypedDict):
    id: str
    """The SHA-256 of the stored file."""
    at: int
    """Where, in characters, its `hub-media:` reference stands in the frame."""


class CauseItem(TypedDict):
    """What a rule did to an event, for some links. `route` puts it into words."""

    links: list[str]
    rule: str
    did: Literal["withheld", "rewrote"]
    reason: NotRequired[str]
    """An English template, for `values` to fill."""
    values: NotRequired[dict[str, Any]]
    source: NotRequired[str]


class RawItem(LedgerItem):
    """A frame on the wire, or one of the hub's notes."""

    dir: NotRequired[Literal["in", "out"]]
    ref: NotRequired[int]
    """The `seq` of the event or action that it belongs to."""
    to: NotRequired[dict[Fate, list[str]]]
    """The links, by what became of the event on them."""
    why: NotRequired[list[CauseItem]]
    text: NotRequired[str]
    seqs: NotRequired[list[int]]
    """The records that a note is about."""
    run: NotRequired[int]
    withheld: NotRequired[bool]
    """True if the frame held credentials, and its content is masked."""
    media: NotRequired[list[BodyReference]]
    """Large base64 bodies, which were moved out of the frame."""
    frame: NotRequired[str]
    frame_base64: NotRequired[str]
    """A frame that is not UTF-8."""
    origin: NotRequired[str]
    """`hub`, on a gap."""


class MediaItem(TypedDict):
    seq: int
    time: float
    account: str
    link: str
    chat: str
    ref: int
    """The `seq` of the message or action that held it."""
    type: str
    """The segment's type, or `base64` for a body that was moved out of a frame."""
    id: str
    """`hub-media:` and the SHA-256, by which `GET /api/v1/blobs/<sha256>` gives the file."""
    bytes: int | None
    path: str | None
    """The file on the hub's machine. Null, like `bytes`, once retention has deleted it."""


class ChatItem(TypedDict):
    account: str
    chat: str
    name: str
    time: float
    """When it was last active."""


class ChatList(TypedDict):
    items: list[ChatItem]
    complete: bool
    """False if the index had not caught up with the ledgers."""


class KindCount(TypedDict):
    kind: str
    records: int


class ChatCount(TypedDict):
    chat: str
    messages: int


class UserCount(TypedDict):
    user: str
    messages: int


class BotCount(TypedDict):
    bot: str
    actions: int
    failed: int
    """Actions that failed, or whose outcome is unknown."""
    refused: int
    mean_ms: float | None


class Counts(TypedDict):
    records: int
    messages: int
    actions: int
    first: float | None
    """The time of the oldest match."""
    last: float | None
    turns: int
    answered: int
    """Turns that a bot answered."""
    kinds: list[KindCount]
    chats: list[ChatCount]
    users: list[UserCount]
    bots: list[BotCount]


class Stats(Counts):
    complete: bool
    """False if the index had not caught up with the ledgers."""
    hint: NotRequired[str]


class ExportedRaw(RawItem):
    ledger: Literal["raw"]


class ExportedTimeline(TimelineItem):
    ledger: Literal["timeline"]


class ExportedTurn(TurnItem):
    ledger: Literal["turns"]


ExportItem = ExportedRaw | ExportedTimeline | ExportedTurn


class Export(TypedDict):
    items: list[ExportItem]
    next_before: int | None
    """The `before` that gives the previous page, or null if there is none."""
    complete: bool
    """False if the index had not caught up with the ledgers."""
    hint: NotRequired[str]


@with_config(extra="allow")
class ActionReply(TypedDict, total=False):
    """The OneBot reply as the implementation gave it, with any other keys that it added."""

    status: str
    retcode: int
    data: Any
    message: str
    wording: str


class SaidMessage(TypedDict):
    message_id: int
    chat: str
    user: str


class OfficialId(TypedDict):
    upstream: str
    kind: str
    """`user` or `group`."""
    number: int
    """What bots see in place of the openid."""
    openid: str
    name: str
    earlier: list[int]
    """The numbers that it had before a pin changed."""


class OfficialIds(TypedDict):
    items: list[OfficialId]
