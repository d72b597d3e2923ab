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
USUAL_WAIT_S = 600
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
        page = await self.ctx.call(RAW, OPERATOR, filter=f"seq:{seq}", limit=MAX_LINES)
        lines = cast(list[Json], page["items"])
        head = next((line for line in lines if "to" in line), None)
        if head is None or not caller.sees(head["account"], head["chat"]):
            raise OperationError(msg("seq: no event is recorded as {seq}", seq=seq), "not_found", "seq")
        bots, since = {link.name: link.bot_name for link in self.config.downstream}, head["time"]
        # A bot that is away makes very many notes, so the long span is read only for an event that waited.
        for until in (since + USUAL_WAIT_S, since + LONGEST_WAIT_S):
            lines += await self._endings(head["seq"], since, until)
            route, since = route_in(head, sorted(lines, key=lambda line: line["seq"]), bots), until
            if all(item["fate"] != "held" for item in route["items"]):
                break
        return route

    async def _endings(self, seq: int, since: float, until: float) -> list[Json]:
        """Return the notes in this span which say that an event has left a queue, or was dropped."""
        query = {"filter": "kind:note.dropped,note.caught_up", "since": since, "until": until}
        found: list[Json] = []
        before = None
        while True:
            page = await self.ctx.call(RAW, OPERATOR, **query, limit=MAX_LINES, before=before)
            found += [cast(Json, line) for line in page["items"] if seq in line.get("seqs", ())]
            if (before := page["next_before"]) is None:
                return found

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
