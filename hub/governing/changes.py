"""The journal of changes: who made each and when, and the way to undo it."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any, NotRequired, cast

from hub.addons.addon import Handling, Holdings, Traces, handle
from hub.addons.in_relay import RelayAddon, RelayContext
from hub.addons.spec import Tables
from hub.commands.registry import SAME_MESSAGE_S
from hub.governing.operations import (
    CHANGES,
    UNDO,
    Authored,
    Changed,
    ChangeItem,
    ChangeKind,
    ChangeList,
    ChangesQuery,
    UndoInput,
)
from hub.operations import Caller, OperationError, Rank
from hub.records import Note
from storage.translatable import msg

MAX_CHANGES = 5000
MAX_BULK_CHARS = 8_000_000
"""Of the numbers in all changes of lists together. Beyond it the oldest changes go."""
MAX_BY_ADMINS = 200
"""For each group, so that its admins cannot push the changes of others out of the journal."""


class Change(Authored):
    """A change as it is stored."""

    id: int
    kind: ChangeKind
    account: str
    chat: str
    made_in: str
    """The chat in which it was typed, if it was."""
    what: dict[str, Any]
    """What its kind needs to describe and to undo it. People are in `users`, with spaces between them."""
    undoes: NotRequired[int]
    undone_by: NotRequired[int]


@dataclass(frozen=True)
class Kind:
    """What the journal needs of the addon that makes one kind of change."""

    describe: Callable[[Change], str]
    revert: Callable[[Caller, Change], Awaitable[Change | None]]
    """Makes and returns the opposite change, with the caller's rights. Raises OperationError."""


