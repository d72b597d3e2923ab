"""Counts each member's messages, and tells the operator, a superuser and the agent who talks most."""

import sqlite3
from collections.abc import Iterator

from pydantic import Field
from typing_extensions import TypedDict

from onebot_hub.addon import (
    ANYONE,
    Addon,
    Caller,
    Command,
    Context,
    EventRecord,
    Finding,
    Handling,
    Holdings,
    Invocation,
    Operation,
    OperationError,
    Record,
    Section,
    Settings,
    Spec,
    Traces,
    handle,
)

# Append only: each runs once, so that a file from an older version is brought up to date.
MIGRATIONS = ["CREATE TABLE tally (chat TEXT, user TEXT, count INTEGER, PRIMARY KEY (chat, user))"]


class TallySettings(Settings):
    top: int = Field(default=3, ge=1, le=50)
    """How many people a ranking shows."""


class Question(Section):
    chat: str = ""
    """Such as group:20001. By default, the caller's own."""


class Talker(TypedDict):
    user: str
    count: int


class Ranking(TypedDict):
    items: list[Talker]


RANKING = Operation("tally", Question, Ranking, "Rank a group's members by their messages.", access=ANYONE)


class Tally(Addon[TallySettings]):
    def __init__(self, ctx: Context, config: TallySettings) -> None:
        super().__init__(ctx, config)
        self._db = ctx.db("tally.sqlite", MIGRATIONS)
        self._missed = 0

    def handlers(self) -> list[Handling]:
        return [handle(RANKING, self._rank)]

    def commands(self) -> list[Command]:
        return [Command("tally", ("话痨",), "", "who talks most", self._rank_in_chat)]

    def on_records(self, batch: list[Record]) -> None:
        rows = [(one.event.chat, one.event.user) for one in batch if isinstance(one, EventRecord)]
        count = "INSERT INTO tally VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET count = count + 1"
        self._db.run_later(lambda db: db.executemany(count, rows))

    def on_missed(self, count: int) -> None:
        self._missed += count

    def check(self) -> Iterator[Finding]:
        if self._missed:
            yield Finding("warning", "tally", f"{self._missed} records were not counted", code="tally_missed")

    async def holdings(self, traces: Traces) -> Holdings:
        rows = await self._db.run(_execute, "SELECT chat FROM tally WHERE user = ?", traces.user)
        return Holdings({"counts": len(rows)}, is_known=bool(rows))

    async def forget(self, traces: Traces) -> None:
        await self._db.run(_execute, "DELETE FROM tally WHERE user = ?", traces.user)

    async def _rank(self, caller: Caller, asked: Question) -> Ranking:
        chat = asked.chat or caller.chat
        if not caller.sees(caller.account, chat):  # anyone may call it, so it must keep a chat to itself
            raise OperationError("a chat sees only itself", "forbidden", field="chat")
        ranked = "SELECT user, count FROM tally WHERE chat = ? ORDER BY count DESC, user LIMIT ?"
        rows = await self._db.run(_execute, ranked, chat, self.config.top)
        return {"items": [{"user": user, "count": count} for user, count in rows]}

    async def _rank_in_chat(self, call: Invocation) -> str:
        ranking = await self.ctx.call(RANKING, call.caller)
        return "\n".join(f"{one['user']}: {one['count']}" for one in ranking["items"]) or "-"


def _execute(db: sqlite3.Connection, sql: str, *values: object) -> list[tuple[str, int]]:
    return db.execute(sql, values).fetchall()


SPEC = Spec(
    "tally",
    "onebot_hub_tally:Tally",
    summary="Counts who talks.",
    config=TallySettings,
    operations=[RANKING],
    agent_tools=[RANKING],
    filter="kind:message.group",
)
