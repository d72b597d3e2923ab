"""Tells a file's format by its first bytes, since names and content types are often wrong."""

import asyncio
import base64
import re

_PICTURES = {
    "png": rb"\x89PNG",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8",
    "webp": rb"RIFF....WEBP",
    "bmp": rb"BM....\0\0\0\0",
}
_SOUNDS = {
    "wav": rb"RIFF....WAVE",
    "aac": rb"\xff[\xf0\xf1\xf8\xf9]",
    "mp3": rb"ID3|\xff[\xe0-\xfd]",
    "ogg": rb"OggS",
    "flac": rb"fLaC",
    "m4a": rb"....ftyp",
}


def picture_type(content: bytes) -> str:
    """Return the picture's format, or "" if it is no known picture."""
    return _type_of(content, _PICTURES)


def sound_type(content: bytes) -> str:
    """Return the sound's format, or "" for anything else, QQ's own SILK and AMR included."""
    return _type_of(content, _SOUNDS)


def data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


async def from_base64(text: object) -> bytes:
    """Decode base64, which may start with `data:` or `base64://`. Returns b"" for anything else."""
    if not isinstance(text, str):
        return b""
    try:
        return await asyncio.to_thread(base64.b64decode, text.removeprefix("base64://").rpartition(",")[2])
    except ValueError:
        return b""


def _type_of(content: bytes, signs: dict[str, bytes]) -> str:
    return next((name for name, sign in signs.items() if re.match(sign, content, re.DOTALL)), "")
