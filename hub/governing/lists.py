"""Keeps the relay's shared lists in step with the config, its files and the operations."""

import asyncio
import heapq
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Literal

from hub.addons.addon import Handling, Holdings, Traces, handle
from hub.addons.in_relay import RelayAddon, RelayContext
from hub.filters.language import FilterError, require_lists
from hub.filters.lists import SIDES, Side
from hub.findings import Finding
from hub.governing.changes import Change, Changes, Kind
from hub.governing.config import MAX_ENTRIES, ListConfig, ListTables
from hub.governing.entries import Edits, ListFileError, bucket_of, merged, numbers_in, path_of, read_file
from hub.governing.operations import (
    LIST_ADD,
    LIST_REMOVE,
    LIST_SHOW,
    LISTS,
    Changed,
    ListEdit,
    ListEntries,
    ListEntry,
    ListOverview,
    ListQuery,
)
from hub.inputs import Nothing
from hub.operations import Caller, OperationError
from storage.background import one_per_pass
from storage.translatable import join, msg, text_of

POLL_S = 1.0
_NAMED_IN_TEXT = 3
_KINDS: dict[Side, Literal["group", "user"]] = {"groups": "group", "users": "user"}

Stamp = tuple[int, int] | None
Numbers = dict[int, list[str]]
"""By bucket."""


@dataclass
class _Source:
    """What the config gives one side of a list."""

    inline: list[str] = field(default_factory=list)
    path: Path | None = None
    stamp: Stamp = None
    from_file: set[str] = field(default_factory=set)
    numbers: set[str] = field(default_factory=set)
    """Those of the config and of the file."""
    problem: str = ""


