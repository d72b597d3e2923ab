"""Answers the operations on memory: the operator's, and those that other abilities call."""

import sqlite3
import time
from itertools import islice
from typing import cast

import msgspec

from agent.abilities.memory import spec, store
from agent.abilities.memory.items import LONGEST_LINE, Item
from agent.abilities.memory.service import MemoryService
from agent.abilities.memory.view import ChatView
from agent.abilities.memory.visibility import judge, why_it_stays
from agent.core.ability import AgentApi
from agent.core.chat import Chat
from agent.core.run import Run
from agent.retrieval import memory_operations as shared
from agent.retrieval import store as corpus
from agent.retrieval.embedder import Embedder
from agent.retrieval.sensitive import is_sensitive
from hub.addons.addon import Handling, handle
from hub.inputs import Nothing
from hub.onebot.ids import wire_id
from hub.operations import Caller, OperationError
from storage.translatable import msg

EMBEDDED_AT_ONCE = 64


class MemoryOperations:
    def __init__(self, memory: MemoryService, agent: AgentApi, embedder: Embedder) -> None:
        self._memory, self._agent, self._embedder = memory, agent, embedder

    def handlers(self) -> list[Handling]:
        return [
            handle(spec.MEMORY, self._list),
            handle(spec.WHY, self._why),
            handle(spec.EDIT, self._edit),
            handle(spec.DELETE, self._delete),
            handle(shared.MEMORY_SEARCH, self._search),
            handle(shared.PRIVATE_NOTES, self._private_notes),
        ]

    async def _list(self, caller: Caller, asked: spec.MemoryQuery) -> spec.MemoryPage:
        chat = asked.visible_in or ""
        accounts = await self._memory.run(_accounts) if chat else []
        viewers = [await self._memory.view(account, chat, lambda view: view.viewer) for account in accounts]

        def is_wanted(item: Item) -> bool:
            return (
                asked.chat in (None, item.chat)
                and asked.kind in (None, item.kind)
                and (asked.user is None or asked.user in item.everyone)
                and (asked.visible_in is None or any(judge(item, viewer).visible for viewer in viewers))
            )

        def read(db: sqlite3.Connection) -> spec.MemoryPage:
            if asked.query.strip():
                hits = (item for item, _ in store.search(db, asked.query, None) if is_wanted(item))
                page, more = list(islice(hits, asked.limit)), None
            else:
                items = store.find(db, "id < ?", asked.before or 2**62, order="id")
                found = list(islice(filter(is_wanted, items), asked.limit + 1))
                page = found[: asked.limit][::-1]
                more = page[0].id if len(found) > asked.limit else None
            return {"items": [self._shown(item) for item in page], "next_before": more}

        return await self._memory.run(read)

    async def _why(self, caller: Caller, asked: spec.WhyInput) -> spec.MemoryDetail:
        item = await self._memory.run(_existing, asked.id)
        chats = [asked.chat] if asked.chat else sorted(self._memory.whitelisted(item.account) | {item.chat})
        speaking = [asked.speaking] if asked.speaking else []
        verdicts: list[spec.ChatVerdict] = []
        for chat in chats:
            viewer = await self._memory.view(item.account, chat, lambda view: view.viewer, speaking)
            visible, why = judge(item, viewer)
            verdicts.append({"chat": chat, "visible": visible, "why": why})
        return {**self._shown(item), "chats": verdicts}

    async def _edit(self, caller: Caller, asked: spec.EditInput) -> spec.MemoryItem:
        def edit(db: sqlite3.Connection) -> Item:
            item = _existing(db, asked.id)
            if item.kind != "topic" and len(asked.text or "") > LONGEST_LINE:
                problem = msg("text: only a topic may be longer than {limit} characters", limit=LONGEST_LINE)
                raise OperationError(problem, field="text")
            item.reword(asked.text or item.text, "operator", time.time())
            item.tags = item.tags if asked.tags is None else asked.tags
            item.expires = None if asked.never_expires else asked.expires or item.expires
            if asked.mark:
                item.sensitive, item.shareable = asked.mark == "sensitive", asked.mark == "shareable"
            return store.save(db, item)

        item = await self._memory.run(edit)
        await self._memory.withdraw([item.id])
        return self._shown(item)

    async def _delete(self, caller: Caller, asked: spec.ItemChoice) -> spec.MemoryDeleted:
        await self._memory.run(lambda db: store.remove(db, [_existing(db, asked.id).id]))
        await self._memory.withdraw([asked.id])
        return {"id": asked.id, "deleted": True}

    async def _search(self, caller: Caller, asked: shared.MemorySearch) -> shared.MemoryHits:
        """Search what the caller's chat may see. A run's transcript notes what it is given."""
        memory, run = self._memory, self._agent.run_of(caller)
        if not (memory.rules.enabled and memory.db.path.exists()):
            return {"items": []}
        if asked.vector and (chat := self._agent.chats.get(caller.account, caller.chat)):
            await self._embed_notes(chat, run)

        def read(view: ChatView) -> shared.MemoryHits:
            found = islice(view.search(asked.query, asked.vector), asked.limit)
            return {"items": [_hit(view.show(item), hit.score, view) for item, hit in found]}

        return await (memory.view_of(run, read) if run else memory.view(caller.account, caller.chat, read))

    async def _private_notes(self, caller: Caller, asked: Nothing) -> shared.PrivateNotes:
        rules = self._memory.rules

        def read(db: sqlite3.Connection) -> list[str]:
            items = store.find(db, "account = ? AND chat = ?", caller.account, caller.chat)
            return [item.text for item in items if why_it_stays(item, rules)]

        return {"texts": await self._memory.run(read) if rules.enabled else []}

    async def _embed_notes(self, chat: Chat, run: Run | None) -> None:
        """Get vectors for a chat's notes. Only a search calls this, so unused notes cost nothing."""
        waiting = await self._memory.run(
            corpus.unembedded, self._embedder.model, [chat.key], EMBEDDED_AT_ONCE
        )
        if vectors := await self._embedder.documents(chat, [one.text for one in waiting], run):
            await self._memory.run(corpus.put_vectors, waiting, vectors)

    def _shown(self, item: Item) -> spec.MemoryItem:
        shown = cast(spec.MemoryItem, msgspec.to_builtins(item))
        shown["sensitive"] = item.sensitive or is_sensitive(item.text, self._memory.rules.sensitive_words)
        return shown


def _hit(item: Item, score: float, view: ChatView) -> shared.MemoryHit:
    is_own = item.chat == view.viewer.chat
    return {
        "kind": "memory",
        "id": item.id,
        "message_id": wire_id(item.sources[-1].message_id) if is_own and item.sources else None,
        "from": view.origin(item),
        "time": item.updated,
        "text": f"{item.subject}: {item.text[:500]}" if item.subject else item.text,
        "score": score,
    }


def _accounts(db: sqlite3.Connection) -> list[str]:
    return [account for (account,) in db.execute("SELECT DISTINCT account FROM items")]


def _existing(db: sqlite3.Connection, item_id: int) -> Item:
    item = store.get(db, item_id)
    if item is None:
        raise OperationError(msg("there is no memory item {id}", id=item_id), "not_found", "id")
    return item
