"""The commands that look after the agent's memory, and find earlier messages."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from agent.abilities.memory import spec
from agent.abilities.memory.spec import MemoryDetail, MemoryItem, MemoryPage
from agent.abilities.recall.spec import RECALL, Recalled
from hub.i18n import tr
from hub.onebot.codec import Json
from onebot_hub.cli.calls import CliCall, write_new
from onebot_hub.cli.operations import command_for
from onebot_hub.cli.tables import Row, aside, clock, console, line, more_hint, section, table, yes_or_no
from onebot_hub.loading import WHEREABOUTS, data_folder, load
from onebot_hub.terms import term
from storage.encoding import encode_lines
from storage.folder import DataFolder
from storage.translatable import msg

EXPORT_PAGE = 5000


async def _list_or_export(
    call: CliCall[MemoryPage],
    export: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=msg("Write all that match to this new file, as JSON lines.")),
    ] = None,
) -> None:
    if export is None:
        call.show(await call.result())
        return
    items: list[MemoryItem] = []
    arguments = {"limit": EXPORT_PAGE} | call.arguments
    async with call.hub.client() as client:
        while True:
            page = await client.run(call.operation, **arguments)
            items = page["items"] + items
            if not page["next_before"]:
                break
            arguments["before"] = page["next_before"]
    write_new(export, encode_lines(items))
    aside(tr("Wrote {count} items to {path}", count=len(items), path=export))


def _show_page(page: MemoryPage) -> None:
    _show_items(*page["items"])
    if not page["items"]:
        line(tr("Nothing matches."), "dim")
    if page["next_before"]:
        line(more_hint(page["next_before"]), "dim")


def _show_items(*items: MemoryItem) -> None:
    rows = []
    for one in items:
        time, text = clock(one["updated"]), one["text"][:200]
        rows.append((one["id"], time, one["chat"], one["kind"], one["subject"], text, _marks(one)))
    table(msg("id|time|chat|kind|about|text|marks"), rows)


def _marks(item: MemoryItem) -> str:
    marks = [tr("sensitive") if item["sensitive"] else "", tr("shareable") if item["shareable"] else ""]
    expiry = tr("until {time}", time=clock(item["expires"])) if item["expires"] else ""
    return " ".join(filter(None, [*marks, *item["tags"], expiry]))


def _show_detail(item: MemoryDetail) -> None:
    _show_items(item)
    if item["kind"] == "topic":
        section(tr("whole"), item["text"])
    console.print()
    verdicts = [(one["chat"], yes_or_no(one["visible"]), one["why"]) for one in item["chats"]]
    table(msg("chat|sees it|because"), verdicts)
    sources = [
        tr("#{message_id} by {user}", message_id=source["message_id"], user=source["user"])
        for source in item["sources"]
    ]
    section(tr("source messages"), ", ".join(sources) or tr("none"))
    for old in reversed(item["earlier"]):
        written = tr("{time}, by the {author}", time=clock(old["time"]), author=term(old["author"]))
        section(written, old["text"])


async def _recall(call: CliCall[Recalled]) -> None:
    from observe.admin.client import HubDownError

    try:
        result = await call.result()
    except HubDownError:
        path = call.hub.config
        if call.hub.url or not (folder := data_folder(load(path, only=WHEREABOUTS), path)).path.is_dir():
            raise
        result = await _recall_from_ledgers(folder, call.arguments)
    call.show(result)


async def _recall_from_ledgers(folder: DataFolder, arguments: Json) -> Recalled:
    from agent.abilities.recall.messages import MessageIndex, Search

    query, messages = RECALL.parse(arguments), MessageIndex(folder)
    aside(tr("The hub is stopped, so only messages are searched, and only by their words."))
    try:
        return await messages.search(Search(query.query, query.limit, query.chat))
    finally:
        await messages.close()


def _show_recalled(result: Recalled) -> None:
    rows: list[Row] = []
    for hit in result["items"]:
        if hit["kind"] == "message":
            chat, source = hit["chat"], hit["bot"] or hit["name"] or hit["user"]
        else:
            chat, source = hit["from"], tr("memory {id}", id=hit["id"])
        rows.append((f"{hit['score']:.2f}", clock(hit["time"]), chat, hit["message_id"], source, hit["text"]))
    table(msg("score|time|chat|message|from|text"), rows)
    if not rows:
        aside(tr("Nothing matches."))
    if not result["complete"]:
        aside(tr("The index is not up to date, so messages may be missing. The log says why."))


GROUP = replace(
    command_for(spec.MEMORY, _show_page, run=_list_or_export),
    summary=msg("List, search and correct what the agent remembers."),
    # Each needs a further word, so that `memory edit` alone can go on searching for "edit".
    children={
        "why": command_for(spec.WHY, _show_detail),
        "edit": command_for(spec.EDIT, _show_items),
        "delete": command_for(spec.DELETE, lambda item: line(tr("Item {id} is deleted.", id=item["id"]))),
        "recall": command_for(RECALL, _show_recalled, run=_recall),
    },
)
