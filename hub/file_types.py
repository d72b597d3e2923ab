"""Tells what a file is by its first bytes. Names and declared content types are often wrong."""

import re

HEAD_BYTES = 16
"""How much of a file these functions need."""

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
_ODD_CONTENT_TYPES = {"mp3": "audio/mpeg", "m4a": "video/mp4"}  # M4A and MP4 begin alike


def picture_type(content: bytes) -> str:
    """Return a picture's format, such as `png`, or "" for anything else."""
    return _type_of(content, _PICTURES)


def sound_type(content: bytes) -> str:
    """Return a sound's format, such as `mp3`, or "" for anything else, QQ's SILK and AMR included."""
    return _type_of(content, _SOUNDS)


def media_type(content: bytes) -> str:
    """Return the content type of a picture, sound or video, or "" for anything else. None runs scripts."""
    if picture := picture_type(content):
        return f"image/{picture}"
    sound = sound_type(content)
    return sound and _ODD_CONTENT_TYPES.get(sound, f"audio/{sound}")


def _type_of(content: bytes, signatures: dict[str, bytes]) -> str:
    return next((name for name, start in signatures.items() if re.match(start, content, re.DOTALL)), "")
