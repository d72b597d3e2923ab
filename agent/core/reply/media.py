"""Stores and reads the files that a chat may name."""

import asyncio

from agent.core.chat import Chat
from hub.net.fetch import FetchError, fetch
from hub.onebot.ids import as_id
from hub.operations import OperationError
from observe.operations.catalog import MEDIA, TIMELINE
from storage.blobs import PREFIX, Blobs
from storage.section import MIB
from storage.state import PersistentDict

MAX_BYTES = 20 * MIB
READ_URL_KEY = "read_url.trusted_hosts"
_SHORT = 12
"""How many digits an id has. A model would miscopy all 64."""


async def keep(chat: Chat, content: bytes, user: str = "", message_id: str = "") -> str:
    """Store a file, and return an id that only this chat can use. Raises OperationError."""
    return PREFIX + (await store(chat, content, user, message_id))[:_SHORT]


async def store(chat: Chat, content: bytes, user: str, message_id: str) -> str:
    """Store a file until `user` is forgotten, and return its blob. Raises OperationError."""
    try:
        blob = await asyncio.to_thread(chat.blobs.put, [content])
    except OSError:
        raise OperationError("the hub could not store it") from None
    kept, key = chat.media_ids, f"{chat.key}/{blob[:_SHORT]}"
    if message_id or not kept.get(key):  # a second look must not lose where it came from
        kept.put(key, [blob, user, message_id])
    return blob


async def load(chat: Chat, source: str) -> tuple[bytes, str]:
    """Return a source's content, and who posted it if that is known. Raises OperationError.

    The hub fetches a URL itself: given a URL or a path, the implementation would open anything.
    """
    if source.startswith(("http://", "https://")):
        # Not media.trusted_hosts, which lists the implementation's host: the model chose this URL.
        try:
            return b"".join(await fetch(source, MAX_BYTES, chat.trusted_hosts, key=READ_URL_KEY)), ""
        except FetchError as error:
            raise OperationError(str(error)) from None
    if not source.startswith(PREFIX):
        raise OperationError("a source must be a hub-media: id or a public http(s) URL")
    blob, user = await _resolve(chat, source)
    path = chat.blobs.path(blob)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise OperationError(f"it is over {MAX_BYTES // MIB} MiB")
        return await asyncio.to_thread(path.read_bytes), user
    except OSError:
        raise OperationError("the file is no longer kept") from None


async def forget(kept: PersistentDict, blobs: Blobs, user: str) -> None:
    """Remove the ids of a person's files, and the files that no other id names."""
    theirs = {
        key: blob for key, (blob, sender, _) in kept.items() if sender == user or f"/private:{user}/" in key
    }
    others = {blob for key, (blob, _, _) in kept.items() if key not in theirs}
    for blob in set(theirs.values()) - others:
        await asyncio.to_thread(blobs.path(blob).unlink, missing_ok=True)
    for key in theirs:
        kept.remove(key)


async def _resolve(chat: Chat, source: str) -> tuple[str, str]:
    digits = source.removeprefix(PREFIX)
    blob, user, message_id = chat.media_ids.get(f"{chat.key}/{digits[:_SHORT]}") or ("", "", "")
    if not blob or not blob.startswith(digits):
        blob, (user, message_id) = digits, await _origin_in_ledger(chat, source)
    if message_id in chat.recalled:
        raise OperationError("its message was recalled")
    return blob, user


async def _origin_in_ledger(chat: Chat, source: str) -> tuple[str, str]:
    """Return who posted a file, and in which message."""
    items = (await chat.query(MEDIA, limit=2000))["items"]
    found = next((item for item in reversed(items) if item["id"] == source), None)
    if found is None:
        raise OperationError("this chat has no such media; onebot_media lists what it has")
    query = {"chat": found["chat"] or None, "before": found["ref"] + 1, "limit": 1}
    for entry in (await chat.query(TIMELINE, **query))["items"]:
        if entry["seq"] == found["ref"]:
            return entry.get("user", ""), as_id(entry.get("message_id"))
    return "", ""
