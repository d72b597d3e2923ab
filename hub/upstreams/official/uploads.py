"""Turns media into the `file_info` that a message carries. Uploading posts nothing, so it may be repeated."""

import asyncio
import base64
import hashlib
import math
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from itertools import repeat

from yarl import URL

from hub.onebot.codec import Json, as_object
from hub.upstreams.official.api import Api, Target
from hub.upstreams.official.errors import TRANSFER_FAILED, OutcomeUnknownError, PlatformError
from hub.upstreams.official.media import Media
from hub.upstreams.official.values import as_count, as_objects, as_text
from storage.section import MIB

LARGEST_INLINE = 5 * MIB
"""Above this, chunks. Inline data is undocumented, but it is what most SDKs use and takes one call."""
TRANSFER_S = 120.0
RETRY_AFTER_S = (0.3, 1.0)
"""For all but chunks, whose pace the platform sets in `upload_config`."""
USUAL_RETRY_TIMEOUT_S, USUAL_RETRY_DELAY_S = 120, 1
"""What other clients take where `upload_config` is silent."""
MAX_CONCURRENCY = 8
"""Each chunk under way is a copy of about 5 MiB."""
LAST_TRY_S = 1.0
"""No try starts closer to the action's deadline, so the bot learns the cause instead of a timeout."""

_FIRST_BYTES = 10_002_432
"""What the platform's `md5_10m` covers."""
_LOCAL_HINT = "It fetches URLs itself: if only the hub can reach this one, list its host in local_hosts"


async def upload(api: Api, target: Target, media: Media, deadline: float) -> str:
    """Return the media's `file_info`, or raise PlatformError. `deadline` is on the loop's clock."""
    body: Json = {"file_type": media.file_type, "srv_send_msg": False}
    if media.name:
        body["file_name"] = media.name
    if media.url:
        body["url"] = media.url
    elif len(media.data) <= LARGEST_INLINE:
        body["file_data"] = base64.b64encode(media.data).decode()
    else:
        body["upload_id"] = await _upload_chunks(api, target, media, deadline)
    try:
        register = partial(api.call, "POST", target.path("files"), body, TRANSFER_S)
        answer = await _persistently(register, RETRY_AFTER_S, deadline)
    except PlatformError as error:
        if media.url and error.has(TRANSFER_FAILED):
            raise PlatformError(f"{error}. {_LOCAL_HINT}") from None
        raise
    if file_info := as_text(answer.get("file_info")):
        return file_info
    raise PlatformError("the platform gave no file_info")


async def _upload_chunks(api: Api, target: Target, media: Media, deadline: float) -> str:
    """Send the file in chunks, as many at once and as patiently as the platform asks. Return its id."""
    described = {"file_type": media.file_type, "file_name": media.name, "file_size": str(len(media.data))}
    described |= await asyncio.to_thread(_digests, media.data)
    prepare = partial(api.call, "POST", target.path("upload_prepare"), described)
    plan = await _persistently(prepare, RETRY_AFTER_S, deadline)
    upload_id, block = as_text(plan.get("upload_id")), as_count(plan.get("block_size"))
    # In order of index, which starts at 0 or at 1.
    parts = sorted(as_objects(plan.get("parts")), key=lambda part: as_count(part.get("index")))
    if not upload_id or block * len(parts) < len(media.data):
        raise PlatformError("the platform's plan for the upload does not cover the file")
    config = as_object(plan.get("upload_config"))
    timeout_s = as_count(config.get("retry_timeout")) or USUAL_RETRY_TIMEOUT_S
    delay_s = as_count(config.get("retry_delay")) or USUAL_RETRY_DELAY_S
    waiting = enumerate(parts)

    async def patiently(attempt: Callable[[], Awaitable[Json]]) -> None:
        await _persistently(attempt, repeat(delay_s), deadline, timeout_s)

    async def send_chunks() -> None:
        for position, part in waiting:
            chunk = media.data[position * block : (position + 1) * block]
            await patiently(partial(_put, api, as_text(part.get("presigned_url")), chunk))
            done = {
                "upload_id": upload_id,
                "part_index": as_count(part.get("index")),
                "block_size": str(len(chunk)),
                "md5": (await asyncio.to_thread(hashlib.md5, chunk, usedforsecurity=False)).hexdigest(),
            }
            await patiently(partial(api.call, "POST", target.path("upload_part_finish"), done))

    try:
        async with asyncio.TaskGroup() as senders:
            for _ in range(min(as_count(config.get("concurrency")) or 1, MAX_CONCURRENCY)):
                senders.create_task(send_chunks())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return upload_id


async def _put(api: Api, url: str, chunk: bytes) -> Json:
    """Upload one chunk, without the bot's token: the URL is a storage service's, and has its own key."""
    try:
        address = URL(url, encoded=True)
        is_usable = address.scheme in ("https", api.base.scheme) and bool(address.host and address.port)
    except ValueError:
        is_usable = False
    if not is_usable:
        raise PlatformError("the platform gave no usable URL for a chunk")
    status, answer = await api.http.exchange("PUT", address, chunk, timeout_s=TRANSFER_S)
    if status >= 300:
        failure = OutcomeUnknownError if status >= 500 else PlatformError
        raise failure(f"the platform's storage answered a chunk with HTTP {status}")
    return answer


async def _persistently(
    attempt: Callable[[], Awaitable[Json]],
    delays_s: Iterable[float],
    deadline: float,
    timeout_s: float = math.inf,
) -> Json:
    """Repeat `attempt` after each delay while its failure may pass, within `timeout_s` and the deadline."""
    clock = asyncio.get_running_loop().time
    last_start = min(clock() + timeout_s, deadline - LAST_TRY_S)
    for delay_s in delays_s:
        try:
            return await attempt()
        except PlatformError as error:
            may_pass = isinstance(error, OutcomeUnknownError) or error.has(TRANSFER_FAILED)
            if not may_pass or clock() + delay_s > last_start:
                raise
        await asyncio.sleep(delay_s)
    return await attempt()


def _digests(data: bytes) -> Json:
    return {
        "md5": hashlib.md5(data, usedforsecurity=False).hexdigest(),
        "sha1": hashlib.sha1(data, usedforsecurity=False).hexdigest(),
        "md5_10m": hashlib.md5(data[:_FIRST_BYTES], usedforsecurity=False).hexdigest(),
    }
