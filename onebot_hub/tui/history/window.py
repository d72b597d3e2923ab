"""Holds the stretch of one view's history that is in memory. It does no I/O."""

from bisect import bisect_left
from collections import deque
from collections.abc import Mapping
from operator import itemgetter
from typing import Any, Generic, TypeVar, cast

from typing_extensions import TypedDict

from observe.operations.results import Page

PAGE = 200
MAX_ROWS = 5000
MAX_PAGE_ENDS = 10_000
MAX_CHARS = 2000
"""How much of a text or frame is kept. The whole is fetched when a row is opened or copied."""

_seq = itemgetter("seq")


class Numbered(TypedDict):
    seq: int
    time: float


Row = TypeVar("Row", bound=Numbered)


class Window(Generic[Row]):
    """Keeps rows in order and without holes. What falls off either end can be fetched again."""

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.has_older = False
        self.page_ends: deque[int] = deque()
        """The last `seq` of each page after the last row. Queries only page back, so these lead forward."""
        self._rows_in_last_page = 0

    def index(self, seq: int) -> int:
        """Return the index of the row with this `seq`, or of the nearest one."""
        return max(min(bisect_left(self.rows, seq, key=_seq), len(self.rows) - 1), 0)

    def reset(self, page: Page[Row]) -> None:
        self.rows = [_clipped(item) for item in page["items"]]
        self.has_older = page.get("next_before") is not None
        self.page_ends.clear()

    def resume(self, page: Page[Row]) -> None:
        """Take the newest page after a break, without losing the reader's place."""
        items = page["items"]
        if not items or not self.rows or items[-1]["seq"] < self.rows[-1]["seq"]:
            self.reset(page)
        elif self._touches(page):
            self.page_ends.clear()
            self.change(items, is_following=False)
        elif not self.page_ends or items[-1]["seq"] > self.page_ends[-1]:
            self.page_ends.append(items[-1]["seq"])
            self._rows_in_last_page = PAGE

    def change(self, items: list[Row], is_following: bool) -> None:
        for item in items:
            is_new = not self.rows or item["seq"] > self.rows[-1]["seq"]
            if is_new and (self.page_ends or (not is_following and len(self.rows) >= MAX_ROWS)):
                self._count_newer(item["seq"])
            elif is_new or not self.has_older or item["seq"] >= self.rows[0]["seq"]:
                self._put(item)
        self._drop_oldest()

    def add_older(self, page: Page[Row]) -> None:
        for item in page["items"]:
            self._put(item)
        self.has_older = page.get("next_before") is not None
        while len(self.rows) > MAX_ROWS:
            self._rows_in_last_page = self._rows_in_last_page if self.page_ends else PAGE
            self.page_ends.appendleft(self.rows[-1]["seq"])
            del self.rows[-PAGE:]

    def add_newer(self, page: Page[Row], page_end: int) -> None:
        if not self._touches(page):
            self.rows, self.has_older = [], True
        for item in page["items"]:
            self._put(item)
        while self.page_ends and self.page_ends[0] <= page_end:
            self.page_ends.popleft()
        self._drop_oldest()

    def _touches(self, page: Page[Row]) -> bool:
        """Return whether the page starts at or before the last row, and so leaves no hole."""
        before = page.get("next_before")
        return before is None or before <= self.rows[-1]["seq"]

    def _put(self, item: Row) -> None:
        at = bisect_left(self.rows, item["seq"], key=_seq)
        is_known = at < len(self.rows) and self.rows[at]["seq"] == item["seq"]
        self.rows[at : at + 1 if is_known else at] = [_clipped(item)]

    def _count_newer(self, seq: int) -> None:
        if self.page_ends and seq <= self.page_ends[-1]:
            return
        if not self.page_ends or (self._rows_in_last_page >= PAGE and len(self.page_ends) < MAX_PAGE_ENDS):
            self.page_ends.append(seq)
            self._rows_in_last_page = 0
        self.page_ends[-1] = seq
        self._rows_in_last_page += 1

    def _drop_oldest(self) -> None:
        if len(self.rows) > MAX_ROWS:
            del self.rows[:-MAX_ROWS]
            self.has_older = True


def is_clipped(item: Mapping[str, Any]) -> bool:
    """Return whether a row of a window may hold only the start of its text or frame."""
    return bool(_long_texts(item))


def _long_texts(item: Mapping[str, Any]) -> dict[str, str]:
    keys = "text", "frame", "frame_base64"
    return {key: item[key] for key in keys if len(item.get(key, "")) >= MAX_CHARS}


def _clipped(item: Row) -> Row:
    starts = {key: text[:MAX_CHARS] for key, text in _long_texts(item).items()}
    return cast(Row, {**item, **starts}) if starts else item
