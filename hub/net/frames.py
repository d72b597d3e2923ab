"""Reads and writes the WebSocket frames that are nearly all of the traffic: whole text messages.

`websockets` takes several times as long for each, so it is left only the handshake and the other frames.
"""

import secrets
import struct

from websockets.frames import apply_mask  # type: ignore[attr-defined]

_FINAL_TEXT, _MASKED = 0x81, 0x80
_TWO_BYTE_SIZE, _EIGHT_BYTE_SIZE = 126, 127
"""In the place of a frame's size, these say that it follows."""
_HEADER = struct.Struct("!BBH")


def text_frames(messages: list[bytes], masked: bool) -> list[bytes]:
    """Return a frame for each message."""
    if not masked:
        return [_header(len(message), 0) + message for message in messages]
    masks = struct.iter_unpack("4s", secrets.token_bytes(4 * len(messages)))
    return [
        _header(len(message), _MASKED) + mask + apply_mask(message, mask)
        for message, (mask,) in zip(messages, masks, strict=True)
    ]


def _header(size: int, mask_bit: int) -> bytes:
    if size < _TWO_BYTE_SIZE:
        return bytes((_FINAL_TEXT, mask_bit | size))
    if size < 65536:
        return _HEADER.pack(_FINAL_TEXT, mask_bit | _TWO_BYTE_SIZE, size)
    return struct.pack("!BBQ", _FINAL_TEXT, mask_bit | _EIGHT_BYTE_SIZE, size)


def read_texts(data: bytes, at: int, masked: bool) -> tuple[list[bytes], int]:
    """Return the text messages under 64 KiB from `at` on, and where the first other or cut frame begins."""
    messages, length = [], len(data)
    mask_bit, mask_bytes = (_MASKED, 4) if masked else (0, 0)
    while at + _HEADER.size <= length:
        kind, size, two_byte_size = _HEADER.unpack_from(data, at)
        size ^= mask_bit  # so a frame that is masked wrongly seems too large
        if kind != _FINAL_TEXT or size > _TWO_BYTE_SIZE:
            break
        start = at + 2 + mask_bytes
        if size == _TWO_BYTE_SIZE:
            start, size = start + 2, two_byte_size
        if (end := start + size) > length:
            break
        messages.append(apply_mask(data[start:end], data[start - 4 : start]) if masked else data[start:end])
        at = end
    return messages, at


def frame_length(data: bytes, at: int) -> int | None:
    """Return the length of the frame that begins at `at`, with its header. None if its size is cut off."""
    if len(data) < at + 2:
        return None
    size, mask_bytes = data[at + 1] & ~_MASKED, 4 if data[at + 1] & _MASKED else 0
    size_bytes = {_TWO_BYTE_SIZE: 2, _EIGHT_BYTE_SIZE: 8}.get(size, 0)
    if len(data) < at + 2 + size_bytes:
        return None
    if size_bytes:
        size = int.from_bytes(data[at + 2 : at + 2 + size_bytes])
    return 2 + size_bytes + mask_bytes + size
