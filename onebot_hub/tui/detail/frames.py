"""Frames as foldable JSON. Nodes are made only when unfolded, since a frame can be megabytes long."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

from rich.cells import chop_cells
from rich.text import Text
from textual import on
from textual.widgets import Tree
from textual.widgets.tree import TreeNode

from hub.i18n import tr, translate
from hub.onebot.codec import MalformedError, loads
from observe.operations.results import RawItem
from onebot_hub.terms import term
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import dotted, fit
from onebot_hub.tui.detail.folding import FoldingTree
from onebot_hub.tui.history.rows import kind_colour
from onebot_hub.tui.safe import escaped, exact_json, one_line, pasteable, plain
from storage.translatable import msg_in

STEP = 200
"""How many children are added at once. The rest go under a node of their own."""
UNFOLD_NODES, UNFOLD_DEPTH = 1000, 12
_PIECE = 8000
_COLOURS = {dict: look.MUTED, list: look.MUTED, str: look.GOOD, int: look.WARN, float: look.WARN}
_DIRECTIONS = {"in": msg_in("frame", "from"), "out": msg_in("frame", "to")}


@dataclass
class Value:
    value: Any
    start: int = 0
    frame: str | None = None
    """The frame as it was on the wire. Only a frame's top node has it."""

    def copied(self) -> str:
        if self.frame is not None:
            return escaped(self.frame)
        try:
            return pasteable(self.value) if isinstance(self.value, str) else exact_json(self.value, indent=2)
        except RecursionError:
            return ""


class FrameTree(FoldingTree[Value]):
    BINDINGS = keys.FRAMES

    def __init__(self) -> None:
        super().__init__(tr("Frames"))
        self._frames: dict[int, TreeNode[Value]] = {}

    def show(self, items: list[RawItem], opened: int) -> None:
        """Add the frames that are new. The others keep what the reader has unfolded."""
        is_first = not self._frames
        for item in items:
            if item["seq"] not in self._frames:
                self._frames[item["seq"]] = self.root.add(_title(item, items[0]["time"]), _content(item))
        total = tr("{count:,} in all", count=len(self._frames))
        self.border_subtitle = total if self._frames else tr("Its frames are no longer kept.")
        if is_first:
            self.reveal(opened)

    def reveal(self, seq: int) -> None:
        if node := self._frames.get(seq):
            self._fill(node)
            node.expand()
            self.call_after_refresh(self._scroll_up_to, node)

    def _scroll_up_to(self, node: TreeNode[Value]) -> None:
        self.move_cursor(node)
        self.scroll_to(y=max(node.line - 2, 0), animate=False)

    def action_unfold_all(self) -> None:
        waiting, added = [(self.cursor_node, 0)] if self.cursor_node else [], 0
        for node, depth in waiting:
            if node.allow_expand and depth < UNFOLD_DEPTH and added < UNFOLD_NODES:
                had = len(node.children)
                self._fill(node)
                node.expand()
                added += len(node.children) - had
                waiting += [(child, depth + 1) for child in node.children]

    @on(Tree.NodeExpanded)
    def _unfolded(self, event: Tree.NodeExpanded[Value]) -> None:
        self._fill(event.node)

    def _fill(self, node: TreeNode[Value]) -> None:
        if node.children or node.data is None:
            return
        value, start, room = node.data.value, node.data.start, self._room_under(node)
        if isinstance(value, dict | list):
            end, pairs = start + STEP, value.items() if isinstance(value, dict) else enumerate(value)
            for key, inner in islice(pairs, start, end):
                self._add(node, key, inner, room)
        else:
            value, end = value if isinstance(value, str) else exact_json(value), start + _PIECE
            for piece in chop_cells(one_line(exact_json(value[start:end])[1:-1]), room):
                node.add_leaf(plain(piece, look.GOOD), node.data)
        if len(value) > end:
            node.add(plain(tr("… {count:,} more", count=len(value) - end), look.MUTED), Value(value, end))

    def _add(self, parent: TreeNode[Value], key: str | int, value: Any, room: int) -> None:
        if isinstance(key, int):
            name = plain(key, look.FAINT)
        else:
            name = plain(exact_json(key[:100])[1:-1], look.ACCENT)
        preview = plain(_json_start(value, room), _COLOURS.get(type(value), look.VIOLET))
        label = name + plain(": ", look.FAINT) + preview
        is_long = isinstance(value, str) and label.cell_len > room - 2
        label.truncate(room - 2, overflow="ellipsis")
        if is_long or (isinstance(value, dict | list) and value):
            parent.add(label, Value(value))
        else:
            parent.add_leaf(Text("  ") + label, Value(value))

    def _room_under(self, node: TreeNode[Value]) -> int:
        room = self.room
        while node.parent:
            node, room = node.parent, room - self.guide_depth
        return max(room, 30)


def _json_start(value: Any, room: int) -> str:
    """Return about `room` characters of a value's JSON, at a cost that does not grow with its size."""
    if not isinstance(value, dict | list):
        return exact_json(value[: max(room, 1)] if isinstance(value, str) else value)
    is_object = isinstance(value, dict)
    text = "{" if is_object else "["
    for at, key in enumerate(value):
        if len(text) >= room:
            return text + "…"
        text += (", " if at else "") + (f"{_json_start(key, room)}: " if is_object else "")
        text += _json_start(value[key] if is_object else key, room - len(text))
    return text + ("}" if is_object else "]")


def _content(item: RawItem) -> Value:
    if "frame" not in item:
        return Value({key: value for key, value in item.items() if key != "v"})
    try:
        return Value(loads(item["frame"].encode(errors="replace")), frame=item["frame"])
    except MalformedError:
        return Value(item["frame"], frame=item["frame"])


def _title(item: RawItem, start: float) -> Text:
    direction = translate(_DIRECTIONS.get(item.get("dir", ""), ""))
    way = f"{direction} {item.get('link', '')}".strip()
    kind = plain(item["kind"], kind_colour(item["kind"]))
    fates = [f"{term(fate)}: {', '.join(links)}" for fate, links in item.get("to", {}).items()]
    withheld = tr("credentials withheld") if item.get("withheld") else ""
    return Text.assemble(
        fit(plain(f"+{look.millis((item['time'] - start) * 1000)}", look.MUTED), 9),
        fit(kind, max(kind.cell_len + 2, 16)),
        dotted(plain(way), *fates, withheld, f"#{item['seq']}"),
    )
