"""What a media segment refers to: a URL for the platform to fetch, or bytes for the hub to upload."""

import asyncio
import base64
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from hub.config import UpstreamConfig
from hub.net.fetch import FetchError, fetch
from hub.onebot.message import Segment, segment, value_text
from hub.onebot.replies import ActionError, Retcode
from storage.section import MIB

LARGEST_FILE = 200 * 1000 * 1000

_FILE_TYPES = {"image": 1, "video": 2, "record": 3, "file": 4}
_INLINE = re.compile(r"base64://|data:[^,]{0,100};base64,")
_FORMATS = {
    "png": rb"\x89PNG",
    "jpg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF....WEBP",
    "bmp": rb"BM....\0\0\0\0",
    "mp4": rb"....ftyp",
    "silk": rb"\x02?#!SILK",
    "amr": rb"#!AMR",
    "wav": rb"RIFF....WAVE",
    "ogg": rb"OggS",
    "mp3": rb"ID3[\x02-\x04]|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]",
}


@dataclass(frozen=True)
class Media:
    file_type: int
    name: str
    url: str = ""
    data: bytes = b""


async def load(item: Segment, config: UpstreamConfig) -> Media:
    """Return the URL or the bytes that a media segment refers to, or raise ActionError."""
    kind, data = item["type"], item["data"]
    source, url = value_text(data.get("file")), value_text(data.get("url"))
    name = value_text(data.get("name") or data.get("filename"))
    if url and not (_INLINE.match(source) or source.startswith(("http://", "https://", "file:"))):
        name, source = name or source, url  # as received: `file` is only a name
    if inline := _INLINE.match(source):
        content = await asyncio.to_thread(_decode, source[inline.end() :])
    elif source.startswith(("http://", "https://")):
        if _host(source) not in config.local_hosts:
            return Media(_FILE_TYPES[kind], name, url=source)
        content = await _download(source, config.local_hosts)
    else:
        path = _path(source)
        content, name = await asyncio.to_thread(_read, path, kind, config.file_dirs), name or path.name
    if not content:
        raise ActionError(Retcode.BAD_REQUEST, "it is empty")
    return Media(_FILE_TYPES[kind], name or f"{kind}.{_format(content) or 'bin'}", data=content)


def without_content(item: Segment) -> Segment:
    """Return the segment without its inline data, for remembering a message that was sent."""
    if not _INLINE.match(value_text(item["data"].get("file"))):
        return item
    return segment(item["type"], **item["data"] | {"file": ""})


def _format(content: bytes) -> str:
    return next((name for name, start in _FORMATS.items() if re.match(start, content[:16], re.DOTALL)), "")


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        raise ActionError(Retcode.BAD_REQUEST, "its URL is not valid") from None


def _decode(text: str) -> bytes:
    text = "".join(text.split()).rstrip("=")
    try:
        return base64.b64decode(text + "=" * (-len(text) % 4), altchars=b"-_", validate=True)
    except ValueError:
        raise ActionError(Retcode.BAD_REQUEST, "it is not valid base64") from None


async def _download(url: str, hosts: list[str]) -> bytes:
    try:
        return b"".join(await fetch(url, LARGEST_FILE, hosts, key="upstream.local_hosts"))
    except FetchError as error:
        raise ActionError(Retcode.FAILED, str(error)) from None


def _path(source: str) -> Path:
    text = url2pathname(source.removeprefix("file://")) if source.startswith("file://") else source
    # Windows would log in to whatever server a path that starts with two slashes names.
    if "\0" in text or not Path(text).is_absolute() or Path(text).drive.startswith(("\\\\", "//")):
        reason = "give an http URL, base64://, or the whole path of a local file"
        raise ActionError(Retcode.BAD_REQUEST, reason)
    return Path(text)


def _read(path: Path, kind: str, folders: list[str]) -> bytes:
    """Read a file if it may be posted. The config file lies on this disk too, so a path is not enough."""
    try:
        path = path.resolve()
        if not path.is_file():
            raise ActionError(Retcode.FAILED, "the hub's machine has no such file. Send it as base64://")
        is_shared = any(path.is_relative_to(Path(folder).resolve()) for folder in folders)
        with path.open("rb") as file:
            start = file.read(16)
            if not is_shared and (kind == "file" or not _format(start)):
                reason = "only pictures, voice and video are read from outside the upstream's file_dirs"
                raise ActionError(Retcode.FORBIDDEN, reason)
            if path.stat().st_size > LARGEST_FILE:
                raise ActionError(Retcode.TOO_LARGE, f"it is over {LARGEST_FILE / MIB:.0f} MiB")
            return start + file.read(LARGEST_FILE)
    except (OSError, ValueError, RuntimeError) as error:
        raise ActionError(Retcode.FAILED, f"it cannot be read ({type(error).__name__})") from None
