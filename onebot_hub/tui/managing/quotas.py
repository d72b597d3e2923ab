"""Each chat's use against its limits."""

from collections.abc import Iterator

from rich.text import Text
from textual import on, work
from textual.widgets import OptionList

from hub.onebot.codec import Json
from hub.operations import OperationError
from onebot_hub.tui import look
from onebot_hub.tui import words as common
from onebot_hub.tui.columns import Column, Table
from onebot_hub.tui.form import Field, Form, Values
from onebot_hub.tui.history.rows import CHAT
from onebot_hub.tui.language import Phrase
from onebot_hub.tui.listing import Listing
from onebot_hub.tui.managing import charts, keys, words
from onebot_hub.tui.managing.limits import edit_limits
from onebot_hub.tui.managing.standing import Standing, granted_measure, nearest, standings
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import Session

_GAUGES = (Column("", 10), Column("", 8), Column("", 17, right=True), Column("", 8, share=1), Column("", 20))


class Quotas(Listing):
    BINDINGS = keys.QUOTAS
    EMPTY, PANE = words.NO_CHATS, words.QUOTA
    COLUMNS = (
        CHAT._replace(share=2),
        Column(Phrase("状态", "state"), 8),
        *(
            column
            for period in words.PERIODS.values()
            for column in (Column(period, 15, right=True), Column("", 4, share=2))
        ),
    )

    def __init__(self, session: Session) -> None:
        super().__init__(session, "quotas")

    async def fetch(self) -> Json:
        chats = (await self.session.client.call("agent"))["items"]
        return {"items": [one for one in chats if self.chat in ("", one["chat"])]}

    def empty(self) -> Phrase:
        return common.NO_MATCH if self.chat else self.EMPTY

    def identity(self, item: Json) -> tuple[str, str]:
        return item["account"], item["chat"]

    def cells(self, item: Json) -> list[Text]:
        day, month = (nearest(item, period) for period in words.PERIODS)
        width = Table(self.COLUMNS, self.size.width - 3).widths[3]
        return [
            plain(self.session.name_of(item["chat"]), look.BRIGHT),
            plain(common.term(item["state"]), look.colour_of(item["state"])),
            *(day.brief(), _gauge(day, width), month.brief(), _gauge(month, width)),
        ]

    def facts(self, item: Json, width: int) -> Iterator[Text]:
        table = Table(_GAUGES, width)
        for period, label in words.PERIODS.items():
            for one in standings(item, period):
                limit = charts.amount(one.limit, one.measure) if one.limit else words.NO_LIMIT
                extra = words.GRANTED.format(extra=charts.amount(one.extra, one.measure)) if one.extra else ""
                yield table.line(
                    [
                        plain(label, look.MUTED),
                        plain(words.MEASURES[one.measure], look.MUTED),
                        plain(f"{charts.amount(one.used, one.measure)} / {limit}", one.colour),
                        _gauge(one, table.widths[3]),
                        plain(extra, look.MUTED),
                    ]
                )

    @on(OptionList.OptionSelected)
    def action_limits(self) -> None:
        if item := self.current:
            self._edit_limits(item)

    @work(group="limits", exclusive=True)
    async def _edit_limits(self, item: Json) -> None:
        try:
            await edit_limits(self.app, self.session, item)
        except OperationError as error:
            self.notify(str(error), severity="error", timeout=10)
        self.reload()

    def action_grant(self) -> None:
        if item := self.current:

            async def grant(values: Values) -> Json:
                return await self.session.client.call(
                    "quota_grant", **_place(item), amount=values["amount"].strip()
                )

            title = words.GRANT_TITLE.format(chat=self.session.name_of(item["chat"]))
            about = words.GRANT_ABOUT.format(measure=words.MEASURES[granted_measure(item["quota"])])
            self.app.push_screen(
                Form(title, {"amount": Field(words.AMOUNT)}, grant, words.GRANT, about), self.changed
            )

    def action_reset(self) -> None:
        if item := self.current:
            question = words.RESET_QUESTION.format(chat=self.session.name_of(item["chat"]))
            self.confirm(words.RESET, question, "quota_reset", **_place(item))


def _place(item: Json) -> Json:
    return {"account": item["account"], "chat": item["chat"]}


def _gauge(standing: Standing, width: int) -> Text:
    return charts.bar(standing.share, width, standing.colour or look.ACCENT) if standing.limit else Text()
