"""Tools that read the hub's history. The registry confines them to the run's chat."""

import re
from datetime import datetime
from functools import partial
from typing import Any

from pydantic import Field

from agent.core.chat import MAX_RECALLED
from agent.core.run import Run
from agent.core.tools.toolbox import CORE, Tool, open_tool
from hub.inputs import Nothing
from hub.onebot.codec import Json
from hub.onebot.events import RECALLS
from hub.operations import Operation
from observe.history.masking import without_url_keys
from observe.operations.catalog import CAPTURE, CHATS, MEDIA, RAW, TIMELINE, TURNS
from observe.operations.results import Page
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


async def _view(view: Operation[Any, Page[Any]], narrowing: str, run: Run, look: Look) -> Json:
    chat = run.chat
    query = look.model_dump() | {"chat": look.chat or chat.id}
    if narrowing:
        query["filter"] = f"{narrowing} ({look.filter})" if look.filter.strip() else narrowing
    page = await chat.query(view, run.caller, **query)
    recalled = set(chat.recalled) if query["chat"] == chat.id else await _recalled_in(run, query["chat"])
    items = [_brief(item, run) for item in page["items"] if recalled.isdisjoint(_message_ids(item))]
    hint = {"hint": page["hint"]} if "hint" in page else {}
    return {"items": items, "next_before": page["next_before"], **hint}


async def _recalled_in(run: Run, chat: str) -> set[str]:
    """Return another chat's recalled ids from the ledger, since the agent follows only whitelisted chats."""
    query = {"chat": chat, "filter": f"kind:{','.join(RECALLS)}", "limit": MAX_RECALLED}
    notices = (await run.chat.query(TIMELINE, run.caller, **query))["items"]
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
    return brief | {"time": f"{datetime.fromtimestamp(item['time'], run.chat.zone):%m-%d %H:%M:%S}"}


async def _hub_status(run: Run, nothing: Nothing) -> Json:
    chat, account = run.chat, run.chat.account
    return {
        "preset": chat.preset,
        "upstream": account.state,
        "links": [{"bot": link.bot, "type": link.type, "state": link.state} for link in account.links],
        "you": {"mode": chat.mode, "model": chat.model, "permission": chat.permission},
    }


async def _sessions(run: Run, nothing: Nothing) -> Json:
    chats = (await run.chat.query(CHATS, run.caller))["items"]
    return {"items": [_brief(dict(chat), run) for chat in reversed(chats)]}


def _history(view: Operation[Any, Page[Any]], summary: str) -> Tool[Look, Json]:
    operation = Operation(view.name, Look, Json, summary, access=view.access)
    return Tool("history", operation, partial(_view, view, ""))


def tools() -> list[Tool[Any, Any]]:
    messages = partial(_view, TIMELINE, "kind:message,send")
    return [
        open_tool(CORE, "context", Look, "Read or search earlier messages of this chat.", messages),
        _history(TIMELINE, "Messages, notices and bots' actions in this chat."),
        _history(TURNS, "Which bot answered each message and how fast, or why none did."),
        _history(RAW, "The OneBot frames of this chat."),
        _history(CAPTURE, "The actions that bots sent to this chat, with their results."),
        _history(MEDIA, "This chat's saved pictures, voice and files, with their hub-media: ids."),
        open_tool("history", "hub_status", Nothing, "Whether the hub's links and bots are up.", _hub_status),
        open_tool("history", "sessions", Nothing, "The chats that you may read.", _sessions),
    ]
