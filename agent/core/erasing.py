"""Takes things back out of what the agent keeps: waiting lines, transcripts and runs."""

from collections import deque
from collections.abc import Callable
from functools import partial

import msgspec

from agent.core.chat import Chat
from agent.core.chat_line import ChatLine
from agent.core.runner import Runner
from agent.core.transcript import Transcript
from agent.core.whitelist import Whitelist
from hub.addons.addon import Holdings, Traces
from hub.onebot.codec import Json
from observe.history.person import FORGOTTEN, Person
from storage.background import one_per_pass
from storage.encoding import encode
from storage.journal import Journal


class Eraser:
    """Clears transcripts, and does the agent's part of `forget`."""

    def __init__(self, chats: Whitelist, runner: Runner, runs: Journal) -> None:
        self._chats, self._runner, self._runs = chats, runner, runs
        self._transcripts = chats.store.transcripts

    async def clear_transcript(self, chat: Chat) -> None:
        await self._runner.stop_runs(chat.key, lambda run: run.chat is chat)
        self._transcripts.remove(chat.key)
        chat.context.clear()
        chat.shown.clear()

    async def restart_transcripts(
        self, is_meant: Callable[[str, Transcript], bool], keep_recent: bool = True
    ) -> None:
        """Start these transcripts afresh, without a summary, which could keep what has to go."""
        async for key in one_per_pass(dict.fromkeys([*self._runner.busy_chats(), *self._stored_keys()])):
            # A run holds its transcript, and would save it again. So would the next, which starts as it ends.
            while await self._runner.stop_runs(key, lambda run: is_meant(run.chat.key, run.transcript)):
                pass
            if (transcript := self._stored(key)) and is_meant(key, transcript):
                transcript.recent = transcript.recent if keep_recent else []
                transcript.start_afresh()
                self._transcripts.put(key, msgspec.to_builtins(transcript))

    async def count(self, traces: Traces) -> Holdings:
        """Return how many transcripts and runs would go with a person."""
        theirs = _Theirs(traces)
        transcripts = 0
        async for key in one_per_pass(self._stored_keys()):
            if (transcript := self._stored(key)) and theirs.transcript(key, transcript):
                transcripts += 1
        runs = len(await self._runs.find(theirs.run))
        return Holdings({"transcripts": transcripts, "runs": runs}, is_known=runs > 0)

    async def erase_conversations(self, traces: Traces) -> None:
        """Remove a person from the waiting lines and the transcripts, and cancel the runs for them."""
        theirs = _Theirs(traces)
        async for chat in one_per_pass(self._chats.all()):
            chat.waking.pending = [line for line in chat.waking.pending if not theirs.line(line)]
            chat.shown = deque((line for line in chat.shown if not theirs.line(line)), chat.shown.maxlen)
            if chat.id == theirs.private_chat or any(map(theirs.line, chat.context)):
                chat.context.clear()  # bots' answers to them go too
            await self._runner.stop_runs(chat.key, lambda run: any(map(theirs.line, run.batch)))
        await self.restart_transcripts(theirs.transcript, keep_recent=False)

    async def erase_runs(self, traces: Traces) -> None:
        """Delete a person's runs. Other runs that read their lines stay, without prompts and tool calls."""
        theirs = _Theirs(traces)
        # Left to finish, such work would put back what is erased.
        await self._runner.stop_work(
            lambda run, user: user == traces.user or theirs.is_in(run.record.whole())
        )
        own, others = await self._runs.find(theirs.run), set(await self._runs.find(theirs.is_in))
        self._runs.amend(lambda summary: summary["id"] in others, partial(_without_prompts, theirs.person))
        await self._runs.purge(own)

    def _stored_keys(self) -> list[str]:
        return [key for key, _ in self._transcripts.items()]

    def _stored(self, key: str) -> Transcript | None:
        return msgspec.convert(self._transcripts.get(key), Transcript | None)


class _Theirs:
    """Tests of whether a thing is one person's."""

    def __init__(self, traces: Traces) -> None:
        self._traces, self.person = traces, Person(traces.user, traces.is_also_group)
        self.private_chat = f"private:{traces.user}"

    def is_in(self, value: object) -> bool:
        return self.person.is_in(encode(value).decode())

    def line(self, line: ChatLine) -> bool:
        is_speaker = line.speaker is not None and line.speaker.user == self.person.user
        return is_speaker or self.person.is_in(line.text)

    def transcript(self, key: str, transcript: Transcript) -> bool:
        # Where they spoke, a summary may tell of them without their number.
        was_there = key.endswith(f"/{self.private_chat}") or key in self._traces.names
        return was_there or self.is_in([transcript.messages, transcript.recent])

    def run(self, run: Json) -> bool:
        """Return whether they asked for it: `asked` is their words, or it ran for their messages alone."""
        turns = set(run["turns"])
        is_asker = run["asked"] and any(text[:200] == run["asked"] for text in self._traces.texts)
        theirs = turns & self._traces.seqs.keys()
        return run["chat"] == self.private_chat or bool(theirs and (is_asker or theirs == turns))


def _without_prompts(person: Person, run: Json) -> Json:
    without = person.without
    said = [without(text) for text in run["said"]]
    run = run | {"asked": without(run["asked"]), "error": without(run["error"]), "said": said}
    if "messages" in run:
        tools = [use | {"arguments": {}, "result": FORGOTTEN} for use in run["tools"]]
        run |= {"system": without(run["system"]), "messages": [], "tools": tools}
    return run
