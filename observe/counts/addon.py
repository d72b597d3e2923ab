"""Answers `counts`, and warns as an account nears the daily number of posts."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date, datetime

from hub.addons.addon import Handling, handle
from hub.addons.in_relay import RelayAddon, RelayContext
from hub.filters.language import All
from hub.findings import Finding
from hub.onebot.classes import POSTS
from hub.operations import Caller, OperationError
from hub.records import OutcomeRecord, Record
from observe.counts.spec import COUNTS, CountsQuery, CountsTables, CountTable
from observe.counts.table import Counting, count, days_up_to
from observe.history.operations import HistoryOperations
from observe.operations.catalog import Span
from observe.turns.triggers import Triggers
from storage.translatable import msg

NEAR = 0.8
RECOUNT_EVERY_S = 60
MAX_ACCOUNTS = 1000


class Counts(RelayAddon[CountsTables]):
    """It is on only for the warning. Today's posts are read from the index, and counted on from there."""

    def __init__(self, ctx: RelayContext, config: CountsTables) -> None:
        super().__init__(ctx, config)
        self._history = ctx.part(HistoryOperations)
        self._day: date | None = None
        self._posts: Counter[str] = Counter()

    async def start(self) -> None:
        self.ctx.supervise("counting today's posts", self._keep_counting)

    def handlers(self) -> Iterable[Handling]:
        return (handle(COUNTS, self._counts),)

    def on_records(self, batch: list[Record]) -> None:
        for record in batch:
            if type(record) is OutcomeRecord and record.status in ("ok", "unknown"):
                self._posts[record.account] += record.action.request.verb in POSTS and not record.action.probe

    def check(self) -> Iterator[Finding]:
        most = self.config.counts.daily_posts
        for account in self.ctx.accounts() if self._day == self._today() else ():
            if (posts := self._posts[account.self_id]) >= NEAR * most:
                text = msg(
                    "it has made {posts} posts today, and counts.daily_posts is {most}",
                    posts=posts,
                    most=most,
                )
                cure = msg(
                    "See who posts with `onebot-hub history counts bot chat --days 1`, "
                    "and slow that bot down. Or raise counts.daily_posts"
                )
                yield Finding("warning", account.name, text, cure, code="daily_posts_near")

    def _today(self) -> date:
        return datetime.now(self.config.zone).date()

    async def _keep_counting(self) -> None:
        while True:
            if self._day != (today := self._today()):
                self._day, self._posts = today, Counter()
            with contextlib.suppress(OperationError):  # the index is being built again
                await self._recount(today)
            await asyncio.sleep(RECOUNT_EVERY_S)

    async def _recount(self, today: date) -> None:
        (day,) = days_up_to(today, 1, self.config.zone)
        self.ctx.relay.stream.flush()
        before, counting = self._posts.copy(), Counting(All(()), [day._replace(end=time.time())], ["account"])
        (rows, _), is_complete = await self._history.read(
            count, self._history.history, counting, MAX_ACCOUNTS
        )
        indexed = Counter({row["account"]: row["posts"] for row in rows})
        self._posts = (indexed if is_complete else indexed | before) + (self._posts - before)

    async def _counts(self, caller: Caller, query: CountsQuery) -> CountTable:
        zone = self.config.zone
        days = days_up_to(query.last_day or self._today(), query.days, zone)
        selection = await self._history.selection(caller, Span(filter=query.filter, chat=query.chat))
        learned = {one.opening for one in self.ctx.part(Triggers) if one.verdict != "removed"}
        counting = Counting(selection.tree, days, query.by, query.command.strip(), learned)
        (items, rows), is_complete = await self._history.read(
            count, self._history.history, counting, query.limit
        )
        return {
            "items": items,
            "rows": rows,
            "first_day": days[0].label,
            "last_day": days[-1].label,
            "timezone": str(zone),
            "daily_posts": self.config.counts.daily_posts,
            "complete": is_complete,
        }
