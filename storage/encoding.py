"""JSON that any reader accepts, even when a value holds half an emoji."""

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
    """`text` with each lone surrogate, which UTF-8 cannot hold, replaced by U+FFFD."""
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


def encode_lines(values: Sequence[Any]) -> bytes:
    try:
        return _encoder.encode_lines(values)
    except UnicodeEncodeError:
        return b"".join(encode(value) + b"\n" for value in values)
