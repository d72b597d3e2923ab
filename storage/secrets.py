"""Masks the config's secrets. The ledger writer, the SQLite files, the log and providers all use it."""

import json
import re
from collections.abc import Iterable
from itertools import takewhile
from operator import eq
from typing import Any
from urllib.parse import quote

from storage.encoding import encode

MASK = "***"
SHORTEST = 8
"""Masking a shorter token wherever it occurs would maim ids and ordinary words."""
MASKED_PREFIX = 16
"""So much of a secret's beginning is masked too, since long texts are cut before they are stored."""

# As a JSON field, also inside a quoted document, or as part of a URL.
_ACCESS_TOKEN = re.compile(r'(access_token\\*"\s*:\s*\\*"|access_token=)[^"\\&\s]+')
_CQ_ESCAPES = str.maketrans({"&": "&amp;", "[": "&#91;", "]": "&#93;"})
_IDENTIFIER = re.compile(r"[\w.:/-]+")
_WORDING_KEYS = frozenset({"text", "typed", "name", "chat_name", "reason", "content", "input", "prompt"})


class Secrets:
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._secrets: set[str] = set()
        self._names: set[str] = set()
        self.add(())

    def add(self, secrets: Iterable[str], names: Iterable[str] = ()) -> None:
        """Mask `secrets` from now on, for good: a token that left the config may still be valid elsewhere.

        Some people use a QQ number or a link's name as a token. Such a secret, all digits or a part of one
        of `names`, stays in stored identifiers, since masking those would cut records off from their chat.
        """
        self._secrets |= {secret for secret in secrets if len(secret) >= SHORTEST}
        self._names |= set(names)
        distinct = [
            secret
            for secret in self._secrets
            if not secret.isdecimal() and not any(secret in name for name in self._names)
        ]
        self._in_identifiers = _spellings(distinct)
        self._in_text = _spellings(self._secrets)
        self._telltales = ("access_token", *{text[:MASKED_PREFIX] for text in self._in_text})
        beginnings = {one.encode() for text in self._in_text for one in _escaped(text[:MASKED_PREFIX])}
        self._in_json = (b"access_token", *beginnings)

    def contents(self) -> tuple[set[str], set[str]]:
        """Return all that `add` has been given, for another process to add."""
        return set(self._secrets), set(self._names)

    def mask(self, text: str) -> str:
        """Return `text` with every secret, and every value of `access_token`, replaced by `***`."""
        for telltale in self._telltales:
            if telltale in text:
                return _masked(text, self._in_text)
        return text

    def mask_value(self, value: Any, key: str = "") -> Any:
        """Return a copy of a JSON value with all its strings masked. `key` is the field that holds it."""
        if isinstance(value, str):
            masked = self.mask(value)
            if masked != value and key not in _WORDING_KEYS and _IDENTIFIER.fullmatch(value):
                return _masked(value, self._in_identifiers)
            return masked
        if isinstance(value, dict):
            return {self.mask_value(name): self.mask_value(item, name) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.mask_value(item, key) for item in value]
        return value

    def mask_json(self, document: bytes) -> bytes:
        """Return a JSON document masked inside its strings, so that it stays valid. Mostly just a search."""
        if not self._occur_in(document):
            return document
        value = json.loads(document)  # msgspec refuses half an emoji
        masked = self.mask_value(value)
        return document if masked == value else encode(masked)

    def mask_lines(self, lines: bytes) -> bytes:
        """Return JSON lines masked as `mask_json` does."""
        if not self._occur_in(lines):
            return lines
        return b"\n".join(map(self.mask_json, lines.split(b"\n")))

    def _occur_in(self, document: bytes) -> bool:
        """Tell whether encoded JSON may hold something to mask."""
        return any(needle in document for needle in self._in_json)


def mask_exactly(text: str, secrets: Iterable[str]) -> str:
    """Return `text` without `secrets`, however short. It is for a service's answer, which may quote them."""
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text


def _masked(text: str, spellings: tuple[str, ...]) -> str:
    found = [secret for secret in spellings if secret[:MASKED_PREFIX] in text]
    for secret in found:
        if secret.isdecimal():  # not as a part of somebody's longer number
            text = re.sub(rf"(?<![0-9]){secret}(?![0-9])", MASK, text)
        else:
            text = text.replace(secret, MASK)
    for secret in found:
        if len(secret) > MASKED_PREFIX and secret[:MASKED_PREFIX] in text:
            first, *rests = text.split(secret[:MASKED_PREFIX])
            text = MASK.join(
                [first, *(rest[_shared_length(rest, secret[MASKED_PREFIX:]) :] for rest in rests)]
            )
    return _ACCESS_TOKEN.sub(rf"\1{MASK}", text) if "access_token" in text else text


def _shared_length(one: str, other: str) -> int:
    return sum(1 for _ in takewhile(bool, map(eq, one, other)))


def _spellings(secrets: Iterable[str]) -> tuple[str, ...]:
    """Return the ways in which the secrets appear in a URL, a frame, or a card in a frame. Longest first."""
    found = {
        one
        for secret in secrets
        for one in (secret, quote(secret, safe=""), secret.replace("/", "\\/"), secret.translate(_CQ_ESCAPES))
    }
    for _ in range(2):
        found |= {one for text in found for one in _escaped(text)}
    return tuple(sorted(found, key=len, reverse=True))


def _escaped(text: str) -> set[str]:
    return {json.dumps(text, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False)}


SECRETS = Secrets()
"""The secrets of this process. One global set means that no place that writes text can miss it."""
