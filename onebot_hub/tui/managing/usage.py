"""Tokens or cost by day, by chat and by purpose."""

import asyncio
from collections.abc import Iterator

from rich.text import Text
from textual import work

from agent.core.operations import USAGE, UsageReport
from hub.i18n import tr
from hub.operations import OperationError
from onebot_hub.terms import term
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import Column, Table, dotted
from onebot_hub.tui.managing import charts
from onebot_hub.tui.managing.standing import Measure
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import InspectorSession
from onebot_hub.tui.view import TextView, heading

RELOAD_EVERY_S = 5
PERIODS = (30, 60, 7)
MAX_BARS = 50
_BARS = (
    Column("", 14, share=1),
    Column("", 10, share=6),
    Column("", 7, right=True),
    Column("", 4, right=True),
)


class UsageView(TextView):
    BINDINGS = keys.USAGE

    def __init__(self, session: InspectorSession, name: str) -> None:
        super().__init__(session, name)
        self._measure: Measure = "tokens"
        self._days = PERIODS[0]
        self._usage: UsageReport | None = None
        self._notice = plain(tr("One moment…"), look.MUTED)

    def enter(self) -> None:
        self._reload()

    def on_resize(self) -> None:
        self.text.redraw()

    @work(exclusive=True)
    async def _reload(self) -> None:
        while True:
            try:
                self._usage = await self.session.client.run(USAGE, days=self._days, chat=self.chat or None)
            except OperationError as error:
                self._usage, self._notice = None, self.error_line(error)
            self.text.redraw()
            await asyncio.sleep(RELOAD_EVERY_S)

    def action_measure(self) -> None:
        self._measure = "cost" if self._measure == "tokens" else "tokens"
        self.text.redraw()

    def action_period(self) -> None:
        self._days = PERIODS[(PERIODS.index(self._days) + 1) % len(PERIODS)]
        self._reload()

    def lines(self, width: int) -> Iterator[Text]:
        if self._usage is None:
            yield self._notice
            return
        days, total, measure = self._usage["items"], self._usage["total"], self._measure
        yield dotted(
            plain(tr("last {days} days", days=len(days)), look.BRIGHT),
            tr("{calls} calls", calls=look.count(total["calls"])),
            tr("{tokens} tokens", tokens=look.count(total["tokens"])),
            tr("{cached} cached", cached=format(total["cached"] / (total["input"] or 1), ".0%")),
            tr("cost {cost}", cost=charts.amount(total["cost"], "cost")),
        )
        if not total[measure]:
            if total["calls"] and measure == "cost":
                yield plain(tr("All cost is 0. Give prices in the provider's `prices`."), look.MUTED)
            else:
                yield plain(tr("No model was called in these days."), look.MUTED)
            return
        yield heading(tr("Tokens by day") if measure == "tokens" else tr("Cost by day"), width)
        values, labels = [day[measure] for day in days], [day["day"][5:] for day in days]
        yield from charts.columns(values, labels, measure, width, min(max(self.size.height // 3, 4), 12))
        yield heading(tr("By chat"), width)
        chats = [(self.session.name_of(row["chat"]), row[measure]) for row in self._usage["chats"]]
        yield from self._bars(chats, look.ACCENT, width)
        yield heading(tr("By purpose"), width)
        purposes = [(term(row["purpose"]), row[measure]) for row in self._usage["purposes"]]
        yield from self._bars(purposes, look.VIOLET, width)

    def _bars(self, rows: list[tuple[str, float]], colour: str, width: int) -> Iterator[Text]:
        """Yield a bar for each name and value, the largest first."""
        table, whole = Table(_BARS, width), sum(value for _, value in rows)
        for name, value in sorted(rows, key=lambda row: -row[1])[:MAX_BARS]:
            bar = charts.bar(value / whole, table.widths[1], colour)
            amount = plain(charts.amount(value, self._measure), look.BRIGHT)
            yield table.line([plain(name), bar, amount, plain(f"{value / whole:.0%}", look.MUTED)])
        if len(rows) > MAX_BARS:
            yield plain(tr("… {count:,} more", count=len(rows) - MAX_BARS), look.MUTED)
