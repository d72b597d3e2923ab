"""Compiles a plugin's Python regex for RE2, which no pattern can hang."""

import re
from typing import Any

from hub.filters.language import compile_regex

# In RE2 these know ASCII only, and most of what they meet is Chinese.
_CLASSES = {"w": r"\pL\pN_", "d": r"\p{Nd}", "s": r"\s\pZ"}
_PIECES = re.compile(r"\[\^?\]?(?:\\.|[^\]\\])*\]|\\.", re.DOTALL)


def compile_python_regex(pattern: str, flags: str) -> Any:
    """Compile `pattern` with inline `flags`, such as `is`. Raises FilterError if it needs backtracking."""
    return compile_regex(f"(?-i)(?{flags}:{_PIECES.sub(_respell, pattern)})")


def _respell(found: re.Match[str]) -> str:
    piece = found[0]
    if piece[0] == "[":
        return re.sub(r"\\(.)", lambda escape: _CLASSES.get(escape[1], escape[0]), piece)
    if members := _CLASSES.get(piece[1].lower()):
        return f"[^{members}]" if piece[1].isupper() else f"[{members}]"
    return r"\z" if piece == r"\Z" else piece if piece.isascii() else piece[1]
