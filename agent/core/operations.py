"""The agent's operations, with their inputs and results. It has no handlers, so a client can import it."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field
from typing_extensions import TypedDict

from agent.core.config import Mode
from agent.core.run_record import RunDetail, RunSummary
from hub.config import Id
from hub.inputs import Chat, Nothing, Seq
from hub.onebot.codec import Json
from hub.operations import Access, Operation, Rank
from storage.encoding import well_formed
from storage.section import Section
from storage.translatable import msg


def _tidy(text: str) -> str:
    text = well_formed(text).replace("\r\n", "\n").strip()
    if control := re.search(r"[\x00-\x08\x0b-\x1f\x7f]", text):
        raise ValueError(msg("it holds the control character U+{code}", code=format(ord(control[0]), "04X")))
    return text


def _label(text: str) -> str:
    if not text or "\n" in text:
        raise ValueError(msg("it must be one line, and not empty"))
    return text


Words = Annotated[str, AfterValidator(_tidy)]
Label = Annotated[str, Field(max_length=40), AfterValidator(_tidy), AfterValidator(_label)]


class ChatChoice(Section):
    chat: Chat
    """A whitelisted chat."""
    account: Id | None = None
    """Needed only if several accounts have that chat."""


class ChatChange(ChatChoice):
    persona: str | None = None
    """The key of the persona to use."""
    name: str | None = Field(default=None, min_length=1, max_length=40)
    """A name for this chat only."""
    role: str | None = Field(default=None, min_length=1, max_length=8000)
    """A role for this chat only."""
    permission: str | None = None
    """The permission preset to use."""
    model: str | None = None
    """As `provider/model`, or empty for the configured one."""
    vision_model: str | None = None
    """The same for pictures."""
    reset: bool = False
    """First take back all earlier changes."""


class RunsQuery(Section):
    chat: Chat | None = None
    """Only this chat's."""
    limit: int = Field(default=50, ge=1, le=1000)
    """How many of the newest."""
    before: Seq | None = None
    """For the page before: the `next_before` of the last one."""


class RunId(Section):
    id: Seq
    """The run's number."""


class PersonaKey(Section):
    key: str
    """The persona's key: the name of its table in `personas.toml`."""


class PersonaChange(PersonaKey):
    name: Label | None = None
    """What it is called, and wakes to."""
    role: Words | None = Field(default=None, max_length=8000)
    """Who it is."""
    style: Words | None = Field(default=None, max_length=8000)
    """How it talks."""
    voice: Words | None = Field(default=None, max_length=200)
    """Its voice for speech."""


class NewPersona(PersonaChange):
    key: Label
    """What `agent.persona` and `/set_preset` call it. It is its name too, unless one is given."""


class QuotaGrant(ChatChoice):
    amount: float = Field(gt=0, lt=1e14)
    """Tokens, or money if the chat's quota limits only cost."""


class UsageQuery(Section):
    days: int = Field(default=30, ge=1, le=366)
    """How many days, ending today."""
    chat: Chat | None = None
    """Only this chat's."""


class QuotaUse(TypedDict):
    tokens: float
    cost: float
    extra: float
    """Granted on top of the limit: tokens, or money if the quota limits only cost."""


class QuotaLimits(TypedDict):
    """A limit of 0 is no limit."""

    tokens_per_day: int
    tokens_per_month: int
    cost_per_day: float
    cost_per_month: float


class ChatQuota(TypedDict):
    chat: str
    today: QuotaUse
    month: QuotaUse
    quota: QuotaLimits


class QuotaStanding(ChatQuota):
    spent: bool


class AgentChat(ChatQuota):
    account: str
    mode: Mode
    state: Literal["asleep", "awake", "running", "quota"]
    waiting: int
    """How many messages and tasks wait for a run."""
    model: str
    persona: str
    """The persona's name, not its key."""
    permission: str


class AgentOverview(TypedDict):
    items: list[AgentChat]
    tasks: list[Json]
    """The same items as the operation `tasks` gives."""
    problem: str


class RunPage(TypedDict):
    items: list[RunSummary]
    next_before: int | None


