"""The commands for shared lists, groups that expire, a chat's own rules, and their changes."""

from pathlib import Path
from typing import Annotated

import typer

from hub.governing import operations
from hub.governing.entries import ListFileError, read_file
from hub.governing.operations import Changed, ChangeList, ChatRuleList, Expiries, ListEntries, ListOverview
from hub.i18n import tr
from hub.operations import OperationError
from onebot_hub.cli.base import Entry
from onebot_hub.cli.calls import CliCall
from onebot_hub.cli.operations import command_for
from onebot_hub.cli.tables import clock, line, table
from onebot_hub.terms import author
from storage.translatable import msg, text_of

_UsersFile = Annotated[Path | None, typer.Option("--users-file", help=msg("A text file of QQ numbers."))]
_GroupsFile = Annotated[
    Path | None, typer.Option("--groups-file", help=msg("A text file of groups' numbers."))
]


async def _edit_list(
    call: CliCall[Changed], users_file: _UsersFile = None, groups_file: _GroupsFile = None
) -> None:
    try:
        for side, path in (("users", users_file), ("groups", groups_file)):
            if path:
                call.arguments[side] = [*call.arguments.get(side, ()), " ".join(read_file(path))]
    except ListFileError as error:
        raise OperationError(text_of(error)) from None
    call.show(await call.result())


def _show_changed(result: Changed) -> None:
    if change := result["change"]:
        line(tr("Change {id}: {text}", id=change["id"], text=change["text"]))
    else:
        line(tr("That is so already."))


def _show_changes(result: ChangeList) -> None:
    rows = [
        (one["id"], clock(one["time"]), author(one), one["chat"], one["undone_by"], one["text"])
        for one in result["items"]
    ]
    table(msg("id|time|by|chat|undone by|change"), rows)
    if not rows:
        line(tr("Nothing was changed."))


def _show_lists(result: ListOverview) -> None:
    rows = [(one["name"], one["groups"], one["users"], one["problem"]) for one in result["items"]]
    table(msg("list|groups|users|problem"), rows)
    if not rows:
        line(tr("The config declares no list."))


def _show_entries(result: ListEntries) -> None:
    rows = [
        (operations.ENTRY_WORDS[one["kind"]], one["number"], operations.ENTRY_WORDS[one["source"]])
        for one in result["items"]
    ]
    table(msg("kind|number|source"), rows)
    line(tr("{shown} of {total} entries", shown=len(rows), total=result["total"]), "dim")


def _show_expiries(result: Expiries) -> None:
    rows = [
        (
            one["group"],
            one["until"],
            f"{one['days_left']:.1f}" if one["days_left"] >= 0 else tr("has expired"),
            author(one["set"]),
        )
        for one in result["items"]
    ]
    table(msg("group|until|days left|set by"), rows)
    line(tr("Times are in {zone}.", zone=result["timezone"]) if rows else tr("Nothing matches."), "dim")


def _show_rules(result: ChatRuleList) -> None:
    rows = [
        (one["account"], one["chat"], author(one), clock(one["time"]) if one["time"] else "", one["text"])
        for one in result["items"]
    ]
    table(msg("account|chat|by|time|rule"), rows)
    if not rows:
        line(tr("No chat has a rule of its own."))


GROUP = Entry(
    msg("Manage lists, groups that expire, and each chat's rules."),
    children={
        "list": Entry(
            msg("Show and change the shared lists."),
            children={
                "all": command_for(operations.LISTS, _show_lists),
                "show": command_for(operations.LIST_SHOW, _show_entries, words=("name", "number")),
                "add": command_for(
                    operations.LIST_ADD, _show_changed, run=_edit_list, words=("name", "users")
                ),
                "remove": command_for(
                    operations.LIST_REMOVE, _show_changed, run=_edit_list, words=("name", "users")
                ),
            },
        ),
        "expiry": Entry(
            msg("Show and change when groups expire."),
            children={
                "list": command_for(operations.EXPIRY, _show_expiries, words=("group",)),
                "renew": command_for(operations.EXPIRY_RENEW, _show_changed),
                "set": command_for(operations.EXPIRY_SET, _show_changed),
            },
        ),
        "chat": Entry(
            msg("Show and change the rules of single chats."),
            children={
                "list": command_for(operations.CHAT_RULES, _show_rules, words=("chat",)),
                "add": command_for(
                    operations.CHAT_RULE_ADD, _show_changed, words=("chat", "kind", "subject", "to")
                ),
                "remove": command_for(
                    operations.CHAT_RULE_REMOVE, _show_changed, words=("chat", "kind", "subject")
                ),
            },
        ),
        "changes": command_for(operations.CHANGES, _show_changes, words=("chat",)),
        "undo": command_for(operations.UNDO, _show_changed, words=("id",)),
    },
)
