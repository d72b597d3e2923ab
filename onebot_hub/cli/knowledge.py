"""The commands that keep the knowledge base.

Without --url they run its operations in this process, on its file. So the hub may be stopped, and a large
PDF does not take its time.
"""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import Annotated

import typer

from agent.abilities.knowledge import spec
from agent.abilities.knowledge.spec import DocumentInfo, KnowledgeTables
from hub.i18n import tr
from hub.operations import OperationError, Registry
from hub.relay.presets import PRESETS
from onebot_hub.cli.base import Entry, HubOptions, JsonOption, command
from onebot_hub.cli.calls import run_in
from onebot_hub.cli.tables import aside, clock, line, print_json, table
from onebot_hub.loading import data_folder, load
from probes.replaying import RunOperation
from storage.translatable import msg

SpaceOption = Annotated[str | None, typer.Option("--space", metavar="NAME", help=msg("Only in this space."))]


@dataclass(frozen=True)
class _Base:
    """The operations of the knowledge base, in this process or in the hub behind --url."""

    run: RunOperation
    tables: KnowledgeTables | None = None
    """Its config, which is unknown behind --url."""

    async def documents(self, space: str | None) -> list[DocumentInfo]:
        return (await self.run(spec.LIST, space=space))["items"]


@contextlib.asynccontextmanager
async def _opened(hub: HubOptions) -> AsyncIterator[_Base]:
    if hub.url:
        async with hub.client() as client:
            yield _Base(client.run)
        return
    from agent.abilities.knowledge.library import MIGRATIONS
    from agent.abilities.knowledge.operations import KnowledgeBase
    from storage.database import Database

    config, registry = load(hub.config), Registry()
    tables = KnowledgeTables.of(config)
    db = Database(data_folder(config, hub.config).path / spec.FILE, MIGRATIONS)
    for one in KnowledgeBase(db, lambda: tables, lambda: PRESETS[config.preset].hub_posts).handlers():
        registry.add(one.operation, one.handler)
    try:
        yield _Base(run_in(registry), tables)
    finally:
        await db.close()


@command(msg("Add text, Markdown, HTML or PDF. Adding something again brings it up to date."), spec.ADD)
async def _add(
    hub: HubOptions,
    sources: Annotated[list[str], typer.Argument(metavar="FILE|FOLDER|URL...")],
    space: Annotated[str, typer.Option(metavar="NAME", help=msg("The space to put them in."))] = "default",
    encoding: Annotated[
        str, typer.Option(metavar="NAME", help=spec.NewDocument.model_fields["encoding"].description)
    ] = "",
) -> None:
    from agent.abilities.knowledge.operations import chosen_codec
    from onebot_hub.cli.knowledge_adding import add_all, embed_all

    try:
        spec.check_space(space)
    except ValueError as error:
        raise OperationError(msg("--space: {problem}", problem=error)) from None
    codec = chosen_codec(encoding, "--encoding")
    async with _opened(hub) as base:
        is_read = await add_all(base.run, space, sources, codec)
        is_embedded = await embed_all(base.run, space)
        documents = await base.documents(space)
    if documents and not documents[0]["granted"]:
        text = tr(
            "No chat may search the space {space} yet. To let all, add this to {file}:",
            space=space,
            file=tr("that hub's config") if hub.url else hub.config,
        )
        line(text)
        key = space if space.isascii() else f'"{space}"'
        print(f'\n[knowledge.spaces.{key}]\nchats = ["all"]')
    if not (is_read and is_embedded):
        raise typer.Exit(1)


@command(spec.LIST.summary, spec.LIST)
async def _list(hub: HubOptions, space: SpaceOption = None, json: JsonOption = False) -> None:
    async with _opened(hub) as base:
        items = await base.documents(space)
    if json:
        print_json({"items": items})
        return
    embeds = base.tables.recall.embedding_model if base.tables else any(item["embedded"] for item in items)
    rows = []
    for item in items:
        counts = tr("{passages} ({embedded} embedded)", passages=item["passages"], embedded=item["embedded"])
        passages = counts if embeds else item["passages"]
        searchers = ", ".join(item["granted"]) or tr("nobody")
        rows.append((item["id"], item["space"], searchers, passages, clock(item["added"]), item["origin"]))
    table(msg("id|space|searched by|passages|time|source"), rows)
    if not rows:
        aside(tr("There are no documents. Add some with `onebot-hub knowledge add`."))


@command(spec.SEARCH.summary, spec.SEARCH)
async def _search(
    hub: HubOptions,
    query: Annotated[list[str], typer.Argument(metavar="QUESTION")],
    space: SpaceOption = None,
    json: JsonOption = False,
) -> None:
    async with _opened(hub) as base:
        if space and not await base.documents(space):
            raise OperationError(msg("--space: there are no documents in {space!r}", space=space))
        found = await base.run(spec.SEARCH, query=" ".join(query), space=space)
    if "problem" in found:
        aside(tr("Searching by words alone, because of {problem}", problem=found["problem"]))
    if json:
        print_json({"items": found["items"]})
        return
    for item in found["items"]:
        line(f"[{item['source']}, {item['place']}]" if "place" in item else f"[{item['source']}]")
        for row in [*item["text"].split("\n"), ""]:
            line(row)
    if not found["items"]:
        aside(tr("No passage matches well."))


@command(
    msg("Remove documents, by their id in the list or by where they came from. The originals stay."),
    spec.REMOVE,
)
async def _remove(
    hub: HubOptions,
    sources: Annotated[list[str], typer.Argument(metavar="ID|FILE|FOLDER|URL...")],
    space: SpaceOption = None,
) -> None:
    async with _opened(hub) as base:
        known = await base.documents(space)
        removed = await base.run(spec.REMOVE, ids=[one for given in sources for one in _ids_of(given, known)])
    for item in removed["items"]:
        line(tr("Removed {origin} from {space}", origin=item["origin"], space=item["space"]))


def _ids_of(given: str, known: list[DocumentInfo]) -> list[int]:
    """Return the documents that an id, a file, a folder or a URL stands for. Raises if there are none."""
    from agent.abilities.knowledge.origins import where_of

    where = where_of(given)
    ids = [item["id"] for item in known if given == str(item["id"])] or [
        item["id"]
        for item in known
        if item["origin"] == where or ("://" not in where and PurePath(item["origin"]).is_relative_to(where))
    ]
    if not ids or not given:
        text = msg("nothing was removed: {name!r} is not in `onebot-hub knowledge list`", name=given)
        raise OperationError(text)
    return ids


GROUP = Entry(
    msg("Add, list and remove the documents that the agent can cite."),
    children={"add": _add, "list": _list, "search": _search, "remove": _remove},
)
