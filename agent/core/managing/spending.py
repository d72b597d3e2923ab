"""What the chats have used, and allowing one more."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from datetime import date, timedelta
from typing import Any

from agent.core import operations
from agent.core.agent import Agent
from agent.core.chat import Chat
from agent.core.managing.chats import chosen_chat
from agent.core.quotas import Charges
from hub.onebot.codec import Json
from hub.operations import Caller, Handler, OperationError

_AMOUNTS = ("calls", "input", "cached", "output", "cost")


class Spending:
    def __init__(self, agent: Agent) -> None:
        self._agent, self._shared, self._quotas = agent, agent.shared, agent.shared.quotas

    def handlers(self) -> dict[str, Handler[Any, Any]]:
        return {
            operations.QUOTA_RESET.name: self._reset,
            operations.QUOTA_GRANT.name: self._grant,
            operations.USAGE.name: self._usage,
        }

    async def _reset(self, caller: Caller, asked: operations.ChatChoice) -> Json:
        chat = chosen_chat(self._agent, asked)
        self._quotas.forgive_today(chat.key, self._shared.now().date())
        await self._shared.relay.state.confirm()
        return self._standing(chat)

    async def _grant(self, caller: Caller, asked: operations.Grant) -> Json:
        chat = chosen_chat(self._agent, asked)
        if not chat.row.quota.is_set:
            raise OperationError(f"{chat.id} has no quota, so there is nothing to add to", "conflict")
        self._quotas.grant(chat.key, self._shared.now().date(), asked.amount)
        await self._shared.relay.state.confirm()
        return self._standing(chat)

    def _standing(self, chat: Chat) -> Json:
        day, month = map(asdict, self._quotas.used(chat.key, self._shared.now().date()))
        quota = chat.row.quota.model_dump()
        return {"chat": chat.id, "today": day, "month": month, "quota": quota, "spent": chat.is_spent}

    async def _usage(self, caller: Caller, query: operations.UsageQuery) -> Json:
        return await asyncio.to_thread(summed, self._quotas.charges(), self._shared.now().date(), query)


def summed(charges: Iterable[Charges], today: date, query: operations.UsageQuery) -> Json:
    """`items` has every day, the oldest first. Chats and purposes are in order of their tokens."""
    days: dict[str, list[Charges]] = {
        str(today - timedelta(back)): [] for back in reversed(range(query.days))
    }
    wanted = [one for one in charges if one.day in days and query.chat in (None, one.chat)]
    chats: dict[str, list[Charges]] = defaultdict(list)
    purposes: dict[str, list[Charges]] = defaultdict(list)
    for one in wanted:
        for group in (days[one.day], chats[one.chat], purposes[one.purpose]):
            group.append(one)
    return {
        "items": _rows("day", days),
        "chats": sorted(_rows("chat", chats), key=lambda row: -row["tokens"]),
        "purposes": sorted(_rows("purpose", purposes), key=lambda row: -row["tokens"]),
        "total": _total(wanted),
    }


def _rows(name: str, groups: dict[str, list[Charges]]) -> list[Json]:
    return [{name: key} | _total(group) for key, group in groups.items()]


def _total(group: list[Charges]) -> Json:
    sums = {amount: sum(getattr(one, amount) for one in group) for amount in _AMOUNTS}
    return sums | {"tokens": sums["input"] + sums["output"]}
