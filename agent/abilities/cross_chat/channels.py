"""Keeps short conversations between two chats within their limits. It takes the time as an argument."""

import secrets
from dataclasses import dataclass, field

from agent.abilities.cross_chat.spec import CrossConfig
from hub.operations import Code, OperationError

OPEN_PER_CHAT = 3


def not_passed_on(reason: str, code: Code = "invalid_input") -> OperationError:
    return OperationError(f"nothing was passed on: {reason}", code)


@dataclass(frozen=True)
class ChannelLine:
    chat: str
    text: str
    originals: dict[str, str]
    """The messages that it hands on as they are, by id."""


@dataclass
class Channel:
    account: str
    ends: tuple[str, str]
    """The chat that opened it, and the other."""
    opened: float
    last: float
    id: str = field(default_factory=lambda: f"ch_{secrets.token_hex(4)}")
    lines: list[ChannelLine] = field(default_factory=list)
    is_closed: bool = False

    def other(self, chat: str) -> str:
        return self.ends[1] if self.ends[0] == chat else self.ends[0]

    def left(self, chat: str, config: CrossConfig) -> int:
        """Return how many more lines this chat may write."""
        return max(config.lines_per_side - sum(line.chat == chat for line in self.lines), 0)

    def ending(self, now: float, config: CrossConfig) -> str:
        """Return why nothing more can be said on it, or "" if it is open."""
        return "closed" if self.is_closed else self.lapse(now, config)

    def lapse(self, now: float, config: CrossConfig) -> str:
        """Return how time has ended it, or "" if it has not."""
        if now - self.opened > config.ttl_s:
            return "expired"
        return "cold" if now - self.last > config.silence_s else ""

    def require_room(self, chat: str, now: float, config: CrossConfig) -> None:
        """Raise OperationError unless this chat may write another line on it."""
        if ending := self.ending(now, config):
            raise not_passed_on(f"the channel is {ending}")
        if not self.left(chat, config):
            raise not_passed_on("you have used your lines on this channel")


class Channels:
    """All channels. They are not stored, so a restart ends them."""

    def __init__(self) -> None:
        self._channels: list[Channel] = []

    def of(self, account: str, chat: str, now: float, config: CrossConfig) -> list[Channel]:
        """Return a chat's channels. Each stays readable until twice `ttl_s` has passed."""
        self._channels = [one for one in self._channels if now - one.opened <= 2 * config.ttl_s]
        return [one for one in self._channels if one.account == account and chat in one.ends]

    def get(self, account: str, chat: str, channel_id: str, now: float, config: CrossConfig) -> Channel:
        for channel in self.of(account, chat, now, config):
            if channel.id == channel_id:
                return channel
        raise OperationError("this chat has no such channel")

    def between(self, account: str, chat: str, target: str, now: float, config: CrossConfig) -> Channel:
        """Return the channel to `target`. A new one is kept only once `add` is called.

        A recent one is used even if it was closed, so that opening anew gives no more lines.
        """
        recent = [one for one in self.of(account, chat, now, config) if not one.lapse(now, config)]
        found = next((one for one in recent if target in one.ends), None)
        if found and not found.is_closed:
            return found
        if sum(one.ends[0] == chat and not one.is_closed for one in recent) >= OPEN_PER_CHAT:
            raise OperationError(f"this chat has {OPEN_PER_CHAT} channels open. Close one first")
        if found is None:
            return Channel(account, (chat, target), now, now)
        found.is_closed = not found.left(chat, config)
        return found

    def add(self, channel: Channel, line: ChannelLine, now: float) -> None:
        channel.lines.append(line)
        channel.last = now
        if channel not in self._channels:
            self._channels.append(channel)
