"""The class that an addon extends, and the values that its hooks take and return."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar

from hub.addons.context import Context
from hub.addons.spec import Tables
from hub.commands.command import Command, Invocation
from hub.findings import Finding
from hub.operations import Handler, Input, Operation, Result
from hub.records import Record

Config = TypeVar("Config", bound=Tables)


@dataclass(frozen=True)
class Handling:
    """An operation with the function that answers it. Make one with `handle`."""

    operation: Operation[Any, Any]
    handler: Handler[Any, Any]


def handle(operation: Operation[Input, Result], handler: Handler[Input, Result]) -> Handling:
    """Pair an operation with its handler, so that mypy checks the handler's input and result."""
    return Handling(operation, handler)


@dataclass(frozen=True)
class Traces:
    """What the ledgers know of a person who is to be forgotten."""

    user: str
    is_also_group: bool
    """A group has the same number, so the bare number in a text proves nothing."""
    texts: set[str]
    """What they said."""
    names: Mapping[str, set[str]]
    """What they were called, by the `account/chat` in which they appeared."""
    seqs: Mapping[int, float]
    """Their records, and what bots did about them, each with its time."""

    def is_their_chat(self, key: str) -> bool:
        """Return whether a key of the stored state is of their private chat."""
        return f"/private:{self.user}/" in f"{key}/"


@dataclass(frozen=True)
class Holdings:
    """What an addon holds of one person."""

    counts: Mapping[str, int] = field(default_factory=dict)
    """How many of each kind of thing `forget` removes. Give a count of 0 too."""
    is_known: bool = False
    """Something that it holds has the number as a person's."""
    left: Sequence[str] = ()
    """What may tell of them but stays, in words for the operator."""


class Addon(Generic[Config]):
    """A feature of the hub. Every hook is optional.

    It is loaded (imported, built, configured) when it is first switched on, or when one of its operations,
    `forget` or retention needs it while it is off. So building it must start nothing and make no file.
    From then on it is started and stopped as the config changes, and closed when the hub ends.
    """

    stops_last: ClassVar[bool] = False
    """When the hub ends, it runs until the upstreams and links have closed, as a rule must."""
    stays_on: ClassVar[bool] = False
    """If `configure` fails on a reload, it keeps its last config and runs on, as a rule must."""

    def __init__(self, ctx: Context, config: Config) -> None:
        self.ctx, self.config = ctx, config

    async def configure(self, config: Config) -> None:
        """Follow the config, which is `self.config` already. Called on loading and on every reload."""

    async def start(self) -> None:
        """Begin work, since the addon was switched on."""

    async def before_stop(self) -> None:
        """End the work that uses other addons which are about to stop.

        This hook runs for all of them before any `stop`. Both run first for the addons that extend this one.
        """

    async def stop(self) -> None:
        """End work, since it was switched off or the hub ends. Its context's tasks are cancelled next."""

    async def close(self) -> None:
        """Release what it has opened. All addons have stopped, and those that need this one have closed."""

    def handlers(self) -> Iterable[Handling]:
        """Return a handler for each operation in its spec. They answer while it is off too."""
        return ()

    def commands(self) -> Iterable[Command]:
        """Return its chat commands. They exist only while it is on."""
        return ()

    def status_line(self, call: Invocation) -> str:
        """Return what it adds to `/status` while it is on."""
        return ""

    def on_records(self, batch: list[Record]) -> None:
        """Take the stream's next records, while it is on. It cannot wait: spawn whatever has to."""

    def on_missed(self, count: int) -> None:
        """Learn that so many records were dropped before the next ones, as the worker was down or behind."""

    def check(self) -> Iterable[Finding]:
        """Return what is wrong with it, for health and `doctor`, while it is on. It must do no I/O."""
        return ()

    async def prune(self, before: float) -> None:
        """Delete what retention no longer keeps: history from before this time, which is 0 for none."""

    async def holdings(self, traces: Traces) -> Holdings:
        """Return what it holds of a person. This and the next two hooks run while it is off too."""
        return Holdings()

    async def before_forget(self, traces: Traces) -> None:
        """End all work that could write of this person again.

        The addons that need it have done so, and the ledgers are rewritten next.
        """

    async def forget(self, traces: Traces) -> None:
        """Remove all that it holds of a person. The ledgers, and the addons that need it, have done so."""
