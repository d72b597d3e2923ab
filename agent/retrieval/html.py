"""Extracts the readable text of a web page. Parsing blocks, so call it on a thread."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

_UNREAD = frozenset(
    "head script style noscript template svg canvas iframe object nav select dialog".split()  # noqa: SIM905
)
_PARAGRAPHS = "p pre blockquote table ul ol dl section article main header footer aside figure details hr"
_LINES = "div li tr dt dd br caption figcaption summary address form"
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_BREAKS = dict.fromkeys(_LINES.split(), 1) | dict.fromkeys([*_PARAGRAPHS.split(), *_HEADINGS], 2)
_OPENINGS = _HEADINGS | {"li": "- "}
_SPACE = re.compile(r"[ \t\r\n\f\xa0]+")


def html_to_text(html: str) -> tuple[str, str]:
    """Return the title, and the text with headings and lists written as in Markdown."""
    tree = LexborHTMLParser(html.encode(errors="replace").decode())
    title = tree.css_first("head title") or tree.css_first("h1")
    controlled = {
        name for node in tree.css("[aria-controls]") for name in (node.attrs["aria-controls"] or "").split()
    }
    texts = (_text(root, controlled) for root in (tree.css_first("main, [role=main]"), tree.body) if root)
    return " ".join(title.text().split()) if title else "", next(filter(None, texts), "")


class _PageText:
    """Collects a page's text, with the line breaks and the opening that the next piece is owed."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.breaks, self.opening = 0, ""

    def write(self, text: str, is_verbatim: bool) -> None:
        if not is_verbatim:
            text = _SPACE.sub(" ", text)
            if self.breaks or not self.pieces or self.pieces[-1].endswith(" "):
                text = text.lstrip(" ")
        if text:
            if self.breaks and self.pieces:
                self.pieces[-1] = self.pieces[-1].rstrip(" ")
            self.pieces.append("\n" * self.breaks + self.opening + text)
            self.breaks, self.opening = 0, ""


def _is_read(node: LexborNode, controlled: set[str]) -> bool:
    """Tell whether an element's text counts. A hidden one does if a click on a tab would open it."""
    attributes = node.attributes
    return node.tag not in _UNREAD and (
        "hidden" not in attributes
        or attributes["hidden"] == "until-found"
        or attributes.get("role") in ("tabpanel", "region")
        or attributes.get("id") in controlled
    )


def _text(root: LexborNode, controlled: set[str]) -> str:
    """Return an element's text. It does not recurse, since a page can nest deeper than Python's stack."""
    page = _PageText()
    todo: list[tuple[LexborNode | str, bool]] = [(root, False)]
    while todo:
        node, is_verbatim = todo.pop()
        if isinstance(node, str):  # the end of an element with that tag
            page.breaks = max(page.breaks, _BREAKS.get(node, 0))
            page.opening = "" if node in _OPENINGS else page.opening
            if node == "button":
                page.write(" ", False)
        elif node.is_text_node:
            page.write(node.text_content or "", is_verbatim)
        elif node.is_element_node and _is_read(node, controlled):
            tag = node.tag or ""
            if tag in ("td", "th") and not page.breaks:
                page.write(" | ", False)
            elif tag == "button":
                page.write(" ", False)
            page.breaks = max(page.breaks, _BREAKS.get(tag, 0))
            page.opening = _OPENINGS.get(tag, page.opening)
            children = list(node.iter(include_text=True))
            todo += [(tag, False), *((child, is_verbatim or tag == "pre") for child in reversed(children))]
    return "".join(page.pieces).strip()
