"""What the relay and the worker say to each other. A `Request` gets an answer, and the rest are notices."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from hub.action import Status
from hub.addons.addon import Holdings, Traces
from hub.addons.spec import Spec
from hub.commands.command import Command, Invocation
from hub.facts import AccountInfo
from hub.findings import Finding
from hub.onebot.codec import Json
from hub.operations import Caller
from hub.records import Record
from onebot_hub.third_party.spec import AddonItem

Answer = TypeVar("Answer")


class Request(Generic[Answer]):
    """A message that is answered with an `Answer`, or with an OperationError."""


@dataclass
class Call(Request[Json]):
    """Either side calls an operation that the other has."""

    name: str
    caller: Caller
    arguments: Any


# From the relay. Before each request and answer, it sends the records and facts so far.


@dataclass
class Facts:
    accounts: Sequence[AccountInfo] = ()
    may_post: bool = False
    is_busy: bool = False
    last_seq: int = 0


@dataclass
class Records:
    batch: list[Record]
    facts: Facts


@dataclass
class Missed:
    """So many records were dropped before the next ones."""

    count: int


@dataclass
class Begin(Request[None]):
    specs: Sequence[Spec]
    data_folder: Path
    config_folder: Path
    taken: set[str]
    """The names of the relay's operations."""


@dataclass
class Apply(Request[None]):
    tables: dict[str, Any]
    third_party: dict[str, Json]
    secrets: set[str]
    names: set[str]
    """As `Secrets.add` takes them."""


@dataclass
class Check(Request[list[Finding]]):
    """It is sent every second, so it also tells whether the worker lives."""

    reads_files: bool = False


@dataclass
class RunCommand(Request[str]):
    name: str
    call: Invocation


@dataclass
class StatusLines(Request[str]):
    call: Invocation


@dataclass
class Count(Request[list[Holdings]]):
    traces: Traces


@dataclass
class BeforeForget(Request[list[str]]):
    traces: Traces


@dataclass
class Forget(Request[list[str]]):
    traces: Traces


@dataclass
class Prune(Request[None]):
    before: float


class Stop(Request[None]):
    """Stop the addons. The gate is still open."""


class Close(Request[bool]):
    """Unload the addons, save their state, and answer True. The worker ends when the connection does."""


# From the worker


@dataclass
class Send(Request[tuple[Status, bytes]]):
    upstream: str
    action: str
    params: Json
    cause: int | None
    sender: str


class Sync(Request[None]):
    """Its answer comes after all earlier records."""


class Written(Request[None]):
    """Its answer comes once all earlier records are in the ledgers."""


@dataclass
class BotsIn(Request[set[str]]):
    upstream: str
    chat: str


@dataclass
class LoggedNote:
    kind: str
    link: str
    text: str
    account: str = ""
    warn: bool = False
    is_rare: bool = False


@dataclass
class LogLine:
    fields: dict[str, Any]
    """As `logging.makeLogRecord` takes them."""


@dataclass
class Offers:
    """All that the worker has now. The relay gives each command its own `run`."""

    commands: list[tuple[Command, str]]
    """Each with the name of its third-party addon, or ""."""
    addons: list[AddonItem]


@dataclass
class Secrets:
    """A third-party addon has named these in its settings, and the relay must mask them."""

    values: list[str]


async def left_out(call: Invocation) -> str:
    """Take the place of a command's `run`, which cannot pass to the other process."""
    raise LookupError("a command runs only in its own process")


@dataclass
class Importing:
    """The worker is about to import a third-party addon, whose source is in these folders and files."""

    name: str
    places: list[str]


@dataclass
class Programs:
    """The programs that the worker runs in process groups of their own, which must not outlive it."""

    pids: set[int]
