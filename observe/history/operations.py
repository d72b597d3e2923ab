"""Answers the operations that need only the ledgers, and so also work while the hub is stopped."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar, TypeVarTuple, cast

from hub.filters.language import (
    MAX_LINK_LENGTH,
    All,
    Filter,
    FilterError,
    Not,
    Term,
    as_shown,
    lists_named,
    parse_filter,
    require_lists,
    with_lists,
)
from hub.filters.lists import Lists
from hub.inputs import Nothing
from hub.operations import Caller, Follower, Handler, Input, OperationError, Rank, Registry, Result
from observe.history.masking import Masker, without_url_keys
from observe.history.queries import FOLLOW_STEP, History, RebuildingError, Selection
from observe.history.stats import stats
from observe.operations import catalog
from observe.operations.catalog import ExportQuery, Query, Span, StatsQuery
from observe.operations.results import ChatList, Export, ExportItem, Page, Stats, TurnItem
from storage.translatable import msg, text_of

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

POLL_S = 0.1
KEEP_ALIVE_POLLS = 20
_FAR_BEHIND_BYTES = 50 * 1024 * 1024

# Apart from the loop's own pool, so that slow queries cannot hold up a DNS look-up of the relay.
_workers = ThreadPoolExecutor(3, "query")


class HistoryOperations:
    """Answers the views, `chats`, `stats` and `export` from the index, on worker threads."""

    def __init__(
        self,
        history: History,
        written: Callable[[], Awaitable[None]] | None,
        patience_s: float,
        lists: Callable[[], Awaitable[Lists]],
    ) -> None:
        """A query waits up to `patience_s` for the index, and then answers from what is in it.

        `written` waits until all records so far are in the ledgers. It is None while the hub is stopped.
        `lists` is called only for a filter that names one.
        """
        self.history, self._written, self._patience_s, self._lists = history, written, patience_s, lists

    def register(self, registry: Registry) -> None:
        for view in catalog.VIEWS:
            registry.add(view, partial(self._page, view.name), partial(self._follow, view.name))
        registry.add(catalog.CHATS, self._chats)
        registry.add(catalog.STATS, self._stats, repeatedly(self._stats, every_s=5))
        registry.add(catalog.EXPORT, self._export)

    async def _page(self, view: str, caller: Caller, query: Query) -> Page[Any]:
        selection = await self.selection(caller, query)
        page, is_complete = await self.read(self.history.page, view, selection, query.limit, query.before)
        page["complete"] = is_complete
        if view == "turns":
            _blank_other_chats(page["items"], caller)
        if hint := await self._hint(view, caller, query, page["next_before"], query.before):
            page["hint"] = hint
        return page

    async def _follow(self, view: str, caller: Caller, query: Query) -> AsyncIterator[Page[Any]]:
        page = await self._page(view, caller, query)
        yield page
        selection, cursor, quiet = await self.selection(caller, query), page["cursor"], 0
        hint = page.get("hint")
        while True:
            page = await _on_worker(self.history.changes, view, selection, cursor)
            if view == "turns":
                _blank_other_chats(page["items"], caller)
            may_need_hint = not hint and page["cursor"] > cursor
            if may_need_hint and (
                hint := await self._hint(view, caller, query, cursor + 1, page["cursor"] + 1)
            ):
                page["hint"] = hint
            quiet += 1
            # Writing an empty page now and then shows whether the client has left.
            if page["items"] or "hint" in page or quiet >= KEEP_ALIVE_POLLS:
                quiet = 0
                yield page
            if page["cursor"] < cursor + FOLLOW_STEP:
                await asyncio.sleep(POLL_S)
            cursor = page["cursor"]

    async def _chats(self, caller: Caller, query: Nothing) -> ChatList:
        chats, is_complete = await self.read(self.history.chats)
        return {
            "items": [one for one in chats if caller.sees(one["account"], one["chat"])],
            "complete": is_complete,
        }

    async def _stats(self, caller: Caller, query: StatsQuery) -> Stats:
        selection = await self.selection(caller, query)
        counts, is_complete = await self.read(stats, self.history, selection, query.limit)
        result = cast(Stats, {**counts, "complete": is_complete})
        if hint := await self._hint("timeline", caller, query):
            result["hint"] = hint
        return result

    async def _export(self, caller: Caller, query: ExportQuery) -> Export:
        selection = await self.selection(caller, query)
        (items, oldest), is_complete = await self.read(_export, self.history, selection, query)
        result: Export = {"items": items, "next_before": oldest, "complete": is_complete}
        view = "timeline" if query.ledger == "all" else query.ledger
        if hint := await self._hint(view, caller, query, oldest, query.before):
            result["hint"] = hint
        return result

    async def selection(self, caller: Caller, span: Span) -> Selection:
        """Return what a query selects, within what the caller may see."""
        tree = await self._with_lists(caller, parse_filter(span.filter))
        return Selection(All((tree, *_bounds(caller, span))), span.since, span.until)

    async def _with_lists(self, caller: Caller, tree: Filter) -> Filter:
        if not (names := lists_named(tree)):
            return tree
        if caller.rank < Rank.SUPERUSER:  # the answer would tell who is on the list
            raise OperationError(msg("list: is for the operator and superusers"), "forbidden", "filter")
        lists = await self._lists()
        try:
            require_lists(names, lists.names)
        except FilterError as error:
            raise OperationError(text_of(error), field="filter") from None
        return with_lists(tree, lists)

    async def _hint(
        self, view: str, caller: Caller, span: Span, first: int | None = None, before: int | None = None
    ) -> str | None:
        """Return advice if the filter left out rows that show its words, though nobody typed them."""
        if spelling := as_shown(span.filter):
            left_out = All((parse_filter(spelling, MAX_LINK_LENGTH), Not(parse_filter(span.filter))))
            tree = All((*_bounds(caller, span), await self._with_lists(caller, left_out)))
            missed = Selection(tree, span.since, span.until)
            with contextlib.suppress(OperationError):  # the answer is good without it
                if await _on_worker(self.history.has_untyped, view, missed, first, before):
                    return msg(
                        "Words and re: search what was typed. "
                        "To find names, placeholders and notices too, write: {filter}",
                        filter=spelling,
                    )
        return None

    async def read(self, read: Callable[[*Arguments], T], *arguments: *Arguments) -> tuple[T, bool]:
        """Return what `read` finds, and whether the index was up to date. A damaged one is tried again."""
        index = self.history.index
        with contextlib.suppress(RebuildingError):
            deletions, is_complete = index.deletions, await self._wait_for_index()
            found = await _on_worker(read, *arguments)
            # Another query may have met damage meanwhile, and this one then read a new, empty file.
            if not is_complete or index.deletions == deletions:
                return found, is_complete
        is_complete = await self._wait_for_index()
        return await _on_worker(read, *arguments), is_complete

    async def _wait_for_index(self) -> bool:
        """Wait until the index has every record so far, and return whether that happened in time."""
        with contextlib.suppress(TimeoutError):
            # A long rebuild is not waited for: the caller would pay for it on every query.
            is_far_behind = self._written and self.history.index.behind_bytes > _FAR_BEHIND_BYTES
            async with asyncio.timeout(0 if is_far_behind else self._patience_s):
                if self._written:
                    await self._written()
                await asyncio.wrap_future(self.history.index.caught_up())
                return not self.history.index.problem
        return False


def repeatedly(handler: Handler[Input, Result], every_s: float) -> Follower[Input, Result]:
    """Return a follower that gives the whole result of `handler` again and again."""

    async def follow(caller: Caller, query: Input) -> AsyncIterator[Result]:
        while True:
            yield await handler(caller, query)
            await asyncio.sleep(every_s)

    return follow


async def _on_worker(work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    return await asyncio.get_running_loop().run_in_executor(_workers, work, *arguments)


def _bounds(caller: Caller, span: Span) -> list[Filter]:
    """Return the terms that limit a query to a chat. Only here is a chat's query confined to that chat."""
    parts: list[Filter] = []
    if span.chat:
        parts.append(Term("chat", (span.chat,)))
    if not caller.is_operator:
        if span.chat and not caller.sees(caller.account, span.chat):
            raise OperationError(msg("{chat} sees only itself", chat=caller.chat), "forbidden", "chat")
        parts += Term("account", (caller.account,)), Not(Term("is", ("probe",)))
        if not caller.is_trusted:
            parts.append(Term("chat", (caller.chat,)))
    return parts


def _blank_other_chats(turns: list[TurnItem], caller: Caller) -> None:
    """Hide the responses that went to another chat: a bot may answer a group's message in private."""
    for turn in turns:
        for response in turn["responses"]:
            if not caller.sees(turn["account"], response["chat"]):
                response.update({"chat": "", "text": "", "reason": "", "message_id": None})


def _export(
    history: History, selection: Selection, query: ExportQuery
) -> tuple[list[ExportItem], int | None]:
    """Return the records to export, and the `before` that gives the previous page."""
    ledgers = ("raw", "timeline", "turns") if query.ledger == "all" else (query.ledger,)
    pages = {ledger: history.page(ledger, selection, query.limit, query.before) for ledger in ledgers}
    # Cut where the densest ledger ends, so that the three cover the same stretch.
    oldest = max(page["next_before"] or 0 for page in pages.values())
    items: list[Any] = [
        {"ledger": ledger, **without_url_keys(item)}
        for ledger, page in pages.items()
        for item in page["items"]
        if item["seq"] >= oldest
    ]
    items.sort(key=lambda item: item["seq"])
    return Masker(history.names()).mask(items) if query.mask else items, oldest or None
