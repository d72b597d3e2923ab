"""Posts a reply in the run's own chat, and reports what became of each message."""

import asyncio
import base64
import hashlib
import re
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from agent.core.reply import media
from agent.core.reply.parts import Outgoing, Part, ReplyInput, cut
from agent.core.run import Run
from hub.onebot.codec import Json, dumps
from hub.onebot.ids import as_id, chat_params
from hub.onebot.message import Segment, mentioned, segment, text_segment
from hub.onebot.reading import read_segments
from hub.operations import ANYONE, Operation, OperationError, Rank
from observe.operations.catalog import TIMELINE
from observe.operations.results import TimelineItem
from storage.encoding import display_json

MAX_REPLIES = 3
"""The limit for each message that addresses the agent, and for a run without such a message."""
RETRIES = 2
"""How often in one run the model may try again after a reply has failed."""
_FAILED = "failed replies"

REPLY = Operation(
    "reply", ReplyInput, Json, "Say something in this chat. The only way to be heard.", "changes", ANYONE
)

PartMaker = Callable[[Run, Part], Awaitable[Segment]]
"""Makes a part of a reply for an ability. It raises OperationError with what the model is told."""
Makers = Mapping[str, PartMaker]


async def reply(run: Run, asked: ReplyInput, makers: Makers) -> Json:
    """Check and post what the model asks to say. Raises OperationError if none of it is sent."""
    config = run.chat.config
    messages = cut(asked, config.reply_max_text, config.reply_max_images)
    if not messages:
        raise OperationError("nothing was sent: there was nothing to say in it")
    if run.rank < Rank.ADMIN and any("all" in mentioned(message.segments) for message in messages):
        raise OperationError("nothing was sent: only a group admin may have you mention everyone")
    if asked.quoted_id:
        await require_own_message(run, asked.quoted_id)
    return await send_all(run, messages, makers, asked.quoted_id)


async def send_all(run: Run, messages: list[Outgoing], makers: Makers, quote: str = "") -> Json:
    """Post the messages of one reply in order, up to the first that does not go through."""
    chat, results = run.chat, list[Json]()
    if run.replies >= MAX_REPLIES * max(sum(bool(line.address) for line in run.batch), 1):
        raise OperationError("nothing was sent: you have replied often enough in this run. End now")
    if run.counts[_FAILED] > RETRIES:
        raise OperationError("nothing was sent: sending has failed too often. End now")
    run.replies += 1
    if run.errand and run.errand.mention and not any(message.segments for message in messages):
        messages = [*messages, Outgoing([segment("at", qq=run.errand.mention)])]
    earlier = set(run.delivered)
    has_failed = False
    for message in messages:
        if message.left_out or has_failed:
            reason = message.left_out or "the one before did not go through"
            results.append({"status": "not sent", "reason": reason})
            continue
        if any(result["status"] == "sent" for result in results):
            await asyncio.sleep(chat.config.reply_gap_ms / 1000)
        results.append(result := await _send(run, message, makers, quote, earlier))
        has_failed = result["status"] in ("failed", "unknown", "partly sent")
        quote = "" if result["status"] == "sent" and message.segments else quote
    if all(result["status"] != "failed" for result in results):
        return {"messages": results}
    run.counts[_FAILED] += 1
    if run.counts[_FAILED] > RETRIES:
        return {"messages": results, "note": "Do not retry"}
    return {"messages": results, "note": "You may try what failed once more, changed if need be"}


async def require_own_message(run: Run, message_id: str) -> None:
    """Raise OperationError unless the message is of this chat. That holds for a trusted chat too."""
    if message_id in run.chat.recalled:
        raise OperationError(f"#{message_id} has been recalled")
    if all(line.message_id != message_id for line in run.batch):
        await own_message(run, message_id)


async def own_message(run: Run, message_id: str) -> TimelineItem:
    """Return the timeline's entry for a message of this chat. Raises OperationError."""
    query = {"chat": run.chat.id, "filter": f"id:{message_id} kind:message,send", "limit": 1}
    is_id = re.fullmatch(r"-?[0-9]{1,20}", message_id)
    found = is_id and (await run.chat.query(TIMELINE, **query))["items"]
    if not found:
        raise OperationError(f"#{message_id[:30]} is no message of this chat")
    return found[0]


