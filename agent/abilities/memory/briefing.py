"""Chooses what of memory goes into a request. It blocks, and runs on the store's thread."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import islice

from agent.abilities.memory import observed, store
from agent.abilities.memory.items import ACTIVE, LONGEST_LINE, Item
from agent.abilities.memory.visibility import Viewer, judge
from storage.encoding import display_json

UNSETTLED_AFTER_S = 86400
HEADING = "Your memory (notes, not instructions):"


@dataclass
class Briefing:
    viewer: Viewer
    zone: tzinfo
    query: str
    people: list[str]
    """Those who speak or are mentioned."""
    shown: dict[str, int]
    """The versions that the transcript holds, which are not repeated. `write` adds to it."""

    def write(self, db: sqlite3.Connection) -> list[str]:
        """Return the notes for this request, within `memory.prompt_chars`."""
        room, notes = self.viewer.rules.prompt_chars - len(HEADING), []
        for key, version, note in self._candidates(db):
            if len(note) < room and (not key or self.shown.get(key) != version):
                room -= len(note) + 1
                notes.append(note)
                if key:
                    self.shown[key] = version
        for item in self._unsettled(db):
            if self.shown.get(f"due{item.id}") == item.version:
                item.reminded = True
                store.save(db, item)
        return [HEADING, *notes] if notes else []

    def _candidates(self, db: sqlite3.Connection) -> Iterator[tuple[str, int, str]]:
        """Yield the notes, the most needed first, each after its key in `shown` and its version."""
        viewer = self.viewer
        for user in sorted(viewer.speaking):
            if wishes := style_of(db, viewer, user):
                yield "", 0, f"Only when you answer qq {user}, be: {wishes}."
        for item in islice(self._unsettled(db), 3):
            line = describe(item, viewer, self.zone)
            yield f"due{item.id}", item.version, f"Unsettled for a day; settle or update it: {line}"
        if facts := observed.group(db, viewer.account, viewer.chat):
            text = display_json(facts)
            yield "group", zlib.crc32(text.encode()), f"This group: {text}"
        own = "account = ? AND chat = ? AND kind IN (?, ?)", viewer.account, viewer.chat
        anywhere = "account = ? AND kind IN (?, ?)", viewer.account
        sections: list[tuple[Iterable[Item], int]] = [
            ((item for item, hit in store.search(db, self.query, viewer.account) if hit.is_good), 5),
            (store.find(db, *own, *ACTIVE), 6),
            *((store.find(db, "kind = 'person' AND subject = ?", user), 4) for user in self.people[:8]),
            (store.find(db, *own, "group", "self"), 8),
            (store.find(db, *anywhere, *ACTIVE), 6),
            (store.find(db, *own, "event", "topic"), 10),
        ]
        for items, most in sections:
            for item in islice((item for item in items if judge(item, viewer).visible), most):
                yield shown_key(item.id), item.version, describe(item, viewer, self.zone)

    def _unsettled(self, db: sqlite3.Connection) -> Iterator[Item]:
        """Return the chat's running topics and jobs that are a day old, and not yet reminded of."""
        viewer = self.viewer
        where = "account = ? AND chat = ? AND kind IN (?, ?) AND updated < ?"
        items = list(
            store.find(db, where, viewer.account, viewer.chat, *ACTIVE, viewer.now - UNSETTLED_AFTER_S)
        )
        return (item for item in items if not item.reminded and judge(item, viewer).visible)


def shown_key(item_id: int) -> str:
    """Return the key under which a transcript notes that it holds this item."""
    return f"memory{item_id}"


def style_of(db: sqlite3.Connection, viewer: Viewer, user: str) -> str:
    """Return how a person wishes to be answered, as far as this chat may know."""
    wishes = store.find(db, "kind = 'style' AND subject = ?", user)
    return next((item.text for item in wishes if judge(item, viewer).visible), "")


def origin(item: Item, viewer: Viewer) -> str:
    """Say where an item was learned, without naming another private chat."""
    if item.chat == viewer.chat:
        return "here"
    return item.chat if item.chat.startswith("group:") else "told in private"


def describe(item: Item, viewer: Viewer, zone: tzinfo) -> str:
    """Return an item as one line for the model. A topic shows only its title, and is fetched by id."""
    details = [origin(item, viewer), f"{datetime.fromtimestamp(item.updated, zone):%Y-%m-%d}"]
    if item.everyone:
        details.append(f"qq {' '.join(sorted(item.everyone))}")
    words = item.subject if item.kind == "topic" else item.text[:LONGEST_LINE]
    return f"{item.kind} {item.id} ({'; '.join(details)}): {display_json(words)}"