class CancelledRun(TypedDict):
    id: int
    state: Literal["cancelled"]


class PersonaItem(TypedDict):
    key: str
    name: str
    role: str
    style: str
    voice: str
    default: bool
    chats: list[str]
    """The chats that use it."""


class PersonaList(TypedDict):
    items: list[PersonaItem]
    problem: str
    """What is wrong with `personas.toml`, if anything. The items are then its last good version."""


class DeletedPersona(TypedDict):
    key: str
    deleted: bool


class UsageTotal(TypedDict):
    calls: int
    input: int
    cached: int
    """The part of `input` that was in the provider's cache."""
    output: int
    cost: float
    tokens: int
    """Input and output together."""


class DayUsage(UsageTotal):
    day: str


class ChatUsage(UsageTotal):
    chat: str


class PurposeUsage(UsageTotal):
    purpose: str


class UsageReport(TypedDict):
    items: list[DayUsage]
    """Every day, the oldest first."""
    chats: list[ChatUsage]
    """The most tokens first, as in `purposes`."""
    purposes: list[PurposeUsage]
    total: UsageTotal


AGENT = Operation(
    "agent",
    Nothing,
    AgentOverview,
    msg("The agent's chats: awake or asleep, model, persona, quota and tasks."),
)
RUNS = Operation(
    "runs", RunsQuery, RunPage, msg("The agent's runs, with their cause, outcome, tokens and cost.")
)
RUN_DETAIL = Operation(
    "run_detail",
    RunId,
    RunDetail,
    msg("One run whole: its prompts, model calls and tool calls."),
    errors=("not_found",),
)
CANCEL = Operation(
    "cancel",
    RunId,
    CancelledRun,
    msg("Stop a run that is queued or running."),
    "changes",
    errors=("conflict",),
)
CHAT_SET = Operation(
    "chat_set",
    ChatChange,
    AgentChat,
    msg("Change one chat's persona, models or permission preset. The config stays as it is."),
    "changes",
    Access(Rank.SUPERUSER, models=False),
    errors=("not_found", "conflict"),
)
CHAT_CLEAR = Operation(
    "chat_clear",
    ChatChoice,
    AgentChat,
    msg("Clear one chat's transcript. Memory stays."),
    "changes",
    Access(Rank.SUPERUSER, models=False),
    errors=("not_found",),
)
PERSONAS = Operation("personas", Nothing, PersonaList, msg("The personas, and the chats that use each."))
PERSONA_ADD = Operation(
    "persona_add", NewPersona, PersonaItem, msg("Add a persona to the file."), "changes", errors=("conflict",)
)
PERSONA_EDIT = Operation(
    "persona_edit",
    PersonaChange,
    PersonaItem,
    msg("Change a persona. Comments are kept."),
    "changes",
    errors=("not_found", "conflict"),
)
PERSONA_DELETE = Operation(
    "persona_delete",
    PersonaKey,
    DeletedPersona,
    msg("Delete a persona that no config names."),
    "changes",
    errors=("not_found", "conflict"),
)
QUOTA_RESET = Operation(
    "quota_reset",
    ChatChoice,
    QuotaStanding,
    msg("Take today's use off a chat's quota."),
    "changes",
    Access(Rank.SUPERUSER),
    errors=("not_found",),
)
QUOTA_GRANT = Operation(
    "quota_grant",
    QuotaGrant,
    QuotaStanding,
    msg("Allow a chat more, for today and this month."),
    "changes",
    Access(Rank.SUPERUSER),
    errors=("not_found", "conflict"),
)
USAGE = Operation(
    "usage", UsageQuery, UsageReport, msg("Calls, tokens and cost by day, by chat and by purpose.")
)

OPERATIONS: tuple[Operation[Any, Any], ...] = (
    *(AGENT, RUNS, RUN_DETAIL, CANCEL, CHAT_SET, CHAT_CLEAR),
    *(PERSONAS, PERSONA_ADD, PERSONA_EDIT, PERSONA_DELETE),
    *(QUOTA_RESET, QUOTA_GRANT, USAGE),
)
