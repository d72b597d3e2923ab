"""The agent view: its chats, above either its runs or what it decided on each message."""

import asyncio

from rich.text import Text
from textual import on, work
from textual.app import ComposeResult

from agent.abilities.approval.spec import APPROVALS, APPROVE, DENY, WaitingCall
from agent.core.operations import AGENT, RUNS, AgentChat, RunPage
from hub.i18n import tr
from hub.onebot.codec import Json
from hub.operations import OperationError
from observe.operations.catalog import TURNS
from observe.operations.results import Page, TurnItem
from onebot_hub.tui import keys, look
from onebot_hub.tui.agent import rows
from onebot_hub.tui.agent.approval import ApprovalDialog, waiting_line
from onebot_hub.tui.detail.run import RunScreen, is_active, offer_cancel
from onebot_hub.tui.history.paged import PagedView
from onebot_hub.tui.history.rowlist import RowList
from onebot_hub.tui.history_view import HistoryView
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import InspectorSession
from onebot_hub.tui.view import FittedText, ScrollPane, SwitchingView
from storage.translatable import msg

RELOAD_EVERY_S = 1
NEWEST_RUNS = 100


class RunList(PagedView[rows.RunRow]):
    BINDINGS = keys.CANCEL
    EMPTY = msg("The agent has not woken yet.")

    async def follow(self) -> None:
        """Poll the newest page, since runs have no stream."""
        while True:
            try:
                page = await self.session.client.run(RUNS, **self._selection, limit=NEWEST_RUNS)
                await self._take_page(_as_rows(page), True)
            except OperationError as error:
                self._show_error(error)
            await asyncio.sleep(RELOAD_EVERY_S)

    async def fetch(self, before: int, limit: int) -> Page[rows.RunRow] | None:
        page = await self.ask(RUNS, **self._selection, before=before, limit=limit)
        return _as_rows(page) if page else None

    @on(RowList.Opened)
    def _open(self) -> None:
        if run := self.rows.current:
            self.app.push_screen(RunScreen(self.session, run["id"]))

    def action_cancel(self) -> None:
        run = self.rows.current
        if run and is_active(run):
            offer_cancel(self.app, self.session, run)
        elif run:
            self.notify(tr("Run {id} has ended", id=run["id"]))


def _as_rows(page: RunPage) -> Page[rows.RunRow]:
    items: list[rows.RunRow] = [{**run, "seq": run["id"], "time": run["started"]} for run in page["items"]]
    return {"items": items, "next_before": page["next_before"], "cursor": 0, "complete": True}


class DecisionList(HistoryView[TurnItem]):
    """Lists the turns of the agent's chats, with what it decided on each."""

    BINDINGS = keys.DECISIONS
    whitelist: tuple[str, ...] = ()

    def selection(self) -> Json:
        scope = f"chat:{','.join(self.whitelist)}" if self.whitelist else "seq:0"  # no record has that number
        given = super().selection()
        typed = f" ({given['filter']})" if given["filter"] else ""
        return given | {"filter": f"{scope} -is:probe -is:unprompted{typed}"}


class AgentView(SwitchingView):
    BINDINGS = keys.AGENT

    def __init__(self, session: InspectorSession, name: str) -> None:
        self._runs = RunList(session, "runs", rows.RUNS)
        self._decisions = DecisionList(session, "decisions", rows.DECISIONS, TURNS)
        super().__init__(session, name, {msg("Runs"): self._runs, msg("Decisions"): self._decisions})
        self._chats: list[AgentChat] = []
        self._waiting: list[WaitingCall] = []
        """The calls that wait for approval, oldest first."""
        self._notice = plain(tr("Reading history…"), look.MUTED)
        self._table = FittedText(self._lines)

    def compose(self) -> ComposeResult:
        yield ScrollPane(self._table, id="chats")
        yield from self.compose_parts()

    def enter(self) -> None:
        self._reload()
        super().enter()

    def hub_changed(self) -> None:
        self._table.refresh()  # a chat may have got its name
        super().hub_changed()

    def action_answer(self) -> None:
        async def answered(answer: str | None) -> None:
            if answer:
                await self.ask(APPROVE if answer == "approve" else DENY, code=request["code"])
                self._reload()

        if not self._waiting:
            self.notify(tr("No call is waiting for approval."))
            return
        current = self._runs.rows.current if self.part is self._runs else None
        of_current = (one for one in self._waiting if current and one["run"] == current["id"])
        request = next(of_current, self._waiting[0])
        self.app.push_screen(ApprovalDialog(request, self.session.name_of), answered)

    def _lines(self, width: int) -> list[Text]:
        table = rows.chats(self._chats, self.session.name_of, width) if self._chats else ()
        waiting = (waiting_line(request, self.session.name_of, width) for request in self._waiting)
        return [line for line in (*waiting, *table, self._notice) if line]

    @work(exclusive=True)
    async def _reload(self) -> None:
        while True:
            try:
                result = await self.session.client.run(AGENT)
                self._waiting = (await self.session.client.run(APPROVALS))["items"]
            except OperationError as error:
                self._chats, self._waiting, self._notice = [], [], plain(error, look.BAD)
            else:
                self._chats = result["items"]
                off_notice = tr("The agent is off: no chat is listed in agent.groups or agent.privates.")
                self._notice = plain(result["problem"] if self._chats else off_notice, look.WARN)
                self._set_whitelist(tuple(sorted({chat["chat"] for chat in self._chats})))
            self._table.redraw()
            await asyncio.sleep(RELOAD_EVERY_S)

    def _set_whitelist(self, whitelist: tuple[str, ...]) -> None:
        if whitelist != self._decisions.whitelist:
            self._decisions.whitelist = whitelist
            if self.part is self._decisions:
                self.part.enter()
