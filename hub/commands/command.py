"""A chat command, and one use of it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from hub.facts import AccountInfo
from hub.i18n import Language, translate
from hub.onebot.events import Event
from hub.onebot.message import Segment
from hub.operations import Caller, Rank
from hub.records import EventRecord
from storage.translatable import Translatable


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


@dataclass(frozen=True)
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
