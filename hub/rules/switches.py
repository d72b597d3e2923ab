"""`/bot off`: a bot gets nothing from one chat and cannot post there."""

from collections.abc import Iterable

from hub.action import Action
from hub.addons.addon import Handling, handle
from hub.addons.in_relay import RelayContext
from hub.addons.spec import Tables
from hub.onebot.classes import POSTS
from hub.onebot.events import Event
from hub.operations import Caller, OperationError
from hub.relay.account import Account
from hub.relay.link import Link
from hub.relay.relay import no_such_bot
from hub.relay.rules import Refuse, Withhold
from hub.rules.rule import Rule
from hub.rules.spec import BOT_SWITCH, BOTS_OFF, BotsOff, BotsOffQuery, BotSwitch
from storage.translatable import msg

MAX_BOTS = 100_000
_OFF = Withhold("off")


class Switches(Rule[Tables]):
    """Keeps the chats in which each bot is off, by account, and holds the bots to them."""

    def __init__(self, ctx: RelayContext, config: Tables) -> None:
        super().__init__(ctx, config)
        self._chats_off = ctx.state.map("bots-off", MAX_BOTS)

    def handlers(self) -> Iterable[Handling]:
        return handle(BOT_SWITCH, self._switch), handle(BOTS_OFF, self._list)

    def watches(self, link: Link) -> bool:
        return bool(self._chats(link.account, link.bot))

    def on_event(self, link: Link, event: Event) -> Withhold | None:
        return _OFF if event.chat in self._chats(link.account, link.bot) else None

    def on_action(self, account: Account, action: Action) -> Refuse | None:
        bot = action.origin.bot
        if action.request.verb in POSTS and action.chat in self._chats(account, bot):
            return Refuse(f"{bot} is switched off in {action.chat}")
        return None

    async def _switch(self, caller: Caller, asked: BotSwitch) -> BotsOff:
        account, chat = self._place(caller, asked)
        if asked.bot not in (bots := _bots_of(account)):
            raise no_such_bot(asked.bot, bots)
        if not chat:
            raise OperationError(msg("chat: give one, such as group:20001"), field="chat")
        key = f"{account.self_id}/{asked.bot}"
        chats = [other for other in self._chats(account, asked.bot) if other != chat]
        if not asked.on:
            chats.append(chat)
        if chats:
            self._chats_off.put(key, chats)
        else:
            self._chats_off.remove(key)
        if caller.via != "command":  # a command's answer says by itself if saving fails
            await self.ctx.state.confirm()
        return self._off_in(account, chat)

    async def _list(self, caller: Caller, asked: BotsOffQuery) -> BotsOff:
        return self._off_in(*self._place(caller, asked))

    def _place(self, caller: Caller, asked: BotsOffQuery) -> tuple[Account, str]:
        """Return the account and the chat that are meant. A chat can mean only itself."""
        relay, upstream = self.ctx.relay, asked.upstream
        own = [name for name, account in relay.accounts.items() if account.self_id == caller.account]
        account = relay.account_named(own[0] if own and caller.account and not upstream else upstream)
        chat = asked.chat or caller.chat
        if not caller.is_operator and not (chat and (account.self_id, chat) == (caller.account, caller.chat)):
            raise OperationError(msg("a chat can reach only its own switches"), "forbidden")
        if not account.self_id:
            text = msg("upstream {name} has not told its account yet. Connect it first", name=account.name)
            raise OperationError(text, "conflict")
        return account, chat

    def _off_in(self, account: Account, chat: str) -> BotsOff:
        places = [(bot, one) for bot in _bots_of(account) for one in self._chats(account, bot)]
        return {"items": [{"bot": bot, "chat": one} for bot, one in places if chat in ("", one)]}

    def _chats(self, account: Account, bot: str) -> list[str]:
        return self._chats_off.get(f"{account.self_id}/{bot}") or []


def _bots_of(account: Account) -> list[str]:
    return list(dict.fromkeys(link.bot for link in account.links.values()))
