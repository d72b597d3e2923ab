"""Each chat's use against its limits."""

from collections.abc import Iterator

from rich.text import Text
from textual import on, work
from textual.widgets import OptionList

from agent.core.operations import AGENT, QUOTA_GRANT, QUOTA_RESET, AgentChat, QuotaStanding
from hub.i18n import tr
from onebot_hub.terms import term
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import Column, Table
from onebot_hub.tui.form import Field, FormDialog, Values
from onebot_hub.tui.history.rows import CHAT
from onebot_hub.tui.listing import Listing
from onebot_hub.tui.managing import charts
from onebot_hub.tui.managing.limits import edit_limits
from onebot_hub.tui.managing.standing import Period, Standing, granted_measure, nearest, standings
from onebot_hub.tui.safe import plain
from onebot_hub.tui.view import reported
from storage.translatable import msg, msg_in

NO_CHATS = msg("The agent is in no chat: none is whitelisted, or upstream is not up yet.")
_PERIODS: dict[Period, str] = {"day": msg("today"), "month": msg("this month")}
_MEASURES = {"tokens": msg("tokens"), "cost": msg("cost")}
_GAUGES = (Column("", 10), Column("", 8), Column("", 17, right=True), Column("", 8, share=1), Column("", 20))


class QuotasView(Listing[AgentChat]):
    BINDINGS = keys.QUOTAS
    EMPTY, PANE = NO_CHATS, msg("Quota")
    COLUMNS = (
        CHAT._replace(share=2),
        Column(msg("state"), 8),
        Column(_PERIODS["day"], 15, right=True),
        Column("", 4, share=2),
        Column(_PERIODS["month"], 15, right=True),
        Column("", 4, share=2),
    )

    async def fetch(self) -> list[AgentChat]:
        chats = (await self.session.client.run(AGENT))["items"]
        return [one for one in chats if self.chat in ("", one["chat"])]

    def empty(self) -> str:
        return tr("Nothing matches.") if self.chat else self.EMPTY

    def identity(self, item: AgentChat) -> tuple[str, str]:
        return item["account"], item["chat"]

    def cells(self, item: AgentChat) -> list[Text]:
        day, month = (nearest(item, period) for period in _PERIODS)
        width = Table(self.COLUMNS, self.size.width - 3).widths[3]
        return [
            plain(self.session.name_of(item["chat"]), look.BRIGHT),
            plain(term(item["state"]), look.colour_of(item["state"])),
            *(day.brief(), _gauge(day, width), month.brief(), _gauge(month, width)),
        ]

    def facts(self, item: AgentChat, width: int) -> Iterator[Text]:
        table = Table(_GAUGES, width)
        for period, label in _PERIODS.items():
            for one in standings(item, period):
                limit = charts.amount(one.limit, one.measure) if one.limit else tr("no limit")
                granted = tr("{extra} of it granted", extra=charts.amount(one.extra, one.measure))
                cells = [
                    plain(label, look.MUTED),
                    plain(_MEASURES[one.measure], look.MUTED),
                    plain(f"{charts.amount(one.used, one.measure)} / {limit}", one.colour),
                    _gauge(one, table.widths[3]),
                    plain(granted if one.extra else "", look.MUTED),
                ]
                yield table.line(cells)

    @on(OptionList.OptionSelected)
    @work(group="limits", exclusive=True)
    async def action_limits(self) -> None:
        if item := self.current:
            await reported(self.app, edit_limits(self.app, self.session, item), timeout_s=10)
            self.reload()

    def action_grant(self) -> None:
        if item := self.current:

            async def grant(values: Values) -> QuotaStanding:
                amount = values["amount"].strip()
                return await self.session.client.run(QUOTA_GRANT, **_place(item), amount=amount)

            title = tr("Allow {chat} more", chat=self.session.name_of(item["chat"]))
            measure = _MEASURES[granted_measure(item["quota"])]
            about = tr("In {measure}, on top of today's and this month's limits.", measure=measure)
            self.open_form(FormDialog(title, {"amount": Field(tr("amount"))}, grant, tr("Grant"), about))

    def action_reset(self) -> None:
        if item := self.current:
            chat = self.session.name_of(item["chat"])
            question = tr("Take today's use off the quota of {chat}? The usage charts keep it.", chat=chat)
            self.confirm(msg_in("quota", "Reset"), question, QUOTA_RESET, **_place(item))


def _place(item: AgentChat) -> dict[str, str]:
    return {"account": item["account"], "chat": item["chat"]}


def _gauge(standing: Standing, width: int) -> Text:
    return charts.bar(standing.share, width, standing.colour or look.ACCENT) if standing.limit else Text()
