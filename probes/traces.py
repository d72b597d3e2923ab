"""Recognises a message's words in what a bot writes."""

from collections.abc import Iterator
from typing import Any

from hub.onebot.message import parse_cq
from hub.onebot.requests import Request
from observe.ledgers.timeline import read_action

_COMPARED_CHARACTERS = 40


def telling_words(text: str) -> str:
    """Return the part of a message that a plugin would pass on, or "" if it is too short to recognise."""
    words = "".join(text.split(maxsplit=1)[-1:]).strip()[:_COMPARED_CHARACTERS]
    return words if _is_telling(words) else ""


def fragments_of(message: str) -> set[str]:
    """Return the single words and addresses in a message with CQ codes, but for its command."""
    words = " ".join(_strings(parse_cq(message))).split()
    return {word[:_COMPARED_CHARACTERS].casefold() for word in words[1:] or words if _is_telling(word)}


def content_of(request: Request) -> str:
    """Return all that a write says, with the inside of forwards, cards and the addresses of files."""
    return "\n".join([read_action(request), *_strings(request.params)])


def _is_telling(words: str) -> bool:
    return len(words) >= (4 if words.isascii() else 2)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            if key.rpartition("_")[2] not in ("type", "id"):
                yield from _strings(item)
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, str) and not value.startswith("base64://"):
        yield value
