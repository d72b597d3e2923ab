"""Cuts what the model asks to say into QQ messages. It does no I/O."""

import re
from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from agent.providers.strip_markup import speakable
from hub.onebot.faces import FACE_NAMES
from hub.onebot.message import Segment, segment, text_segment
from hub.operations import OperationError
from storage.encoding import well_formed
from storage.section import Section

MAX_CHARACTERS = 4000
MAX_OTHERS = 3
"""Voice messages, files and forwards in one reply."""

_PICTURES = ("image", "sticker")
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n\s*")
_FACE_IDS = {name: number for number, name in FACE_NAMES.items()}


class Part(Section):
    type: Literal["text", "at", "face", "image", "record", "file", "forward", "reply", "tts", "sticker"]
    text: str = ""
    """For text and tts; for a file, its name."""
    qq: str = ""
    """For at."""
    id: str = ""
    """For face, its name or number; for forward and reply, a #message id of this chat; or a sticker's."""
    source: str = ""
    """For image, record and file: a hub-media: id or a public URL."""


class ReplyInput(Section):
    text: str = ""
    """Plain text. A blank line starts a new message."""
    parts: list[Part] = Field(default=[], max_length=60)
    """Instead of text, for mentions, faces, pictures, voice, files and forwards."""
    quote: str = ""
    """The #message id to quote."""

    @property
    def quoted_id(self) -> str:
        return (self.quote or next((part.id for part in self.parts if part.type == "reply"), "")).lstrip("#")


@dataclass
class Outgoing:
    """One QQ message: words, or one attachment."""

    segments: list[Segment] = field(default_factory=list)
    attachment: Part | None = None
    left_out: str = ""


def cut(asked: ReplyInput, max_texts: int, max_images: int) -> list[Outgoing]:
    """Return the messages of a reply. Raises OperationError if none of it may be sent."""
    parts = [Part(type="text", text=asked.text), *(part for part in asked.parts if part.type != "reply")]
    if sum(len(part.text) for part in parts) > MAX_CHARACTERS:
        raise OperationError(f"nothing was sent: a reply may have {MAX_CHARACTERS} characters at most")
    messages = [Outgoing()]
    for part in _with_texts_joined(parts):
        if part.type == "text":
            first, *later = _BLANK_LINE.split(well_formed(_speakable_with_edges(part.text)))
            messages[-1].segments.append(text_segment(first))
            messages += [Outgoing([text_segment(paragraph)]) for paragraph in later]
        elif part.type in ("at", "face"):
            messages[-1].segments += _inline(part)
        else:
            messages += Outgoing(attachment=part), Outgoing()
    for message in messages:
        message.segments = _tidy(message.segments)
    return _within_limits([m for m in messages if m.segments or m.attachment], max_texts, max_images)


def _with_texts_joined(parts: list[Part]) -> list[Part]:
    """Join neighbouring text parts, so that markup cannot slip through in pieces."""
    joined: list[Part] = []
    for part in parts:
        if part.type == "text" and joined and joined[-1].type == "text":
            joined[-1] = Part(type="text", text=joined[-1].text + part.text)
        else:
            joined.append(part)
    return joined


def _speakable_with_edges(text: str) -> str:
    core = text.strip()
    return text.replace(core, speakable(core), 1) if core else text


def _inline(part: Part) -> list[Segment]:
    if part.type == "at":
        if not (part.qq.isascii() and part.qq.isdecimal()) and part.qq != "all":
            raise OperationError("nothing was sent: `qq` of an at part must be a QQ number")
        return [segment("at", qq=part.qq), text_segment(" ")]
    name = (part.id or part.text).strip("/[]")
    face = name if name in FACE_NAMES else _FACE_IDS.get(name)
    if face is None:
        raise OperationError(f"nothing was sent: QQ has no face {name[:20]!r}. Try 微笑, 呲牙 or 赞")
    return [segment("face", id=face)]


def _tidy(segments: list[Segment]) -> list[Segment]:
    """Return the segments with neighbouring texts joined, and no space at either end."""
    merged: list[Segment] = []
    for item in segments:
        if item["type"] == "text" and merged and merged[-1]["type"] == "text":
            before, after = merged[-1]["data"]["text"], item["data"]["text"]
            merged[-1] = text_segment(before + (after.lstrip(" ") if before.endswith(" ") else after))
        else:
            merged.append(item)
    for index, strip in ((0, str.lstrip), (-1, str.rstrip)) if merged else ():
        if merged[index]["type"] == "text":
            merged[index] = text_segment(strip(merged[index]["data"]["text"]))
    return [item for item in merged if item["type"] != "text" or item["data"]["text"]]


def _within_limits(messages: list[Outgoing], max_texts: int, max_images: int) -> list[Outgoing]:
    texts = [message for message in messages if message.segments]
    for extra in texts[max_texts:]:
        last = texts[max_texts - 1]
        last.segments = _tidy([*last.segments, text_segment("\n\n"), *extra.segments])
        extra.segments = []
    images = [m for m in messages if m.attachment and m.attachment.type in _PICTURES]
    others = [m for m in messages if m.attachment and m.attachment.type not in _PICTURES]
    for group, limit, what in ((images, max_images, "pictures"), (others, MAX_OTHERS, "such attachments")):
        for message in group[limit:]:
            message.left_out = f"a reply may have {limit} {what} at most"
    return [message for message in messages if message.segments or message.attachment]
