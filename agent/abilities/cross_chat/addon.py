"""Offers the tool `onebot_session`, by which one chat's agent hands something to another's."""

import time
import zlib
from typing import Any, Literal

from pydantic import Field

from agent.abilities.cross_chat.channels import Channel, ChannelLine, Channels, not_passed_on
from agent.abilities.cross_chat.spec import CrossTables
from agent.core.ability import Ability
from agent.core.chat import Chat
from agent.core.chat_line import ChatLine
from agent.core.run import Run
from agent.core.tools.toolbox import CORE, Tool
from agent.retrieval.memory_operations import PRIVATE_NOTES
from agent.retrieval.sensitive import is_sensitive
from hub import inputs
from hub.addons.addon import Traces
from hub.addons.context import Context
from hub.onebot.codec import Json
from hub.onebot.ids import as_id
from hub.operations import ANYONE, OPERATOR, Operation, OperationError
from observe.operations.catalog import CHATS, TIMELINE
from storage.encoding import display_json
from storage.section import Section

LISTED_CHATS = 30
LONGEST_ORIGINAL = 200
SHORTEST_COPY = 8


class SessionInput(Section):
    op: Literal["list", "relay", "say", "read", "close"]
    target: inputs.Chat | None = None
    """For relay, such as group:20001."""
    channel: str = ""
    """For say, read and close."""
    text: str = Field(default="", max_length=500)
    """In your own words."""
    refs: list[str] = Field(default=[], max_length=4)
    """#message ids of this chat, to hand on as they are."""


_SUMMARY = "Write to your self in another chat, who decides what to do with it."
_SESSION = Operation("session", SessionInput, Json, _SUMMARY, "changes", ANYONE)


