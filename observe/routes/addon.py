"""Answers `route` and `rules`."""

import time
from collections.abc import Iterable
from typing import cast

from hub.addons.addon import Handling, handle
from hub.addons.in_relay import RelayAddon
from hub.madeup import FIRST_MADE_UP_ID
from hub.onebot import compose
from hub.onebot.codec import Json, dumps
from hub.onebot.events import Event
from hub.onebot.message import parse_cq, segment
from hub.operations import OPERATOR, Caller, OperationError
from hub.relay.account import Account
from hub.relay.relay import no_such_bot
from observe.operations.catalog import RAW
from observe.routes.listing import rules_of
from observe.routes.recorded import route_in
from observe.routes.spec import ROUTE, RULES, Route, RouteItem, RouteQuery, RouteTables, RuleList, RulesQuery
from observe.routes.trial import Trial, shown
from observe.routes.wording import steps_of
from storage.translatable import msg

MAX_LINES = 2000
LONGEST_WAIT_S = 86400 + 3600
"""An event has left each queue by then, since `catch_up_s` is a day at most."""
_NOBODY = str(FIRST_MADE_UP_ID)
_AT_SELF = segment("at", qq="self")


class Routes(RelayAddon[RouteTables]):
    def handlers(self) -> Iterable[Handling]:
        return handle(ROUTE, self._route), handle(RULES, self._rules)

    async def _route(self, caller: Caller, asked: RouteQuery) -> Route:
        route = self._typed(caller, asked) if asked.seq is None else await self._recorded(caller, asked.seq)
        if not caller.is_operator:  # a table's name is the operator's own note
            for step in (step for item in route["items"] for step in item["steps"]):
                step["source"] = ""
        return route

    def _typed(self, caller: Caller, asked: RouteQuery) -> Route:
        relay = self.ctx.relay
        own = [
            name for name, one in relay.accounts.items() if caller.account and one.self_id == caller.account
        ]
        account = relay.account_named(asked.upstream or next(iter(own), None))
        chat = asked.chat or caller.chat or f"group:{_NOBODY}"
        if not caller.is_operator and (account.self_id, chat) != (caller.account, caller.chat):
            raise OperationError(msg("{chat} sees only itself", chat=caller.chat), "forbidden", "chat")
        event = _message(account, chat, asked)
        items: list[RouteItem] = [
            {
                "link": one.link.name,
                "bot": one.link.bot,
                "fate": one.fate,
                "gets": shown(one.event) if one.event and one.fate != "offline" else None,
                "steps": steps_of(one.causes),
            }
            for one in Trial.running(account).deliveries(event)
        ]
        return {"account": account.self_id, "chat": chat, "text": shown(event), "items": items}

    async def _recorded(self, caller: Caller, seq: int) -> Route:
        lines = await self._raw(f"seq:{seq}")
        head = next((line for line in lines if "to" in line and "ref" not in line), None)
        if head is None or not caller.sees(head["account"], head["chat"]):
            raise OperationError(msg("seq: no event is recorded as {seq}", seq=seq), "not_found", "seq")
        waited = "kind:note.dropped,note.caught_up"
        lines += await self._raw(waited, since=head["time"], until=head["time"] + LONGEST_WAIT_S, oldest=True)
        bots = {link.name: link.bot_name for link in self.config.downstream}
        return route_in(head, sorted(lines, key=lambda line: line["seq"]), bots)

    async def _raw(self, query: str, oldest: bool = False, **span: float) -> list[Json]:
        """Return the newest page of raw lines that match, or with `oldest` the first two pages."""
        pages = [await self.ctx.call(RAW, OPERATOR, filter=query, limit=MAX_LINES, **span)]
        while oldest and (before := pages[-1]["next_before"]):
            earlier = await self.ctx.call(RAW, OPERATOR, filter=query, limit=MAX_LINES, before=before, **span)
            pages = [pages[-1], earlier]
        return [cast(Json, line) for page in pages for line in page["items"]]

    async def _rules(self, caller: Caller, asked: RulesQuery) -> RuleList:
        bots = [link.bot_name for link in self.config.downstream]
        if asked.bot and asked.bot not in bots:
            raise no_such_bot(asked.bot, bots)
        items = [
            item
            for item in rules_of(self.config)
            if (not asked.chat or not item["chats"] or asked.chat in item["chats"])
            and (not asked.bot or not item["bots"] or asked.bot in item["bots"] or item["key"] == "owns")
        ]
        return {"items": items}


def _message(account: Account, chat: str, asked: RouteQuery) -> Event:
    """Return the event that QQ would send for a typed message."""
    kind, _, peer = chat.partition(":")
    if kind == "guild":
        raise OperationError(msg("write a chat as group:20001 or private:30001"), field="chat")
    if kind == "private" and asked.user not in (None, peer):
        text = msg("only {user} can speak in {chat}. Leave `user` out", user=peer, chat=chat)
        raise OperationError(text, field="user")
    self_id, user = account.self_id or "10000", peer if kind == "private" else asked.user or _NOBODY
    segments = [segment("at", qq=self_id) if one == _AT_SELF else one for one in parse_cq(asked.text)]
    body = compose.message(
        self_id,
        time.time(),
        chat=chat,
        user=user,
        name=user,
        message_id=1,
        segments=segments,
        role=asked.role,
    )
    if asked.stranger and kind == "private":
        body["sub_type"] = "group"
    return Event(dumps(body))
