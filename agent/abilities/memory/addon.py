"""Memory as a part of the agent."""

import asyncio
import contextlib
import sqlite3
import time
from collections.abc import Callable, Coroutine, Iterable
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from agent.abilities.memory import erasing, observed, store
from agent.abilities.memory.briefing import Briefing, origin, shown_key
from agent.abilities.memory.config import MemoryConfig
from agent.abilities.memory.curating import Curating
from agent.abilities.memory.tools import TOOLS, Use
from agent.abilities.memory.visibility import Viewer, judge, why_it_stays
from agent.core.ability import Ability
from agent.core.chat import Chat
from agent.core.chat_line import ChatLine
from agent.core.erasing import restart_transcripts
from agent.core.listening import RECALLS
from agent.core.run import Run
from agent.core.tools.toolbox import Tool
from agent.retrieval import store as corpus
from agent.retrieval.embedder import Embedder
from agent.retrieval.types import Vector
from hub.onebot.codec import Json
from hub.onebot.ids import as_id, wire_id
from hub.onebot.message import mentioned
from hub.operations import Handler, OperationError, storage_errors
from hub.records import EventRecord, OutcomeRecord, Record
from storage.background import Background
from storage.database import Database

if TYPE_CHECKING:
    from agent.core.agent import Agent


T = TypeVar("T")

SAVE_SIGHTINGS_AFTER_S = 2
EMBEDDED_AT_ONCE = 64

_INSTRUCTIONS = (
    "Note with onebot_memory what will matter on later days, and with onebot_person lasting facts about "
    "somebody or their wish on how you answer them. Most talk needs no note."
)


