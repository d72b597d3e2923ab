"""Replaces what opens a message, and leaves the rest of the event as it came."""

import re

from msgspec.structs import replace

from hub.onebot.codec import dumps, loads, raw, split
from hub.onebot.events import Event
from hub.onebot.message import Segment, escape, text_segment, to_cq, value_text
from hub.onebot.opening import from_first_text, leading_text

_BEFORE_TEXT = re.compile(r"(?:\s+|\[CQ:[^\]]*\])*+")


def reopened(event: Event, typed: str, real: str) -> Event:
    """Return the event with `real` in place of `typed`, in `message` and in `raw_message`.

    The message's first text must start with `typed`. Both are plain text, never CQ codes.
    """
    segments = _in_segments(event.segments, typed, real)
    fields, message = split(event.frame), event.envelope.message
    message = _in_string(message, typed, real, segments) if type(message) is str else segments
    fields["message"] = raw(message)
    if type(raw_message := loads(fields.get("raw_message", b"null"))) is str:
        fields["raw_message"] = raw(_in_string(raw_message, typed, real, segments))
    return Event(dumps(fields), replace(event.envelope, message=message))


def _in_segments(segments: list[Segment], typed: str, real: str) -> list[Segment]:
    rest = from_first_text(segments)
    before, first = segments[: len(segments) - len(rest)], rest[0]
    texts = next((index for index, item in enumerate(rest) if item["type"] != "text"), len(rest))
    written = value_text(first["data"].get("text"))
    spaces = written[: len(written) - len(written.lstrip())]
    text = spaces + real + leading_text(rest)[len(typed) :]
    changed = [first | {"data": first["data"] | {"text": text}}] if text else []
    # Frameworks take the first segment without looking, so one must be left.
    return [*before, *changed, *rest[texts:]] or [text_segment("")]


def _in_string(source: str, typed: str, real: str, segments: list[Segment]) -> str:
    """Return a CQ string with the change made in place, so that its codes stay as they were written."""
    before = _BEFORE_TEXT.match(source)
    start = before.end() if before else 0
    for spelled in (escape(typed), typed):
        if source.startswith(spelled, start):
            return source[:start] + escape(real) + source[start + len(spelled) :]
    return to_cq(segments)
