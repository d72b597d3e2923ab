"""Gives the addon and its operations the memory file, without blocking the loop."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any, TypeVar

from agent.abilities.memory import observed, store
from agent.abilities.memory.spec import FILE, MemoryConfig
from agent.abilities.memory.view import ChatView, shown_key
from agent.abilities.memory.visibility import Viewer
from agent.core.ability import AgentApi
from agent.core.run import Run
from hub.addons.context import Context
from hub.operations import storage_errors

T = TypeVar("T")

SAVE_AFTER_S = 2


class MemoryService:
    def __init__(self, ctx: Context, agent: AgentApi, rules: Callable[[], MemoryConfig]) -> None:
        self._agent, self._rules = agent, rules
        self.db = ctx.db(FILE, store.MIGRATIONS)
        self.unsaved = observed.Unsaved()
        self._timer: asyncio.TimerHandle | None = None

    @property
    def rules(self) -> MemoryConfig:
        return self._rules()

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        """Save pending observations, then run `work` in one transaction on the store's thread."""
        self.save_observations()
        with storage_errors():
            return await self.db.run(work, *arguments)

    def save_soon(self) -> None:
        """Have `unsaved` written shortly, together with whatever else is observed until then."""
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(SAVE_AFTER_S, self.save_observations)

    def save_observations(self) -> None:
        """Queue `unsaved` for writing, ahead of all later work on the file."""
        if self._timer:
            self._timer.cancel()
        unsaved, self.unsaved, self._timer = self.unsaved, observed.Unsaved(), None
        if unsaved != self.unsaved:
            self.db.run_later(partial(observed.save, unsaved=unsaved))

    async def view(
        self,
        account: str,
        chat: str,
        work: Callable[[ChatView], T],
        speaking: Iterable[str] = (),
        shown: dict[str, int] | None = None,
    ) -> T:
        """Run `work` as `run` does, on what a chat may see while these people are speaking in it."""
        listed, now, zone = self._agent.chats.get(account, chat), time.time(), self._agent.zone
        rules, is_listed = self.rules, self._agent.chats.membership(account)
        is_official = bool(listed and listed.is_official)

        def read(db: sqlite3.Connection) -> T:
            members = observed.members(db, account, chat)
            is_near = cache(partial(observed.is_neighbour, db, account, chat, now))
            viewer = Viewer(
                account, chat, rules, now, frozenset(speaking), members, is_listed, is_near, is_official
            )
            return work(ChatView(db, viewer, zone, {} if shown is None else shown))

        return await self.run(read)

    async def view_of(self, run: Run, work: Callable[[ChatView], T]) -> T:
        speaking = [line.speaker.user for line in run.batch if line.speaker]
        return await self.view(run.chat.self_id, run.chat.id, work, speaking, run.transcript.shown)

    def whitelisted(self, account: str) -> frozenset[str]:
        return frozenset(chat.id for chat in self._agent.chats.all() if chat.self_id == account)

    async def withdraw(self, ids: list[int]) -> None:
        """Restart the transcripts that were shown any of these items."""
        keys = set(map(shown_key, ids))
        await self._agent.restart_transcripts(lambda _, transcript: bool(keys & transcript.shown.keys()))
