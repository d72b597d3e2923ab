"""`/bot off`: a bot gets nothing from one chat and cannot post there."""

from hub.action import Action
from hub.onebot.classes import POSTS
from hub.onebot.replies import ActionError, Retcode
from hub.records import EventRecord, Fate
from hub.relay.account import Account
from hub.relay.link import Link
from hub.relay.relay import Relay

REMEMBERED = 100_000


class Switches:
    def __init__(self, relay: Relay) -> None:
        self._chats_off = relay.state.map("bots-off", REMEMBERED)

    def is_off(self, account: Account, bot: str, chat: str) -> bool:
        return chat in self._chats(account, bot)

    def set(self, account: Account, bot: str, chat: str, on: bool) -> None:
        key = f"{account.self_id}/{bot}"
        chats = [other for other in self._chats(account, bot) if other != chat] + [chat] * (not on)
        if chats:
            self._chats_off.put(key, chats)
        else:
            self._chats_off.remove(key)

    def watches(self, link: Link) -> bool:
        return bool(self._chats(link.account, link.bot))

    def withholds(self, link: Link, record: EventRecord) -> Fate | None:
        return "off" if self.is_off(link.account, link.bot, record.event.chat) else None

    def capture(self, account: Account, action: Action) -> None:
        bot = action.origin.bot
        if action.request.verb in POSTS and self.is_off(account, bot, action.chat):
            raise ActionError(Retcode.FORBIDDEN, f"not allowed: {bot} is switched off in {action.chat}")

    def _chats(self, account: Account, bot: str) -> list[str]:
        return self._chats_off.get(f"{account.self_id}/{bot}") or []
