"""Records a paid call on disk before it is made, and settles it however it ends."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass

from agent.core.chat import Chat
from agent.core.run import Run
from agent.core.run_record import ModelCall
from agent.core.transcript import TOKENS_PER_PICTURE
from agent.providers.types import ModelError, Usage

_BYTES_PER_TOKEN = 3  # a Chinese character


@dataclass
class Bill:
    """What will be charged. The block corrects it once it knows better."""

    service: str
    usage: Usage
    problem: str = ""


@contextlib.asynccontextmanager
async def paying(chat: Chat, run: Run | None, purpose: str, bill: Bill) -> AsyncIterator[Bill]:
    """Charge the chat for the call in the block, and show the call in `run`.

    `bill` starts as an estimate. That stands if the call is cancelled or the hub is killed, since the
    service may well finish it.
    """
    quotas = chat.quotas
    call = quotas.open_call(chat.key, chat.now().date(), bill.usage, purpose)
    try:
        await quotas.saved()
    except asyncio.CancelledError:
        quotas.settle(call, None)
        raise
    started = time.monotonic()
    try:
        yield bill
    except ModelError as error:
        bill.usage, bill.problem = error.usage, f"{error.kind}: {error}"
        raise
    except asyncio.CancelledError:
        bill.problem = "cancelled"
        raise
    finally:
        usage, took_ms = bill.usage, round((time.monotonic() - started) * 1000)
        quotas.settle(call, usage)
        if run:
            run.record.calls.append(
                ModelCall(
                    purpose=purpose,
                    model=bill.service,
                    took_ms=took_ms,
                    input=usage.input,
                    cached=usage.cached,
                    output=usage.output,
                    cost=usage.cost,
                    error=bill.problem,
                )
            )
    await quotas.saved()  # before its answer is acted on


def estimate(chat: Chat, model: str, text_bytes: int, pictures: int = 0) -> Usage:
    """Return what a request of this size costs at `provider/model`, without an answer."""
    provider, _, name = model.partition("/")
    config = chat.providers.get(provider)
    tokens = text_bytes // _BYTES_PER_TOKEN + 1 + pictures * TOKENS_PER_PICTURE
    price = config.prices.get(name) if config else None
    return Usage(tokens, cost=tokens * price.input / 1e6 if price else 0, estimated=True)
