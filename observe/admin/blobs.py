"""Serves stored files. Strangers sent them, so a browser must never run one as a page of the hub."""

import asyncio
import contextlib
from pathlib import Path

from aiohttp import web

from hub.file_types import HEAD_BYTES, media_type
from hub.operations import OperationError
from storage.blobs import Blobs
from storage.folder import DataFolder
from storage.translatable import msg

_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "sandbox; default-src 'none'",
    "Cache-Control": "private, no-cache",  # `forget` and retention delete files
}


async def blob_response(folder: DataFolder, sha256: str) -> web.FileResponse:
    """Return the media file or sticker with this hash. It is a download, unless it is known to be media."""
    path, content_type = await asyncio.to_thread(_find, folder, sha256)
    headers = _HEADERS | {
        "Content-Type": content_type or "application/octet-stream",
        "Content-Disposition": "inline" if content_type else "attachment",
    }
    return web.FileResponse(path, headers=headers)


def _find(folder: DataFolder, sha256: str) -> tuple[Path, str]:
    try:
        for store in (folder.media, Blobs(folder.stickers)):
            with contextlib.suppress(FileNotFoundError), (path := store.path(sha256)).open("rb") as file:
                return path, media_type(file.read(HEAD_BYTES))
    except ValueError:
        raise OperationError(msg("sha256: write 64 hex digits, in lower case"), field="sha256") from None
    except OSError as error:
        text = msg("the stored file cannot be read: {reason}", reason=error.strerror)
        raise OperationError(text, "unavailable") from None
    text = msg("no stored file has this hash. Retention or `forget` may have deleted it")
    raise OperationError(text, "not_found", "sha256")
