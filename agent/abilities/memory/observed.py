"""Keeps what events and replies show of people and groups. No tool of the model writes here."""

import sqlite3
from dataclasses import astuple, dataclass, field
from typing import Any

from hub.onebot.codec import Json, as_object, loads_object
from hub.onebot.ids import as_id
from hub.records import EventRecord
from storage.encoding import well_formed

LATELY_S = 7 * 86400
LOOK_UPS = ("get_group_info", "get_group_member_info", "get_group_member_list")

_ROLES = ("member", "admin", "owner")
_PERSON = ("chat", "user", "nickname", "card", "role", "last_seen", "has_left")


@dataclass
class Sighting:
    """What one event or reply shows of a person. A field is None if it shows nothing of that."""

    account: str
    chat: str
    user: str
    nickname: str | None = None
    card: str | None = None
    role: str | None = None
    last_seen: float | None = None
    has_left: bool | None = None


@dataclass
class Unsaved:
    """What has been observed since the last write to the file."""

    sightings: list[Sighting] = field(default_factory=list)
    names: dict[tuple[str, str], str] = field(default_factory=dict)
    replies: list[tuple[str, str, str, bytes]] = field(default_factory=list)
    """The replies to `LOOK_UPS`, whoever asked, each as account, chat, action and frame."""

    def take(self, record: EventRecord) -> None:
        event = record.event
        place, kind = (record.account, event.chat), event.kind
        if name := _name(event.envelope.group_name) if event.chat.startswith("group:") else None:
            self.names[place] = name
        if not event.user or event.is_own or record.shown_for:
            return
        seen = Sighting(*place, event.user)
        if event.is_message:
            seen = _sighting(*place, as_object(event.envelope.sender) | {"user_id": event.user})
            seen.last_seen = record.time
        elif kind.startswith(("notice.group_increase", "notice.group_decrease")):
            seen.has_left = "decrease" in kind
        elif kind.startswith("notice.group_card"):
            seen.card = _name(event.body.get("card_new"))
        elif kind.startswith("notice.group_admin"):
            seen.role = "admin" if kind.endswith(".set") else "member"
        else:
            return
        self.sightings.append(seen)


def save(db: sqlite3.Connection, unsaved: Unsaved) -> None:
    groups: list[tuple[str, str, str | None, int | None]] = [
        (*at, name, None) for at, name in unsaved.names.items()
    ]
    sightings = []
    for account, chat, action, frame in unsaved.replies:
        data = loads_object(frame).get("data")
        if action == "get_group_info":
            name, size = _name(as_object(data).get("group_name")), as_object(data).get("member_count")
            groups.append((account, chat, name, size if type(size) is int and 0 < size < 10**6 else None))
        else:
            listed = data if isinstance(data, list) else [data]
            sightings += [_sighting(account, chat, as_object(one)) for one in listed]
    kept = ", ".join(f"{column} = coalesce(excluded.{column}, {column})" for column in _PERSON[2:])
    db.executemany(
        f"INSERT INTO people VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET {kept}",
        [astuple(seen) for seen in (*sightings, *unsaved.sightings) if seen.user],
    )
    db.executemany(
        "INSERT INTO groups VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE"
        " SET name = coalesce(excluded.name, name), size = coalesce(excluded.size, size)",
        groups,
    )


def people(db: sqlite3.Connection, where: str, *values: Any) -> list[Json]:
    """Return the people who match, the last seen first."""
    rows = db.execute(
        f"SELECT {', '.join(_PERSON)} FROM people WHERE {where} ORDER BY last_seen DESC", values
    )
    return [{key: value for key, value in zip(_PERSON, row, strict=True) if value} for row in rows]


def group(db: sqlite3.Connection, account: str, chat: str) -> Json:
    name, size = db.execute(
        "SELECT name, size FROM groups WHERE account = ? AND chat = ?", (account, chat)
    ).fetchone() or ("", 0)
    owners = people(db, "account = ? AND chat = ? AND role = 'owner' AND has_left IS NOT 1", account, chat)
    facts = {"name": name, "size": size, "owner": owners[0]["user"] if owners else ""}
    return {key: value for key, value in facts.items() if value}


def members(db: sqlite3.Connection, account: str, chat: str) -> frozenset[str]:
    rows = db.execute(
        "SELECT user FROM people WHERE account = ? AND chat = ? AND has_left IS NOT 1", (account, chat)
    )
    return frozenset(user for (user,) in rows)


def is_neighbour(db: sqlite3.Connection, account: str, chat: str, now: float, other: str) -> bool:
    """Return whether two chats share a recent speaker."""
    rows = db.execute(
        "SELECT 1 FROM people a JOIN people b USING (account, user)"
        " WHERE a.account = ? AND a.chat = ? AND b.chat = ? AND min(a.last_seen, b.last_seen) > ?"
        " AND NOT max(a.has_left, b.has_left) LIMIT 1",
        (account, chat, other, now - LATELY_S),
    )
    return rows.fetchone() is not None


def _sighting(account: str, chat: str, data: Json) -> Sighting:
    role = data.get("role") if data.get("role") in _ROLES and chat.startswith("group:") else None
    names = _name(data.get("nickname")), _name(data.get("card"))
    return Sighting(account, chat, as_id(data.get("user_id")), *names, role, has_left=False)


def _name(value: Any) -> str | None:
    return well_formed(value[:60]) if isinstance(value, str) else None
