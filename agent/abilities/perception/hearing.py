"""Turns a voice message into text, or says why not."""

import asyncio
import contextlib
import time

from agent.abilities.perception import upstream
from agent.abilities.perception.cache import TextCache
from agent.abilities.perception.spec import PerceptionTables
from agent.core.chat_line import ChatLine, Detail
from agent.core.run import Run
from agent.media.calls import service_call
from agent.media.service import Service
from agent.providers.billing import billed
from agent.providers.types import Usage
from hub.file_types import sound_type
from hub.onebot.ids import wire_id
from hub.onebot.message import Segment, value_text
from hub.operations import OperationError

MAX_PER_RUN = 6
MAX_CHARS = 1500
ESTIMATED_TOKENS = 200
"""Charged where the service counts seconds, or nothing."""

_OWN_TRANSCRIPTIONS = ("fetch_ptt_text", "voice_msg_to_text")
"""The actions by which NapCat and LLOneBot transcribe."""


async def hear(
    run: Run, tables: PerceptionTables, cache: TextCache, item: Segment, line: ChatLine, user: str, place: str
) -> Detail:
    """Return the words of a voice message, or why they cannot be heard."""

    async def transcribe() -> str:
        text = await _by_implementation(run, line.message_id, tables.hearing.deadline_s)
        return (text or await _by_model(run, tables, item))[:MAX_CHARS]

    name = f"{place} voice".strip()
    run.counts["voice messages"] += 1
    try:
        if run.counts["voice messages"] > MAX_PER_RUN:
            raise OperationError("there are too many at once")
        given = value_text(item["data"].get("text")).strip()  # by the official platform
        # With its number in the ledger, because message ids are used again.
        text = given or await cache.get_or_fetch(f"{line.seq}/{line.message_id}", "hearing", user, transcribe)
        if not text:
            raise OperationError("no words were made out")
    except OperationError as error:
        return Detail(f"{name} that you cannot hear", str(error))
    return Detail(f"{name}, transcribed", text[:MAX_CHARS])


async def _by_implementation(run: Run, message_id: str, deadline_s: float) -> str:
    deadline = time.monotonic() + deadline_s
    for action in _OWN_TRANSCRIPTIONS:
        if (seconds := deadline - time.monotonic()) > 0:
            text = (await upstream.ask(run, action, {"message_id": wire_id(message_id)}, seconds)).get("text")
            if isinstance(text, str) and text.strip():
                return text.strip()
    return ""


async def _by_model(run: Run, tables: PerceptionTables, item: Segment) -> str:
    config = tables.hearing
    if not config.model:
        raise OperationError("the implementation gave no transcription")
    service, sound = Service.of(config.model, tables.providers), await _sound(run, tables, item)
    estimated = Usage(input=ESTIMATED_TOKENS, cost=config.price, estimated=True)
    async with service_call(run, "transcription", config.model, config.deadline_s, estimated) as bill:
        answer = await service.post(
            "/audio/transcriptions",
            data={"model": config.model.partition("/")[2], "response_format": "json"},
            files={"file": (f"voice.{sound_type(sound)}", sound)},
        )
        document = await answer.document()
        if not isinstance(text := document.get("text"), str):
            raise answer.failure()
        if not (reported := billed(document, 0, None)).estimated:
            bill.usage = reported + Usage(cost=config.price)
    return text.strip()


async def _sound(run: Run, tables: PerceptionTables, item: Segment) -> bytes:
    """Return the sound in a common format. No service takes QQ's SILK, so the implementation converts it."""
    deadline_s = tables.hearing.deadline_s
    params = {"file": item["data"].get("file"), "out_format": "mp3"}
    for data in (await upstream.ask(run, "get_record", params, deadline_s), item["data"]):
        with contextlib.suppress(OperationError, TimeoutError):
            async with asyncio.timeout(deadline_s):
                if sound_type(sound := await upstream.download(data, tables.media.trusted_hosts)):
                    return sound
    raise OperationError("the implementation gave neither its text nor its sound in a common format")
