"""The commands for outgoing rules, and for the files that bots send."""

from dataclasses import replace

from hub.i18n import tr
from hub.rules.outgoing.spec import OUTGOING, OUTGOING_TRY, OutgoingItems, PostFate
from hub.rules.paths.spec import PATHS, PATHS_TRY, Folders, PathFate
from onebot_hub.cli.operations import command_for
from onebot_hub.cli.tables import line, table
from onebot_hub.terms import marked, term
from storage.translatable import msg


def _show_tables(result: OutgoingItems) -> None:
    rows = [
        (
            one["source"],
            " ".join(one["scope"]) or tr("all"),
            " ".join(one["keys"]),
            one["blocked"],
            one["rewritten"],
        )
        for one in result["items"]
    ]
    table(msg("table|holds for|keys|blocked|rewritten"), rows)
    if not rows:
        line(tr("There are no outgoing rules. Add an [[outgoing]] table to the config."))


def _show_post(result: PostFate) -> None:
    line(term(result["fate"]), "red" if result["fate"] == "blocked" else "bold")
    for reason in result["reasons"]:
        line(reason, "dim")
    for row in result["text"].splitlines():
        line(f"  {row}")


def _show_folders(result: Folders) -> None:
    rows = [
        (one["link"], one["folder"], marked(one["how"]), one["to"], one["files"], one["problem"])
        for one in result["items"]
    ]
    table(msg("link|folder|how|to|files|problem"), rows)
    if not rows:
        line(tr("No link has map_paths or carry_files."))


def _show_path(result: PathFate) -> None:
    line(f"{term(result['how'])}  {result['to']}")
    if result["problem"]:
        line(result["problem"], "red")


RULES = replace(command_for(OUTGOING, _show_tables), children={"try": command_for(OUTGOING_TRY, _show_post)})
FOLDERS = replace(command_for(PATHS, _show_folders), children={"try": command_for(PATHS_TRY, _show_path)})
