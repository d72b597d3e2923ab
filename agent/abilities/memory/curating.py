"""What the operator does to memory."""

import sqlite3
import time
from itertools import islice
from typing import TYPE_CHECKING, Any

import msgspec

from agent.abilities.memory import spec, store
from agent.abilities.memory.items import LONGEST_LINE, Item
from agent.abilities.memory.sensitive import is_sensitive
from agent.abilities.memory.visibility import judge
from hub.onebot.codec import Json
from hub.operations import Caller, Handler, OperationError

if TYPE_CHECKING:
    from agent.abilities.memory.addon import Memory


class Curating:
    def __init__(self, memory: "Memory") -> None:
        self._memory = memory

    def handlers(self) -> dict[str, Handler[Any, Any]]:
        return {
            spec.MEMORY.name: self._list,
            spec.WHY.name: self._why,
            spec.EDIT.name: self._edit,
            spec.DELETE.name: self._delete,
        }

    async def _list(self, caller: Caller, asked: spec.MemoryQuery) -> Json:
        accounts = await self._memory.run(_accounts) if asked.visible_in else []
        viewers = [await self._memory.viewer(account, asked.visible_in or "") for account in accounts]

        def is_wanted(item: Item) -> bool:
            return (
                asked.chat in (None, item.chat)
                and asked.kind in (None, item.kind)
                and (asked.user is None or asked.user in item.everyone)
                and (asked.visible_in is None or any(judge(item, viewer).visible for viewer in viewers))
            )

        def read(db: sqlite3.Connection) -> Json:
            if asked.query.strip():
                hits = (item for item, _ in store.search(db, asked.query, None) if is_wanted(item))
                return {
                    "items": [self._shown(item) for item in islice(hits, asked.limit)],
                    "next_before": None,
                }
            items = store.find(db, "id < ?", asked.before or 2**62, order="id")
            page = list(islice(filter(is_wanted, items), asked.limit + 1))
            more = page[asked.limit - 1].id if len(page) > asked.limit else None
            return {
                "items": [self._shown(item) for item in reversed(page[: asked.limit])],
                "next_before": more,
            }

        return await self._memory.run(read)

    async def _why(self, caller: Caller, asked: spec.WhyInput) -> Json:
        item = await self._memory.run(_existing, asked.id)
        chats = [asked.chat] if asked.chat else sorted(self._memory.whitelisted(item.account) | {item.chat})
        verdicts = []
        for chat in chats:
            viewer = await self._memory.viewer(item.account, chat, [asked.speaking] if asked.speaking else [])
            verdicts.append({"chat": chat, **judge(item, viewer)._asdict()})
        return self._shown(item) | {"chats": verdicts}

    async def _edit(self, caller: Caller, asked: spec.EditInput) -> Json:
        def edit(db: sqlite3.Connection) -> Item:
            item = _existing(db, asked.id)
            if item.kind != "topic" and len(asked.text or "") > LONGEST_LINE:
                raise OperationError(f"text: only a topic may be longer than {LONGEST_LINE} characters")
            item.reword(asked.text or item.text, "operator", time.time())
            item.tags = item.tags if asked.tags is None else asked.tags
            item.expires = None if asked.never_expires else asked.expires or item.expires
            if asked.mark:
                item.sensitive, item.shareable = asked.mark == "sensitive", asked.mark == "shareable"
            return store.save(db, item)

        item = await self._memory.run(edit)
        await self._memory.withdraw([item.id])
        return self._shown(item)

    async def _delete(self, caller: Caller, asked: spec.ItemChoice) -> Json:
        await self._memory.run(lambda db: store.remove(db, [_existing(db, asked.id).id]))
        await self._memory.withdraw([asked.id])
        return {"id": asked.id, "deleted": True}

    def _shown(self, item: Item) -> Json:
        by_words = is_sensitive(item.text, self._memory.rules.sensitive_words)
        return dict(msgspec.to_builtins(item)) | {"sensitive": item.sensitive or by_words}


def _accounts(db: sqlite3.Connection) -> list[str]:
    return [account for (account,) in db.execute("SELECT DISTINCT account FROM items")]


def _existing(db: sqlite3.Connection, item_id: int) -> Item:
    item = store.get(db, item_id)
    if item is None:
        raise OperationError(f"there is no memory item {item_id}", "not_found")
    return item
