"""Makes outside text safe to show: printable, and as `Text`, in which no widget looks for markup."""

import json
import re
from typing import Any

from rich.text import Text

from hub.i18n import translate
from hub.terminal import printable

# Terminals disagree on how wide an emoji is after a joiner, a variation selector or a skin tone.
# Without them each is one character, whose width all agree on.
_UNSTEADY = dict.fromkeys([0x200D, 0x20E3, 0xFE0E, 0xFE0F, *range(0x1F3FB, 0x1F400)])
_NOT_ASCII = re.compile(r"[^\t\r\n -~]")


def one_line(value: object) -> str:
    """Return `value` as one printable line, translated if it is marked."""
    text = translate(value) if isinstance(value, str | BaseException) else str(value)
    return printable(text).translate(_UNSTEADY)


def plain(value: object, style: str = "") -> Text:
    """Return `value` as one safe line in `style`, translated if it is marked."""
    return Text.assemble((one_line(value), style))


def paragraph(text: str, style: str = "") -> Text:
    """Return what `plain` does, but keep the line breaks."""
    return Text.assemble(("\n".join(map(one_line, translate(text).split("\n"))), style))


def pasteable(text: str) -> str:
    """Return `text` without control characters, since the clipboard is often pasted into a terminal."""
    return "\n".join(map(printable, text.split("\n")))


def escaped(document: str) -> str:
    """Return the same JSON, with control characters and lone surrogates written as escapes."""
    return _NOT_ASCII.sub(lambda m: m[0] if printable(m[0]) == m[0] else f"\\u{ord(m[0]):04x}", document)


def exact_json(value: Any, indent: int | None = None) -> str:
    """Return JSON for a frame's content or the clipboard. Unlike `display_json`, it keeps half an emoji."""
    return escaped(json.dumps(value, ensure_ascii=False, indent=indent))
