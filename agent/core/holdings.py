"""Finds and erases what the agent holds of one person, for `forget`."""

import asyncio
from collections import Counter, deque
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from agent.abilities.memory import erasing as memory
from agent.abilities.memory import store
from agent.abilities.reminders.task import Task
from agent.abilities.stickers import library as stickers
from agent.core.chat_line import ChatLine
from agent.core.erasing import restart_transcripts
from agent.core.transcript import Transcript
from hub.onebot.codec import Json
from observe.history.forgetting import Forgetting
from observe.history.person import FORGOTTEN
from storage.database import opened
from storage.encoding import encode
from storage.journal import Journal

if TYPE_CHECKING:
    from agent.core.agent import Agent


class Holdings:
    """What the agent holds of one person. Call `scan`, which changes nothing, before the rest."""

    def __init__(self, agent: "Agent", runs: Journal, ledgers: Forgetting) -> None:
        self._agent, self._runs, self._ledgers = agent, runs, ledgers
        self._person, self._private = ledgers.person, f"private:{ledgers.person.user}"
        self.counts: Counter[str] = Counter()
        self.is_known = False
        """Some record has the number as a person's."""
        self.left: list[str] = []
        """Other people's notes that have one of their names. Those stay, since a name proves nothing."""

    async def scan(self) -> None:
        shared, user = self._agent.shared, self._person.user
        transcripts = [(key, msgspec.convert(saved, Transcript)) for key, saved in shared.transcripts.items()]
        self.counts = Counter(
            tasks=len(self._their_tasks()),
            transcripts=sum(self._has_them(*pair) for pair in transcripts),
            runs=len(await self._runs.find(self._is_their_run)),
        )
        if shared.folder.memory_file.exists():
            await asyncio.to_thread(self._scan_memory, shared.folder.memory_file)
        if (file := shared.folder.stickers / "index.sqlite").exists():
            self.counts["stickers"] = await asyncio.to_thread(stickers.count_of, file, user)
        self.is_known |= bool(self.counts["tasks"] or self.counts["runs"] or self.counts["stickers"])

    async def erase(self) -> None:
        """Remove them from waiting lines, transcripts, tasks and runs."""
        agent, person = self._agent, self._person
        for chat in agent.chats.all():
            chat.waking.pending = [line for line in chat.waking.pending if not self._is_their_line(line)]
            chat.shown = deque(
                (line for line in chat.shown if not self._is_their_line(line)), chat.shown.maxlen
            )
            if chat.id == self._private or any(map(self._is_their_line, chat.context)):
                chat.context.clear()  # bots' answers to them go too
        running = agent.runner.cancel(lambda run: any(map(self._is_their_line, run.batch)))
        await asyncio.gather(*running, return_exceptions=True)
        await restart_transcripts(agent, self._has_them, person)
        for task in self._their_tasks():
            agent.tasks.remove(task.id)
        for task in agent.tasks.all():
            if person.is_in(f"{task.title}\n{task.prompt}"):
                task.title, task.prompt = person.without(task.title), person.without(task.prompt)
                agent.tasks.save(task)
        await self._erase_runs()

    async def erase_abilities(self) -> None:
        """Remove them from memory, stickers and the other abilities. Recall needs the ledgers done first."""
        await self._agent.abilities.forget(self._person.user)
        await self._erase_runs()  # work that was just cancelled has stored its run again

    async def _erase_runs(self) -> None:
        """Delete their runs. Other runs that read their lines stay, without prompts and tool calls."""
        theirs = await self._runs.find(self._is_their_run)
        others = set(await self._runs.find(lambda run: self._person.is_in(encode(run).decode())))
        self._runs.amend(lambda summary: summary["id"] in others, self._without_prompts)
        await self._runs.purge(theirs)

    def _without_prompts(self, run: Json) -> Json:
        without = self._person.without
        run = (
            run
            | {key: without(run[key]) for key in ("asked", "error")}
            | {"said": [*map(without, run["said"])]}
        )
        if "messages" in run:
            tools = [use | {"arguments": {}, "result": FORGOTTEN} for use in run["tools"]]
            run |= {"system": without(run["system"]), "messages": [], "tools": tools}
        return run

    def _is_their_run(self, run: Json) -> bool:
        """Tell whether they asked for it: `asked` is their words, or it ran for their messages alone."""
        turns = set(run["turns"])
        is_asker = run["asked"] and any(text[:200] == run["asked"] for text in self._ledgers.texts)
        theirs = turns & self._ledgers.seqs.keys()
        return run["chat"] == self._private or bool(theirs and (is_asker or theirs == turns))

    def _is_their_line(self, line: ChatLine) -> bool:
        return (line.speaker is not None and line.speaker.user == self._person.user) or self._person.is_in(
            line.text
        )

    def _has_them(self, key: str, transcript: Transcript) -> bool:
        # Where they spoke, a summary may tell of them without their number.
        held = encode([transcript.messages, transcript.recent]).decode()
        return key.endswith(f"/{self._private}") or key in self._ledgers.names or self._person.is_in(held)

    def _their_tasks(self) -> list[Task]:
        return [
            task
            for task in self._agent.tasks.all()
            if task.creator == self._person.user or task.chat == self._private
        ]

    def _scan_memory(self, file: Path) -> None:
        with opened(file, store.MIGRATIONS) as db:
            theirs = {item.id for item in memory.concerning(db, self._person.user)}
            self.counts["notes"], self.is_known = len(theirs), memory.knows(db, self._person.user)
            for item in store.find(db):
                names = self._ledgers.names.get(f"{item.account}/{item.chat}", ())
                if item.id not in theirs and any(len(name) > 1 and name in item.text for name in names):
                    self.left.append(f"memory note {item.id}")
