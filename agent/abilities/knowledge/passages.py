"""Cuts a document into passages that can be quoted alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from agent.abilities.knowledge.documents import Document

MAX_BYTES = 1100
"""A passage's size: 360 Chinese characters, or 190 English words. Bytes measure the two about alike."""
LONGEST_HEADING = 80

_HEADING = re.compile(r" {0,3}(#{1,6})[ \t\u3000]+(\S.*)")
_UNDERLINE = re.compile(r" {0,3}(?:={2,}|-{2,})\s*")
_NO_TITLE = re.compile(r"\s*$| {4}|\t|\s*(?:[>|]|[-*+] |\d+[.)] |```|~~~|[-=*_]+\s*$)")
_FRONT_MATTER = re.compile(r"---\n[\w-]+:.*?\n---$", re.DOTALL | re.MULTILINE)
_FENCE = re.compile(r" {0,3}(```|~~~)")
# From the best place to cut to the worst. Each keeps what it cuts at.
_SEAMS = [
    re.compile(seam)
    for seam in (r"(?<=\n\n)", r"(?<=\n)", r"(?<=[。！？；])|(?<=[.!?] )", r"(?<=[，、 ])", r"(?s)(.{200})")
]


@dataclass(frozen=True)
class Passage:
    place: str
    """Its headings, or its page."""
    text: str


def passages_of(document: Document) -> list[Passage]:
    """Return a document's passages. None runs across a heading or the end of a page."""
    if document.is_paged:
        sections = [(f"page {number}", page) for number, page in enumerate(document.pages, 1)]
    else:
        sections = [section for page in document.pages for section in _sections(page)]
    return [
        Passage(place, piece.strip()) for place, text in sections for piece in _cut(text) if piece.strip()
    ]


def _sections(text: str) -> Iterator[tuple[str, str]]:
    """Yield each section's path of headings and its text. An empty section is joined to the next."""
    path: dict[int, str] = {}
    lines: list[str] = []
    fence, has_body = "", False
    front = _FRONT_MATTER.match(text)
    body_from = front[0].count("\n") if front else 0
    for number, (line, below) in enumerate(pairwise([*text.split("\n"), ""])):
        if (marker := _FENCE.match(line)) and fence in ("", marker[1]):
            fence = "" if fence else marker[1]
        if not fence and number >= body_from and (heading := _heading(line, below)):
            if has_body:
                yield " > ".join(path.values()), "\n".join(lines)
                lines, has_body = [], False
            level, title = heading
            path = {above: name for above, name in path.items() if above < level}
            path[level] = title[:LONGEST_HEADING]
        elif not _UNDERLINE.fullmatch(line):
            has_body = has_body or bool(line.strip())
        lines.append(line.rstrip())
    yield " > ".join(path.values()), "\n".join(lines)


def _heading(line: str, below: str) -> tuple[int, str] | None:
    """Return the level and the title, if `line` is a heading."""
    if marked := _HEADING.match(line):
        return len(marked[1]), marked[2].strip().removesuffix(f" {marked[1]}")
    if _UNDERLINE.fullmatch(below) and not _NO_TITLE.match(line):
        return 1 if "=" in below else 2, line.strip()
    return None


def _cut(text: str) -> Iterator[str]:
    passage = ""
    for piece in _pieces(text, 0):
        if len((passage + piece).encode()) > MAX_BYTES:
            yield passage
            passage = ""
        passage += piece
    yield passage


def _pieces(text: str, depth: int) -> Iterator[str]:
    if len(text.encode()) <= MAX_BYTES:
        yield text
    else:
        for piece in _SEAMS[depth].split(text):
            yield from _pieces(piece, depth + 1)
