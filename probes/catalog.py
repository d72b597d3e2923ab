"""The probing operations, with their inputs and results."""

from typing import Annotated, Any, Literal, NotRequired, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from typing_extensions import TypedDict

from hub.action import Status
from hub.config import Id
from hub.inputs import Seq
from hub.onebot.codec import Json
from hub.onebot.ids import parse_chat
from hub.operations import Operation
from observe.operations.results import ResponseItem
from observe.turns.triggers import State
from probes.config import Isolation
from storage.section import Section
from storage.translatable import msg

Notice = Literal["poke", "join", "leave", "recall", "friend_request", "join_request"]
Role = Literal["member", "admin", "owner"]
Words = Annotated[str, Field(max_length=20_000)]

NOT_CONNECTED = msg("it is not connected")
"""Why a bot that is away is `skipped`."""


def _chat_or_kind(text: str) -> str:
    if text in ("group", "private"):
        return text
    chat = parse_chat(text)
    kind, _, number = chat.partition(":")
    if kind == "guild" or not number.isdecimal():
        raise ValueError(msg("write a chat as group:20001 or private:30001"))
    return f"{kind}:{int(number)}"


class Step(Section):
    text: Words = ""
    """The message. CQ codes work; [CQ:at,qq=self] mentions the account."""
    mention: bool = False
    """Start with a mention of the account."""
    quote: Words | None = None
    """Quote a made-up earlier message with this text."""
    image: list[str] = []
    """The URL of a picture to attach."""
    notice: Notice | None = None
    """Instead of a message: poke, join, leave, recall, friend_request or join_request."""

    @property
    def is_empty(self) -> bool:
        return not (self.text or self.mention or self.image or self.notice)


class Stage(Section):
    """Who speaks, where, and to which bot."""

    bot: str | None = None
    """Only this bot; by default all. On the command line a ws:// URL also works, with no hub running."""
    chat: Annotated[str, AfterValidator(_chat_or_kind)] | None = None
    """group or private for a made-up chat, or a real one to pose as, such as group:20001."""
    user: Id | None = None
    """Who speaks. By default somebody made up."""
    nickname: str = Field(default="探针", min_length=1, max_length=60)
    """Their nickname."""
    role: Role = "member"
    """Their role in the group: member, admin or owner."""
    isolation: Isolation | None = None
    """auto, link, virtual, time or off. By default probe.isolation."""
    wait_ms: int | None = Field(default=None, ge=1, le=120_000)
    """How long a bot has for its first action."""
    quiet_ms: int | None = Field(default=None, ge=1, le=120_000)
    """A bot has finished after this much silence."""
    upstream: str | None = None
    """Which account, when there are several."""


def _as_step(value: Any) -> Any:
    return {"text": value} if isinstance(value, str) else value


class ProbeInput(Stage, Step):
    then: list[Annotated[Step, BeforeValidator(_as_step)]] = Field(default=[], max_length=20)
    """A further message in the same conversation, once the bot has gone quiet."""
    again: Seq | None = None
    """Instead of a text: the number of a recorded message, to send it again."""
    predict: bool = False
    """Deliver nothing; say who would get it and who would likely answer."""
    live: bool = False
    """Allow isolation off, under which the answer really posts."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.is_empty and self.again is None) or any(step.is_empty for step in self.then):
            raise ValueError(msg("give a text, a picture or a notice"))
        if self.predict and self.then:
            raise ValueError(msg("a prediction is for one message, so it takes no `then`"))
        return self


class CapabilitiesQuery(Section):
    bot: str | None = None
    """Only this bot's."""
    removed: bool = False
    """Also list the ones that were removed."""


class CapabilityEdit(Section):
    bot: str
    """The bot."""
    command: str = Field(min_length=1, max_length=40)
    """The command's opening, such as /roll."""
    set: Literal["confirm", "remove", "reset"] | None = None
    """confirm: it is one, whatever the evidence. remove: it is none. reset: go by the evidence."""
    description: str | None = Field(default=None, max_length=500)
    """What it does."""


class ProbeResponse(TypedDict):
    """An action that a bot took during a probe."""

    seq: int
    bot: str
    action: str
    text: str
    chat: str
    step: int
    """Which of the probe's messages it follows, from 0."""
    latency_ms: float
    status: Status | Literal["pending"]
    reason: str
    by_timing: bool
    """It counts as the probe's only because nothing real explains it."""
    segments: list[str]
    """The types of its message's segments."""
    params: Json
    doubt: NotRequired[str]
    """Under `posted`: why it was let through, though it may be the probe's. Empty for a live answer."""


class ProbedBot(TypedDict):
    bot: str
    link: str
    chat: str
    user: str
    isolation: Isolation
    skipped: str
    """Why it did not get the probe, or empty."""


class PredictedLink(TypedDict):
    link: str
    bot: str
    reaches: bool
    why: str
    """Why the message would not reach it, or empty."""


class PredictedAnswer(TypedDict):
    bot: str
    command: str
    source: Literal["learned", "code"]
    evidence: str
    file: NotRequired[str]
    line: NotRequired[int]
    reached: bool


class ProbeResult(TypedDict):
    """A probe has the keys from `caveats` to `previous`. A prediction has those from `links` on."""

    isolation: Isolation
    """The weakest that any bot got. For a prediction, the one that would be asked for."""
    chat: str
    caveats: NotRequired[list[str]]
    user: NotRequired[str]
    responses: NotRequired[list[ProbeResponse]]
    posted: NotRequired[list[ProbeResponse]]
    """The writes that reached QQ and that the probe may have caused."""
    bots: NotRequired[list[ProbedBot]]
    previous: NotRequired[list[ResponseItem]]
    """With `again`: the responses that the recorded message got."""
    links: NotRequired[list[PredictedLink]]
    answers: NotRequired[list[PredictedAnswer]]
    problems: NotRequired[list[str]]


class CommandExample(TypedDict):
    message: str
    answer: str


class Capability(TypedDict):
    """A command that a bot is known to answer."""

    bot: str
    command: str
    state: State
    hits: int
    seen: int
    hit_rate: float | None
    latency_ms: int | None
    """The median."""
    last_hit: float | None
    description: str
    examples: list[CommandExample]


class SharedCommand(TypedDict):
    command: str
    bots: list[str]


class Capabilities(TypedDict):
    items: list[Capability]
    collisions: list[SharedCommand]
    """The commands that more than one bot answers."""


PROBE = Operation(
    "probe",
    ProbeInput,
    ProbeResult,
    msg("Give bots a made-up message, and see what they would send."),
    "probes",
    errors=("not_found", "conflict", "busy"),
    posts_if="live",
)
CAPABILITIES = Operation(
    "capabilities",
    CapabilitiesQuery,
    Capabilities,
    msg("The commands that each bot is known to answer."),
    errors=("not_found",),
)
CAPABILITY = Operation(
    "capability",
    CapabilityEdit,
    Capabilities,
    msg("Confirm, describe or remove a bot's command."),
    "changes",
    errors=("not_found",),
)
