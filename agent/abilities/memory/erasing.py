"""Removes from the store what must not be kept. It blocks, and runs on the store's thread."""

import sqlite3

from agent.abilities.memory import observed, store
from agent.abilities.memory.items import Item
from observe.history.person import Person


def drop_recalled(
    db: sqlite3.Connection, account: str, chat: str, message_id: str, recalled: list[str]
) -> None:
    """The items that now rest on no message but those that were taken back."""
    items = store.find(
        db, "account = ? AND chat = ? AND instr(item, CAST(? AS BLOB))", account, chat, message_id
    )
    unfounded = [
        item for item in items if item.sources and all(one.message_id in recalled for one in item.sources)
    ]
    store.remove(db, [item.id for item in unfounded if item.author != "operator"])


def concerning(db: sqlite3.Connection, user: str) -> list[Item]:
    """Return the items that are about the person, came from their words, or have their number."""
    is_also_group = bool(observed.people(db, "chat = ?", f"group:{user}"))
    person = Person(user, is_also_group)

    def has_number(item: Item) -> bool:
        return person.is_in(
            "\n".join((item.subject, item.text, *item.tags, *(old.text for old in item.earlier)))
        )

    return [item for item in store.find(db) if _is_theirs(item, user) or has_number(item)]


def knows(db: sqlite3.Connection, user: str) -> bool:
    """Tell whether memory has the number as a person's."""
    return bool(observed.people(db, "user = ?", user)) or any(
        _is_theirs(item, user) for item in store.find(db)
    )


def forget(db: sqlite3.Connection, user: str) -> list[int]:
    """Delete what concerns the person, and return the items' ids."""
    ids = [item.id for item in concerning(db, user)]
    store.remove(db, ids)
    db.execute("DELETE FROM people WHERE user = ?", (user,))
    return ids


def _is_theirs(item: Item, user: str) -> bool:
    return item.chat == f"private:{user}" or user in {
        *item.everyone,
        *(source.user for source in item.sources),
    }
