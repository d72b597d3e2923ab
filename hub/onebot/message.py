"""Messages: CQ strings, arrays and bare segments as one list of segments."""

import re
from typing import Any

from hub.onebot.codec import Json, as_object, dumps
from hub.onebot.ids import as_id

Segment = Json
"""Always `{"type": str, "data": dict}`."""

_NAME = re.compile(r"[\w.-]{1,64}")


def segment(kind: str, /, **data: Any) -> Segment:
    return {"type": kind, "data": data}


def text_segment(text: str) -> Segment:
    return {"type": "text", "data": {"text": text}}


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("[", "&#91;").replace("]", "&#93;")


def unescape(text: str) -> str:
    if "&" not in text:
        return text
    return text.replace("&#44;", ",").replace("&#91;", "[").replace("&#93;", "]").replace("&amp;", "&")


def parse_cq(source: str) -> list[Segment]:
    """Return a CQ string's segments. A malformed code stays text, as it does in NapCat and NoneBot."""
    # No regex: this has to stay linear and quick on a 50 MiB base64 picture.
    first, *pieces = source.split("[CQ:")
    segments: list[Segment] = []
    text = [first]
    for piece in pieces:
        inside, closed, after = piece.partition("]")
        code = _parse_code(inside) if closed else None
        if code is None:
            text += "[CQ:", piece
            continue
        if before := "".join(text):
            segments.append(text_segment(unescape(before)))
        segments.append(code)
        text = [after]
    if rest := "".join(text):
        segments.append(text_segment(unescape(rest)))
    return segments


def _parse_code(inside: str) -> Segment | None:
    kind, *pairs = inside.split(",")
    if not _NAME.fullmatch(kind):
        return None
    data = {}
    for pair in filter(None, pairs):
        key, equals, value = pair.partition("=")
        if not equals or not _NAME.fullmatch(key):
            return None
        data[key] = unescape(value)
    return {"type": kind, "data": data}


def to_cq(segments: list[Segment]) -> str:
    parts = []
    for item in segments:
        if item["type"] == "text":
            parts.append(escape(value_text(item["data"].get("text"))))
        elif _NAME.fullmatch(item["type"]):
            pairs = (
                f",{key}={escape(value_text(value)).replace(',', '&#44;')}"
                for key, value in item["data"].items()
                if value is not None and _NAME.fullmatch(key)
            )
            parts.append(f"[CQ:{item['type']}{''.join(pairs)}]")
    return "".join(parts)


def value_text(value: Any) -> str:
    """Return a segment's value as a string, as the standard wants it."""
    if type(value) is str:
        return value
    return "" if value is None else dumps(value).decode()


def segments_of(message: Any, literal: bool = False) -> list[Segment]:
    """Return the segments of a message in any form. With `literal` (`auto_escape`), a string is just text."""
    if type(message) is str:
        return [text_segment(message)] if literal else parse_cq(message)
    if type(message) is dict:
        message = [message]
    elif type(message) is not list:
        return [text_segment(str(message))] if type(message) in (int, float) else []
    segments = []
    for item in message:
        if type(item) is dict and type(item.get("type")) is str:
            segments.append(item if type(item.get("data")) is dict else segment(item["type"]))
        elif type(item) is str:
            segments.append(text_segment(item))
    return segments


def plain_text(segments: list[Segment]) -> str:
    return "".join([value_text(item["data"].get("text")) for item in segments if item["type"] == "text"])


def mentioned(segments: list[Segment]) -> list[str]:
    return [as_id(item["data"].get("qq")) for item in segments if item["type"] == "at"]


def quoted(segments: list[Segment]) -> str:
    """Return the id of the message that this one replies to, or an empty string."""
    for item in segments:
        if item["type"] == "reply":
            return as_id(item["data"].get("id"))
    return ""


def looks_like_command(text: str) -> bool:
    """Tell whether the text opens with a usual command prefix."""
    return len(text) > 1 and text[0] in "/!！#.。*$%＃" and text[1].isalnum()


def quoted_ids(segments: list[Segment]) -> list[Any]:
    """Return the ids of all messages that a message quotes, also inside the nodes of a forward."""
    ids, waiting = [], list(segments)
    while waiting:
        item = waiting.pop()
        if item["type"] == "node":
            waiting += content_of(item)
        elif item["type"] == "reply":
            ids.append(item["data"].get("id"))
    return ids


def forward_ids(segments: list[Segment]) -> list[Any]:
    """Return the ids of the forwarded bundles in a message, and of the bundles inside those."""
    ids, waiting = [], list(segments)
    while waiting:
        item = waiting.pop()
        if item["type"] == "node":
            waiting += content_of(item)
        elif item["type"] == "forward":
            ids.append(item["data"].get("id"))
            inside = item["data"].get("content")
            for message in inside if type(inside) is list else ():
                waiting += content_of(as_object(message))
    return ids


def content_of(message: Json) -> list[Segment]:
    """Return the segments of a message in a reply or a bundle, whichever implementation shaped it."""
    fields = as_object(message.get("data")) if message.get("type") == "node" else message
    return segments_of(fields.get("message") or fields.get("content"))
