"""The chats in which the agent may wake."""

from collections.abc import Callable

from agent.core.chat import Chat, Shared
from agent.core.config import ALL, ChatRow
from hub.relay.account import Account

_Place = tuple[str, str]
"""An upstream's name, and a chat."""


class Whitelist:
    def __init__(self, shared: Shared, retire: Callable[[Chat], None]) -> None:
        self._shared, self._retire = shared, retire
        self._rows: dict[_Place, ChatRow] = {}
        self._listed: set[str] = set()
        self._chats: dict[_Place, Chat] = {}

    def apply(self) -> None:
        settings = self._shared.settings
        default = settings.agent.upstream or settings.first_upstream
        self._rows = {(row.upstream or default, chat): row for _, chat, row in settings.agent.rows()}
        self._listed = {chat for _, chat in self._rows}
        for place, chat in list(self._chats.items()):
            if (row := self._row(place)) and self._shared.relay.accounts.get(place[0]) is chat.account:
                chat.row = row
            else:
                self._retire(self._chats.pop(place))

    def close(self) -> None:
        self._rows, self._listed = {}, set()
        while self._chats:
            self._retire(self._chats.popitem()[1])

    def may_hold(self, chat: str) -> bool:
        """A quick test, made for every event."""
        return chat in self._listed or _every(chat) in self._listed

    def awaits_upstream(self, chat: str) -> bool:
        """True if the chat is listed for an upstream that has not yet said which account it is."""
        accounts = self._shared.relay.accounts
        names = (name for name, listed in self._rows if listed in (chat, _every(chat)))
        return any(name not in accounts or not accounts[name].self_id for name in names)

    def all(self) -> list[Chat]:
        """Under "all", those that have been heard from."""
        accounts = self._shared.relay.accounts
        places = dict.fromkeys([*self._rows, *self._chats])
        found = (self._chat(accounts[name], chat) for name, chat in places if name in accounts)
        return [chat for chat in found if chat]

    def get(self, self_id: str, chat: str) -> Chat | None:
        accounts = [one for one in self._shared.relay.accounts.values() if one.self_id == self_id]
        return next(filter(None, (self._chat(account, chat) for account in accounts)), None)

    def _row(self, place: _Place) -> ChatRow | None:
        return self._rows.get(place) or self._rows.get((place[0], _every(place[1])))

    def _chat(self, account: Account, chat: str) -> Chat | None:
        place = account.name, chat
        row = self._row(place)
        if row is None or not account.self_id or chat == _every(chat):
            return None
        if place in self._chats and self._chats[place].self_id != account.self_id:
            self._retire(self._chats.pop(place))
        if place not in self._chats:
            self._chats[place] = Chat(self._shared, account, chat, row)
        return self._chats[place]


def _every(chat: str) -> str:
    return f"{chat.partition(':')[0]}:{ALL}"
