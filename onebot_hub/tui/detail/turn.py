"""A turn as a tree, with a waterfall of who took how long."""

from typing import NamedTuple

from rich.text import Text
from textual.widgets.tree import TreeNode

from hub.i18n import tr
from observe.operations.results import TimelineItem, TurnItem
from onebot_hub.terms import ending, pairing, silence, term
from onebot_hub.tui import look
from onebot_hub.tui.columns import Column, Table, dotted
from onebot_hub.tui.detail.folding import FoldingTree
from onebot_hub.tui.history.rows import said, speaker
from onebot_hub.tui.safe import paragraph, plain

MAX_LINES = 200
_COLUMNS = (
    Column("", 10, share=1),
    Column("", 16, share=1),
    Column("", 8),
    Column("", 10, share=8),
    Column("", 6, right=True),
)


class Subject(NamedTuple):
    """The message or response that a node of the tree is about."""

    seq: int
    text: str
    opens_run: bool = False


class TurnTree(FoldingTree[Subject]):
    def __init__(self) -> None:
        super().__init__(tr("Turn"))
        self.auto_expand = False

    def show(self, turn: TurnItem | None, entries: dict[int, TimelineItem]) -> None:
        """Draw the turn. `entries` are timeline items by `seq`, which add whole texts and upstream's time."""
        line = self.cursor_line
        self.clear()
        if turn:
            self._add_turn({**turn, "text": entries.get(turn["seq"], turn)["text"]}, entries)
        else:
            for entry in entries.values():
                self._add_message(entry)
            self.root.add_leaf(plain(tr("It is part of no turn."), look.MUTED))
        self.cursor_line = max(line, 0)

    def _add_message(self, item: TimelineItem | TurnItem) -> TreeNode[Subject]:
        label, text = speaker(item) + "  " + said(item), item.get("text", "")
        label.truncate(self.room - 2, overflow="ellipsis")
        subject = Subject(item["seq"], text)
        node = self.root.add(label, subject, expand=True)
        if item["kind"] != "unprompted" and ("\n" in text or label.cell_len >= self.room - 2):
            self._add_text(node, text, subject)
        return node

    def _add_turn(self, turn: TurnItem, entries: dict[int, TimelineItem]) -> None:
        top, table = self._add_message(turn), Table(_COLUMNS, self.room - 6)
        self._add_responses(top, turn, entries, table)
        subject, bullet = Subject(turn["seq"], turn["text"]), plain("· ", look.FAINT)
        for bot, why in turn["silent"].items():
            name = look.bot(bot)
            name.pad_right(max(table.widths[0] - name.cell_len, 0) + 2)
            reason = plain(f"{tr('silent')}: {silence(why)}", look.colour_of(why))
            top.add_leaf(bullet + name + reason, subject)
        if run := turn.get("run"):
            offer = plain(tr("read by run {id} of the agent; a opens it", id=run), look.ACCENT)
            top.add_leaf(bullet + offer, subject._replace(opens_run=True))
        elif not turn["responses"] and not turn["silent"]:
            top.add_leaf(plain(tr("silent: no bot was there"), look.MUTED), subject)

    def _add_responses(
        self, top: TreeNode[Subject], turn: TurnItem, entries: dict[int, TimelineItem], table: Table
    ) -> None:
        took = {seq: entry["took_ms"] for seq, entry in entries.items() if "took_ms" in entry}
        whole_ms = max((one["latency_ms"] + took.get(one["seq"], 0) for one in turn["responses"]), default=0)
        for one in turn["responses"]:
            status, took_ms = one["status"], took.get(one["seq"])
            subject = Subject(one["seq"], entries.get(one["seq"], one)["text"])
            cells = [
                look.bot(one["bot"]),
                plain(one["action"], look.MUTED),
                plain(term(status), look.colour_of(status)),
                waterfall(one["latency_ms"], took_ms or 0, whole_ms, table.widths[3]),
                plain(look.millis(one["latency_ms"]), look.BRIGHT),
            ]
            node = top.add(table.line(cells), subject, expand=True)
            self._add_text(node, subject.text, subject)
            if status != "ok":
                why = ": ".join(filter(None, (ending(status), one["reason"])))
                self._add_text(node, why, subject, look.colour_of(status))
            is_elsewhere = one["chat"] not in ("", turn["chat"])
            facts = dotted(
                pairing(one["evidence"]),
                "" if took_ms is None else tr("upstream took {took}", took=look.millis(took_ms)),
                plain(tr("sent to {chat}", chat=one["chat"]), look.WARN) if is_elsewhere else "",
            )
            if facts:
                node.add_leaf(facts, subject)

    def _add_text(self, node: TreeNode[Subject], text: str, data: Subject, style: str = "") -> None:
        lines = list(paragraph(text, style).wrap(self.app.console, self.room - 8)) if text else []
        for line in lines[:MAX_LINES]:
            node.add_leaf(line or Text(" "), data)
        if len(lines) > MAX_LINES:
            node.add_leaf(plain(tr("… {count:,} more", count=len(lines) - MAX_LINES), look.MUTED), data)


def waterfall(wait_ms: float, took_ms: float, whole_ms: float, width: int) -> Text:
    """Return a bar: a line for the time that the bot took, then a block for upstream's."""
    scale = width / whole_ms if whole_ms > 0 else 0
    waited = max(min(round(wait_ms * scale), width - 1), 0)
    took = max(min(round(took_ms * scale), width - waited), 1)
    return Text.assemble(
        ("━" * waited, look.ACCENT), ("■" * took, look.GOOD), ("┄" * (width - waited - took), look.RULE)
    )
