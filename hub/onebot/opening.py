"""Finds the text that a message opens with, which is where bots look for a command."""

import unicodedata

from hub.onebot.ids import as_id
from hub.onebot.message import Segment, value_text


def after_address(segments: list[Segment], self_id: str) -> list[Segment]:
    """Return the segments without the quote and the mention of the account that may come first."""
    quoting = False
    for index, item in enumerate(segments):
        kind = item["type"]
        if kind == "reply":
            quoting = True
        elif kind == "at" and as_id(item["data"].get("qq")) == self_id:
            continue
        elif kind == "at" and quoting:
            quoting = False  # QQ adds a mention of the quoted author by itself
        elif kind != "text" or _text_of(item).strip():
            return segments[index:]
    return []


def from_first_text(segments: list[Segment]) -> list[Segment]:
    """Return the segments from the first one that has some text, whatever stands before it."""
    for index, item in enumerate(segments):
        if item["type"] == "text" and _text_of(item).strip():
            return segments[index:]
    return []


def leading_text(segments: list[Segment]) -> str:
    """Return the text up to the first segment of another type, without the spaces in front."""
    text = ""
    for item in segments:
        if item["type"] != "text":
            break
        text += value_text(item["data"].get("text"))
    return text.lstrip()


def folded(text: str) -> str:
    """Return the text in the form in which commands are compared: in lower case, and not full-width."""
    return unicodedata.normalize("NFKC", text).casefold()


def _text_of(item: Segment) -> str:
    return value_text(item["data"].get("text"))
