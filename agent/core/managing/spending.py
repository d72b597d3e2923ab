"""Adds up what the chats have used."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, timedelta

from agent.core.operations import ChatUsage, PurposeUsage, UsageQuery, UsageReport, UsageTotal
from agent.core.quotas import Charges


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
