"""Puts the `[[outgoing]]` tables to work in the gate."""

import asyncio
from collections import Counter
from collections.abc import Iterable
from functools import partial
from itertools import islice

from hub.action import Action
from hub.addons.addon import Handling, handle
from hub.addons.in_relay import RelayContext
from hub.filters.matching import EventFilter
from hub.inputs import Nothing
from hub.onebot.classes import only_reads
from hub.onebot.contents import in_form_of, parsed_params
from hub.onebot.replies import ActionError
from hub.operations import Caller, OperationError
from hub.relay.account import Account
from hub.relay.relay import no_such_bot
from hub.relay.rules import Amend, Refuse
from hub.rules.outgoing.guard import CommandSense, LearnedCommands
from hub.rules.outgoing.review import Post, Review, Table, review
from hub.rules.outgoing.spec import OUTGOING, OUTGOING_TRY, OutgoingItems, OutgoingTables, PostFate, PostTrial
from hub.rules.rule import Rule
from storage.translatable import msg, text_of

_SHOWN_ENTRIES = 100
_KEYS = ("block", "block_if", "replace", "replace_regex", "guard", "guard_prefixes")


class Outgoing(Rule[OutgoingTables]):
    """Refuses or amends each action as the tables say, whoever sends it."""

    def __init__(self, ctx: RelayContext, config: OutgoingTables) -> None:
        super().__init__(ctx, config)
        self._tables: list[Table] = []
        self._blocked, self._rewritten = Counter[str](), Counter[str]()
        self._counted_seq = 0

    async def configure(self, config: OutgoingTables) -> None:
        self._sense = CommandSense(config, self.ctx.part(LearnedCommands))  # type: ignore[type-abstract]
        filter_of = partial(EventFilter, lists=self.ctx.relay.lists)
        old = {table.number: table for table in self._tables}
        tables = [
            old[number]
            if number in old and old[number].config == one
            else await asyncio.to_thread(Table, number, one, filter_of)  # thousands of words take a while
            for number, one in enumerate(config.outgoing, 1)
        ]
        self._tables = sorted(tables, key=lambda table: table.narrowness)

    def handlers(self) -> Iterable[Handling]:
        return handle(OUTGOING, self._list), handle(OUTGOING_TRY, self._try)

    def on_action(self, account: Account, action: Action) -> Amend | Refuse | None:
        request = action.request
        if only_reads(request.verb):
            return None
        post = Post(request.verb, parsed_params(request), account.self_id, action.origin.bot, request.chats)
        result = self._review(account, post)
        if not result.reasons:
            return None
        reason, sources = "; ".join(_reasons(result)), {table.source for table, _ in result.reasons}
        if result.is_blocked:
            account.record_note(action.origin.link, "blocked", reason, [action.seq], reason="outgoing")
            self._blocked.update(sources)
            # Without the word, since many bots post the error that they get.
            return Refuse(f"blocked by {sources.pop()}")
        if action.seq > self._counted_seq:  # one that has waited comes again
            self._counted_seq = action.seq
            self._rewritten.update(sources)
        return Amend(in_form_of(request, result.params), reason)

    def _review(self, account: Account, post: Post) -> Review:
        return review(post, self._tables, partial(self._sense.is_command, account))

    async def _list(self, caller: Caller, asked: Nothing) -> OutgoingItems:
        return {
            "items": [
                {
                    "source": table.source,
                    "scope": [*table.config.accounts, *table.config.chats, *table.config.bots],
                    "keys": {key: _entries(one) for key in _KEYS if (one := getattr(table.config, key))},
                    "blocked": self._blocked[table.source],
                    "rewritten": self._rewritten[table.source],
                }
                for table in self._tables
            ]
        }

    async def _try(self, caller: Caller, asked: PostTrial) -> PostFate:
        if asked.bot not in (None, *self.config.senders):
            raise no_such_bot(asked.bot, self.config.senders)
        relay = self.ctx.relay
        own = [link.account for link in relay.links() if link.bot == asked.bot and not asked.upstream]
        account = own[0] if own else relay.account_named(asked.upstream)
        chats = [asked.chat] if asked.chat else []
        post = Post("send_msg", {"message": asked.text}, account.self_id, asked.bot or "", chats)
        try:
            result = self._review(account, post)
        except ActionError as error:
            raise OperationError(text_of(error), field="text") from None
        if result.is_blocked:
            return {"fate": "blocked", "text": "", "reasons": _reasons(result)}
        text = result.params["message"]
        return {
            "fate": "rewritten" if result.reasons else "unchanged",
            "text": text,
            "reasons": _reasons(result),
        }


def _entries(value: dict[str, str] | list[str] | str | bool) -> list[str]:
    if isinstance(value, dict):
        return [f"{old} → {new}" for old, new in islice(value.items(), _SHOWN_ENTRIES)]
    if isinstance(value, list):
        return value[:_SHOWN_ENTRIES]
    return [value] if isinstance(value, str) else []


def _reasons(result: Review) -> list[str]:
    return [msg("{place}: {problem}", place=table.source, problem=text) for table, text in result.reasons]
