"""Asks the implementation for messages and files. No path that it names is ever opened."""

import asyncio

from agent.core.chat_line import ChatLine
from agent.core.reply.media import MAX_BYTES
from agent.core.reply.sending import own_message
from agent.core.run import Run
from agent.media.service import from_base64
from hub.net.fetch import FetchError, fetch
from hub.onebot.codec import Json, as_object
from hub.onebot.ids import as_id, wire_id
from hub.onebot.message import segments_of, value_text
from hub.operations import OperationError

LOOKUP_S = 4.0

_PLACEHOLDERS = ("[图片", "[表情", "[语音", "[合并转发", "[卡片")
"""How the timeline's text shows the parts of a message that are not words."""


async def ask(run: Run, action: str, params: Json, deadline_s: float = LOOKUP_S) -> Json:
    """Send an action, and return the `data` of its answer, which is empty after any failure."""
    try:
        async with asyncio.timeout(deadline_s):
            _, reply = await run.send(action, params)
    except TimeoutError:
        return {}
    return {} if reply.failed else as_object(reply.get("data"))


async def earlier_message(run: Run, message_id: str) -> tuple[ChatLine, str]:
    """Return a message of this chat and its sender. It has segments only if it holds more than words."""
    entry = await own_message(run, message_id)
    if message_id in run.chat.recalled:
        raise OperationError("it was recalled")
    line = ChatLine(entry["seq"], entry["time"], entry["text"], message_id)
    if any(placeholder in line.text for placeholder in _PLACEHOLDERS):
        # Not from the ledger: the URLs there have expired.
        message = await ask(run, "get_msg", {"message_id": wire_id(message_id)})
        # Message ids are short, and two chats can have the same one.
        is_elsewhere = run.chat.is_group and as_id(message.get("group_id")) not in ("", run.chat.number)
        line.segments = [] if is_elsewhere else segments_of(message.get("message"))
        if not line.segments:
            raise OperationError("the implementation no longer has it")
    return line, entry.get("user", "")


async def download(data: Json, trusted_hosts: list[str]) -> bytes:
    """Return the file that a segment or an answer holds or points to. Raises OperationError."""
    file = value_text(data.get("file"))
    if content := await from_base64(file if file.startswith("base64://") else data.get("base64")):
        if len(content) > MAX_BYTES:
            raise OperationError("it is over the size limit")
        return content
    for url in (value_text(data.get("url")), file):
        if url.startswith(("http://", "https://")):
            try:
                return b"".join(await fetch(url, MAX_BYTES, trusted_hosts))
            except FetchError as error:
                raise OperationError(str(error)) from None
    raise OperationError("the implementation gave no URL for it")
