"""Frames to values and back, losing nothing that a bot's own JSON library would accept.

msgspec is fast but refuses lone surrogates, which QQ produces by cutting an emoji in half,
and NaN, which Python bots write. Those rare frames take the standard library's slower path.
"""

import json
from typing import Any

import msgspec

from storage.encoding import plain
from storage.translatable import msg

Json = dict[str, Any]
Fields = dict[str, msgspec.Raw]

_decode = msgspec.json.Decoder().decode
_decode_fields = msgspec.json.Decoder(Fields).decode
_encode = msgspec.json.Encoder(enc_hook=plain).encode


class MalformedError(ValueError):
    """The frame cannot be understood; the message says why."""


def loads(frame: bytes | msgspec.Raw) -> Any:
    try:
        try:
            return _decode(frame)
        except ValueError:
            return json.loads(bytes(frame).decode())
    except RecursionError:
        raise MalformedError(msg("the JSON is nested too deeply")) from None
    except ValueError as error:
        raise MalformedError(msg("not valid JSON: {problem}", problem=error)) from None


def loads_object(frame: bytes | msgspec.Raw) -> Json:
    value = loads(frame)
    if not isinstance(value, dict):
        raise MalformedError(msg("not a JSON object"))
    return value


def dumps(value: Any) -> bytes:
    try:
        return _encode(value)
    except UnicodeEncodeError:
        return json.dumps(value, separators=(",", ":"), default=loads).encode()


def raw(value: Any) -> msgspec.Raw:
    return msgspec.Raw(dumps(value))


def split(frame: bytes) -> Fields:
    """Return an object's top-level fields, with their values left as bytes. `dumps` joins them again."""
    try:
        fields = _decode_fields(frame)
        check_text(frame)
    except (ValueError, RecursionError):
        return {key: msgspec.Raw(json.dumps(value).encode()) for key, value in loads_object(frame).items()}
    return fields


def check_text(frame: bytes) -> None:
    """Raise ValueError unless it is UTF-8: a peer closes its socket on a text frame that is not."""
    if not frame.isascii():
        frame.decode()


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_flag(value: Any) -> bool:
    """Return a value as a boolean, which HTTP queries and some bots spell as text."""
    return value is True or value in (1, "1", "true", "True")
