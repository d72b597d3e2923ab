"""Reports what the chats have used, and lets a chat use more."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import date, datetime, timedelta, tzinfo

from agent.core import operations
from agent.core.chat import Chat
from agent.core.managing.chats import chosen_chat, quota_of
from agent.core.operations import ChatUsage, PurposeUsage, QuotaStanding, UsageQuery, UsageReport, UsageTotal
from agent.core.quotas import Charges, Quotas
from agent.core.whitelist import Whitelist
from hub.addons.addon import Handling, handle
from hub.operations import Caller, OperationError
from storage.state import StateStore
from storage.translatable import msg


class QuotaOperations:
    def __init__(
        self, quotas: Quotas, chats: Whitelist, state: StateStore, zone: Callable[[], tzinfo]
    ) -> None:
        self._quotas, self._chats, self._state, self._zone = quotas, chats, state, zone

    def handlers(self) -> list[Handling]:
        return [
            handle(operations.QUOTA_RESET, self._reset),
            handle(operations.QUOTA_GRANT, self._grant),
            handle(operations.USAGE, self._usage),
        ]

    async def _reset(self, caller: Caller, asked: operations.ChatChoice) -> QuotaStanding:
        chat = chosen_chat(self._chats, caller, asked)
        self._quotas.reset_today(chat.key, chat.now().date())
        return await self._confirmed(chat)

    async def _grant(self, caller: Caller, asked: operations.QuotaGrant) -> QuotaStanding:
        chat = chosen_chat(self._chats, caller, asked)
        if not chat.row.quota.is_set:
            raise OperationError(
                msg("{chat} has no quota, so there is nothing to add to", chat=chat.id), "conflict"
            )
        self._quotas.grant(chat.key, chat.now().date(), asked.amount)
        return await self._confirmed(chat)

    async def _confirmed(self, chat: Chat) -> QuotaStanding:
        await self._state.confirm()
        return {**quota_of(chat), "spent": chat.is_spent}

    async def _usage(self, caller: Caller, query: UsageQuery) -> UsageReport:
        return await asyncio.to_thread(
            summed, self._quotas.charges(), datetime.now(self._zone()).date(), query
        )


def summed(charges: Iterable[Charges], today: date, query: UsageQuery) -> UsageReport:
    """Return the charges that the query asks for, added up by day, by chat and by purpose."""
    days: dict[str, list[Charges]] = {
        str(today - timedelta(back)): [] for back in reversed(range(query.days))
    }
    wanted = [one for one in charges if one.day in days and query.chat in (None, one.chat)]
    chats: dict[str, list[Charges]] = defaultdict(list)
    purposes: dict[str, list[Charges]] = defaultdict(list)
    for one in wanted:
        for group in (days[one.day], chats[one.chat], purposes[one.purpose]):
            group.append(one)
    by_chat: list[ChatUsage] = [{"chat": key, **_total(group)} for key, group in chats.items()]
    by_purpose: list[PurposeUsage] = [{"purpose": key, **_total(group)} for key, group in purposes.items()]
    return {
        "items": [{"day": key, **_total(group)} for key, group in days.items()],
        "chats": sorted(by_chat, key=lambda row: -row["tokens"]),
        "purposes": sorted(by_purpose, key=lambda row: -row["tokens"]),
        "total": _total(wanted),
    }


def _total(group: list[Charges]) -> UsageTotal:
    return {
        "calls": sum(one.calls for one in group),
        "input": sum(one.input for one in group),
        "cached": sum(one.cached for one in group),
        "output": sum(one.output for one in group),
        "cost": sum(one.cost for one in group),
        "tokens": sum(one.input + one.output for one in group),
    }