class Changes(RelayAddon[Tables]):
    stays_on = stops_last = True

    def __init__(self, ctx: RelayContext, config: Tables) -> None:
        super().__init__(ctx, config)
        self.kinds: dict[ChangeKind, Kind] = {}
        self._kept = ctx.state.map("changes", MAX_CHANGES)
        self._last_id = max((int(key) for key, _ in self._kept.items()), default=0)
        self._undoing = asyncio.Lock()

    def handlers(self) -> Iterable[Handling]:
        return handle(CHANGES, self._list), handle(UNDO, self._undo)

    @property
    def next_id(self) -> int:
        return self._last_id + 1

    def record(self, caller: Caller, kind: ChangeKind, account: str, chat: str, **what: Any) -> Change:
        """Keep a change that the caller is making."""
        self._last_id += 1
        author = authored(caller)
        change: Change = {
            "by": author["by"],
            "rank": author["rank"],
            "time": author["time"],
            "id": self._last_id,
            "kind": kind,
            "account": account,
            "chat": chat,
            "made_in": caller.chat,
            "what": what,
        }
        self._kept.put(str(change["id"]), change)
        if kind == "list":
            self._trim_bulk()
        elif is_by_admin(change):
            for old in [one for one in self._all() if one["chat"] == chat and is_by_admin(one)][
                MAX_BY_ADMINS:
            ]:
                self._kept.remove(str(old["id"]))
        text = f"change {change['id']} ({kind}), with the rank {change['rank']}"
        self.ctx.publish(Note(account=account, link="", kind="changed", text=text))
        return change

    async def answer(self, caller: Caller, change: Change | None) -> Changed:
        """Return an operation's result, once the change is on the disk."""
        if caller.via != "command":  # a command's answer says by itself if saving fails
            await self.ctx.state.confirm()
        return {"change": self._item(change) if change else None}

    async def holdings(self, traces: Traces) -> Holdings:
        count = sum(_without(change, traces.user) is not None for change in self._all())
        return Holdings({"changes": count}, is_known=count > 0)

    async def forget(self, traces: Traces) -> None:
        for change in self._all():
            if cleaned := _without(change, traces.user):
                self._kept.put(str(change["id"]), cleaned)

    def _all(self) -> list[Change]:
        """Return the changes, the newest first."""
        return sorted((change for _, change in self._kept.items()), key=lambda one: -one["id"])

    def _trim_bulk(self) -> None:
        room = MAX_BULK_CHARS
        for change in self._all():
            if change["kind"] == "list":
                if room < 0:
                    self._kept.remove(str(change["id"]))
                room -= len(change["what"]["users"]) + len(change["what"]["groups"])

    def _item(self, change: Change) -> ChangeItem:
        keys = ("id", "time", "by", "rank", "kind", "account", "chat", "undoes", "undone_by")
        text = self.kinds[change["kind"]].describe(change)
        return cast(ChangeItem, {key: change.get(key) for key in keys} | {"text": text})

    async def _list(self, caller: Caller, asked: ChangesQuery) -> ChangeList:
        found = [
            change
            for change in self._all()
            if _sees(caller, change)
            and asked.chat in (None, change["chat"], change["made_in"])
            and (asked.before is None or change["id"] < asked.before)
        ]
        return {"items": [self._item(change) for change in found[: asked.limit]]}

    async def _undo(self, caller: Caller, asked: UndoInput) -> Changed:
        return await self.answer(caller, await asyncio.shield(self._revert(caller, asked.id)))

    async def _revert(self, caller: Caller, number: int | None) -> Change | None:
        async with self._undoing:
            change = self._find(caller, number)
            opposite = await self._revert_one(caller, change)
            for twin in self._twins_of(change) if number is None else ():
                with contextlib.suppress(OperationError):  # it is undone already, or was changed since
                    await self._revert_one(caller, twin)
            return opposite

    async def _revert_one(self, caller: Caller, change: Change) -> Change:
        if later := change.get("undone_by"):
            text = msg("change {id} is undone already, by change {later}", id=change["id"], later=later)
            raise OperationError(text, "conflict", "id")
        if caller.rank < Rank.SUPERUSER and not is_by_admin(change):
            raise OperationError(msg("only a superuser can undo that"), "forbidden")
        opposite = await self.kinds[change["kind"]].revert(caller, change)
        if opposite is None:
            text = msg("nothing of change {id} is in force any more", id=change["id"])
            raise OperationError(text, "conflict", "id")
        opposite["undoes"], change["undone_by"] = change["id"], opposite["id"]
        for one in (change, opposite):
            self._kept.put(str(one["id"]), one)
        return opposite

    def _twins_of(self, change: Change) -> list[Change]:
        """Return the changes that the same message made for the hub's other accounts in its group."""
        return [
            one
            for one in self._all()
            if _was_typed_in(change["made_in"], one)
            and one["by"] == change["by"]
            and one["account"] != change["account"]
            and abs(one["time"] - change["time"]) < SAME_MESSAGE_S
            and self._item(one)["text"] == self._item(change)["text"]
        ]

    def _find(self, caller: Caller, number: int | None) -> Change:
        # `/undo` runs for only one of the accounts in a group, so it must reach the others' changes too.
        for change in filter(lambda one: _sees(caller, one) or _was_typed_in(caller.chat, one), self._all()):
            is_own = (change["by"], change["made_in"]) == (caller.user, caller.chat)
            is_open = "undoes" not in change and "undone_by" not in change
            if change["id"] == number or (number is None and is_own and is_open):
                return change
        if number is None:
            raise OperationError(msg("you have no change to undo"), "not_found", "id")
        raise OperationError(msg("there is no change {id} here", id=number), "not_found", "id")


def authored(caller: Caller) -> Authored:
    return {"by": caller.user, "rank": caller.rank.name.lower(), "time": time.time()}


def is_by_admin(one: Authored) -> bool:
    """Tell whether a group's owner or admin did it, so that any of them may take it back."""
    return one["rank"] in ("admin", "owner")


def _sees(caller: Caller, change: Change) -> bool:
    """Tell whether the caller may learn of the change. All that is said in a group, the whole group reads."""
    if caller.is_operator or (caller.rank is Rank.SUPERUSER and caller.chat.startswith("private:")):
        return True
    if change["chat"] == caller.chat and change["account"] in ("", caller.account):
        return True
    return caller.rank is Rank.SUPERUSER and change["made_in"] == caller.chat


def _was_typed_in(chat: str, change: Change) -> bool:
    """Tell whether the change was typed in this group and holds there, for whichever account."""
    return chat.startswith("group:") and change["chat"] == change["made_in"] == chat


def _without(change: Change, user: str) -> Change | None:
    """Return the change without this person's number, or None if it does not have it."""

    def cleaned(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: cleaned(name, item) for name, item in value.items()}
        if isinstance(value, list):
            return [cleaned(key, item) for item in value]
        if key in ("by", "users", "subject") and f" {user} " in f" {value} ":
            return f" {value} ".replace(f" {user} ", " ").strip()
        return "private:0" if value == f"private:{user}" else value

    result: Change = cleaned("", change)
    return None if result == change else result
