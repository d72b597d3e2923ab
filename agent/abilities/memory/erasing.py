"""Removes from the store what must not be kept. It blocks, and runs on the store's thread."""

import sqlite3

from agent.abilities.memory import observed, store
from agent.abilities.memory.items import Item
from hub.addons.addon import Holdings, Traces
from observe.history.person import Person
from storage.translatable import msg


def drop_recalled(
    db: sqlite3.Connection, account: str, chat: str, message_id: str, recalled: list[str]
) -> None:
    """Delete the agent's items whose source messages have all been recalled."""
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


def holdings(db: sqlite3.Connection, traces: Traces) -> Holdings:
    """Count a person's notes, and list others with their name. Those stay, since a name proves nothing."""
    theirs = {item.id for item in concerning(db, traces.user)}
    is_known, left = bool(observed.people(db, "user = ?", traces.user)), []
    for item in store.find(db):
        is_known |= _is_theirs(item, traces.user)
        names = traces.names.get(f"{item.account}/{item.chat}", ())
        if item.id not in theirs and any(len(name) > 1 and name in item.text for name in names):
            left.append(msg("memory note {id}", id=item.id))
    return Holdings({"notes": len(theirs)}, is_known, left)


def forget(db: sqlite3.Connection, user: str) -> list[int]:
    """Delete what concerns the person, and return the items' ids."""
    ids = [item.id for item in concerning(db, user)]
    store.remove(db, ids)
    db.execute("DELETE FROM people WHERE user = ?", (user,))
    return ids


def _is_theirs(item: Item, user: str) -> bool:
    people = {*item.everyone, *(source.user for source in item.sources)}
    return item.chat == f"private:{user}" or user in people
