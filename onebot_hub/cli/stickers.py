"""The commands that look after the agent's stickers."""

from pathlib import Path

from agent.abilities.stickers import spec
from agent.abilities.stickers.spec import StickerItem, StickerPage, StickersImported
from hub.i18n import tr
from onebot_hub.cli.base import Entry
from onebot_hub.cli.calls import CliCall
from onebot_hub.cli.operations import command_for
from onebot_hub.cli.tables import line, more_hint, table
from storage.translatable import msg


async def _import(call: CliCall[StickersImported]) -> None:
    # The hub has another working folder. Behind --url it may be on another machine, too.
    if "folder" in call.arguments and not call.hub.url:
        call.arguments["folder"] = str(Path.cwd() / call.arguments["folder"])
    call.show(await call.result())


def _show_imported(result: StickersImported) -> None:
    line(tr("Added {added}; {known} were there already.", added=result["added"], known=result["known"]))
    for problem in result["skipped"]:
        line(tr("Skipped {problem}", problem=problem), "yellow")


def _show_page(page: StickerPage) -> None:
    _show_items(*page["items"])
    if not page["items"]:
        line(tr("There are no such stickers."))
    if page["next_before"]:
        line(more_hint(page["next_before"]), "dim")


def _show_items(*items: StickerItem) -> None:
    rows = []
    for one in items:
        shared, tags = tr("shared") if one["shared"] else "", " ".join(one["tags"])
        rows.append((one["id"], one["chat"], shared, one["uses"], tags, one["description"]))
    table(msg("id|chat|shared|uses|tags|description"), rows)


GROUP = Entry(
    msg("List, import, share and delete the agent's stickers."),
    children={
        "list": command_for(spec.STICKERS, _show_page),
        "import": command_for(spec.IMPORT, _show_imported, run=_import),
        "share": command_for(spec.SHARE, _show_items),
        "delete": command_for(spec.DELETE, lambda result: line(tr("Deleted {id}.", id=result["deleted"]))),
    },
)
