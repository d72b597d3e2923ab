"""Takes things back out of the agent's transcripts."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

import msgspec

from agent.chat import Chat
from agent.heard import Heard
from agent.transcript import Transcript
from observe.history.forgetting import Person
from storage.encoding import encode
from storage.journal import Journal

if TYPE_CHECKING:
    from agent.agent import Agent


async def restart_transcripts(
    agent: "Agent", is_meant: Callable[[str, Transcript], bool], person: Person | None = None
) -> None:
    """Without a summary, which could keep what has to go. `is_meant` also gets the chat's key."""
    # A run holds its transcript, and would save it again.
    await asyncio.gather(
        *agent.runner.cancel(lambda run: is_meant(run.chat.key, run.transcript)), return_exceptions=True
    )
    kept = agent.shared.transcripts
    for key, saved in list(kept.items()):
        transcript = msgspec.convert(saved, Transcript)
        if is_meant(key, transcript):
            transcript.recent = [] if person else transcript.recent
            transcript.start_afresh()
            kept.put(key, msgspec.to_builtins(transcript))


async def clear_transcript(agent: "Agent", chat: Chat) -> None:
    await asyncio.gather(*agent.runner.cancel(lambda run: run.chat is chat), return_exceptions=True)
    agent.shared.transcripts.remove(chat.key)
    chat.context.clear()
    chat.shown.clear()


async def forget(agent: "Agent", runs: Journal, person: Person) -> None:
    """Remove all that the agent holds of a person."""
    user, private = person.user, f"private:{person.user}"

    def has_them(key: str, transcript: Transcript) -> bool:
        return key.endswith(f"/{private}") or person.is_in(encode(transcript).decode())

    def is_theirs(line: Heard) -> bool:
        return (line.speaker is not None and line.speaker.user == user) or person.is_in(line.text)

    for chat in agent.chats.all():
        chat.waking.pending = [line for line in chat.waking.pending if not is_theirs(line)]
        chat.shown = deque((line for line in chat.shown if not is_theirs(line)), chat.shown.maxlen)
        others = [line for line in chat.context if not is_theirs(line)]
        if len(others) < len(chat.context) or chat.id == private:  # bots' answers to them go too
            chat.context.clear()
    await asyncio.gather(
        *agent.runner.cancel(lambda run: any(map(is_theirs, run.batch))), return_exceptions=True
    )
    await restart_transcripts(agent, has_them, person)
    for task in agent.tasks.all():
        if task.creator == user or task.chat == private or person.is_in(f"{task.title}\n{task.prompt}"):
            agent.tasks.remove(task.id)
    await agent.abilities.forget(user)
    await runs.purge(lambda chat, run: chat == private or person.is_in(run))
