"""Groups that expire: the bots get nothing from one whose end has passed."""

import asyncio
import time
from collections.abc import Hashable, Iterable
from datetime import datetime

from hub.action import Action
from hub.addons.addon import Handling, Holdings, Traces, handle
from hub.addons.in_relay import RelayContext
from hub.governing import notices
from hub.governing.changes import Change, Changes, Kind, authored
from hub.governing.config import ExpiryTables
from hub.governing.dates import DAY_S, LAST_YEAR, end_of, renewed, until_text
from hub.governing.operations import (
    EXPIRY,
    EXPIRY_RENEW,
    EXPIRY_SET,
    Authored,
    Changed,
    Expiries,
    ExpiryItem,
    ExpiryQuery,
    NewEnd,
    Renewal,
)
from hub.onebot.classes import POSTS
from hub.onebot.events import Event
from hub.operations import Caller, OperationError, Rank
from hub.records import EventRecord
from hub.relay.account import Account
from hub.relay.link import Link
from hub.relay.rules import Hooks, Refuse, Withhold
from hub.rules.access.addon import is_about_account
from hub.rules.rule import Rule
from storage.state import PersistentDict
from storage.translatable import msg

MAX_GROUPS = 1_000_000
_EXPIRED = Withhold("off", msg("this group has expired"), "expiry")


class SetEnd(Authored):
    """An end that an operation gave a group."""

    ends: float | None
    instead_of: str
    """What the config said then. Once the config says something else, that is newer, and holds."""
    change: int


class Ends(Hooks):
    """The groups' ends under one config. Only the clock tells who has expired, so a jump leaves no trace."""

    def __init__(self, config: ExpiryTables, kept: PersistentDict) -> None:
        self._config, self._kept, self._zone = config.expiry, kept, config.zone
        self._spared = frozenset(() if config.expiry.silence else config.commands.superusers)
        self.by_group: dict[str, float] = {}
        for group in {*config.expiry.groups, *dict(kept.items())}:
            self.refresh(group)

    def set_end(self, group: str) -> SetEnd | None:
        """Return the end that an operation gave the group, if it is in force."""
        stored: SetEnd | None = self._kept.get(group)
        return stored if stored and stored["instead_of"] == self._config.groups.get(group, "") else None

    def refresh(self, group: str) -> None:
        stored, written = self.set_end(group), self._config.groups.get(group)
        ends = stored["ends"] if stored else end_of(written, self._zone) if written else None
        if ends is None:
            self.by_group.pop(group, None)
        else:
            self.by_group[group] = ends

    def has_expired(self, chat: str) -> bool:
        ends = self.by_group.get(chat.removeprefix("group:"))
        return ends is not None and ends <= time.time()

    def watches(self, link: Link) -> bool:
        return bool(self.by_group)

    def sharing_key(self, link: Link) -> Hashable:
        return None

    def on_event(self, link: Link, event: Event) -> Withhold | None:
        return _EXPIRED if self.bars(event) else None

    def bars(self, event: Event) -> bool:
        return self.has_expired(event.chat) and event.user not in self._spared and not is_about_account(event)


