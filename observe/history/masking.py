"""Makes records anonymous for a bug report. One person gets the same stand-in throughout."""

import re
from collections.abc import Iterable
from typing import Any

from hub.onebot.codec import MalformedError, dumps, loads, loads_object
from storage.encoding import encode

_NAME_KEYS = frozenset(
    {"nickname", "nick", "card", "card_new", "card_old", "name", "name_new", "remark", "title", "area"}
    | {"group_name", "chat_name", "operator_nick", "sendNickName", "sendMemberName", "peerName"}
)
_MEASURE_KEYS = frozenset(
    {"v", "seq", "seqs", "ref", "turn", "run", "time", "interval", "retcode", "file_size", "size", "duration"}
)
# Left alone only in the hub's own fields: a card may keep a URL under `link`, or a number under `to`.
_LEDGER_KEYS = frozenset(
    {"ledger", "kind", "link", "bot", "dir", "to", "action", "status", "evidence", "origin", "silent"}
    | {"media"}
)
_WIRE_KEYS = frozenset({"post_type", "message_type", "sub_type", "type", "action", "status", "echo"})
_PROTOCOL_WORD = re.compile(r"[A-Za-z_.]+")
_URL_DETAIL = re.compile(r"(https?://[^/\s\"]+)[^\s\",\]]*")
_CQ_NAME = re.compile(r"(,name=)[^,\]]+")
_NUMBER = r"hub-media:[0-9a-f]{64}|u_[\w-]{22}|\d{5,}"


def without_url_keys(item: dict[str, Any]) -> dict[str, Any]:
    """Return the item without the `rkey` of media URLs, which opens the account's other media too."""
    line = encode(item)
    return loads_object(re.sub(rb"rkey=[\w%-]+", b"rkey=***", line)) if b"rkey=" in line else item


class Masker:
    """Replaces numbers and the given names by stand-ins, and cuts URLs."""

    def __init__(self, names: Iterable[str]) -> None:
        self._numbers: dict[str, str] = {}
        self._names: dict[str, str] = {}
        self._known = {name for name in names if not name.isdecimal()}
        self._lengths = sorted({len(name) for name in self._known if len(name) > 1}, reverse=True)
        self._initials = {name[0] for name in self._known if name}

    def mask(self, value: Any, key: str = "", in_frame: bool = False) -> Any:
        is_word = key in _WIRE_KEYS and isinstance(value, str) and _PROTOCOL_WORD.fullmatch(value)
        is_measure = key in _MEASURE_KEYS and str(value).isdecimal()
        if is_word or is_measure or (key in _LEDGER_KEYS and not in_frame):
            return value
        if isinstance(value, dict):
            kept = ((inner, item) for inner, item in value.items() if inner != "frame_base64")
            return {self._mask_numbers(inner): self.mask(item, inner, in_frame) for inner, item in kept}
        if isinstance(value, list):
            return [self.mask(item, key, in_frame) for item in value]
        if type(value) is int:
            return int(self._mask_numbers(str(value)))
        if not isinstance(value, str) or not value:
            return value
        if key in _NAME_KEYS and not value.isdecimal():
            return self._mask_name(value.lstrip("@"))
        return self._mask_json(value) if value.lstrip().startswith("{") else self._mask_text(value)

    def _mask_json(self, text: str) -> str:
        """Return a frame or a card masked. It is parsed first, so that escapes cannot hide a name."""
        try:
            return dumps(self.mask(loads(text.encode(errors="replace")), in_frame=True)).decode()
        except (MalformedError, RecursionError):
            return self._mask_text(text)

    def _mask_text(self, text: str) -> str:
        text = _CQ_NAME.sub(r"\1…", _URL_DETAIL.sub(r"\1/…", text))
        parts, at = [], 0
        while at < len(text):
            pieces = (
                (text[at : at + length] for length in self._lengths) if text[at] in self._initials else ()
            )
            name = next((piece for piece in pieces if len(piece) > 1 and piece in self._known), None)
            if name is None and text[at] in self._known and text[at - 1 : at] == "@":
                name = text[at]
            parts.append(self._mask_name(name) if name else text[at])
            at += len(name) if name else 1
        return self._mask_numbers("".join(parts))

    def _mask_numbers(self, text: str) -> str:
        def stand_in(found: re.Match[str]) -> str:
            if found[0].startswith("hub-media:"):
                return found[0]
            return self._numbers.setdefault(found[0], str(900_001 + len(self._numbers)))

        return re.sub(_NUMBER, stand_in, text)

    def _mask_name(self, name: str) -> str:
        return self._names.setdefault(name, f"name{len(self._names) + 1}")
