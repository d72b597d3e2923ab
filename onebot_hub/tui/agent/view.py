"""The agent view: its chats, above either its runs or what it decided on each message."""

import asyncio

from rich.text import Text
from textual import events, on, work
from textual.app import ComposeResult
from textual.widgets import ContentSwitcher, Static

from hub.i18n import tr
from hub.onebot.codec import Json
from hub.operations import OperationError
from onebot_hub.tui import keys, look
from onebot_hub.tui.agent import rows
from onebot_hub.tui.agent.approval import Approval, waiting_line
from onebot_hub.tui.agent.run import RunScreen, offer_cancel
from onebot_hub.tui.history.paged import PagedView
from onebot_hub.tui.history.rowlist import RowList
from onebot_hub.tui.history.view import HistoryView
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import Session
from onebot_hub.tui.view import Fitted, Page, View
from storage.translatable import msg

RELOAD_EVERY_S = 1
NEWEST_RUNS = 100


class RunList(PagedView):
    BINDINGS = keys.CANCEL
    EMPTY = msg("The agent has not woken yet.")

    def __init__(self, session: Session) -> None:
        super().__init__(session, "runs", rows.RUNS)

    async def follow(self) -> None:
        """Runs have no stream, so the newest page is asked for again and again."""
        while True:
            try:
                page = await self.session.client.call("runs", **self._selection, limit=NEWEST_RUNS)
                await self._got(_as_rows(page), True)
            except OperationError as error:
                self._failed(error)
            await asyncio.sleep(RELOAD_EVERY_S)

    async def fetch(self, before: int, limit: int) -> Json | None:
        page = await self.ask("runs", **self._selection, before=before, limit=limit)
        return page and _as_rows(page)

    @on(RowList.Opened)
    def _open(self) -> None:
        if run := self.rows.current:
            self.app.push_screen(RunScreen(self.session, run["id"]))

    def action_cancel(self) -> None:
        run = self.rows.current
        if run and rows.is_active(run):
            offer_cancel(self, self.session, run)
        elif run:
            self.notify(tr("Run {id} has ended", id=run["id"]))


def _as_rows(page: Json) -> Json:
    items = [run | {"seq": run["id"], "time": run["started"]} for run in page["items"]]
    return page | {"items": items, "complete": True}


class DecisionList(HistoryView):
    """The turns of the agent's chats."""

    BINDINGS = keys.DECISIONS

    def __init__(self, session: Session) -> None:
        super().__init__(session, "decisions", rows.DECISIONS, "turns")
        self.whitelist: list[str] = []

    def selection(self) -> Json:
        scope = f"chat:{','.join(self.whitelist)}" if self.whitelist else "seq:0"  # no record has that number
        given = super().selection()
        typed = f" ({given['filter']})" if given["filter"] else ""
        return given | {"filter": f"{scope} -is:probe -is:unprompted{typed}"}


class AgentView(View):
    BINDINGS = keys.AGENT
    IS_BY_CHAT = True

    def __init__(self, session: Session) -> None:
        super().__init__(session, "agent")
        self._runs, self._decisions = RunList(session), DecisionList(session)
        self._list: PagedView = self._runs
        self._chats: list[Json] = []
        self._waiting: list[Json] = []
        """The calls that wait for approval, oldest first."""
        self._notice = plain(tr("Reading history…"), look.MUTED)
        self._table, self._titles = Fitted(self._lines), Static(id="lists")

    def compose(self) -> ComposeResult:
        yield from (Page(self._table, id="chats"), self._titles)
        yield ContentSwitcher(self._runs, self._decisions, initial=self._list.id)

    def enter(self) -> None:
        self._reload()
        self._enter_list()

    def leave(self) -> None:
        super().leave()
        self._list.leave()

    def rest(self) -> None:
        self._list.rest()

    def hub_changed(self) -> None:
        self._table.refresh()  # a chat may have got its name
        self._list.hub_changed()

    @on(events.Click, "#lists")
    def action_swap(self) -> None:
        self._list.leave()
        self._list = self._decisions if self._list is self._runs else self._runs
        self.query_one(ContentSwitcher).current = self._list.id
        self._enter_list()
        self.rest()

    def action_answer(self) -> None:
        async def answered(operation: str | None) -> None:
            if operation:
                await self.ask(operation, code=request["code"])
                self._reload()

        if not self._waiting:
            self.notify(tr("No call is waiting for approval."))
            return
        current = self._runs.rows.current if self._list is self._runs else None
        request = next(
            (one for one in self._waiting if current and one["run"] == current["id"]), self._waiting[0]
        )
        self.app.push_screen(Approval(request, self.session.name_of), answered)

    def _enter_list(self) -> None:
        titles = (
            plain(title, f"bold {look.ACCENT}" if one is self._list else look.FAINT)
            for title, one in ((tr("Runs"), self._runs), (tr("Decisions"), self._decisions))
        )
        self._titles.update(Text("   ").join(titles))
        self._list.chat = self.chat
        self._list.enter()

    def _lines(self, width: int) -> list[Text]:
        table = rows.chats(self._chats, self.session.name_of, width) if self._chats else ()
        waiting = (waiting_line(request, self.session.name_of, width) for request in self._waiting)
        return [line for line in (*waiting, *table, self._notice) if line]

    @work(exclusive=True)
    async def _reload(self) -> None:
        while True:
            try:
                result = await self.session.client.call("agent")
                self._waiting = (await self.session.client.call("approvals"))["items"]
            except OperationError as error:
                self._chats, self._waiting, self._notice = [], [], plain(error, look.BAD)
            else:
                self._chats = result["items"]
                self._notice = plain(
                    result["problem"]
                    if self._chats
                    else tr("The agent is off: no chat is listed in agent.groups or agent.privates."),
                    look.WARN,
                )
                self._confine(sorted({chat["chat"] for chat in self._chats}))
            self._table.refresh(layout=True)
            await asyncio.sleep(RELOAD_EVERY_S)

    def _confine(self, whitelist: list[str]) -> None:
        if whitelist != self._decisions.whitelist:
            self._decisions.whitelist = whitelist
            if self._list is self._decisions:
                self._list.enter()