class ListKeeper(RelayAddon[ListTables]):
    """All work that grows with a list runs on a thread, or a bucket at a time."""

    stays_on = stops_last = True

    def __init__(self, ctx: RelayContext, config: ListTables) -> None:
        super().__init__(ctx, config)
        self._lists, self._edits, self._changes = ctx.relay.lists, Edits(ctx.state), ctx.needed(Changes)
        self._changes.kinds["list"] = Kind(_describe, self._revert)
        self._sources: dict[tuple[str, Side], _Source] = {}
        self._changing = asyncio.Lock()
        self._watching: asyncio.Task[None] | None = None

    def handlers(self) -> Iterable[Handling]:
        return (
            handle(LISTS, self._overview),
            handle(LIST_SHOW, self._show),
            handle(LIST_ADD, self._add),
            handle(LIST_REMOVE, self._remove),
        )

    async def before_reload(self, config: ListTables) -> None:
        """Fill the lists that a config adds, before any filter of that config refers to them."""
        async with self._changing:
            for name in config.lists.keys() - set(self._lists.names):
                for side in SIDES:
                    await self._load(name, side, config.lists[name])

    async def configure(self, config: ListTables) -> None:
        async with self._changing:
            for name, one in config.lists.items():
                for side in SIDES:
                    await self._load(name, side, one)
            self._lists.names = list(config.lists)
            self._sources = {key: one for key, one in self._sources.items() if key[0] in config.lists}
        if self._watching is None and any(source.path for source in self._sources.values()):
            self._watching = self.ctx.every(POLL_S, "watching the lists' files", self._read_saved_files)

    def check(self) -> Iterator[Finding]:
        for (name, _), source in self._sources.items():
            if source.problem:
                cure = msg("Mend the file. Until then the list keeps what it last read from it, if anything")
                yield Finding("error", f"lists.{name}", source.problem, cure, code="list_unreadable")

    async def holdings(self, traces: Traces) -> Holdings:
        added = self._edits.lists_that_added(traces.user)
        bans = sorted(self.config.blacklists().intersection(added))
        left = [
            msg("the list {name} in the config", name=name)
            for (name, side), source in self._sources.items()
            if side == "users" and traces.user in source.numbers
        ]
        left += [msg("their ban on the list {name}", name=name) for name in bans]
        return Holdings({"list_entries": len(added) - len(bans)}, is_known=bool(added or left), left=left)

    async def forget(self, traces: Traces) -> None:
        async with self._changing:
            # Whoever erases a spammer's messages does not mean to let them back in.
            for name in set(self._edits.lists_that_added(traces.user)) - self.config.blacklists():
                await self._apply(name, "users", {bucket_of(traces.user): [traces.user]}, False)

    # Loading

    async def _load(self, name: str, side: Side, config: ListConfig) -> None:
        path = path_of(config.file(side), self.ctx.config_folder) if config.file(side) else None
        old = self._sources.get((name, side))
        stamp = await asyncio.to_thread(_stamp_of, path) if path else None
        if (
            old
            and not old.problem
            and (old.inline, old.path, old.stamp) == (config.inline(side), path, stamp)
        ):
            return
        source = _Source(config.inline(side), path, stamp)
        try:
            source.from_file = await asyncio.to_thread(read_file, path) if path else set()
        except ListFileError as error:
            source.problem, source.from_file = text_of(error), old.from_file if old else set()
            if not old or old.problem != source.problem:
                self.ctx.note("config", "", f"the list {name} is not up to date: {error}", warn=True)
        source.numbers = await asyncio.to_thread(merged, chain(source.inline, source.from_file), ())
        numbers = await asyncio.to_thread(merged, source.numbers, self._edits.of(name, side))
        self._sources[name, side], shared = source, self._lists[name]
        setattr(shared, side, numbers)
        shared.version += 1
        if not source.problem:
            await self._drop_stale_removals(name, side, source.numbers)

    async def _drop_stale_removals(self, name: str, side: Side, configured: set[str]) -> None:
        """Forget a removal once the config lacks the number too, so that writing it there again counts."""
        buckets = [one for one in enumerate(self._edits.of(name, side)) if one[1]]
        async for index, bucket in one_per_pass(buckets):
            kept = {
                number: is_added for number, is_added in bucket.items() if is_added or number in configured
            }
            if len(kept) < len(bucket):
                self._edits.put(name, side, index, kept)

    async def _read_saved_files(self) -> None:
        for (name, side), source in list(self._sources.items()):
            if source.path and (stamp := await asyncio.to_thread(_stamp_of, source.path)) != source.stamp:
                await asyncio.sleep(POLL_S / 4)
                if stamp != await asyncio.to_thread(_stamp_of, source.path):
                    continue  # it is still being written
                async with self._changing:
                    if config := self.config.lists.get(name):
                        await self._load(name, side, config)

    # Operations

    async def _overview(self, caller: Caller, asked: Nothing) -> ListOverview:
        return {
            "items": [
                {
                    "name": name,
                    "groups": len(self._lists[name].groups),
                    "users": len(self._lists[name].users),
                    "problem": self._sources[name, "groups"].problem or self._sources[name, "users"].problem,
                }
                for name in self._lists.names
            ]
        }

    async def _show(self, caller: Caller, asked: ListQuery) -> ListEntries:
        start = unicodedata.normalize("NFKC", asked.number).strip()

        def find() -> ListEntries:
            shared = self._lists[asked.name]
            found = {side: [one for one in shared.side(side) if one.startswith(start)] for side in SIDES}
            end, items = asked.offset + asked.limit, list[ListEntry]()
            places = [(side, one) for side in SIDES for one in heapq.nsmallest(end, found[side])]
            for side, number in places[asked.offset : end]:
                is_configured = number in self._sources[asked.name, side].numbers
                items.append(
                    {"kind": _KINDS[side], "number": number, "source": "config" if is_configured else "added"}
                )
            return {"total": sum(map(len, found.values())), "items": items}

        async with self._changing:
            self._require(asked.name)
            return await asyncio.to_thread(find)

    async def _add(self, caller: Caller, asked: ListEdit) -> Changed:
        return await self._edit(caller, asked, is_added=True)

    async def _remove(self, caller: Caller, asked: ListEdit) -> Changed:
        return await self._edit(caller, asked, is_added=False)

    async def _edit(self, caller: Caller, asked: ListEdit, is_added: bool) -> Changed:
        if not (asked.users or asked.groups):
            raise OperationError(msg("give users or groups"), field="users")
        changing = self._change(caller, asked.name, {"groups": asked.groups, "users": asked.users}, is_added)
        # Shielded, or a caller who hangs up would leave half a change.
        return await self._changes.answer(caller, await asyncio.shield(changing))

    async def _revert(self, caller: Caller, change: Change) -> Change | None:
        what = change["what"]
        texts: dict[Side, list[str]] = {side: [what[side]] for side in SIDES}
        return await self._change(caller, what["name"], texts, not what["is_added"])

    async def _change(
        self, caller: Caller, name: str, texts: dict[Side, list[str]], is_added: bool
    ) -> Change | None:
        async with self._changing:
            self._require(name)
            news = {
                side: await asyncio.to_thread(
                    _news, side, texts[side], self._lists[name].side(side), is_added
                )
                for side in SIDES
            }
            if not any(news.values()):
                return None
            joined = {side: " ".join(map(" ".join, news[side].values())) for side in SIDES}
            change = self._changes.record(
                caller,
                "list",
                "",
                "",
                name=name,
                is_added=is_added,
                groups=joined["groups"],
                users=joined["users"],
            )
            for side in SIDES:
                await self._apply(name, side, news[side], is_added)
            return change

    async def _apply(self, name: str, side: Side, numbers: Numbers, is_added: bool) -> None:
        shared, configured = self._lists[name], self._sources.get((name, side), _Source()).numbers
        async for index, part in one_per_pass(numbers.items()):
            bucket = dict(self._edits.get(name, side, index))
            for number in part:
                if is_added == (number in configured):
                    bucket.pop(number, None)
                else:
                    bucket[number] = is_added
            self._edits.put(name, side, index, bucket)
            (shared.side(side).update if is_added else shared.side(side).difference_update)(part)
            shared.version += 1

    def _require(self, name: str) -> None:
        try:
            require_lists([name], self._lists.names)
        except FilterError as error:
            raise OperationError(text_of(error), "not_found", "name") from None


