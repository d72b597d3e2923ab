"""Maps the tool `onebot_memes` and the chat commands onto the operations on stickers."""

from functools import partial
from typing import Literal

from pydantic import Field

from agent.abilities.stickers.library import words_of
from agent.abilities.stickers.spec import DELETE, MAX_QUERY_CHARS, RELOAD, SAVE, STICKERS
from agent.core.run import Run
from hub.addons.context import Context
from hub.commands.command import Command, Invocation
from hub.i18n import translate
from hub.onebot.codec import Json
from hub.onebot.message import plain_text
from hub.operations import ANYONE, Operation, OperationError
from storage.encoding import well_formed
from storage.section import Section
from storage.translatable import msg

MAX_LISTED = 10


class MemesInput(Section):
    op: Literal["search", "save"] = "search"
    text: str = Field(default="", max_length=1000)
    """For search, the mood or words; for save, what it shows and when it fits."""
    source: str = ""
    """For save: a hub-media: id."""
    tags: list[str] = Field(default=[], max_length=20)


MEMES = Operation(
    "memes", MemesInput, Json, "Search your stickers, or save one that was posted here.", "changes", ANYONE
)


async def use_tool(ctx: Context, run: Run, asked: MemesInput) -> Json:
    if asked.op == "save":
        return dict(await ctx.call(SAVE, run.caller, source=asked.source, text=asked.text, tags=asked.tags))
    query = well_formed(" ".join([asked.text, *asked.tags])).strip()[:MAX_QUERY_CHARS]
    found = (await ctx.call(STICKERS, run.caller, query=query, limit=MAX_LISTED))["items"] if query else []
    note = {} if found or not query else {"note": "none matches; these are the newest"}
    found = found or (await ctx.call(STICKERS, run.caller, limit=MAX_LISTED))["items"][::-1]
    items = [{"id": one["id"], "shows": words_of(one["description"], one["tags"])} for one in found]
    return {"items": items, **note}


def commands(ctx: Context) -> list[Command]:
    listing, reloading = msg("list the newest stickers, or delete one"), msg("read the sticker folder again")
    return [
        Command("memes", ("表情包", "meme"), "[del <id>]", listing, partial(_memes, ctx)),
        Command("reload_meme", ("重载表情包",), "", reloading, partial(_reload, ctx)),
    ]


async def _memes(ctx: Context, call: Invocation) -> str:
    try:
        match plain_text(call.arguments).split():
            case []:
                return await _listing(ctx, call)
            case ["del" | "删除", key]:
                await ctx.call(DELETE, call.caller, id=key)
                return call.tr("Deleted {id}.", id=key)
    except OperationError as error:
        if error.code == "forbidden":
            return translate(error, call.language)
        if error.code in ("not_found", "invalid_input"):
            return call.tr("This chat has no such sticker.")
        raise
    usage = f"{call.prefix}memes [del <id>]"
    return call.tr("Usage: {usage}", usage=usage)


async def _listing(ctx: Context, call: Invocation) -> str:
    lines = []
    for one in reversed((await ctx.call(STICKERS, call.caller, limit=MAX_LISTED))["items"]):
        line = f"{one['id']} {words_of(one['description'], one['tags'])[:60]}"
        lines.append(call.tr("{sticker} (shared)", sticker=line) if one["shared"] else line)
    return "\n".join(lines) or call.tr("There are no stickers yet.")


async def _reload(ctx: Context, call: Invocation) -> str:
    result = await ctx.call(RELOAD, call.caller)
    return call.tr(
        "Added {added}, skipped {skipped}, and removed {removed} whose file is gone.",
        added=result["added"],
        skipped=len(result["skipped"]),
        removed=result["removed"],
    )
