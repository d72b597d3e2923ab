"""Encodes JSON that any reader accepts, even when a value holds half an emoji."""

import json
from collections.abc import Sequence
from typing import Any

import msgspec


def plain(value: Any) -> str:
    """Return a Translatable as the English that it is. This is msgspec's hook for types it does not know."""
    if isinstance(value, str):
        return str(value)
    raise TypeError(f"cannot encode {type(value).__name__} as JSON")


_encoder = msgspec.json.Encoder(enc_hook=plain)


def well_formed(text: str) -> str:
    """Return `text` with each lone surrogate, which UTF-8 cannot hold, replaced by U+FFFD."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def encode(value: Any) -> bytes:
    try:
        return _encoder.encode(value)
    except UnicodeEncodeError:
        text = json.dumps(
            msgspec.to_builtins(value, enc_hook=plain), ensure_ascii=False, separators=(",", ":")
        )
        return well_formed(text).encode()


def display_json(value: Any, indent: bool = False) -> str:
    """Return `value` as JSON text for a person or a prompt, with Chinese as it is."""
    import orjson  # a plain relay displays nothing

    option = orjson.OPT_NON_STR_KEYS | (orjson.OPT_INDENT_2 if indent else 0)
    try:
        return orjson.dumps(value, option=option).decode()
    except orjson.JSONEncodeError:  # half an emoji, a huge integer or deep nesting, which members can cause
        spacing: dict[str, Any] = {"indent": 2} if indent else {"separators": (",", ":")}
        return well_formed(json.dumps(value, ensure_ascii=False, **spacing))


def encode_lines(values: Sequence[Any]) -> bytes:
    try:
        return _encoder.encode_lines(values)
    except UnicodeEncodeError:
        return b"".join(encode(value) + b"\n" for value in values)
