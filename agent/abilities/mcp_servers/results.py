"""Turns what an MCP tool returned into the result that the model gets."""

import asyncio
import base64
from typing import TYPE_CHECKING

from agent.core.chat import Chat
from agent.core.reply import media
from agent.host_tools.excerpts import truncate
from hub.onebot.codec import Json
from hub.operations import OperationError
from storage.encoding import encode
from storage.secrets import MASKED_PREFIX, SECRETS
from storage.section import MIB

if TYPE_CHECKING:
    from mcp.types import CallToolResult

MAX_MEDIA = 4
READ_CHARS = 100_000
"""No more of a result's text is looked at. It is far more than the model gets, since masking shortens it."""


async def read_result(chat: Chat, result: "CallToolResult") -> Json:
    texts, files = [], []
    for block in result.content:
        match block.type:
            case "text":
                texts.append(block.text)
            case "image" | "audio":
                files.append((block.mime_type, block.data))
            case "resource_link":
                texts.append(f"{block.name}: {block.uri}")
            case "resource" if hasattr(block.resource, "text"):
                texts.append(block.resource.text)
            case "resource" if hasattr(block.resource, "blob"):
                files.append((block.resource.mime_type or "", block.resource.blob))
    if not texts and result.structured_content is not None:
        texts.append(encode(result.structured_content).decode())
    shown, left_out = _beginning(texts)
    if result.is_error:
        raise OperationError(f"the tool reported a failure: {shown}")
    told: Json = {"text": shown, "media": [await _kept(chat, *file) for file in files[:MAX_MEDIA]]}
    told |= {"characters_left_out": left_out, "media_left_out": len(files[MAX_MEDIA:])}
    return {key: value for key, value in told.items() if value or key == "text"}


def _beginning(texts: list[str]) -> tuple[str, int]:
    """Return what fits a result of the texts, masked and one to a line, and how many characters do not."""
    length, start = sum(map(len, texts)) + max(len(texts) - 1, 0), ""
    for index, text in enumerate(texts):
        if len(start) < READ_CHARS:
            start += ("\n" if index else "") + text[:READ_CHARS]
    masked, unread = SECRETS.mask(start), length - len(start)
    # A cut can leave the beginning of a key, too short to be known for one.
    shown = truncate(masked[:-MASKED_PREFIX] if unread else masked)
    return shown, len(masked) + unread - len(shown)


async def _kept(chat: Chat, kind: str, data: str) -> Json:
    """Store a file of the result, and return its id for the model, or why it was not stored."""
    try:
        if len(data) * 3 // 4 > media.MAX_BYTES:
            raise OperationError(f"it is over {media.MAX_BYTES // MIB} MiB")
        content = await asyncio.to_thread(base64.b64decode, data)
        return {"type": kind[:30], "id": await media.keep(chat, content)}
    except OperationError as error:
        return {"type": kind[:30], "error": str(error)}
    except ValueError:
        return {"type": kind[:30], "error": "it is damaged"}
