"""A chat command, and one use of it."""

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import Any

from hub.facts import AccountInfo
from hub.findings import Finding
from hub.i18n import Language, translate
from hub.onebot.events import Event
from hub.onebot.message import Segment
from hub.operations import Caller, OperationError, Rank
from hub.records import EventRecord
from storage.folder import StorageError
from storage.log import get_logger
from storage.state import StateStore
from storage.translatable import Translatable, msg, text_of

log = get_logger(__name__)


@dataclass(frozen=True)
class Invocation:
    """A command as someone who may use it typed it."""

    account: AccountInfo
    record: EventRecord
    arguments: list[Segment]
    """What follows the command's name."""
    language: Language
    prefix: str
    command: "Command"
    rank: Rank = Rank.SUPERUSER

    @property
    def is_private(self) -> bool:
        return self.event.chat.startswith("private:")

    @property
    def event(self) -> Event:
        return self.record.event

    @property
    def caller(self) -> Caller:
        return Caller(self.record.account, self.event.chat, self.event.user, rank=self.rank, via="command")

    def usage(self) -> str:
        """Return the answer to arguments that make no sense."""
        usage = f"{self.prefix}{self.command.name} {self.command.usage}"
        return self.tr("Usage: {usage}", usage=usage)

    def tr(self, template: str, /, **values: Any) -> str:
        """Return `template` in the hub's language, with `values` put in. The template must be a literal."""
        return self.translate(Translatable(template, values))

    def translate(self, text: str) -> str:
        """Return a text made by `msg` in the hub's language."""
        return translate(text, self.language)


@dataclass(frozen=True, eq=False)
class Command:
    """A chat command. `run` returns the text of its answer."""

    name: str
    aliases: tuple[str, ...]
    usage: str
    summary: str
    """Its line in `/help`, made by `msg`."""
    run: Callable[[Invocation], Awaitable[str]]
    shows_errors: bool = False
    """Its operations' refusals are safe to read in a group, so they are its answer."""
    is_for_all_accounts: bool = False
    """It runs once, even if several of the hub's accounts are in the group and get the message."""

    @property
    def names(self) -> tuple[str, ...]:
        return self.name, *self.aliases


class CommandList:
    """The chat commands of one process, and what its addons add to `/status`."""

    def __init__(self) -> None:
        self._own: list[Command] = []
        self._added: dict[Command, str] = {}
        """The commands of third-party addons, each with its addon's name."""
        self.status_lines: list[Callable[[Invocation], Awaitable[str]]] = []

    def __iter__(self) -> Iterator[Command]:
        """Yield the hub's own commands, and then those of third parties whose names are free."""
        yield from self._own
        taken = {name for command in self._own for name in command.names}
        for command in self._added:
            if taken.isdisjoint(command.names):
                taken.update(command.names)
                yield command

    def add(self, command: Command, third_party: str = "") -> None:
        """Add a command. One of the hub's own raises ValueError if another of those has one of its names."""
        if third_party:
            self._added[command] = third_party
            return
        if twice := {name for other in self._own for name in other.names} & set(command.names):
            raise ValueError(f"there is a chat command {min(twice)} already")
        self._own.append(command)

    def remove(self, command: Command) -> None:
        if self._added.pop(command, None) is None:
            self._own.remove(command)

    def with_owners(self) -> list[tuple[Command, str]]:
        """Return every command that was added, with its `third_party`."""
        return [*((command, "") for command in self._own), *self._added.items()]

    def findings(self) -> Iterator[Finding]:
        offered = list(self) if self._added else []
        for command, addon in self._added.items():
            if command not in offered:
                text = msg("its chat command {name} is left out, since that name is taken", name=command.name)
                yield Finding("error", addon, text, code="name_taken")


async def answer_of(command: Command, call: Invocation, state: StateStore) -> str:
    """Run a command and return its answer, which says so if it failed or if its changes cannot be saved."""
    changes = state.changes
    try:
        text = await command.run(call)
    except Exception as error:
        if command.shows_errors and isinstance(error, OperationError) and error.status < 500:
            text = call.tr("Not done: {reason}", reason=text_of(error))
        else:
            # The reason can name paths and addresses, which a group has no business seeing.
            is_bug = not isinstance(error, OperationError)
            log.warning("a command failed", command=command.name, reason=str(error), exc_info=is_bug)
            text = call.tr("The command failed; the hub's log says why.")
    try:
        if state.changes != changes:
            await state.saved()
    except StorageError:
        unsaved = call.tr("Note: the hub cannot save now, so a restart undoes changes.")
        text = f"{unsaved}\n{text}"
    return text
