"""The screen of one opened row. It stays live, since a bot may answer while it is open."""

import asyncio
from collections.abc import Callable
from typing import cast

from textual import on, work
from textual.app import ComposeResult
from textual.widgets import Static, Tree

from hub.i18n import tr
from hub.operations import OperationError
from observe.operations.catalog import RAW, TIMELINE, TURNS
from observe.operations.results import Page, TimelineItem, TurnItem
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import dotted
from onebot_hub.tui.detail.frames import FrameTree
from onebot_hub.tui.detail.run import RunScreen
from onebot_hub.tui.detail.turn import Subject, TurnTree
from onebot_hub.tui.export import ExportDialog
from onebot_hub.tui.following import keep_following
from onebot_hub.tui.history.rows import HistoryItem, head_seq, is_turn, turn_filter
from onebot_hub.tui.probing.again import AgainScreen
from onebot_hub.tui.rules.why import WhyScreen
from onebot_hub.tui.safe import pasteable, plain
from onebot_hub.tui.session import InspectorSession
from onebot_hub.tui.view import Footer, FooterScreen

MAX_RECORDS = 200
MAX_FRAMES = 1000

Neighbour = Callable[[int, int], HistoryItem | None]
"""Returns the row that is some steps away from the one with a `seq`."""


class DetailScreen(FooterScreen):
    BINDINGS = [*keys.BACK, *keys.DETAIL]
    AUTO_FOCUS = "TurnTree"

    def __init__(self, session: InspectorSession, item: HistoryItem, neighbour: Neighbour) -> None:
        super().__init__(session)
        self._item, self._neighbour = item, neighbour
        self._turn: TurnItem | None = None
        self._entries: dict[int, TimelineItem] | None = None
        self._turn_tree, self._frames, self._top = TurnTree(), FrameTree(), Static(classes="top")

    def compose(self) -> ComposeResult:
        yield from (self._top, self._turn_tree, self._frames, Footer())

    def on_mount(self) -> None:
        # What the row knows is shown at once, since a busy hub may be slow with the rest.
        if is_turn(self._item):
            self._turn = self._item
            self._turn_tree.show(self._turn, {})
        self._frames.border_subtitle = tr("Reading history…")
        self._update_title()
        self._follow()

    def on_resize(self) -> None:
        if self._entries is not None:
            self._turn_tree.show(self._turn, self._entries)

    @property
    def _records(self) -> str:
        """A filter that selects the opened row and the rest of its turn."""
        seqs = [head_seq(self._item)]
        if self._turn:
            seqs += [self._turn["seq"], *(response["seq"] for response in self._turn["responses"])]
        return "seq:" + ",".join(map(str, dict.fromkeys(seqs[:MAX_RECORDS])))

    @work
    async def _follow(self) -> None:
        arguments = {"filter": turn_filter(self._item), "limit": 1}
        await keep_following(self.session.client, TURNS, arguments, self._take_page, self._update_title)

    async def _take_page(self, page: Page[TurnItem], is_first: bool) -> None:
        if not is_first and not page["items"]:
            return
        self._turn = page["items"][-1] if page["items"] else None
        client = self.session.client
        entries, frames = await asyncio.gather(
            client.run(TIMELINE, filter=self._records, limit=MAX_RECORDS),
            client.run(RAW, filter=self._records, limit=MAX_FRAMES),
        )
        self._entries = {entry["seq"]: entry for entry in entries["items"]}
        self._turn_tree.show(self._turn, self._entries)
        self._frames.show(frames["items"], opened=self._item["seq"])
        self.refresh_bindings()
        self._update_title()

    def _update_title(self, error: OperationError | None = None) -> None:
        item = self._turn or self._item
        chat, message_id = item.get("chat", ""), item.get("message_id")
        sent_time = cast(float | None, self._item.get("sent_time"))
        line = dotted(
            plain(error or "", look.BAD),
            plain(self.session.chats.get(chat, ""), f"bold {look.BRIGHT}"),
            chat,
            look.stamp(item["time"]),
            "" if message_id is None else f"id {message_id}",
            plain(tr("probe"), look.VIOLET) if item.get("probe") else "",
            tr("recovered, sent {time}", time=look.stamp(sent_time)) if sent_time else "",
        )
        self._top.update(line)

    @on(Tree.NodeSelected, "TurnTree")
    def _to_frame(self, event: Tree.NodeSelected[Subject]) -> None:
        if event.node.data and event.node.data.opens_run:
            self.action_run()
        elif event.node.data:
            self._frames.reveal(event.node.data.seq)
            self._frames.focus()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "run" or bool(self._turn and self._turn.get("run"))

    def action_run(self) -> None:
        if self._turn and (run := self._turn.get("run")):
            self.app.push_screen(RunScreen(self.session, run))

    def action_why(self) -> None:
        seq = self._turn["seq"] if self._turn else head_seq(self._item)
        self.app.push_screen(WhyScreen(self.session, seq))

    def action_neighbour(self, step: int) -> None:
        if item := self._neighbour(self._item["seq"], step):
            self.app.switch_screen(DetailScreen(self.session, item, self._neighbour))

    def action_copy(self) -> None:
        if self._frames.has_focus:
            if (node := self._frames.cursor_node) and node.data:
                self.app.copy_to_clipboard(node.data.copied())
        elif (leaf := self._turn_tree.cursor_node) and leaf.data:
            self.app.copy_to_clipboard(pasteable(leaf.data.text))

    def action_export(self) -> None:
        about = tr("These records, as JSONL.")
        self.app.push_screen(ExportDialog(self.session.client, about, {"filter": self._records}))

    def action_again(self) -> None:
        self.app.push_screen(AgainScreen(self.session, self._item))
