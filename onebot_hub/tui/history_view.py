"""One of the timeline, turns and raw views: its filter, and what can be done with its rows."""

from typing import Any, TypeVar

from textual import on, work

from hub.i18n import tr, translate
from hub.onebot.codec import Json
from hub.operations import Operation
from observe.operations.results import Page
from onebot_hub.tui import keys
from onebot_hub.tui.detail.screen import DetailScreen
from onebot_hub.tui.export import ExportDialog
from onebot_hub.tui.following import keep_following
from onebot_hub.tui.history import window
from onebot_hub.tui.history.filterbar import FilterBar
from onebot_hub.tui.history.paged import PagedView
from onebot_hub.tui.history.rowlist import RowList
from onebot_hub.tui.history.rows import HistoryItem, RowLayout
from onebot_hub.tui.probing.again import AgainScreen
from onebot_hub.tui.safe import escaped, exact_json, pasteable
from onebot_hub.tui.session import InspectorSession

Item = TypeVar("Item", bound=HistoryItem)


class HistoryView(PagedView[Item]):
    BINDINGS = keys.HISTORY

    def __init__(
        self,
        session: InspectorSession,
        name: str,
        layout: RowLayout[Item],
        operation: Operation[Any, Page[Item]],
    ) -> None:
        super().__init__(session, name, layout)
        self._operation = operation

    def selection(self) -> Json:
        return super().selection() | {"filter": self._bar.filter}

    async def follow(self) -> None:
        client, arguments = self.session.client, self._selection | {"limit": window.PAGE}
        await keep_following(client, self._operation, arguments, self._take_page, self._show_error)

    async def fetch(self, before: int, limit: int) -> Page[Item] | None:
        return await self.ask(self._operation, **self._selection, before=before, limit=limit)

    @on(FilterBar.Filtered)
    def _filtered(self) -> None:
        self.focus_content()
        self.enter()

    @on(RowList.Opened)
    def _open(self) -> None:
        if item := self.rows.current:
            self.app.push_screen(DetailScreen(self.session, item, self._neighbour))

    def action_filter(self) -> None:
        self._bar.edit_filter()

    def action_again(self) -> None:
        if item := self.rows.current:
            self.app.push_screen(AgainScreen(self.session, item))

    def action_export(self) -> None:
        view = translate(keys.VIEWS[self._operation.name]).lower()
        about = tr("What the {view} view matches, as JSONL.", view=view)
        self.app.push_screen(ExportDialog(self.session.client, about, self._selection, self._operation.name))

    @work
    async def action_copy(self, whole: bool) -> None:
        if (item := self.rows.current) is None:
            return
        if window.is_clipped(item):
            seq = item["seq"]
            page = await self.ask(self._operation, filter=f"seq:{seq}", before=seq + 1, limit=1)
            if not page or not page["items"]:
                return
            (item,) = page["items"]
        frame = item.get("frame")
        text = escaped(frame) if isinstance(frame, str) else pasteable(str(item.get("text", "")))
        self.app.copy_to_clipboard(text if text and not whole else exact_json(item))
