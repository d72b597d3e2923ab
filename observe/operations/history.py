"""The operations that need only the ledgers, and so also work while the hub is stopped."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from hub.filters.language import MAX_LINK_LENGTH, All, Filter, Not, Term, as_shown, parse_filter
from hub.onebot.codec import Json
from hub.operations import Caller, Handler, OperationError, Registry
from observe.history.masking import Masker, without_url_keys
from observe.history.queries import FOLLOW_STEP, History, RebuildingError, Selection
from observe.history.stats import stats
from observe.operations import catalog
from observe.operations.catalog import ExportQuery, Nothing, Query, Span, StatsQuery

T = TypeVar("T")

SHOWN_HINT = "Words and re: search what was typed. To find names, placeholders and notices too, write: "
POLL_S = 0.1
KEEP_ALIVE_POLLS = 20
_FAR_BEHIND_BYTES = 50 * 1024 * 1024

# Apart from the loop's own pool, so that slow queries cannot hold up a DNS look-up of the relay.
_workers = ThreadPoolExecutor(3, "query")


class HistoryOperations:
    def __init__(
        self, history: History, written: Callable[[], Awaitable[None]] | None, patience_s: float
    ) -> None:
        """A query waits up to `patience_s` for the index, and then answers from what is in it."""
        self._history, self._written, self._patience_s = history, written, patience_s

    def register(self, registry: Registry) -> None:
        for view in catalog.VIEWS:
            registry.add(view, partial(self._page, view.name), partial(self._follow, view.name))
        registry.add(catalog.CHATS, self._chats)
        registry.add(catalog.STATS, self._stats, repeatedly(self._stats, every_s=5))
        registry.add(catalog.EXPORT, self._export)

    async def _page(self, view: str, caller: Caller, query: Query) -> Json:
        page = await self._fresh(
            self._history.page, view, _selection(caller, query), query.limit, query.before
        )
        if view == "turns":
            _blank_other_chats(page["items"], caller)
        return page | await self._hint(view, caller, query, page["next_before"], query.before)

    async def _follow(self, view: str, caller: Caller, query: Query) -> AsyncIterator[Json]:
        page = await self._page(view, caller, query)
        yield page
        selection, cursor, quiet = _selection(caller, query), page["cursor"], 0
        is_hinted = "hint" in page
        while True:
            page = await _on_worker(self._history.changes, view, selection, cursor)
            if view == "turns":
                _blank_other_chats(page["items"], caller)
            if not is_hinted and page["cursor"] > cursor:
                page |= await self._hint(view, caller, query, cursor + 1, page["cursor"] + 1)
                is_hinted = "hint" in page
            quiet += 1
            # An empty page finds out that the client left.
            if page["items"] or "hint" in page or quiet >= KEEP_ALIVE_POLLS:
                quiet = 0
                yield page
            if page["cursor"] < cursor + FOLLOW_STEP:
                await asyncio.sleep(POLL_S)
            cursor = page["cursor"]

    async def _chats(self, caller: Caller, query: Nothing) -> Json:
        def read() -> Json:
            return {
                "items": [one for one in self._history.chats() if caller.sees(one["account"], one["chat"])]
            }

        return await self._fresh(read)

    async def _stats(self, caller: Caller, query: StatsQuery) -> Json:
        counts = await self._fresh(stats, self._history, _selection(caller, query), query.limit)
        return counts | await self._hint("timeline", caller, query)

    async def _export(self, caller: Caller, query: ExportQuery) -> Json:
        page = await self._fresh(_export, self._history, _selection(caller, query), query)
        view = "timeline" if query.ledger == "all" else query.ledger
        return page | await self._hint(view, caller, query, page["next_before"], query.before)

    async def _hint(
        self, view: str, caller: Caller, span: Span, first: int | None = None, before: int | None = None
    ) -> Json:
        """Return a `hint` if the filter's words are shown, but not typed, in rows that it left out."""
        if spelling := as_shown(span.filter):
            left_out = All((parse_filter(spelling, MAX_LINK_LENGTH), Not(parse_filter(span.filter))))
            missed = Selection(All((*_bounds(caller, span), left_out)), span.since, span.until)
            with contextlib.suppress(OperationError):  # the answer is good without it
                if await _on_worker(self._history.has_untyped, view, missed, first, before):
                    return {"hint": f"{SHOWN_HINT}{spelling}"}
        return {}

    async def _fresh(self, read: Callable[..., Json], *arguments: Any) -> Json:
        with contextlib.suppress(RebuildingError):
            return await self._once_indexed(read, *arguments)
        return await self._once_indexed(read, *arguments)

    async def _once_indexed(self, read: Callable[..., Json], *arguments: Any) -> Json:
        is_complete = False
        with contextlib.suppress(TimeoutError):
            # A long rebuild is not waited for: the caller would pay for it on every query.
            is_far_behind = self._written and self._history.index.behind_bytes > _FAR_BEHIND_BYTES
            async with asyncio.timeout(0 if is_far_behind else self._patience_s):
                if self._written:
                    await self._written()
                await asyncio.wrap_future(self._history.index.caught_up())
                is_complete = not self._history.index.problem
        return await _on_worker(read, *arguments) | {"complete": is_complete}


def repeatedly(handler: Handler[Any, Any], every_s: float) -> Callable[[Caller, Any], AsyncIterator[Json]]:
    async def follow(caller: Caller, query: Any) -> AsyncIterator[Json]:
        while True:
            yield await handler(caller, query)
            await asyncio.sleep(every_s)

    return follow


async def _on_worker(work: Callable[..., T], *arguments: Any) -> T:
    return await asyncio.get_running_loop().run_in_executor(_workers, work, *arguments)


def _selection(caller: Caller, span: Span) -> Selection:
    return Selection(All((parse_filter(span.filter), *_bounds(caller, span))), span.since, span.until)


def _bounds(caller: Caller, span: Span) -> list[Filter]:
    """The one place where a chat's queries are confined to that chat."""
    parts: list[Filter] = []
    if span.chat:
        parts.append(Term("chat", (span.chat,)))
    if not caller.is_operator:
        if span.chat and not caller.sees(caller.account, span.chat):
            raise OperationError(f"{caller.chat} sees only itself", "forbidden")
        parts += Term("account", (caller.account,)), Not(Term("is", ("probe",)))
        if not caller.is_trusted:
            parts.append(Term("chat", (caller.chat,)))
    return parts


def _blank_other_chats(turns: list[Json], caller: Caller) -> None:
    """A bot may answer a group's message in private."""
    for turn in turns:
        for response in turn["responses"]:
            if not caller.sees(turn["account"], response["chat"]):
                response.update(chat="", text="", reason="", message_id=None)


def _export(history: History, selection: Selection, query: ExportQuery) -> Json:
    ledgers = ("raw", "timeline", "turns") if query.ledger == "all" else (query.ledger,)
    pages = {ledger: history.page(ledger, selection, query.limit, query.before) for ledger in ledgers}
    # Cut where the densest ledger ends, so that the three cover the same stretch.
    oldest = max(page["next_before"] or 0 for page in pages.values())
    items = [
        {"ledger": ledger, **without_url_keys(item)}
        for ledger, page in pages.items()
        for item in page["items"]
        if item["seq"] >= oldest
    ]
    items.sort(key=lambda item: item["seq"])
    return {
        "items": Masker(history.names()).mask(items) if query.mask else items,
        "next_before": oldest or None,
    }
