"""Tools that read the hub's history. The registry confines them to the run's chat."""

import re
from datetime import datetime
from functools import partial
from typing import Any

from pydantic import Field

from agent.core.chat import RECALLED_IDS
from agent.core.listening import RECALLS
from agent.core.run import Run
from agent.core.tools.toolbox import CORE, Tool
from hub.onebot.codec import Json
from hub.operations import Operation
from observe.history.masking import without_url_keys
from observe.operations.catalog import Nothing
from storage.section import Section

_NOISE = ("v", "account", "origin", "link", "path", "chat_name", "probe", "turn", "media")
_LONGEST_FRAME = 1500


class Look(Section):
    filter: str = ""
    """Typed words, shown:WORD (also names, files, 图片), user:30001 bot:NAME id:MESSAGE_ID kind:notice."""
    since: str | None = None
    """Such as 10m, 2h or 3d."""
    before: int | None = None
    """A next_before, for the page before."""
    limit: int = Field(default=20, ge=1, le=100)
    chat: str | None = None
    """Another chat, such as group:20001. Only a trusted private chat may."""


async def _view(view: str, narrowing: str, run: Run, look: Look) -> Json:
    chat = run.chat
    query = look.model_dump() | {"chat": look.chat or chat.id}
    if narrowing:
        query["filter"] = f"{narrowing} ({look.filter})" if look.filter.strip() else narrowing
    page = await chat.shared.operations.call(view, run.caller, query)
    recalled = set(chat.recalled) if query["chat"] == chat.id else await _recalled_in(run, query["chat"])
    items = [_brief(item, run) for item in page["items"] if recalled.isdisjoint(_message_ids(item))]
    hint = {"hint": page["hint"]} if "hint" in page else {}
    return {"items": items, "next_before": page["next_before"], **hint}


async def _recalled_in(run: Run, chat: str) -> set[str]:
    """From the ledger, since the agent follows only whitelisted chats."""
    query = {"chat": chat, "filter": f"kind:{','.join(RECALLS)}", "limit": RECALLED_IDS}
    notices = (await run.chat.shared.operations.call("timeline", run.caller, query))["items"]
    return {str(notice.get("message_id")) for notice in notices}


def _message_ids(item: Json) -> list[str]:
    return [str(item.get("message_id")), *re.findall(r'"message_id":\s*"?(-?\d+)', item.get("frame", ""))]


def _brief(item: Json, run: Run) -> Json:
    brief = {
        key: value
        for key, value in without_url_keys(item).items()
        if key not in _NOISE and value not in ("", None)
    }
    if "frame" in brief:
        brief["frame"] = brief["frame"][:_LONGEST_FRAME]
    return brief | {"time": _clock(item["time"], run)}


def _clock(moment: float, run: Run) -> str:
    return datetime.fromtimestamp(moment, run.chat.shared.settings.zone).strftime("%m-%d %H:%M:%S")


async def _hub_status(run: Run, nothing: Nothing) -> Json:
    account = run.chat.account
    return {
        "preset": account.config.preset,
        "upstream": account.upstream.state if account.upstream else "gone",
        "links": [
            {"bot": link.bot, "type": link.config.type, "state": link.state}
            for link in account.links.values()
        ],
        "you": {"mode": run.chat.mode, "model": run.chat.model, "permission": run.chat.permission},
    }


async def _sessions(run: Run, nothing: Nothing) -> Json:
    chats = (await run.chat.shared.operations.call("chats", run.caller, {}))["items"]
    return {"items": [_brief(chat, run) for chat in reversed(chats)]}


def _looking(group: str, name: str, summary: str, view: str = "", narrowing: str = "") -> Tool[Look]:
    return Tool(group, Operation(name, Look, Json, summary), partial(_view, view or name, narrowing))


TOOLS: list[Tool[Any]] = [
    _looking(
        CORE, "context", "Read or search earlier messages of this chat.", "timeline", "kind:message,send"
    ),
    _looking("history", "timeline", "Messages, notices and bots' actions in this chat."),
    _looking("history", "turns", "Which bot answered each message and how fast, or why none did."),
    _looking("history", "raw", "The OneBot frames of this chat."),
    _looking("history", "capture", "The actions that bots sent to this chat, with their results."),
    _looking("history", "media", "This chat's saved pictures, voice and files, with their hub-media: ids."),
    Tool(
        "history",
        Operation("hub_status", Nothing, Json, "Whether the hub's links and bots are up."),
        _hub_status,
    ),
    Tool("history", Operation("sessions", Nothing, Json, "The chats that you may read."), _sessions),
]
