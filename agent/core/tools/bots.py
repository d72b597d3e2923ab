"""Tools that make the other bots' plugins the agent's own."""

import asyncio
from typing import Any

from agent.core.run import Run
from agent.core.tools.toolbox import Tool
from agent.reply.parts import Outgoing
from agent.reply.sending import send_all
from hub.onebot.classes import MESSAGE_SENDS, POSTS
from hub.onebot.codec import Json
from hub.onebot.ids import as_id
from hub.onebot.message import Segment, escape, segment
from hub.onebot.requests import parse_request
from hub.operations import OPERATOR, Operation, OperationError, Rank
from hub.relay.madeup import is_made_up
from observe.ledgers.raw import frame_of
from observe.operations.catalog import Nothing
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
    """The model chooses the words only. Who says them, and where, is decided here."""
    chat, asker = run.chat, run.asker if run.is_addressed else None
    who: Json = {"user": asker.user, "nickname": asker.name[:60], "role": asker.role} if asker else {}
    # In a private chat the speaker is the chat, so without an asker it has to be a made-up one.
    place = chat.id if chat.is_group or asker else "private"
    words = {"text": escape(command.text), "mention": command.mention, "bot": command.bot}
    return words | who | {"chat": place, "upstream": chat.account.name}


async def _reachable_bots(run: Run, probe: Json) -> tuple[list[str], Json]:
    prediction = await run.chat.shared.operations.call("probe", OPERATOR, probe | {"predict": True})
    return list(dict.fromkeys(link["bot"] for link in prediction["links"] if link["reaches"])), prediction


async def _predict(run: Run, command: CommandInput) -> Json:
    bots, prediction = await _reachable_bots(run, _probe_for(run, command))
    keys = (
        "bot",
        "command",
        "source",
        *["evidence"] * (run.rank == Rank.SUPERUSER and not run.chat.is_group),
    )
    return {
        "reaches": bots,
        "would_answer": [{key: answer[key] for key in keys} for answer in prediction["answers"]],
    }


async def _invoke(run: Run, asked: InvokeInput) -> Json:
    probe = _probe_for(run, asked)
    # A probe goes round filters and `/bot off`, which a member must not be able to do through the agent.
    bots, prediction = await _reachable_bots(run, probe)
    if not bots:
        raise OperationError("no bot would get this message in this chat")
    likely = [bot for bot in bots if any(answer["bot"] == bot for answer in prediction["answers"])]
    probe["isolation"] = without_posting(prediction["isolation"])
    answers, here, as_stand_in = [], [], run.asker is None
    posted: list[Json] = []
    for bot in likely or bots:
        result = await run.chat.shared.operations.call("probe", OPERATOR, probe | {"bot": bot})
        as_stand_in |= result["user"] != probe.get("user")
        for response in result["responses"]:
            is_here = response["chat"] == result["chat"] and response["action"] in POSTS
            what = (
                {"text": response["text"][:2000]}
                if is_here
                else {"action": response["action"], "done": False}
            )
            answers.append({"bot": bot, **what})
            if is_here and response["action"] in MESSAGE_SENDS and response["status"] == "captured":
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
            Outgoing(await _segments(run, seq, asked.text)) for seq in here[: run.chat.config.reply_max_text]
        ]
        outcome["passed_on"] = await send_all(run, [message for message in messages if message.segments])
    return outcome


def _post(row: Json, chat: str) -> Json:
    """Describe a write that reached QQ. Where it went and what it said stay hidden unless that is here."""
    where = (
        {"chat": "this chat", "text": row["text"][:2000]} if row["chat"] == chat else {"chat": "elsewhere"}
    )
    return {"bot": row["bot"], "action": row["action"], "status": row["status"], **where}


async def _segments(run: Run, seq: int, command: str) -> list[Segment]:
    """From the raw ledger, the only place that keeps a picture whole."""
    shared = run.chat.shared
    page = await shared.operations.call(
        "raw", OPERATOR, {"filter": f"seq:{seq}", "before": seq + 1, "limit": 1}
    )
    if not page["items"]:
        raise OperationError("the answer was not recorded, so it cannot be passed on")
    request = parse_request(await asyncio.to_thread(frame_of, page["items"][0], shared.folder.media))
    segments = []
    for item in request.segments:
        user = as_id(item["data"].get("qq"))
        if item["type"] == "at" and (is_made_up(user) or user == "all"):
            segments += [segment("at", qq=run.asker.user)] if run.asker and user != "all" else []
        elif item["type"] in _PASSED_ON and not _echoes_a_source(item, command):
            segments.append(item)
    return segments


def _echoes_a_source(item: Segment, command: str) -> bool:
    """A plugin that echoes its argument as a picture would let the model name a file of the host."""
    source = str(item["data"].get("file", "")).removeprefix("file://")
    return bool(source) and source in command


async def _capabilities(run: Run, nothing: Nothing) -> Json:
    """Without examples, which are other chats' messages."""
    chat = run.chat
    bots = {
        link.bot
        for link in chat.account.links.values()
        if not link.filter or link.filter.admits_chat(chat.id)
    }
    items = (await chat.shared.operations.call("capabilities", OPERATOR, {}))["items"]
    live = [item for item in items if item["bot"] in bots and item["state"] in ("active", "confirmed")]
    return {"items": [{key: item[key] for key in ("bot", "command", "description")} for item in live]}


TOOLS: list[Tool[Any]] = [
    Tool(
        "bots",
        Operation("capabilities", Nothing, Json, "The commands that the other bots are known to answer."),
        _capabilities,
    ),
    Tool(
        "bots",
        Operation("relay_probe", CommandInput, Json, "Which bot would answer a message. Sends nothing."),
        _predict,
    ),
    Tool(
        "bots",
        Operation(
            "invoke",
            InvokeInput,
            Json,
            "Run a bot's command for the person who asked, and get its answer.",
            "probes",
        ),
        _invoke,
    ),
]
