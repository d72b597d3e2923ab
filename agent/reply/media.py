"""Which files a chat may name, and how they are read."""

import asyncio

from agent.core.chat import Chat, Shared
from agent.host_tools.config import READ_URL_KEY
from hub.net.fetch import FetchError, fetch
from hub.onebot.ids import as_id
from hub.operations import OperationError
from storage.blobs import PREFIX
from storage.section import MIB
from storage.state import PersistentDict

MAX_BYTES = 20 * MIB
REMEMBERED = 20_000
_SHORT = 12
"""Digits of an id. A model miscopies all 64."""


async def keep(chat: Chat, content: bytes, user: str = "", message_id: str = "") -> str:
    """Returns an id that this chat alone can use. Raises OperationError."""
    return PREFIX + (await store(chat, content, user, message_id))[:_SHORT]


async def store(chat: Chat, content: bytes, user: str, message_id: str) -> str:
    """Returns its blob, which goes when `user` is forgotten. Raises OperationError."""
    try:
        blob = await asyncio.to_thread(chat.shared.folder.media.put, [content])
    except OSError:
        raise OperationError("the hub could not store it") from None
    kept, key = _kept(chat.shared), f"{chat.key}/{blob[:_SHORT]}"
    if message_id or not kept.get(key):  # a second look must not lose where it came from
        kept.put(key, [blob, user, message_id])
    return blob


async def load(chat: Chat, source: str) -> tuple[bytes, str]:
    """The content, and who posted it if that is known. Raises OperationError.

    The hub fetches a URL itself: given a URL or a path, the implementation would open anything.
    """
    if source.startswith(("http://", "https://")):
        # Not media.trusted_hosts, which lists the implementation's host: the model chose this URL.
        hosts = chat.shared.settings.sections.read_url.trusted_hosts
        try:
            return b"".join(await fetch(source, MAX_BYTES, hosts, key=READ_URL_KEY)), ""
        except FetchError as error:
            raise OperationError(str(error)) from None
    if not source.startswith(PREFIX):
        raise OperationError("a source must be a hub-media: id or a public http(s) URL")
    blob, user = await _resolve(chat, source)
    path = chat.shared.folder.media.path(blob)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise OperationError(f"it is over {MAX_BYTES // MIB} MiB")
        return await asyncio.to_thread(path.read_bytes), user
    except OSError:
        raise OperationError("the file is no longer kept") from None


async def forget(shared: Shared, user: str) -> None:
    kept = _kept(shared)
    theirs = {
        key: blob for key, (blob, sender, _) in kept.items() if sender == user or f"/private:{user}/" in key
    }
    others = {blob for key, (blob, _, _) in kept.items() if key not in theirs}
    for blob in set(theirs.values()) - others:
        await asyncio.to_thread(shared.folder.media.path(blob).unlink, missing_ok=True)
    for key in theirs:
        kept.remove(key)


async def _resolve(chat: Chat, source: str) -> tuple[str, str]:
    digits = source.removeprefix(PREFIX)
    blob, user, message_id = _kept(chat.shared).get(f"{chat.key}/{digits[:_SHORT]}") or ("", "", "")
    if not blob or not blob.startswith(digits):
        blob, (user, message_id) = digits, await _origin_in_ledger(chat, source)
    if message_id in chat.recalled:
        raise OperationError("its message was recalled")
    return blob, user


async def _origin_in_ledger(chat: Chat, source: str) -> tuple[str, str]:
    """Who posted it, and in which message."""
    ask = chat.shared.operations.call
    items = (await ask("media", chat.caller, {"limit": 2000}))["items"]
    found = next((item for item in reversed(items) if item["id"] == source), None)
    if found is None:
        raise OperationError("this chat has no such media; onebot_media lists what it has")
    query = {"chat": found["chat"] or None, "before": found["ref"] + 1, "limit": 1}
    for entry in (await ask("timeline", chat.caller, query))["items"]:
        if entry["seq"] == found["ref"]:
            return entry.get("user", ""), as_id(entry.get("message_id"))
    return "", ""


def _kept(shared: Shared) -> PersistentDict:
    return shared.relay.state.map("agent-media", REMEMBERED)
