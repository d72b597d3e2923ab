"""What an optional part of the agent can hook into. Each hook does nothing unless it is overridden."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from agent.core.chat import Chat
from agent.core.chat_line import ChatLine
from agent.core.run import Run
from agent.core.tools.toolbox import Tool
from hub.commands.registry import Command
from hub.operations import Handler
from hub.records import EventRecord

if TYPE_CHECKING:
    from agent.core.agent import Agent


class Ability:
    """Built on the relay's loop, so heavy libraries are imported later, on a thread."""

    def __init__(self, agent: "Agent") -> None:
        self.agent, self.shared = agent, agent.shared

    def apply(self) -> None:
        """After it is built, and whenever the config is saved, even if that switches it off."""

    def handlers(self) -> dict[str, Handler[Any, Any]]:
        """For the operator's operations that its entry in `abilities` lists, by name."""
        return {}

    def commands(self) -> Iterable[Command]:
        """Return its chat commands. They exist only while it is switched on."""
        return ()

    def tools(self, chat: Chat) -> Iterable[Tool[Any]]:
        """The same list from one request to the next, or the provider's cache is lost."""
        return ()

    def instructions(self, chat: Chat) -> str:
        """For the system prompt, and so as constant as the tools."""
        return ""

    def observe(self, chat: Chat, record: EventRecord) -> None:
        """Each real event of a whitelisted chat. It runs on the relay's loop."""

    async def prepare(self, run: Run, lines: list[ChatLine]) -> None:
        """May rewrite the lines that the model is about to see."""

    async def notes(self, run: Run, lines: list[ChatLine]) -> list[str]:
        """What follows those lines in the request."""
        return []

    async def forget(self, user: str) -> None:
        """Remove all that it keeps of a person."""

    async def close(self) -> None:
        pass
