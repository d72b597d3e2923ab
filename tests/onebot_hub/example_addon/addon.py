"""Keeps the guestbook, and offers it to the operator, to QQ and to the agent."""

from collections.abc import Iterator
from typing import Any

from agent.core.ability import Ability
from agent.core.chat import Chat
from agent.core.tools.toolbox import CORE, Tool
from hub.addons.addon import Handling, Holdings, Traces, handle
from hub.addons.context import Context
from hub.commands.command import Command, Invocation
from hub.findings import Finding
from hub.inputs import Nothing
from hub.operations import Caller, OperationError
from storage.translatable import msg
from tests.onebot_hub.example_addon.spec import FILE, READ, SIGN, GuestbookPage, GuestbookTables, Signature

MIGRATIONS = ["CREATE TABLE entries (user TEXT NOT NULL, text TEXT NOT NULL)"]


class Guestbook(Ability[GuestbookTables]):
    def __init__(self, ctx: Context, config: GuestbookTables) -> None:
        super().__init__(ctx, config)
        self._db = ctx.db(FILE, MIGRATIONS)

    def handlers(self) -> list[Handling]:
        return [handle(READ, self._read), handle(SIGN, self._sign)]

    def tools(self, chat: Chat) -> list[Tool[Any, Any]]:
        return [Tool(CORE, READ, lambda run, asked: self.ctx.call(READ, run.caller))]

    def commands(self) -> list[Command]:
        async def read(call: Invocation) -> str:
            return "\n".join((await self.ctx.call(READ, call.caller))["items"])

        return [Command("guestbook", (), "", msg("read the guestbook"), read)]

    def check(self) -> Iterator[Finding]:
        if not self.config.guestbook.api_key:
            text, cure = msg("it has no key"), msg("Set guestbook.api_key")
            yield Finding("warning", "guestbook", text, cure, code="guestbook_without_key")

    async def holdings(self, traces: Traces) -> Holdings:
        entries = await self._execute("SELECT text FROM entries WHERE user = ?", traces.user)
        return Holdings({"guestbook entries": len(entries)}, is_known=bool(entries))

    async def forget(self, traces: Traces) -> None:
        await self._execute("DELETE FROM entries WHERE user = ?", traces.user)

    async def _read(self, caller: Caller, asked: Nothing) -> GuestbookPage:
        return {"items": await self._execute("SELECT text FROM entries ORDER BY rowid")}

    async def _sign(self, caller: Caller, asked: Signature) -> GuestbookPage:
        if len(await self._execute("SELECT text FROM entries")) >= self.config.guestbook.max_entries:
            raise OperationError(msg("the guestbook is full"), "conflict")
        await self._execute("INSERT INTO entries VALUES (?, ?)", asked.user, asked.text)
        return await self._read(caller, Nothing())

    async def _execute(self, sql: str, *values: str) -> list[str]:
        """Run a statement, and return the first column of its rows."""
        return await self._db.run(lambda db: [row[0] for row in db.execute(sql, values)])
