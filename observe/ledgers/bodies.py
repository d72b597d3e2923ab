"""Moves large base64 bodies out of a frame into the blob store, and puts them back."""

import base64
import re
from collections.abc import Iterator

from observe.operations.results import BodyReference
from storage.blobs import PREFIX, Blobs

SHORTEST_BODY = 8192

# Work goes in windows, because one regex or decode call holds the interpreter until it returns.
_WINDOW = 256 * 1024
_START = re.compile(rb"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{1024}")
_MORE = re.compile(rb"[A-Za-z0-9+/]*")


def move_out(frame: bytes, blobs: Blobs) -> list[bytes | str]:
    """Store the frame's large bodies. Return it in pieces: bytes that stay, and the ids of those bodies."""
    pieces: list[bytes | str] = []
    kept_from = 0
    for start, end in _bodies(frame):
        windows = range(start, end, _WINDOW)
        blob_id = blobs.put(base64.b64decode(frame[at : min(at + _WINDOW, end)]) for at in windows)
        pieces += frame[kept_from:start], blob_id
        kept_from = end
    return [*pieces, frame[kept_from:]]


def put_back(text: str, moved: list[BodyReference], blobs: Blobs) -> bytes:
    """Return the frame with its bodies in place. Raises OSError when retention has deleted a body."""
    pieces: list[bytes] = []
    kept_from = 0
    for body in moved:
        pieces += text[kept_from : body["at"]].encode(), base64.b64encode(blobs.path(body["id"]).read_bytes())
        kept_from = body["at"] + len(PREFIX) + len(body["id"])
    return b"".join([*pieces, text[kept_from:].encode()])


def _bodies(frame: bytes) -> Iterator[tuple[int, int]]:
    at = 0
    while at < len(frame):
        found = _START.search(frame, at, at + _WINDOW + 1024)
        if found is None:
            at += _WINDOW
            continue
        start = end = found.start()
        while (more := _MORE.match(frame, end, end + _WINDOW)) and more.end() > end:
            end = more.end()
        at = end
        if frame.endswith(b"base64:", 0, start) and frame.startswith(b"//", start):
            start += 2
        whole = end - (end - start) % 4
        tail = frame[whole : whole + 4]
        # The padded tail goes along only if encoding it again gives the same bytes.
        is_padded = len(tail) == 4 and end - whole >= 2 and tail[end - whole :] in (b"=", b"==")
        if is_padded and base64.b64encode(base64.b64decode(tail)) == tail:
            whole += 4
        if whole - start >= SHORTEST_BODY:
            yield start, whole
