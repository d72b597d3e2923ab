"""Messages and posts: a chart by day, and a table by one more dimension."""

import asyncio
from collections.abc import Iterator

from rich.text import Text
from textual import work

from hub.i18n import tr
from hub.operations import OperationError
from observe.counts.spec import COUNTS, CountRow, CountTable, Dimension
from onebot_hub.terms import COUNT_HEADINGS
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import Column, Table, dotted
from onebot_hub.tui.managing import charts
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import InspectorSession
from onebot_hub.tui.view import TextView, heading

RELOAD_EVERY_S = 30
PERIODS = (7, 30, 1)
DIMENSIONS: tuple[Dimension, ...] = ("chat", "bot", "command", "user", "account", "day")
MAX_ROWS = 100
_MEASURES = [
    Column(COUNT_HEADINGS[key], 9, right=True) for key in ("messages", "answered", "posts", "failed")
]


class CountsView(TextView):
    BINDINGS = keys.COUNTS

    def __init__(self, session: InspectorSession, name: str) -> None:
        super().__init__(session, name)
        self._days, self._by = PERIODS[0], DIMENSIONS[0]
        self._shown: tuple[CountTable, Dimension, CountTable] | None = None
        self._notice = plain(tr("One moment…"), look.MUTED)

    def enter(self) -> None:
        self._reload()

    def on_resize(self) -> None:
        self.text.redraw()

    @work(exclusive=True)
    async def _reload(self) -> None:
        while True:
            try:
                self._shown = await self._count("day"), self._by, await self._count(self._by)
            except OperationError as error:
                self._shown, self._notice = None, self.error_line(error)
            self.text.redraw()
            await asyncio.sleep(RELOAD_EVERY_S if self._shown and self._shown[2]["complete"] else 3)

    async def _count(self, by: Dimension) -> CountTable:
        client = self.session.client
        return await client.run(COUNTS, by=[by], days=self._days, chat=self.chat or None, limit=MAX_ROWS)

    def action_period(self) -> None:
        self._days = PERIODS[(PERIODS.index(self._days) + 1) % len(PERIODS)]
        self._reload()

    def action_dimension(self) -> None:
        self._by = DIMENSIONS[(DIMENSIONS.index(self._by) + 1) % len(DIMENSIONS)]
        self._reload()

    def lines(self, width: int) -> Iterator[Text]:
        if self._shown is None:
            yield self._notice
            return
        daily, by, counted = self._shown
        days, most = daily["items"], daily["daily_posts"]
        yield dotted(
            plain(tr("{first_day} to {last_day}, {timezone}", **daily), look.BRIGHT),
            tr("warns near {most} posts a day", most=most) if most else "",
        )
        if len(days) > 1:
            yield heading(tr("Posts by day"), width)
            posts, labels = [day["posts"] for day in days], [day["day"][5:] for day in days]
            yield from charts.columns(posts, labels, "posts", width, min(max(self.size.height // 4, 3), 8))
        table = Table([Column(COUNT_HEADINGS[by], 14, share=1), *_MEASURES], width)
        yield from (Text(), table.heading())
        yield from (table.line(_cells(row, by)) for row in counted["items"])
        if not counted["items"]:
            yield plain(tr("Nothing was counted."), look.MUTED)
        if more := counted["rows"] - len(counted["items"]):
            yield plain(tr("… {count:,} more", count=more), look.MUTED)
        if not counted["complete"]:
            yield plain(tr("The index has not caught up, so the newest records are not counted."), look.WARN)


def _cells(row: CountRow, by: Dimension) -> list[Text]:
    label = (
        dotted(plain(row["name"], look.BRIGHT), row[by]) if row["name"] else plain(row[by] or tr("(other)"))
    )
    return [
        label,
        plain("" if row["messages"] is None else f"{row['messages']:,}"),
        plain(f"{row['answered']:,}"),
        plain(f"{row['posts']:,}", look.BRIGHT),
        plain(f"{row['failed']:,}", look.BAD if row["failed"] else look.FAINT),
    ]
