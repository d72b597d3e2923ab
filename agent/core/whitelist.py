"""The chats in which the agent may wake."""

from collections.abc import Callable

from agent.core.chat import Chat, ChatStore
from agent.core.config import ALL, AgentTables, ChatRow
from hub.addons.context import Context
from hub.facts import AccountInfo
from hub.operations import OperationError
from storage.translatable import msg

_Place = tuple[str, str]
"""An upstream's name, and a chat."""


class Whitelist:
    """Makes a Chat when it is first asked for, and calls `retire` when the config or the account drops it."""

    def __init__(self, ctx: Context, tables: AgentTables, retire: Callable[[Chat], None]) -> None:
        self._ctx, self._retire = ctx, retire
        self.tables, self.store = tables, ChatStore(ctx)
        self._rows: dict[_Place, ChatRow] = {}
        self._listed: set[str] = set()
        self._chats: dict[_Place, Chat] = {}

    def configure(self, tables: AgentTables) -> None:
        default = tables.agent.upstream or tables.upstream[0].name
        self.tables = tables
        self._rows = {(row.upstream or default, chat): row for _, chat, row in tables.agent.rows()}
        self._listed = {chat for _, chat in self._rows}
        for place, chat in list(self._chats.items()):
            if (row := self._row(place)) and self._ctx.account(chat.upstream).self_id == chat.self_id:
                chat.configure(tables, row)
            else:
                self._retire(self._chats.pop(place))

    def close(self) -> None:
        self._rows, self._listed = {}, set()
        while self._chats:
            self._retire(self._chats.popitem()[1])

    def may_hold(self, chat: str) -> bool:
        """Return whether any account lists the chat. It is quick, since it is asked for every event."""
        return chat in self._listed or _wildcard(chat) in self._listed

    def awaits_upstream(self, chat: str) -> bool:
        """Return whether the chat is listed for an upstream that has not yet said which account it is."""
        names = (name for name, listed in self._rows if listed in (chat, _wildcard(chat)))
        return any(not self._ctx.account(name).self_id for name in names)

    def all(self) -> list[Chat]:
        """Return the listed chats. Of those that only "all" covers, it has the ones that were heard from."""
        accounts = {account.name: account for account in self._ctx.accounts()}
        places = dict.fromkeys([*self._rows, *self._chats])
        found = (self._chat(accounts[name], chat) for name, chat in places if name in accounts)
        return [chat for chat in found if chat]

    def membership(self, self_id: str) -> Callable[[str], bool]:
        """Return a test of whether `all` has a chat of this account. It is quick, and any thread may ask."""
        names = [one.name for one in self._ctx.accounts() if one.self_id == self_id]
        return lambda chat: any((name, chat) in self._rows or (name, chat) in self._chats for name in names)

    def get(self, self_id: str, chat: str) -> Chat | None:
        accounts = [one for one in self._ctx.accounts() if one.self_id == self_id]
        return next(filter(None, (self._chat(account, chat) for account in accounts)), None)

    def find(self, chat: str, account: str | None = None) -> Chat:
        """Return the chat that an operator means. Raises OperationError unless there is exactly one."""
        accounts = [account] if account else [one.self_id for one in self._ctx.accounts()]
        found = {one.self_id: one for self_id in accounts if (one := self.get(self_id, chat))}
        if not found and self.awaits_upstream(chat):
            raise OperationError(
                msg("{chat} is whitelisted, but its upstream is not up yet", chat=chat), "unavailable"
            )
        if not found:
            raise OperationError(msg("{chat} is not whitelisted", chat=chat), "not_found", field="chat")
        if len(found) > 1:
            problem = msg(
                "account: {chat} is whitelisted for {accounts}. Say which",
                chat=chat,
                accounts=" and ".join(found),
            )
            raise OperationError(problem, field="account")
        return found.popitem()[1]

    def _row(self, place: _Place) -> ChatRow | None:
        return self._rows.get(place) or self._rows.get((place[0], _wildcard(place[1])))

    def _chat(self, account: AccountInfo, chat: str) -> Chat | None:
        place = account.name, chat
        row = self._row(place)
        if row is None or not account.self_id or chat == _wildcard(chat):
            return None
        if place in self._chats and self._chats[place].self_id != account.self_id:
            self._retire(self._chats.pop(place))
        if place not in self._chats:
            self._chats[place] = Chat(self._ctx, self.store, account, chat, self.tables, row)
        return self._chats[place]


def _wildcard(chat: str) -> str:
    return f"{chat.partition(':')[0]}:{ALL}"
