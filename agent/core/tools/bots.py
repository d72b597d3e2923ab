"""Tools with which the agent lists and runs the other bots' commands."""

import asyncio
from functools import partial
from typing import Any

from agent.core.reply.parts import Outgoing
from agent.core.reply.sending import send_all
from agent.core.run import Run
from agent.core.tools.toolbox import Tool, open_tool
from hub.addons.context import Context
from hub.inputs import Nothing
from hub.madeup import is_made_up
from hub.onebot.classes import MESSAGE_SENDS, POSTS
from hub.onebot.codec import Json
from hub.onebot.ids import as_id
from hub.onebot.message import Segment, escape, segment
from hub.onebot.requests import parse_request
from hub.operations import OPERATOR, OperationError, Rank
from observe.ledgers.raw import frame_of
from observe.operations.catalog import RAW
from probes.catalog import CAPABILITIES, PROBE, ProbeResponse, ProbeResult
from probes.config import without_posting
from storage.section import Section

_PASSED_ON = ("text", "at", "face", "image", "record", "video")


class CommandInput(Section):
    text: str
    """The command as a member would type it, such as /roll 2d6."""
    bot: str | None = None
    mention: bool = False
    """For commands that need a mention."""


class InvokeInput(CommandInput):
    pass_on: bool = False
    """Post the bot's answer here as it is, pictures included."""


def _probe_for(run: Run, command: CommandInput) -> Json:
    """Return a probe's input. The model chooses only the words, never who says them or where."""
    chat, asker = run.chat, run.asker if run.is_addressed else None
    who: Json = {"user": asker.user, "nickname": asker.name[:60], "role": asker.role} if asker else {}
    # In a private chat the speaker is the chat, so without an asker it has to be a made-up one.
    place = chat.id if chat.is_group or asker else "private"
    words = {"text": escape(command.text), "mention": command.mention, "bot": command.bot}
    return words | who | {"chat": place, "upstream": chat.upstream}


async def _reachable_bots(ctx: Context, probe: Json) -> tuple[list[str], ProbeResult]:
    prediction = await ctx.call(PROBE, OPERATOR, **probe, predict=True)
    return list(dict.fromkeys(link["bot"] for link in prediction["links"] if link["reaches"])), prediction


async def _predict(ctx: Context, run: Run, command: CommandInput) -> Json:
    bots, prediction = await _reachable_bots(ctx, _probe_for(run, command))
    shows_evidence = run.rank == Rank.SUPERUSER and not run.chat.is_group
    answers = [
        {"bot": one["bot"], "command": one["command"], "source": one["source"]}
        | ({"evidence": one["evidence"]} if shows_evidence else {})
        for one in prediction["answers"]
    ]
    return {"reaches": bots, "would_answer": answers}


async def _invoke(ctx: Context, run: Run, asked: InvokeInput) -> Json:
    probe = _probe_for(run, asked)
    # A probe goes round filters and `/bot off`, which a member must not be able to do through the agent.
    bots, prediction = await _reachable_bots(ctx, probe)
    if not bots:
        raise OperationError("no bot would get this message in this chat")
    likely = [bot for bot in bots if any(answer["bot"] == bot for answer in prediction["answers"])]
    probe["isolation"] = without_posting(prediction["isolation"])
    answers, here, as_stand_in = [], [], run.asker is None
    posted: list[Json] = []
    for bot in likely or bots:
        result = await ctx.call(PROBE, OPERATOR, **probe | {"bot": bot})
        as_stand_in |= result["user"] != probe.get("user")
        for response in result["responses"]:
            if response["chat"] != result["chat"] or response["action"] not in POSTS:
                answers.append({"bot": bot, "action": response["action"], "done": False})
                continue
            answers.append({"bot": bot, "text": response["text"][:2000]})
            if response["action"] in MESSAGE_SENDS and response["status"] == "captured":
                here.append(response["seq"])
        posted += [_post(row, run.chat.id) for row in result["posted"]]
        if answers or any("text" in post and post["bot"] == bot for post in posted):
            break
    outcome: Json = {
        "answers": answers,
        "ran_as": "a stand-in member" if as_stand_in else "the asker",
        "isolation": result["isolation"],
    }
    if posted:
        outcome["posted"] = posted
        outcome["note"] = "What is under `posted` went to QQ, because of this command or of a real message."
    if asked.pass_on and here:
        messages = [
            Outgoing(await _segments(ctx, run, seq, asked.text))
            for seq in here[: run.chat.config.reply_max_text]
        ]
        outcome["passed_on"] = await send_all(run, [message for message in messages if message.segments], {})
    return outcome


def _post(row: ProbeResponse, chat: str) -> Json:
    """Describe a write that reached QQ. Where it went and what it said stay hidden unless that is here."""
    post = {"bot": row["bot"], "action": row["action"], "status": row["status"], "chat": "elsewhere"}
    return post | {"chat": "this chat", "text": row["text"][:2000]} if row["chat"] == chat else post


async def _segments(ctx: Context, run: Run, seq: int, command: str) -> list[Segment]:
    """Return what may be passed on of a bot's answer. Only the raw ledger keeps a picture whole."""
    page = await ctx.call(RAW, OPERATOR, filter=f"seq:{seq}", before=seq + 1, limit=1)
    if not page["items"]:
        raise OperationError("the answer was not recorded, so it cannot be passed on")
    request = parse_request(await asyncio.to_thread(frame_of, dict(page["items"][0]), ctx.folder.media))
    segments = []
    for item in request.segments:
        user = as_id(item["data"].get("qq"))
        if item["type"] == "at" and (is_made_up(user) or user == "all"):
            segments += [segment("at", qq=run.asker.user)] if run.asker and user != "all" else []
        elif item["type"] in _PASSED_ON and not _echoes_a_source(item, command):
            segments.append(item)
    return segments


def _echoes_a_source(item: Segment, command: str) -> bool:
    """Return whether a segment's file came from the command, which would let the model name a host file."""
    source = str(item["data"].get("file", "")).removeprefix("file://")
    return bool(source) and source in command


async def _capabilities(ctx: Context, run: Run, nothing: Nothing) -> Json:
    """List the commands of this chat's bots, without the examples, which are other chats' messages."""
    bots = await ctx.bots_in(run.chat.upstream, run.chat.id)
    items = (await ctx.call(CAPABILITIES, OPERATOR))["items"]
    live = [item for item in items if item["bot"] in bots and item["state"] in ("active", "confirmed")]
    return {
        "items": [
            {"bot": one["bot"], "command": one["command"], "description": one["description"]} for one in live
        ]
    }


def tools(ctx: Context) -> list[Tool[Any, Any]]:
    bots = partial(open_tool, "bots")
    listing = "The commands that the other bots are known to answer."
    predicting = "Which bot would answer a message. Sends nothing."
    invoking = "Run a bot's command for the person who asked, and get its answer."
    return [
        bots("capabilities", Nothing, listing, partial(_capabilities, ctx)),
        bots("relay_probe", CommandInput, predicting, partial(_predict, ctx)),
        bots("invoke", InvokeInput, invoking, partial(_invoke, ctx), "probes"),
    ]