class Expiry(Rule[ExpiryTables]):
    def __init__(self, ctx: RelayContext, config: ExpiryTables) -> None:
        super().__init__(ctx, config)
        self._kept, self._changes = ctx.state.map("expiry", MAX_GROUPS), ctx.needed(Changes)
        self._changes.kinds["expiry"] = Kind(self._describe, self._revert)
        self.ends, self.notices = self.draft(config), notices.Notices(ctx)
        self._noticing: asyncio.Task[None] | None = None

    async def configure(self, config: ExpiryTables) -> None:
        self.ends = self.draft(config)
        if config.expiry.notice_days and self._noticing is None:
            self._noticing = self.ctx.every(notices.EVERY_S, "notices of expiry", self._post_notice)

    def draft(self, config: ExpiryTables) -> Ends:
        return Ends(config, self._kept)

    def handlers(self) -> Iterable[Handling]:
        return handle(EXPIRY, self._list), handle(EXPIRY_RENEW, self._renew), handle(EXPIRY_SET, self._set)

    def watches(self, link: Link) -> bool:
        return self.ends.watches(link)

    def sharing_key(self, link: Link) -> Hashable:
        return None

    def concerns(self, event: Event) -> bool:
        return self.ends.has_expired(event.chat)

    def on_event(self, link: Link, event: Event) -> Withhold | None:
        return self.ends.on_event(link, event)

    def events_arrived(self, account: Account, records: list[EventRecord]) -> None:
        for record in records if self.ends.by_group else ():
            if self.ends.bars(record.event):
                record.barred = record.barred or "expired"

    def on_action(self, account: Account, action: Action) -> Refuse | None:
        is_silenced = self.config.expiry.silence and action.origin.is_bot and action.request.verb in POSTS
        return (
            Refuse(f"{action.chat} has expired")
            if is_silenced and self.ends.has_expired(action.chat)
            else None
        )

    async def holdings(self, traces: Traces) -> Holdings:
        return Holdings(is_known=any(stored["by"] == traces.user for _, stored in self._kept.items()))

    async def forget(self, traces: Traces) -> None:
        for group, stored in list(self._kept.items()):
            if stored["by"] == traces.user:
                self._kept.put(group, stored | {"by": ""})

    async def _post_notice(self) -> None:
        await self.notices.post_next(self.config, self.ends.by_group, time.time(), time.monotonic())

    async def _list(self, caller: Caller, asked: ExpiryQuery) -> Expiries:
        only, now, zone = asked.group, time.time(), self.config.zone
        if caller.rank < Rank.SUPERUSER:
            own = caller.chat.removeprefix("group:")
            if only not in (None, own):
                raise OperationError(msg("{chat} sees only itself", chat=caller.chat), "forbidden", "group")
            only = own
        items: list[ExpiryItem] = []
        for group, ends in sorted(self.ends.by_group.items(), key=lambda one: (one[1], one[0])):
            if only in (None, group) and (
                asked.within_days is None or 0 < ends - now <= asked.within_days * DAY_S
            ):
                stored = self.ends.set_end(group)
                author: Authored | None = (
                    {"by": stored["by"], "rank": stored["rank"], "time": stored["time"]} if stored else None
                )
                until, days_left = until_text(ends, zone), round((ends - now) / DAY_S, 2)
                items.append(
                    {"group": group, "ends": ends, "until": until, "days_left": days_left, "set": author}
                )
        return {"items": items, "timezone": str(zone)}

    async def _renew(self, caller: Caller, asked: Renewal) -> Changed:
        ends = renewed(self.ends.by_group.get(asked.group), asked.days, time.time(), self.config.zone)
        if datetime.fromtimestamp(ends, self.config.zone).year > LAST_YEAR:
            raise OperationError(msg("that is after the year {year}", year=LAST_YEAR), field="days")
        return await self._changes.answer(caller, self._move(caller, asked.group, ends))

    async def _set(self, caller: Caller, asked: NewEnd) -> Changed:
        change = self._move(caller, asked.group, end_of(asked.until, self.config.zone))
        return await self._changes.answer(caller, change)

    def _move(self, caller: Caller, group: str, ends: float | None) -> Change | None:
        if ends == self.ends.by_group.get(group):
            return None
        written = self.config.expiry.groups.get(group, "")
        stored: SetEnd = {
            **authored(caller),
            "ends": ends,
            "instead_of": written,
            "change": self._changes.next_id,
        }
        return self._replace(caller, group, stored)

    async def _revert(self, caller: Caller, change: Change) -> Change | None:
        group, what = change["chat"].removeprefix("group:"), change["what"]
        stored = self.ends.set_end(group)
        is_latest = (stored and stored["change"]) == (what["after"] and what["after"]["change"])
        if not is_latest:
            raise OperationError(
                msg("it was changed again since. Undo the later change first"), "conflict", "id"
            )
        return self._replace(caller, group, what["before"])

    def _replace(self, caller: Caller, group: str, after: SetEnd | None) -> Change:
        before, was = self.ends.set_end(group), self.ends.by_group.get(group)
        if after:
            self._kept.put(group, after)
        else:
            self._kept.remove(group)
        self.ends.refresh(group)
        ends = self.ends.by_group.get(group)
        return self._changes.record(
            caller, "expiry", "", f"group:{group}", before=before, after=after, was=was, ends=ends
        )

    def _describe(self, change: Change) -> str:
        was, until = (
            msg("no end") if ends is None else until_text(ends, self.config.zone)
            for ends in (change["what"]["was"], change["what"]["ends"])
        )
        group = change["chat"].removeprefix("group:")
        return msg("group {group} lasts until: {until} (before: {was})", group=group, until=until, was=was)