async def deliver(run: Run, message: Outgoing) -> Json:
    """Post a message that the model ordered earlier. It counts as no reply, and its run may have ended."""
    return await _send(run, message, {}, "", set(run.delivered))


def with_mention(segments: list[Segment], user: str) -> list[Segment]:
    """Return the message with a mention of `user` in front, unless it has one or `user` is empty."""
    if not user or user in mentioned(segments):
        return segments
    return [segment("at", qq=user), text_segment(" "), *segments]


async def _send(run: Run, message: Outgoing, makers: Makers, quote: str, earlier: set[str]) -> Json:
    chat, errand = run.chat, run.errand
    content = message.attachment.model_dump() if message.attachment else message.segments
    identity = hashlib.sha256(dumps(content)).hexdigest()
    for_asker = f"{identity}/{run.asked_last}"
    if identity in earlier or for_asker in earlier:
        return {"status": "not sent", "reason": "you already sent this in this run"}
    if errand and message.segments:
        message = Outgoing(with_mention(message.segments, errand.mention))
    shown = _shown(message)
    try:
        name, params = await _action(run, message, makers, quote)
        send = partial(run.send, name, params)
        status, answer = await (errand.send(send) if errand else send())
    except OperationError as error:
        return {"status": "not sent", "what": shown[:60], "reason": str(error)}
    if status in ("failed", "refused"):
        reason = answer.reason or f"retcode {answer.retcode}"
        return {"status": "failed", "what": shown[:60], "reason": reason}
    run.delivered.add(identity if status == "unknown" else for_asker)
    run.record.said.append(shown)
    message_id = as_id(answer.message_id)
    chat.remember_own(message_id)
    if errand and message.segments:
        errand.mention = ""
    # The official upstream may have to split a message, and then names the parts that arrived.
    is_partial = status == "unknown" and bool(message_id)
    remark = " (only its beginning arrived)" if is_partial else ""
    run.transcript.remember([f"[you]: {display_json(shown)}{remark}"])
    if is_partial:
        reason = f"{answer.reason}. Its beginning is in the chat: do not send that again"
        return {"status": "partly sent", "what": shown[:60], "id": message_id, "reason": reason}
    if status == "unknown":
        reason = "no confirmation came. It may have arrived: do not resend"
        return {"status": "unknown", "what": shown[:60], "reason": reason}
    return {"status": "sent", "what": shown[:60], "id": message_id}


async def _action(run: Run, message: Outgoing, makers: Makers, quote: str) -> tuple[str, Json]:
    """Return the action that posts a message. It always uses segments, in which a CQ code is only text."""
    target = chat_params(run.chat.id)
    kind, part = target.pop("message_type"), message.attachment
    if part is None:
        quoting: list[Segment] = [segment("reply", id=quote)] if quote else []
        return f"send_{kind}_msg", target | {"message": quoting + message.segments}
    if part.type == "forward":
        if (message_id := part.id.lstrip("#")) not in run.chat.lent:
            await require_own_message(run, message_id)
        return f"send_{kind}_forward_msg", target | {"messages": [segment("node", id=message_id)]}
    if part.type in ("tts", "sticker"):
        if (make := makers.get(part.type)) is None:
            raise OperationError(f"{part.type} is not set up here. Use text")
        return f"send_{kind}_msg", target | {"message": [await make(run, part)]}
    content = await inline((await media.load(run.chat, part.source))[0])
    if part.type == "file":
        name = re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", part.text).strip(". ")[:100] or "file"
        return f"upload_{kind}_file", target | {"file": content, "name": name}
    return f"send_{kind}_msg", target | {"message": [segment(part.type, file=content)]}


async def inline(content: bytes) -> str:
    """Return a file as the `base64://` URL that a segment takes."""
    return await asyncio.to_thread(lambda: f"base64://{base64.b64encode(content).decode()}")


def _shown(message: Outgoing) -> str:
    if (part := message.attachment) is None:
        return read_segments(message.segments)
    detail = {"tts": part.text, "sticker": part.id}.get(part.type, "")
    return f"[{part.type}] {detail}".strip()
