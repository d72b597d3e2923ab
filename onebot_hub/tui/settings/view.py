"""The config file, one table at a time."""

from collections.abc import Awaitable, Callable
from functools import partial
from weakref import WeakKeyDictionary

from rich.text import Text
from textual import events, on, work
from textual.app import ComposeResult
from textual.widgets import OptionList, Static

from hub.i18n import tr, translate
from hub.operations import OperationError
from observe.operations.results import PeerStatus
from onebot_hub.settings.spec import Node
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import Table
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import InspectorSession
from onebot_hub.tui.settings import rows
from onebot_hub.tui.settings.dialogs import Choices
from onebot_hub.tui.settings.staging import FileChangedError, KeyPath, Staging, path_of
from onebot_hub.tui.settings.steps import Steps
from onebot_hub.tui.view import BaseView, ScrollPane

ADD = ""
"""The last step of the cursor's path on the line that adds an entry. No key has an empty name."""

_stagings: WeakKeyDictionary[InspectorSession, Staging] = WeakKeyDictionary()
"""The edits of each session. They outlast the view, which is made anew when the language changes."""


class SettingsView(BaseView):
    BINDINGS = keys.SETTINGS

    def __init__(self, session: InspectorSession, name: str) -> None:
        super().__init__(session, name)
        self._staging = _stagings.setdefault(session, Staging(session.client))
        self._paths: list[KeyPath] = []
        self._states: dict[str, str] | None = None
        self._is_busy = False
        self._notice = plain(tr("Reading the config…"), look.MUTED)
        self._where, self._list = Static(id="where"), Choices(compact=True)
        self._about, self._status = Static(), Static(classes="status")
        self._pane = ScrollPane(self._about, classes="pane")

    def compose(self) -> ComposeResult:
        yield from (self._where, self._list, self._pane, self._status)

    @property
    def _steps(self) -> Steps:
        return Steps(self.app, self.session, self._staging)

    @property
    def _table(self) -> Node | None:
        return self._staging.nodes.get(self._staging.cursor[:-1])

    @property
    def _current(self) -> Node | None:
        return self._staging.nodes.get(self._staging.cursor) if self._staging.cursor else None

    def focus_content(self) -> None:
        self._list.focus()

    def enter(self) -> None:
        self._states = None

    def hub_changed(self) -> None:
        status = self.session.status
        peers: list[PeerStatus] = [*status["upstreams"], *status["links"]] if status else []
        states: dict[str, str] | None = {peer["name"]: peer["state"] for peer in peers} if status else None
        was, self._states = self._states, states
        if states is None:
            self._notice = plain(tr("This needs a running hub."), look.MUTED)
        if was is None and states is not None:
            self._read()
        if was != states or not self._staging.nodes:
            self._show()

    @work(group="read", exclusive=True)
    async def _read(self) -> None:
        try:
            await self._staging.refresh()
        except OperationError as error:
            self._notice = plain(error, look.BAD)
            if self._staging.nodes:
                self.notify(translate(error), severity="warning", timeout=10)
        self._show()

    @work
    async def _run_step(self, step: Callable[[], Awaitable[object]]) -> None:
        """Run a step, unless one is running: a second would act on nodes that the first will replace."""
        if self._is_busy:
            return
        self._is_busy = True
        self.app.clear_notifications()  # they are about the last step, and cover the description
        try:
            await step()
        except OperationError as error:
            is_conflict = isinstance(error, FileChangedError)
            self.notify(translate(error), severity="warning" if is_conflict else "error", timeout=10)
        finally:
            self._is_busy = False
        self._show()

    @on(events.Resize)
    def _show(self) -> None:
        staging = self._staging
        if not self._list.is_attached:  # an answer can come while the screen is being taken down
            return
        if not staging.nodes:
            self._where.update(self._notice)
            return
        while self._table is None:
            staging.cursor = staging.cursor[:-1]
        table, layout = self._table, Table(rows.COLUMNS, self.size.width - 3)
        nodes = rows.in_order(table)
        lines = [
            layout.line(rows.cells(node, bool(staging.problems_under(path_of(node))), self._state_of(node)))
            for node in nodes
        ]
        self._paths = [path_of(node) for node in nodes]
        if _takes_entries(table):
            lines.append(plain("  " + tr("+ add"), look.ACCENT))
            self._paths.append((*path_of(table), ADD))
        if staging.cursor not in self._paths:
            staging.cursor = self._paths[0] if self._paths else (*path_of(table), ADD)
        with self.prevent(OptionList.OptionHighlighted):
            self._list.set_options(lines)
            self._list.highlighted = self._paths.index(staging.cursor) if self._paths else None
        self._where.update(rows.trail(staging, path_of(table)))
        self._status.update(self._summary())
        self._explain()

    def _state_of(self, node: Node) -> str:
        is_peer = len(node["path"]) == 2 and node["path"][0] in ("upstream", "downstream")
        return (self._states or {}).get(node["name"], "") if is_peer and not node["is_changed"] else ""

    def _summary(self) -> Text:
        staging = self._staging
        if self._states is None:
            return plain(tr("This needs a running hub."), look.WARN)
        if staging.problems:
            return plain(f"✗ {rows.problem_text(staging.problems[0])}", look.BAD)
        if staging.diff:
            unsaved = tr("unsaved changes: {count}. s shows and saves them", count=len(staging.diff))
            return plain(f"● {unsaved}", look.WARN)
        saved = tr("nothing unsaved") if staging.file else tr("no config file, so nothing can be saved")
        return plain(saved, look.MUTED)

    def _explain(self) -> None:
        node = self._current or self._table
        if node:
            problems = self._staging.problems_under(path_of(node))
            faults = [plain(f"✗ {rows.problem_text(problem)}", look.BAD) for problem in problems]
            facts = [*rows.facts(node)] or rows.contents(node)
            self._about.update(Text("\n").join([*faults, *facts]))
            self._pane.border_title = plain(node["key"])
        self.refresh_bindings()

    @on(OptionList.OptionHighlighted)
    def _move(self) -> None:
        if self._list.highlighted is not None:
            self._staging.cursor = self._paths[self._list.highlighted]
            self._explain()

    def _entry_of(self, table: str) -> Node | None:
        """Return the entry of `table` that the cursor is on, or in."""
        cursor = self._staging.cursor
        node = self._staging.nodes.get(cursor[:2]) if len(cursor) > 1 and cursor[0] == table else None
        return node if node and node["is_set"] else None

    def _list_at_cursor(self) -> Node | None:
        return next((node for node in (self._current, self._table) if node and _takes_entries(node)), None)

    def _switch_at_cursor(self) -> Node | None:
        nodes = self._current, self._staging.nodes.get((*self._staging.cursor, "enabled"))
        return next((node for node in nodes if node and node["kind"] == "boolean"), None)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        node, table, is_deep = self._current, self._table, len(self._staging.cursor) > 1
        if table is None:
            return False
        is_open = bool(node and not node["is_file_only"] and not self._staging.is_removed(path_of(node)))
        is_removable = bool(node and node["is_set"] and (rows.is_leaf(node) or table["kind"] != "table"))
        is_changed = bool(self._staging.diff)
        possible = {
            "up": is_deep,
            "back": is_deep or is_changed,
            "add": self._list_at_cursor(),
            "switch": is_open and self._switch_at_cursor(),
            "remove": is_open and is_removable,
            "undo": node and node["is_changed"],
            "discard": is_changed,
            "preview": is_changed,
            "test": self._entry_of("downstream") or self._entry_of("providers"),
            "models": self._entry_of("providers"),
            "offered_whitelist": not is_deep or self._staging.cursor[0] == "agent",
        }
        return bool(possible.get(action, True))

    @on(OptionList.OptionSelected)
    def action_open(self) -> None:
        self._move()
        node = self._current
        if node is None:
            self.action_add()
        elif self._staging.is_removed(path_of(node)):
            self.notify(tr("It is to be removed. u undoes that."))
        elif not rows.is_leaf(node):
            self._staging.cursor = (*path_of(node), -1)
            self._show()
        elif node["is_file_only"]:
            text = tr("{key}: can be changed only in the config file", key=node["key"])
            self.notify(text, severity="warning")
        else:
            self._run_step(partial(self._steps.edit, node))

    @on(events.Click, "#where")
    def action_up(self) -> None:
        self._staging.cursor = self._staging.cursor[:-1] or self._staging.cursor
        self._show()

    def action_back(self) -> None:
        async def quit_without_saving() -> None:
            if await self._steps.discard():
                await self.screen.run_action("leave")

        if len(self._staging.cursor) > 1:
            self.action_up()
        else:
            self._run_step(quit_without_saving)

    def action_add(self) -> None:
        if table := self._list_at_cursor():
            self._run_step(partial(self._steps.add, table))

    def action_switch(self) -> None:
        if node := self._switch_at_cursor():
            self._run_step(partial(self._steps.edit, node))

    def action_remove(self) -> None:
        self._run_step(partial(self._staging.stage, {self._staging.cursor: None}))

    def action_undo(self) -> None:
        self._run_step(partial(self._staging.undo, self._staging.cursor))

    def action_discard(self) -> None:
        self._run_step(self._steps.discard)

    def action_test(self) -> None:
        if link := self._entry_of("downstream"):
            self._run_step(partial(self._steps.test_link, link["name"]))
        elif provider := self._entry_of("providers"):
            self._run_step(partial(self._steps.test_provider, provider["name"]))

    def action_models(self) -> None:
        if provider := self._entry_of("providers"):
            self._run_step(partial(self._steps.list_models, provider["name"]))

    def action_whitelist(self) -> None:
        self._run_step(self._steps.choose_chats)

    action_offered_whitelist = action_whitelist

    def action_find(self) -> None:
        self._run_step(self._steps.find)

    def action_preview(self) -> None:
        self._run_step(self._steps.preview)

    def action_save(self) -> None:
        self._run_step(self._steps.save)


def _takes_entries(node: Node) -> bool:
    return "entry" in node and not node["entry"]["is_file_only"]
