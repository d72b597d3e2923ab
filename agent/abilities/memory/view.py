"""Reads memory for one chat. The briefing, the tools and `memory_search` get their items only from here."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Any

from agent.abilities.memory import store
from agent.abilities.memory.items import LONGEST_LINE, Item
from agent.abilities.memory.visibility import Viewer, judge
from agent.retrieval.types import Hit, Vector
from hub.operations import OperationError
from storage.encoding import display_json


def shown_key(item_id: int) -> str:
    """Return the key under which a transcript notes that it holds this item."""
    return f"memory{item_id}"


@dataclass(frozen=True)
class ChatView:
    """The items that `judge` lets one chat see. It lasts for one transaction, on the store's thread."""

    db: sqlite3.Connection
    viewer: Viewer
    zone: tzinfo
    shown: dict[str, int]
    """The versions that the chat's transcript holds, by key."""

    def sees(self, item: Item) -> bool:
        return judge(item, self.viewer).visible

    def find(self, where: str, *values: Any) -> Iterator[Item]:
        return filter(self.sees, store.find(self.db, where, *values))

    def search(self, query: str, vector: Vector | None = None) -> Iterator[tuple[Item, Hit]]:
        hits = store.search(self.db, query, self.viewer.account, vector)
        return ((item, hit) for item, hit in hits if self.sees(item))

    def get(self, item_id: int) -> Item:
        """Return an item, noted as shown. A hidden one fails like a missing one, so that ids tell nothing."""
        for item in self.find("id = ?", item_id):
            return self.show(item)
        raise OperationError(f"you remember no item {item_id}")

    def show(self, item: Item) -> Item:
        """Note that the transcript holds this item, so that its deletion withdraws it, and return it."""
        self.shown[shown_key(item.id)] = item.version
        return item

    def style_of(self, user: str) -> str:
        """Return how a person wishes to be answered."""
        return next((item.text for item in self.find("kind = 'style' AND subject = ?", user)), "")

    def origin(self, item: Item) -> str:
        """Say where an item was learned, without naming another private chat."""
        if item.chat == self.viewer.chat:
            return "here"
        return item.chat if item.chat.startswith("group:") else "told in private"

    def describe(self, item: Item) -> str:
        """Return an item as one line for the model. A topic shows only its title, and is fetched by id."""
        details = [self.origin(item), self.day(item.updated)]
        if item.everyone:
            details.append(f"qq {' '.join(sorted(item.everyone))}")
        words = item.subject if item.kind == "topic" else item.text[:LONGEST_LINE]
        return f"{item.kind} {item.id} ({'; '.join(details)}): {display_json(words)}"

    def day(self, moment: float) -> str:
        return f"{datetime.fromtimestamp(moment, self.zone):%Y-%m-%d}"
