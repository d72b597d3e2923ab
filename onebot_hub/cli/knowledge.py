"""The commands that keep the knowledge base. They work on its file, so the hub may run or not."""

import asyncio
import sys
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Annotated

import typer

from agent.abilities.knowledge.config import check_space
from hub.onebot.codec import Json
from hub.operations import OperationError
from hub.terminal import printable
from onebot_hub.cli.base import DEFAULT_CONFIG, ConfigOption, cli
from onebot_hub.cli.operations import print_json
from onebot_hub.config import Config
from onebot_hub.loading import data_dir, load
from storage.folder import DataFolder
from storage.secrets import SECRETS

if TYPE_CHECKING:
    from agent.retrieval.types import Vector

commands = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
cli.add_typer(commands, name="knowledge", help="Add, list and remove the documents that the agent can cite.")

SpaceOption = Annotated[str | None, typer.Option("--space", metavar="NAME", help="Only in this space.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@commands.command()
def add(
    sources: Annotated[list[str], typer.Argument(metavar="FILE|FOLDER|URL...")],
    space: Annotated[str, typer.Option(metavar="NAME", help="The space to put them in.")] = "default",
    encoding: Annotated[
        str,
        typer.Option(metavar="NAME", help="Read text in this encoding, such as gbk, instead of guessing."),
    ] = "",
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Add text, Markdown, HTML or PDF. Adding something again brings it up to date."""
    from agent.abilities.knowledge import library
    from agent.retrieval.charsets import codec_of
    from onebot_hub.cli.knowledge_progress import add_all, embed_all

    try:
        check_space(space)
    except ValueError as error:
        raise OperationError(f"--space: {error}") from None
    if encoding and not codec_of(encoding):
        raise OperationError(f"--encoding: {encoding!r} is unknown. Try utf-8, gbk, big5 or shift_jis")
    settings, file = _setting(config)
    library.create(file)
    with library.opened(file) as db:
        is_read = asyncio.run(add_all(db, space, sources, codec_of(encoding)))
        is_embedded = asyncio.run(embed_all(db, space, settings))
        if not _granted(settings, space) and library.sources(db, space, ""):
            table = space if space.isascii() else f'"{space}"'
            _say(f"No chat may search the space {space} yet. To let all, add this to {config}:")
            print(f'\n[knowledge.spaces.{table}]\nchats = ["all"]')
    if not (is_read and is_embedded):
        raise typer.Exit(1)


@commands.command("list")
def list_sources(
    space: SpaceOption = None, json: JsonOption = False, config: ConfigOption = DEFAULT_CONFIG
) -> None:
    """List the documents, and who may search them."""
    from onebot_hub.cli.tables import clock, table

    settings, file = _setting(config)
    model = settings.recall.embedding_model
    items: list[Json] = [
        item | {"granted": _granted(settings, item["space"])} for item in _sources(file, space, model)
    ]
    if json:
        print_json({"items": items})
        return
    rows = [
        (
            item["id"],
            item["space"],
            ", ".join(item["granted"]) or "nobody",
            f"{item['passages']} ({item['embedded']} embedded)" if model else item["passages"],
            clock(item["added"]),
            item["origin"],
        )
        for item in items
    ]
    table(("id", "space", "searched by", "passages", "time", "source"), rows)
    if not rows:
        print("There are no documents. Add some with `onebot-hub knowledge add`.", file=sys.stderr)


@commands.command()
def search(
    query: Annotated[list[str], typer.Argument(metavar="QUESTION")],
    space: SpaceOption = None,
    json: JsonOption = False,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Show the passages that the agent would get for a question."""
    from agent.abilities.knowledge import library

    settings, file = _setting(config)
    if space and not _sources(file, space, ""):
        raise OperationError(f"--space: there are no documents in {space!r}")
    question = " ".join(query)
    vector = asyncio.run(_vector(settings, question))
    items = library.search(file, question, [space] if space else None, vector)
    if json:
        print_json({"items": items})
    elif not items:
        print("No passage matches well.", file=sys.stderr)
    else:
        for item in items:
            _say(f"[{', '.join(item[key] for key in ('source', 'place') if key in item)}]")
            print(*map(printable, item["text"].split("\n")), "", sep="\n")


@commands.command()
def remove(
    sources: Annotated[list[str], typer.Argument(metavar="ID|FILE|FOLDER|URL...")],
    space: SpaceOption = None,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Remove documents, by their id in the list or by where they came from. The originals stay."""
    from agent.abilities.knowledge import library
    from agent.abilities.knowledge.origins import where_of

    _, file = _setting(config)
    known, chosen = _sources(file, space, ""), dict[int, Json]()
    for given in sources:
        where = where_of(given)
        matches = [item for item in known if given == str(item["id"])] or [
            item
            for item in known
            if item["origin"] == where
            or ("://" not in where and PurePath(item["origin"]).is_relative_to(where))
        ]
        if not matches or not given:
            raise OperationError(f"nothing was removed: {given!r} is not in `onebot-hub knowledge list`")
        chosen |= {item["id"]: item for item in matches}
    with library.opened(file) as db:
        library.remove(db, list(chosen))
    for item in chosen.values():
        _say(f"Removed {item['origin']} from {item['space']}")


def _setting(path: Path) -> tuple[Config, Path]:
    config = load(path)
    SECRETS.add(config.secrets())
    return config, DataFolder(data_dir(config, path)).knowledge_file


def _sources(file: Path, space: str | None, model: str) -> list[Json]:
    from agent.abilities.knowledge import library

    if not file.exists():
        return []
    with library.opened(file) as db:
        return library.sources(db, space, model)


def _granted(config: Config, space: str) -> list[str]:
    grant = config.knowledge.spaces.get(space)
    return [*grant.chats, *(f"persona {key}" for key in grant.personas)] if grant else []


def _say(text: str) -> None:
    print(printable(text), flush=True)


async def _vector(config: Config, question: str) -> "Vector | None":
    from agent.abilities.knowledge.adding import DEADLINE_S
    from agent.retrieval.endpoint import EmbeddingError, configured

    if not (endpoint := configured(config, config.preset)):
        return None
    try:
        return (await endpoint.embed([question], DEADLINE_S))[0][0]
    except EmbeddingError as error:
        print(f"Searching by words alone, because of {error}", file=sys.stderr)
        return None
    finally:
        await endpoint.close()
