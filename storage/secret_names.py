"""Tells from its name whether a header, a variable, a URL's parameter or a config key holds a secret."""

import functools
import re

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Names are often run together, as in SESSDATA and PGPASS, so these count anywhere in one.
_SECRET = re.compile(
    r"key|token|secret|pass|pwd|auth|cookie|sess|credential|signature|jct|headers$"
    r"|\b(?:sig|sign)\b|(?:^|access|invite|share|security|verif[a-z]*) ?code\b"
)
# Ordinary words that hold one of those, and the tokens that a model's text is made of.
_ORDINARY = re.compile(
    r"\b(?:authors?|authority|key ?words?|cache key|passages?|bypass|tokenizers?)\b"
    r"|\b(?:token url|token ids|tokens per)\b"
    r"|\b(?:max|min|num|budget|input|output|context|thinking|reasoning|special|stop)\b.*\btokens\b"
)


@functools.lru_cache(maxsize=1024)
def is_secret_name(name: str) -> bool:
    """Tell whether a value called `name` is a secret, in any case and with any separators."""
    words = _ORDINARY.sub("_", " ".join(_WORD.findall(name)).lower())
    # Odd capitals, as in `toKen`, split what is one word.
    return bool(_SECRET.search(words) or ("_" not in words and _SECRET.search(name.lower())))
