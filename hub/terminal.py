"""Makes chat text safe to print on a terminal."""

_CONTROLS = [*range(0x20), *range(0x7F, 0xA0), 0x2028, 0x2029, *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_VISIBLE = dict.fromkeys([*_CONTROLS, *range(0xD800, 0xE000)], "�") | {0x0A: " ↵ ", 0x0D: "", 0x09: " "}


def printable(text: str) -> str:
    """Return the text as one line in which no escape sequence or change of writing direction takes effect."""
    return text.translate(_VISIBLE)