class Memory(Ability):
    def __init__(self, agent: "Agent") -> None:
        super().__init__(agent)
        self._store = Database(self.shared.folder.memory_file, store.MIGRATIONS)
        self._embedder = Embedder(self.shared)
        self._unsaved = observed.Unsaved()
        self._saving: asyncio.TimerHandle | None = None
        self._background = Background()
        self._tools = [Tool(group, operation, partial(self._use, work)) for group, operation, work in TOOLS]
        self.shared.relay.stream.subscribe(self._take_look_ups)

    @property
    def rules(self) -> MemoryConfig:
        return self.shared.settings.sections.memory

    def handlers(self) -> dict[str, Handler[Any, Any]]:
        return Curating(self).handlers()

    def tools(self, chat: Chat) -> list[Tool[Any]]:
        return self._tools

    def instructions(self, chat: Chat) -> str:
        return _INSTRUCTIONS

    def observe(self, chat: Chat, record: EventRecord) -> None:
        self._unsaved.take(record)
        self._save_soon()
        if record.event.kind in RECALLS:
            taken_back = as_id(record.event.envelope.message_id)
            self._later(self.run(erasing.drop_recalled, chat.self_id, chat.id, taken_back, chat.recalled))

    async def notes(self, run: Run, lines: list[ChatLine]) -> list[str]:
        asking = [line for line in lines if line in run.batch]
        people = [line.speaker.user for line in reversed(asking) if line.speaker]
        people += [user for line in asking for user in mentioned(line.segments)]
        query = " ".join(line.text[:300] for line in [line for line in asking if line.address] or asking[-3:])
        try:
            viewer, zone = await self._viewer_of(run), self.shared.settings.zone
            return await self.run(
                Briefing(viewer, zone, query, list(dict.fromkeys(people)), run.transcript.shown).write
            )
        except OperationError as error:
            run.chat.account.stream.warn_rarely("agent", "memory", f"going on without memory: {error}")
            return []

    async def search(
        self, account: str, chat: str, query: str, vector: Vector | None, limit: int, run: Run | None = None
    ) -> list[Json]:
        """What that chat may see, best first. With a run, as its speakers make it."""
        viewer = await (self._viewer_of(run) if run else self.viewer(account, chat))
        if vector and (listed := self.agent.chats.get(account, chat)):
            await self._embed(listed, run)

        def read(db: sqlite3.Connection) -> list[Json]:
            hits = (
                pair for pair in store.search(db, query, account, vector) if judge(pair[0], viewer).visible
            )
            found = []
            for item, hit in islice(hits, limit):
                sources = [source.message_id for source in item.sources if item.chat == chat]
                if run:
                    run.transcript.shown[shown_key(item.id)] = item.version
                found.append(
                    {
                        "kind": "memory",
                        "id": item.id,
                        "message_id": wire_id(sources[-1]) if sources else None,
                        "from": origin(item, viewer),
                        "time": item.updated,
                        "text": f"{item.subject}: {item.text[:500]}" if item.subject else item.text,
                        "score": hit.score,
                    }
                )
            return found

        return await self.run(read)

    async def viewer(self, account: str, chat: str, speaking: Iterable[str] = ()) -> Viewer:
        listed, now = self.agent.chats.get(account, chat), time.time()
        upstream = listed.account.upstream if listed else None
        viewer = Viewer(
            account,
            chat,
            self.rules,
            now,
            frozenset(speaking),
            whitelisted=self.whitelisted(account),
            is_trusted=bool(listed and listed.is_trusted),
            is_official=bool(upstream and upstream.config.type == "official"),
        )
        return await self.run(
            lambda db: replace(
                viewer,
                members=observed.members(db, account, chat),
                neighbours=observed.neighbours(db, account, chat, now),
            )
        )

    def whitelisted(self, account: str) -> frozenset[str]:
        return frozenset(chat.id for chat in self.agent.chats.all() if chat.self_id == account)

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        """Save pending observations, then run `work` in one transaction on the store's thread."""
        unsaved, self._unsaved = self._unsaved, observed.Unsaved()
        with storage_errors():
            if unsaved != self._unsaved:
                await self._store.run(observed.save, unsaved)
            return await self._store.run(work, *arguments)

    async def private_notes(self, chat: Chat) -> list[str]:
        """The texts of its notes that no other chat may see under any rules."""

        def read(db: sqlite3.Connection) -> list[str]:
            items = store.find(db, "account = ? AND chat = ?", chat.self_id, chat.id)
            return [item.text for item in items if why_it_stays(item, self.rules)]

        return await self.run(read)

    async def withdraw(self, ids: list[int]) -> None:
        """From the transcripts that were shown these items."""
        keys = set(map(shown_key, ids))
        await restart_transcripts(self.agent, lambda _, transcript: bool(keys & transcript.shown.keys()))

    async def forget(self, user: str) -> None:
        await self.withdraw(await self.run(erasing.forget, user))
        await self.run(corpus.scrub)

    async def close(self) -> None:
        self.shared.relay.stream.unsubscribe(self._take_look_ups)
        if self._saving:
            self._saving.cancel()
            self._save()
        await self._background.finish()
        await asyncio.gather(self._store.close(), self._embedder.close())

    async def _use(self, work: Callable[[Use, Any], Json], run: Run, asked: Any) -> Json:
        viewer, recalled, heard = await self._viewer_of(run), run.chat.recalled, list(run.chat.shown)
        return await self.run(lambda db: work(Use(db, run, viewer, recalled, heard), asked))

    async def _viewer_of(self, run: Run) -> Viewer:
        speaking = [line.speaker.user for line in run.batch if line.speaker]
        return await self.viewer(run.chat.self_id, run.chat.id, speaking)

    async def _embed(self, chat: Chat, run: Run | None) -> None:
        """When they are first searched, so that notes which nobody asks for cost nothing."""
        waiting = await self.run(corpus.unembedded, self._embedder.model, [chat.key], EMBEDDED_AT_ONCE)
        if vectors := await self._embedder.documents(chat, [one.text for one in waiting], run):
            await self.run(corpus.put_vectors, waiting, vectors)

    def _take_look_ups(self, records: list[Record]) -> None:
        for record in records:
            if type(record) is OutcomeRecord and record.status == "ok" and self.rules.enabled:
                action = record.action
                is_wanted = action.request.verb in observed.LOOK_UPS and not action.probe
                if is_wanted and self.agent.chats.get(record.account, action.chat):
                    self._unsaved.replies.append(
                        (record.account, action.chat, action.request.verb, record.frame)
                    )
                    self._save_soon()

    def _save_soon(self) -> None:
        self._saving = self._saving or asyncio.get_running_loop().call_later(
            SAVE_SIGHTINGS_AFTER_S, self._save
        )

    def _save(self) -> None:
        self._saving = None
        self._later(self.run(lambda db: None))

    def _later(self, work: Coroutine[Any, Any, None]) -> None:
        async def quietly() -> None:
            with contextlib.suppress(OperationError):  # health reports a store that cannot be written
                await work

        self._background.spawn("saving memory", quietly())
