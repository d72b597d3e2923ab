"""What the admin API's server and client agree on, beside the operations themselves."""

from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import Any, NotRequired

import msgspec
from typing_extensions import TypedDict

from hub.i18n import Language, translate
from hub.operations import STATUSES, Code
from storage.encoding import encode

API = "/api/v1"
VIA_HEADER = "X-Onebot-Hub-Via"
"""With the value `mcp`, it says that a model makes the call. That can only take rights away."""
SLICE_BYTES = 256 * 1024


class ErrorBody(TypedDict):
    """The body of every answer that is not a success."""

    error: str
    """What went wrong, in English."""
    code: Code
    """The kind of failure, for a program to branch on. Later versions may add codes."""
    field: NotRequired[str]
    """The input at fault."""
    message: NotRequired[str]
    """`error` in the language that the request named."""


def general_code(status: int) -> Code:
    """Return the code for a failure of which only the HTTP status is known."""
    return next((code for code, known in STATUSES.items() if known == status), "internal")


def translated(result: Any, language: Language) -> Any:
    """Return a copy of a result, with each marked string in `language`."""
    return msgspec.to_builtins(result, enc_hook=partial(_translate, language))


def encode_in(result: Any, language: Language | None) -> bytes:
    """Return a result as JSON, with each marked string in `language` or else in English."""
    if language is None:
        return encode(result)
    try:
        return msgspec.json.encode(result, enc_hook=partial(_translate, language))
    except UnicodeEncodeError:  # half an emoji, which only `encode` mends
        return encode(translated(result, language))


def encode_in_slices(result: Any, language: Language | None) -> Iterator[bytes]:
    """Return what `encode_in` does, in slices of about SLICE_BYTES. Each is encoded when asked for.

    Freeing a large result takes as long as encoding it. If the caller lets go of it, that goes by slices too.
    """
    if not (isinstance(result, dict) and result):
        return iter([encode_in(result, language)])
    # Copies, since a result may share its lists with the hub, which goes on between two slices.
    fields = {
        key: deque(value) if isinstance(value, list) and value else value for key, value in result.items()
    }
    return _joined(_pieces(fields, language))


def _pieces(fields: dict[str, Any], language: Language | None) -> Iterator[bytes]:
    """Yield an object as JSON. Each item of its deques comes apart, and is taken out."""
    for place, (key, value) in enumerate(fields.items()):
        yield (b"," if place else b"{") + encode(str(key)) + b":"
        if isinstance(value, deque):
            for index in range(len(value)):
                yield (b"," if index else b"[") + encode_in(value.popleft(), language)
            yield b"]"
        else:
            yield encode_in(value, language)
    yield b"}"


def _joined(pieces: Iterator[bytes]) -> Iterator[bytes]:
    pending = bytearray()
    for piece in pieces:
        if len(pending) >= SLICE_BYTES:
            yield bytes(pending)
            pending.clear()
        pending += piece
    yield bytes(pending)


def _translate(language: Language, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"cannot encode {type(value).__name__} as JSON")
    return translate(value, language)
