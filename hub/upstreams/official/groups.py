"""Asks the platform about groups and their members, and keeps the answers in the directory.

The platform opens these APIs only to some bots, and allows 30 to 60 calls a minute. So answers are reused,
and where none comes in time the directory still has what the hub has seen.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple
from urllib.parse import quote

from hub.onebot.codec import Json
from hub.onebot.replies import Retcode
from hub.upstreams.official.api import Api, Target
from hub.upstreams.official.directory import LONGEST_NAME, SELF, Directory
from hub.upstreams.official.errors import NOT_OPENED, PlatformError
from hub.upstreams.official.values import as_count, as_handle, as_objects, as_text, as_time
from storage.background import Background

CLOSED_S = 3600.0
"""How long an API that is not open to the bot is left alone."""
PAUSE_S = 60.0
"""The same after the rate limit, or when the platform did not answer."""
MAX_PAGES = 200
"""Of 30 members each, which is more than QQ's largest group has."""
MAX_PAUSES = 10
MAX_ANSWER_TIMES = 20_000


class Patience(NamedTuple):
    """What one look-up accepts."""

    max_age_s: float
    until: float
    """On the loop's clock. An answer that comes later is kept for the next look-up."""


class Groups:
    def __init__(
        self, api: Api, directory: Directory, background: Background, warn: Callable[[str], None]
    ) -> None:
        self.closed: set[str] = set()
        """The APIs that the platform last said are not open to this bot."""
        self._api, self._directory, self._background, self._warn = api, directory, background, warn
        self._paused_until: dict[str, float] = {}
        self._answered_at: dict[tuple[str, str], float] = {}
        self._under_way: dict[tuple[str, str], asyncio.Task[None]] = {}

    async def refresh_info(self, groups: list[str], patience: Patience) -> None:
        """Learn the groups' names and sizes. The stalest go first, as there may not be time for all."""
        for group in sorted(groups, key=lambda one: self._answered_at.get(("info", one), -math.inf)):
            await self._refresh("info", group, partial(self._ask_info, group), patience)

    async def refresh_member(self, group: str, member: str, patience: Patience) -> None:
        """Learn one member's name and role. `member` may be SELF."""
        if member == SELF:
            await self._refresh("bot_state", group, partial(self._ask_own_state, group), patience)
        else:
            ask = partial(self._ask_member, group, member)
            await self._refresh("member", f"{group}/{member}", ask, patience)

    async def refresh_members(self, group: str, patience: Patience) -> None:
        """Learn who is in the group."""
        await self.refresh_member(group, SELF, patience)  # which tells the bot's own entry from the others
        await self._refresh("members", group, partial(self._ask_members, group), patience)

    async def _refresh(
        self, api: str, subject: str, ask: Callable[[], Awaitable[None]], patience: Patience
    ) -> None:
        """Run `ask` if the last answer is too old, once for all who want it."""
        key, now = (api, subject), asyncio.get_running_loop().time()
        is_due = now - self._answered_at.get(key, -math.inf) >= patience.max_age_s
        may_ask = self._paused_until.get(api, -math.inf) <= now < patience.until
        if is_due and may_ask and key not in self._under_way:
            task = self._background.spawn("asking the platform about a group", self._attempt(key, ask))
            self._under_way[key] = task
            task.add_done_callback(lambda _: self._under_way.pop(key))
        if key in self._under_way:
            await asyncio.wait([self._under_way[key]], timeout=max(patience.until - now, 0))

    async def _attempt(self, key: tuple[str, str], ask: Callable[[], Awaitable[None]]) -> None:
        api, clock = key[0], asyncio.get_running_loop().time
        try:
            await ask()
            self.closed.discard(api)
        except PlatformError as error:
            if error.has(NOT_OPENED):
                self.closed.add(api)
                self._paused_until[api] = clock() + CLOSED_S
                return
            # Any other refusal is an answer about this subject, such as that the member has left.
            if error.retcode != Retcode.FAILED or not error.codes:
                self._warn(f"group look-ups are answered from what the hub has seen, because: {error}")
                self._paused_until[api] = clock() + PAUSE_S
                return
        self._answered_at.pop(key, None)
        self._answered_at[key] = clock()
        if len(self._answered_at) > MAX_ANSWER_TIMES:
            del self._answered_at[next(iter(self._answered_at))]

    async def _ask_info(self, group: str) -> None:
        target = Target("group", group)
        info = await self._api.call("GET", target.path("info"))
        name, size = as_text(info.get("group_name"))[:LONGEST_NAME], as_count(info.get("group_member_num"))
        facts: Json = {"name": name, "size": size}
        self._directory.note_chat(target, **{key: fact for key, fact in facts.items() if fact})

    async def _ask_own_state(self, group: str) -> None:
        target = Target("group", group)
        state = await self._api.call("GET", target.path("bot_state"))
        self._directory.met_self({}, as_handle(state.get("member_openid")))
        self._note_member(group, state)
        if type(allows := state.get("allow_proactive_msg")) is bool:
            self._directory.note_chat(target, allows_active=allows)

    async def _ask_member(self, group: str, member: str) -> None:
        self._note_member(group, await self._api.call("GET", Target("group", group).path("members", member)))

    async def _ask_members(self, group: str) -> None:
        # Taken first, so that nobody who joins between two pages counts as having left.
        unlisted, cursor = set(self._directory.members(group)) - {SELF}, ""
        for _ in range(MAX_PAGES):
            page = await self._page_of_members(group, cursor)
            members = as_objects(page.get("members"))
            unlisted -= {self._note_member(group, member) for member in members}
            following = as_text(page.get("next_cursor"))
            if not following and (members or cursor):
                for openid in unlisted:
                    self._directory.member_left(group, openid)
            if following in ("", cursor):
                return
            cursor = following

    async def _page_of_members(self, group: str, cursor: str) -> Json:
        """Wait out the rate limit: a large group has more pages than one minute allows."""
        path = Target("group", group).path("members")
        if cursor:
            path += f"?cursor={quote(cursor, safe='', errors='replace')}"
        for _ in range(MAX_PAUSES if cursor else 0):
            try:
                return await self._api.call("GET", path)
            except PlatformError as error:
                if error.retcode != Retcode.TOO_MANY:
                    raise
            await asyncio.sleep(PAUSE_S)
        return await self._api.call("GET", path)

    def _note_member(self, group: str, profile: Json) -> str:
        """Put a member into the directory, and return their openid."""
        if openid := as_handle(profile.get("member_openid")):
            joined = int(as_time(profile.get("joined_at"), 0))
            self._directory.met(openid, profile, group, **({"join_time": joined} if joined else {}))
        return openid
