"""The entries of the shared lists."""

from collections.abc import Iterator
from typing import Any

from rich.text import Text

from hub.governing.operations import (
    ENTRY_WORDS,
    LIST_ADD,
    LIST_REMOVE,
    LIST_SHOW,
    LISTS,
    Changed,
    ListEntry,
    ListItem,
)
from hub.i18n import tr
from hub.onebot.codec import Json
from onebot_hub.tui import keys, look
from onebot_hub.tui.columns import Column, dotted
from onebot_hub.tui.form import Field, FormDialog, Values
from onebot_hub.tui.listing import SearchedListing
from onebot_hub.tui.safe import plain
from onebot_hub.tui.session import InspectorSession
from storage.translatable import msg, msg_in

Entry = tuple[str, ListEntry]
"""A list's name, and one of its entries."""


class ListsView(SearchedListing[Entry]):
    BINDINGS = keys.LISTS
    IS_BY_CHAT = False
    EMPTY, PANE = (
        msg("No list has an entry. Declare one as [lists.NAME], and add to it with a."),
        msg("Lists"),
    )
    COLUMNS = (
        Column(msg("list"), 12, share=1),
        Column(msg_in("rule", "kind"), 6),
        Column(msg_in("list", "number"), 14, share=1),
        Column(msg("source"), 8),
    )

    def __init__(self, session: InspectorSession, name: str) -> None:
        super().__init__(session, name)
        self._input.placeholder = tr("/ for a list's name or the start of a number; z clears")
        self._lists: list[ListItem] = []

    def selection(self) -> Json:
        return {"query": self._query}

    def conditions(self) -> list[str]:
        return []

    def empty(self) -> str:
        return tr("Nothing matches.") if self._query else self.EMPTY

    async def search(self, **arguments: Any) -> list[Entry]:
        self._lists = (await self.session.client.run(LISTS))["items"]
        self.warning = next((one["problem"] for one in self._lists if one["problem"]), "")
        names, number = [one["name"] for one in self._lists], arguments["query"]
        if number in names:
            names, number = [number], ""
        entries: list[Entry] = []
        for name in names:
            if room := arguments["limit"] - len(entries):
                page = await self.session.client.run(LIST_SHOW, name=name, number=number[:20], limit=room)
                entries += [(name, entry) for entry in page["items"]]
        return entries

    def identity(self, item: Entry) -> tuple[str, str, str]:
        return item[0], item[1]["kind"], item[1]["number"]

    def cells(self, item: Entry) -> list[Text]:
        name, entry = item
        kind, source = (plain(ENTRY_WORDS[word], look.MUTED) for word in (entry["kind"], entry["source"]))
        return [plain(name), kind, plain(entry["number"], look.BRIGHT), source]

    def facts(self, item: Entry, width: int) -> Iterator[Text]:
        name, entry = item
        chat = f"{'group' if entry['kind'] == 'group' else 'private'}:{entry['number']}"
        yield dotted(plain(name, look.ACCENT), self.session.name_of(chat))
        for one in self._lists:
            yield plain(tr("{name}: {groups} groups, {users} users", **one), look.MUTED)

    def action_add(self) -> None:
        if not self._lists:
            self.notify(tr("The config declares no list."), severity="warning")
            return

        async def add(values: Values) -> Changed:
            users, groups = ([values[side]] if values[side].strip() else [] for side in ("users", "groups"))
            return await self.session.client.run(LIST_ADD, name=values["name"], users=users, groups=groups)

        names, hint = (
            {one["name"]: one["name"] for one in self._lists},
            tr("numbers, with spaces between them"),
        )
        fields = {
            "name": Field(tr("list"), self.current[0] if self.current else "", choices=names),
            "users": Field(tr("users"), hint=hint),
            "groups": Field(tr("groups"), hint=hint),
        }
        self.open_form(FormDialog(tr("Add to a list"), fields, add))

    def action_delete(self) -> None:
        if self.current:
            name, entry = self.current
            question = tr("Take {number} off the list {name}?", number=entry["number"], name=name)
            self.confirm(
                tr("Delete"), question, LIST_REMOVE, name=name, **{f"{entry['kind']}s": [entry["number"]]}
            )
