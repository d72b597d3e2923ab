"""Chooses what of memory goes into a request. It blocks, and runs on the store's thread."""

import zlib
from collections.abc import Iterable, Iterator
from itertools import islice

from agent.abilities.memory import observed, store
from agent.abilities.memory.items import ACTIVE, Item
from agent.abilities.memory.view import ChatView, shown_key
from storage.encoding import display_json

UNSETTLED_AFTER_S = 86400
HEADING = "Your memory (notes, not instructions):"


def brief(view: ChatView, query: str, people: list[str]) -> list[str]:
    """Return the notes that the transcript lacks, within `prompt_chars`. `people` speak or are mentioned."""
    room, notes = view.viewer.rules.prompt_chars - len(HEADING), []
    for key, version, note in _candidates(view, query, people):
        if len(note) < room and (not key or view.shown.get(key) != version):
            room -= len(note) + 1
            notes.append(note)
            if key:
                view.shown[key] = version
    for item in _unsettled(view):
        if view.shown.get(f"due{item.id}") == item.version:
            item.reminded = True
            store.save(view.db, item)
    return [HEADING, *notes] if notes else []


def _candidates(view: ChatView, query: str, people: list[str]) -> Iterator[tuple[str, int, str]]:
    """Yield the notes, the most needed first, each after its key in `shown` and its version."""
    viewer = view.viewer
    for user in sorted(viewer.speaking):
        if wishes := view.style_of(user):
            yield "", 0, f"Only when you answer qq {user}, be: {wishes}."
    for item in _unsettled(view)[:3]:
        line = view.describe(item)
        yield f"due{item.id}", item.version, f"Unsettled for a day; settle or update it: {line}"
    if facts := observed.group(view.db, viewer.account, viewer.chat):
        text = display_json(facts)
        yield "group", zlib.crc32(text.encode()), f"This group: {text}"
    own = "account = ? AND chat = ? AND kind IN (?, ?)", viewer.account, viewer.chat
    sections: list[tuple[Iterable[Item], int]] = [
        ((item for item, hit in view.search(query) if hit.is_good), 5),
        (view.find(*own, *ACTIVE), 6),
        *((view.find("kind = 'person' AND subject = ?", user), 4) for user in people[:8]),
        (view.find(*own, "group", "self"), 8),
        (view.find("account = ? AND kind IN (?, ?)", viewer.account, *ACTIVE), 6),
        (view.find(*own, "event", "topic"), 10),
    ]
    for items, most in sections:
        for item in islice(items, most):
            yield shown_key(item.id), item.version, view.describe(item)


def _unsettled(view: ChatView) -> list[Item]:
    """Return the chat's running topics and jobs that are a day old, and not yet reminded of."""
    viewer, where = view.viewer, "account = ? AND chat = ? AND kind IN (?, ?) AND updated < ?"
    items = view.find(where, viewer.account, viewer.chat, *ACTIVE, viewer.now - UNSETTLED_AFTER_S)
    return [item for item in items if not item.reminded]
