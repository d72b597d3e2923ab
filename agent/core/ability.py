"""The contract between the agent and its abilities: what one may add, and what it may ask of the agent."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from datetime import tzinfo
from typing import Any, TypeVar

from agent.core.chat import Chat
from agent.core.chat_line import ChatLine
from agent.core.errand import Errand
from agent.core.reply.sending import PartMaker
from agent.core.run import Run
from agent.core.tools.toolbox import Intent, Tool
from agent.core.transcript import Transcript
from agent.core.whitelist import Whitelist
from agent.providers.config import ProviderConfig
from agent.providers.models import Models
from hub.addons.addon import Addon, Config
from hub.addons.context import Context
from hub.onebot.codec import Json
from hub.operations import Caller
from hub.records import EventRecord

T = TypeVar("T")


class AgentApi(ABC):
    """All that an ability may ask of the agent. It follows a new config before any ability does."""

    chats: Whitelist
    models: Models
    providers: Mapping[str, ProviderConfig]
    zone: tzinfo

    @abstractmethod
    def wake(self, chat: Chat, cause: str, label: str, text: str) -> str:
        """Wake the agent with a system line, at member rank. Return the reason if it cannot wake, else ""."""

    @abstractmethod
    def send_on(self, chat: Chat, line: ChatLine, errand: Errand) -> None:
        """Give a system line a run of its own, once the chat is free. `errand.run_ended` tells the end."""

    @abstractmethod
    def run_of(self, caller: Caller) -> Run | None:
        """Return the run that calls an operation, if one does and it has not ended."""

    @abstractmethod
    def awaiting_approval(self, run: Run) -> AbstractAsyncContextManager[None]:
        """Show the run as waiting for a person, and let another chat have its place meanwhile."""

    @abstractmethod
    def spawn_for(self, run: Run, work: Coroutine[Any, Any, T], user: str = "") -> asyncio.Task[T]:
        """Start work that may outlive its run. The run is stored again when the work ends.

        It is cancelled when the agent stops, and when `user` or a person in the run is forgotten.
        """

    @abstractmethod
    async def restart_transcripts(self, is_meant: Callable[[str, Transcript], bool]) -> None:
        """Start these transcripts afresh, and cancel their runs. `is_meant` also gets the chat's key."""


class Ability(Addon[Config]):
    """An addon that extends the agent. Its spec needs "agent", and each hook is called only while it is on.

    It shares the worker's loop with every chat, so it imports heavy libraries later, on a thread.
    """

    def __init__(self, ctx: Context, config: Config) -> None:
        super().__init__(ctx, config)
        self.agent = ctx.needed(AgentApi)  # type: ignore[type-abstract]

    def tools(self, chat: Chat) -> Iterable[Tool[Any, Any]]:
        """Return tools that its spec names. If they vary between requests, the provider's cache is lost."""
        return ()

    def instructions(self, chat: Chat) -> str:
        """Return what it adds to the system prompt. That must not vary between requests."""
        return ""

    def parts(self) -> Mapping[str, PartMaker]:
        """Return the functions that make its parts of a reply, by the part's type."""
        return {}

    def visibility_rules(self) -> Json:
        """Return the settings that decide what it shows a chat. Transcripts start afresh when they change."""
        return {}

    def tasks(self) -> list[Json]:
        """Return the errands that it has scheduled, for the operation `agent` to list."""
        return []

    def observe(self, chat: Chat, record: EventRecord) -> None:
        """Take a real event of a whitelisted chat. It cannot wait: spawn whatever has to."""

    async def prepare(self, run: Run, lines: list[ChatLine]) -> None:
        """Change or add to the lines that the model is about to see."""

    async def notes(self, run: Run, lines: list[ChatLine]) -> list[str]:
        """Return the notes that follow those lines in the request."""
        return []


class Approver(Ability[Config], ABC):
    """An ability that decides which tool calls need a person's approval. Without one, no tool is run."""

    @abstractmethod
    async def approve(self, run: Run, tool: str, intent: Intent) -> bool:
        """Wait until the call may run, and return whether somebody was asked. Raises OperationError."""
