"""Tells a group beforehand that it expires."""

import math
import time
from collections.abc import Mapping
from datetime import datetime

from typing_extensions import TypedDict

from hub.addons.context import Context
from hub.governing.config import ExpiryTables
from hub.governing.dates import DAY_S, until_text
from hub.onebot.codec import as_list, as_object
from hub.onebot.ids import as_id, chat_params
from hub.onebot.message import text_segment
from storage.folder import StorageError

EVERY_S = 10.0
"""At most one notice goes out in this time, since QQ distrusts a burst of posts to many groups."""
HOURS = range(9, 21)
RETRY_S = 1800
JUMP_S = 60
SETTLE_S = 600
"""How long nothing is posted after the clock has jumped, in case it jumps back."""
MAX_GROUPS = 100_000


class Mark(TypedDict):
    """The last notice that a group got."""

    ends: float
    days: int
    time: float


def due(ends: float, now: float, notice_days: list[int], last: Mark | None) -> int | None:
    """Return the entry of `notice_days` that a group is to be told of now. Of several, only the nearest."""
    days = min((days for days in notice_days if 0 < ends - now <= days * DAY_S), default=None)
    # A notice from the future was given while the clock was wrong.
    if days and last and last["ends"] == ends and last["days"] <= days and last["time"] < now + DAY_S:
        return None
    return days


class Notices:
    def __init__(self, ctx: Context) -> None:
        self._ctx, self._marks = ctx, ctx.state.map("expiry-notices", MAX_GROUPS)
        self._offset = time.time() - time.monotonic()
        self._quiet_until = 0.0
        self._retry_at: dict[str, float] = {}

    async def post_next(
        self, config: ExpiryTables, ends: Mapping[str, float], now: float, tick: float
    ) -> None:
        """Post one notice, if one is due. `now` is from the wall clock, and `tick` from the monotonic one."""
        if abs(now - tick - self._offset) > JUMP_S:
            self._quiet_until = tick + SETTLE_S
        self._offset = now - tick
        is_daytime = datetime.fromtimestamp(now, config.zone).hour in HOURS
        # Without the stored marks, a notice could be repeated.
        if (
            tick < self._quiet_until
            or not is_daytime
            or not self._ctx.may_post
            or self._ctx.state.is_incomplete
        ):
            return
        if not any(account.is_online for account in self._ctx.accounts()):
            return
        for group, end in ends.items():
            days = due(end, now, config.expiry.notice_days, self._marks.get(group))
            if days and tick >= self._retry_at.get(group, tick):
                if not await self._post(config, group, {"ends": end, "days": days, "time": now}):
                    self._retry_at[group] = tick + RETRY_S
                return

    async def _post(self, config: ExpiryTables, group: str, mark: Mark) -> bool:
        """Return False if nothing went to QQ, so that it may be tried again."""
        upstream = await self._upstream_in(group)
        if upstream is None:
            self._ctx.warn_rarely(
                "expiry",
                "",
                f"group {group} was not told that it expires: no account that is online is in it",
            )
            return False
        self._marks.put(group, mark)
        try:
            await self._ctx.state.saved()  # first, so that a kill cannot make it post twice
        except StorageError:
            status = "refused"
        else:
            params = chat_params(f"group:{group}") | {"message": [text_segment(self._text(config, mark))]}
            status, _ = await self._ctx.send(upstream, "send_msg", params)
        if status == "refused":
            self._marks.remove(group)
        return status != "refused"

    def _text(self, config: ExpiryTables, mark: Mark) -> str:
        until, days = until_text(mark["ends"], config.zone), math.ceil((mark["ends"] - mark["time"]) / DAY_S)
        own = config.expiry.notice.replace("{until}", until).replace("{days}", str(days))
        return own.strip() or self._ctx.tr(
            "The bots serve this group until {until}. Please renew in time.", until=until
        )

    async def _upstream_in(self, group: str) -> str | None:
        accounts = self._ctx.accounts()
        if len(accounts) == 1:
            return accounts[0].name
        for account in filter(lambda one: one.is_online, accounts):
            status, reply = await self._ctx.send(account.name, "get_group_list", {})
            rows = as_list(reply.get("data")) if status == "ok" else []
            if any(as_id(as_object(row).get("group_id")) == group for row in rows):
                return account.name
        return None
