"""Says what the outgoing rules would do to a probe's answers, which are held before they reach those."""

import contextlib
from collections.abc import Awaitable, Callable

from hub.onebot.message import to_cq
from hub.onebot.requests import Request
from hub.operations import OperationError
from hub.rules.outgoing.spec import OUTGOING_TRY, PostFate
from probes.catalog import ProbeResponse
from storage.background import one_per_pass
from storage.translatable import join, msg


async def outgoing_remarks(
    run: Callable[..., Awaitable[PostFate]], upstream: str, responses: list[ProbeResponse]
) -> list[str]:
    """Return a remark for each way in which the held messages would be blocked or rewritten."""
    remarks = []
    async for one in one_per_pass(responses):
        segments = Request(one["action"], one["params"], {}).segments
        if one["status"] != "captured" or not segments:
            continue
        with contextlib.suppress(OperationError):  # too long to try, or a reload has removed the bot
            post = {"text": to_cq(segments), "bot": one["bot"], "chat": one["chat"], "upstream": upstream}
            tried = await run(OUTGOING_TRY, **post)
            about = {"bot": one["bot"], "why": join("; ", tried["reasons"])}
            if tried["fate"] == "blocked":
                remarks.append(msg("A real answer like that of {bot} would be blocked: {why}", **about))
            elif tried["fate"] == "rewritten":
                remarks.append(msg("A real answer like that of {bot} would be rewritten: {why}", **about))
    return list(dict.fromkeys(remarks))
