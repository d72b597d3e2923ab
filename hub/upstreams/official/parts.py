"""Lays one OneBot message out as the platform's messages, each of which holds one file at most."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from hub.config import UpstreamConfig
from hub.onebot.faces import FACE_NAMES
from hub.onebot.ids import as_id
from hub.onebot.message import Segment, value_text
from hub.onebot.replies import ActionError, Retcode

MEDIA = ("image", "record", "video", "file")
SHORTEST_SPLIT = 200

_LOOKS_LIKE_TAG = re.compile(r"<(?=@|#|qqbot-|emoji:|faceType=)")
_MARKDOWN_MARK = re.compile(r"[\\`*_~\[\]#>|]")

Person = Callable[[str], tuple[str, str]]
"""A user's openid, or nothing if it is not known, and the name to show."""


@dataclass(frozen=True)
class MessagePart:
    text: str = ""
    markdown: str = ""
    """The same as markdown, where that is how it should go."""
    media: Segment | None = None

    def halves(self) -> list["MessagePart"]:
        """Split a text that the platform found too long. Return no parts if it is too short for that."""
        if len(self.text) < SHORTEST_SPLIT:
            return []
        middle = len(self.text) // 2
        cut = self.text.rfind("\n", middle // 2, middle + 1) + 1 or middle
        halves = [MessagePart(self.text[:cut], media=self.media), MessagePart(self.text[cut:])]
        return [half for half in halves if half.media or half.text.strip()]


def lay_out(segments: list[Segment], config: UpstreamConfig, person: Person) -> list[MessagePart]:
    """Return the parts to send, or raise ActionError for a message that could be sent only in part."""
    parts: list[MessagePart] = []
    words: list[Segment] = []
    for item in segments:
        if item["type"] in MEDIA:
            parts += [*_text_part(words, config, person), MessagePart(media=item)]
            words = []
        elif item["type"] != "reply":
            words.append(item)
    parts += _text_part(words, config, person)
    if not parts:
        raise ActionError(Retcode.BAD_REQUEST, "the message is empty")
    return _with_captions(parts) if config.captions else parts


def _text_part(words: list[Segment], config: UpstreamConfig, person: Person) -> list[MessagePart]:
    # Joined first, so that no tag can be put together from two segments.
    text = _defused("".join(_as_text(item, person) for item in words))
    if not text.strip():
        return []
    kinds = {item["type"] for item in words}
    if "markdown" in kinds or (config.markdown and "at" in kinds):
        return [MessagePart(text, "".join(_as_markdown(item, person) for item in words))]
    return [MessagePart(text)]


def _with_captions(parts: list[MessagePart]) -> list[MessagePart]:
    joined: list[MessagePart] = []
    for part in parts:
        if joined and _is_plain(joined[-1]) and _is_bare_picture(part):
            joined[-1] = replace(part, text=joined[-1].text)
        elif joined and _is_bare_picture(joined[-1]) and _is_plain(part):
            joined[-1] = replace(joined[-1], text=part.text)
        else:
            joined.append(part)
    return joined


def _is_plain(part: MessagePart) -> bool:
    return part.media is None and not part.markdown


def _is_bare_picture(part: MessagePart) -> bool:
    return part.media is not None and part.media["type"] == "image" and not part.text


def _as_text(item: Segment, person: Person) -> str:
    data = item["data"]
    match item["type"]:
        case "text":
            return value_text(data.get("text"))
        case "markdown":
            return value_text(data.get("content"))
        case "face":
            return f"[{FACE_NAMES.get(value_text(data.get('id')), '表情')}]"
        case "at" if data.get("qq") == "all":
            return "@全体成员"
        case "at":
            user = as_id(data.get("qq"))
            return f"@{person(user)[1] or value_text(data.get('name')).lstrip('@') or user}"
    reason = f"the official platform cannot send a {item['type'][:64]} segment, so nothing was sent"
    raise ActionError(Retcode.UNSUPPORTED, reason)


def _as_markdown(item: Segment, person: Person) -> str:
    if item["type"] == "markdown":
        return _as_text(item, person)
    if item["type"] == "at" and (openid := person(as_id(item["data"].get("qq")))[0]):
        return f'<qqbot-at-user id="{openid}" />'
    return _MARKDOWN_MARK.sub(r"\\\g<0>", _as_text(item, person)).replace("<", "<\u200b")


def _defused(text: str) -> str:
    """Break up tags, so that a bot which repeats what someone typed mentions nobody and draws no button."""
    return _LOOKS_LIKE_TAG.sub("<\u200b", text)