class CrossChat(Ability[CrossTables]):
    def __init__(self, ctx: Context, config: CrossTables) -> None:
        super().__init__(ctx, config)
        self._channels = Channels()

    def tools(self, chat: Chat) -> list[Tool[Any, Any]]:
        return [Tool(CORE, _SESSION, self._session)]

    def visibility_rules(self) -> Json:
        return self.config.visibility_rules

    async def notes(self, run: Run, lines: list[ChatLine]) -> list[str]:
        directory = await self._directory(run.chat)
        listing = display_json(directory)
        version = zlib.crc32(listing.encode())
        if not directory or run.transcript.shown.get("directory") == version:
            return []
        run.transcript.shown["directory"] = version
        return [f"Chats that onebot_session reaches: {listing}"]

    async def forget(self, traces: Traces) -> None:
        self._channels = Channels()

    async def _session(self, run: Run, asked: SessionInput) -> Json:
        chat, config, now = run.chat, self.config.cross, time.monotonic()
        if asked.op == "list":
            own = self._channels.of(chat.self_id, chat.id, now, config)
            return await self._directory(chat) | {"channels": [self._described(one, chat) for one in own]}
        if asked.op in ("relay", "say"):
            return await self._pass_on(run, asked)
        channel = self._channels.get(chat.self_id, chat.id, asked.channel, now, config)
        channel.is_closed |= asked.op == "close"
        lines = [
            {"by": "you" if one.chat == chat.id else "them", "text": self._line_text(one)}
            for one in channel.lines
        ]
        return self._described(channel, chat) | ({"items": lines} if asked.op == "read" else {})

    async def _pass_on(self, run: Run, asked: SessionInput) -> Json:
        chat, config = run.chat, self.config.cross
        # Its transcript may hold any chat's messages, which the other side must not be able to ask for.
        if chat.is_trusted and not run.is_trusted:
            raise not_passed_on("here, only the person can have you answer. Ask them", "forbidden")
        originals = await self._originals(chat, asked)
        await self._require_no_private_note(chat, asked.text)
        # Nothing is awaited from here on. Two chats that write at once share a channel, and neither waits.
        now = time.monotonic()
        if asked.op == "say":
            channel = self._channels.get(chat.self_id, chat.id, asked.channel, now, config)
        else:
            target = self._target(run, asked.target)
            channel = self._channels.between(chat.self_id, chat.id, target, now, config)
        channel.require_room(chat.id, now, config)
        other = self.agent.chats.get(chat.self_id, channel.other(chat.id))
        if other is None:
            raise not_passed_on("the agent is no longer in that chat")
        line = ChannelLine(chat.id, asked.text, originals)
        left = channel.left(other.id, config)
        label = f"your self in {_name_shown(chat.id, other)}, channel {channel.id}, {left} lines left to you"
        if self.agent.wake(other, "relay", label, self._line_text(line)):
            raise not_passed_on("that chat's agent cannot wake now")
        self._channels.add(channel, line, now)
        other.lent.extend(originals)
        note = "An answer, if any, will wake you. End now"
        return self._described(channel, chat) | {"queued": True, "note": note}

    def _target(self, run: Run, target: str | None) -> str:
        """Return `target`, if this run may open a channel to it."""
        chat, asker = run.chat, run.asker
        if not any(line.speaker for line in run.batch):  # or two agents could keep each other awake
            raise OperationError("only a person's message can lead to a new channel", "forbidden")
        is_allowed = target and (
            target.startswith("group:") or chat.is_trusted or (asker and target == f"private:{asker.user}")
        )
        # One answer for all, so that a group cannot find out which private chats there are.
        if not (target and is_allowed and target != chat.id and self.agent.chats.get(chat.self_id, target)):
            raise OperationError("target: not a chat that you can write to", "forbidden")
        return target

    async def _originals(self, chat: Chat, asked: SessionInput) -> dict[str, str]:
        """Return the messages that `refs` names, by id. Raises OperationError if anything may not leave."""
        if not asked.text.strip() and not asked.refs:
            raise OperationError("give `text` or `refs`")
        items = (await chat.query(TIMELINE, chat=chat.id, filter="kind:message,send", limit=500))["items"]
        recent = {as_id(item.get("message_id")): item for item in items}
        refs = [ref.lstrip("#") for ref in asked.refs]
        if any(not ref or ref not in recent or ref in chat.recalled for ref in refs):
            raise not_passed_on("`refs` must be recent messages of this chat")
        is_copy = any(
            len(item["text"]) >= SHORTEST_COPY and item["text"] in asked.text
            for item in items
            if not item.get("action")
        )
        if not chat.is_group and not self.config.cross.allow_private_originals and (refs or is_copy):
            raise not_passed_on("a private chat's messages may only be retold", "forbidden")
        words = self.config.sensitive_words
        if any(is_sensitive(text, words) for text in (asked.text, *(recent[ref]["text"] for ref in refs))):
            raise not_passed_on("it holds something sensitive, which stays here", "forbidden")
        return {
            ref: f"{recent[ref].get('name', 'a bot')}: {recent[ref]['text'][:LONGEST_ORIGINAL]}"
            for ref in refs
        }

    async def _require_no_private_note(self, chat: Chat, text: str) -> None:
        """Refuse a text that repeats part of a note which must stay in its chat."""
        notes = (await chat.query(PRIVATE_NOTES))["texts"]
        pieces = {text[at : at + SHORTEST_COPY] for at in range(len(text) - SHORTEST_COPY + 1)}
        if any(note in text or any(piece in note for piece in pieces) for note in notes):
            raise not_passed_on("it repeats a note that stays in this chat", "forbidden")

    def _line_text(self, line: ChannelLine) -> str:
        """Return a line as the other chat's model reads it."""
        parts = [f"Retold, not anybody's own words: {line.text}"] if line.text.strip() else []
        parts += [
            f"Original #{ref}, which a forward part can post: {text}" for ref, text in line.originals.items()
        ]
        return "\n".join(parts)

    def _described(self, channel: Channel, chat: Chat) -> Json:
        return {
            "channel": channel.id,
            "with": _name_shown(channel.other(chat.id), chat),
            "state": channel.ending(time.monotonic(), self.config.cross) or "open",
            "lines_left": channel.left(chat.id, self.config.cross),
        }

    async def _directory(self, chat: Chat) -> Json:
        """List the chats that this one can reach. It sorts by number, so that a message changes nothing."""
        config = self.config.cross
        if config.directory == "off":
            return {}
        others = sorted(
            one.id for one in self.agent.chats.all() if one.self_id == chat.self_id and one is not chat
        )
        seen = (await self.ctx.call(CHATS, OPERATOR))["items"]
        names = {one["chat"]: one["name"] for one in seen if one["account"] == chat.self_id}
        entries = []
        for other in [one for one in others if one.startswith("group:") or chat.is_trusted][:LISTED_CHATS]:
            about = config.about.get(other.removeprefix("group:")) if config.directory == "full" else None
            entry = {"chat": other, "name": names.get(other), "about": about}
            entries.append({key: value for key, value in entry.items() if value})
        return {"chats": entries, "private_chats": sum(not one.startswith("group:") for one in others)}


def _name_shown(chat: str, viewer: Chat) -> str:
    """Return what the viewer may be told of a chat's name."""
    return chat if chat.startswith("group:") or viewer.is_trusted else "a private chat"
