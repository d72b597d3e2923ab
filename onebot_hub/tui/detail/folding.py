"""A tree with the inspector's keys."""

from typing import TypeVar

from textual.widgets import Tree

from onebot_hub.tui import keys

T = TypeVar("T")


class FoldingTree(Tree[T]):
    BINDINGS = keys.TREE
    ICON_NODE, ICON_NODE_EXPANDED = "▸ ", "▾ "

    def __init__(self, title: str) -> None:
        super().__init__("")
        self.border_title = title
        self.show_root, self.guide_depth = False, 3

    @property
    def room(self) -> int:
        """The width for a label. It is taken from the screen, since a tree is filled before its layout."""
        return max(self.app.size.width - 6, 40)

    def action_fold(self) -> None:
        if node := self.cursor_node:
            if node.is_expanded and node.allow_expand:
                node.collapse()
            elif node.parent and not node.parent.is_root:
                self.move_cursor(node.parent)

    def action_unfold(self) -> None:
        if self.cursor_node and self.cursor_node.allow_expand:
            self.cursor_node.expand()