def _news(side: Side, texts: list[str], present: set[str], is_added: bool) -> Numbers:
    """Return those of the typed numbers that would change the list. Raises OperationError."""
    news: defaultdict[int, dict[str, None]] = defaultdict(dict)
    try:
        for count, number in enumerate(numbers_in(texts), 1):
            if count > MAX_ENTRIES:
                raise _too_large(side)
            if (number in present) != is_added:
                news[bucket_of(number)][number] = None
    except ValueError as error:
        raise OperationError(msg("{place}: {problem}", place=side, problem=error), field=side) from None
    if is_added and len(present) + sum(map(len, news.values())) > MAX_ENTRIES:
        raise _too_large(side)
    return {index: list(part) for index, part in news.items()}


def _too_large(side: Side) -> OperationError:
    text = msg("a list holds at most {limit} groups and as many users", limit=MAX_ENTRIES)
    return OperationError(text, "too_large", side)


def _stamp_of(path: Path) -> Stamp:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_mtime_ns, stat.st_size


def _describe(change: Change) -> str:
    what, parts = change["what"], []
    for side, template in (("groups", msg("group {numbers}")), ("users", msg("user {numbers}"))):
        if numbers := what[side]:
            named = ", ".join(numbers[:100].split()[:_NAMED_IN_TEXT])
            if (more := numbers.count(" ") + 1 - _NAMED_IN_TEXT) > 0:
                named = msg("{numbers} and {count} others", numbers=named, count=more)
            parts.append(template.filled(numbers=named))
    entries = join("; ", parts) or msg("a forgotten person")
    if what["is_added"]:
        return msg("put on the list {name}: {entries}", name=what["name"], entries=entries)
    return msg("taken off the list {name}: {entries}", name=what["name"], entries=entries)
