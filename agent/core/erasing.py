"""Takes things back out of the agent's transcripts."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

import msgspec

from agent.core.chat import Chat
from agent.core.transcript import Transcript
from observe.history.person import Person

if TYPE_CHECKING:
    from agent.core.agent import Agent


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
