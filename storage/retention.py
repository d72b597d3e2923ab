"""Works out which files retention deletes: what is too old, and the least that meets the size cap."""

import contextlib
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from pydantic import Field

from storage.folder import DataFolder
from storage.index import footprint
from storage.ledger import Ledger, day_of
from storage.section import MIB, Section

DAY_S = 86400


class RetentionConfig(Section):
    days: int = Field(default=7, ge=0, le=3650)
    """Days to keep `raw/` and `media/`, besides today. 0 keeps them for ever."""
    history_days: int = Field(default=90, ge=0, le=3650)
    """Days to keep `timeline/` and `turns/`, besides today. 0 keeps them for ever."""
    max_total_mib: float = Field(default=4096, ge=0)
    """Size of ledgers, media and indexes past which the oldest days go early, raw first. 0 is no cap."""
    warn_free_mib: float = Field(default=500, ge=0)
    """`doctor` warns when the data folder's disk has less room than this. 0 is no warning."""


@dataclass(frozen=True)
class Deletable:
    """What is deleted in one piece: a media file, a day of raw, or a day of timeline and turns."""

    paths: tuple[Path, ...]
    day: str
    size: int
    """With its share of the indexes, which shrink when it goes."""
    is_history: bool


@dataclass
class Plan:
    too_old: list[Deletable] = field(default_factory=list)
    over_cap: list[Deletable] = field(default_factory=list)
    """In the order in which they go."""
    blocking_size: int = 0
    """The size of today's files, if it is they that keep the cap from being met."""

    @property
    def items(self) -> list[Deletable]:
        return self.too_old + self.over_cap


def survey(folder: DataFolder, today: str) -> list[Deletable]:
    """Return all that retention can delete, oldest first. It blocks."""
    shares = Counter(footprint(folder.index_file)) + Counter(footprint(folder.recall_file))
    items = list(_media(folder))
    for ledgers in ((folder.raw,), (folder.timeline, folder.turns)):
        for name, day in _days_written(ledgers, today).items():
            paths = tuple(ledger.file(name) for ledger in ledgers if ledger.file(name).exists())
            size = sum(map(_size, paths)) + sum(shares[ledger.name, name] for ledger in ledgers)
            items.append(Deletable(paths, day, size, is_history=folder.timeline in ledgers))
    return sorted(items, key=lambda item: item.day)


def last_steady_time(folder: DataFolder) -> float:
    """Return the time of the last record; or, if its last days follow a leap, of the last one before that."""
    ends = sorted(ledger.last_record_of(day) for ledger in folder.ledgers for day in ledger.days())
    times = list({day_of(end.time): end.time for end in ends if end.time}.values())[-3:]
    leaps = [before for before, after in pairwise(times) if after - before > 2 * DAY_S]
    return (leaps or times[-1:] or [0])[0]


def plan(items: list[Deletable], config: RetentionConfig, now: float, spared_days: Collection[str]) -> Plan:
    """Return what is due at `now`. Nothing of `spared_days` is, which are today by each clock in question."""
    result = Plan()
    young: list[Deletable] = []
    for item in items:
        days = config.history_days if item.is_history else config.days
        is_old = days and item.day < day_of(max(now - days * DAY_S, 2 * DAY_S))  # Windows has no year 1969
        (result.too_old if is_old and item.day not in spared_days else young).append(item)
    cap = config.max_total_mib * MIB
    excess = sum(item.size for item in young) - cap
    if not cap or excess <= 0:
        return result
    past = [item for item in young if item.day not in spared_days]
    todays_size = sum(item.size for item in young if item.day in spared_days)
    floods = _floods(past, cap / 2)
    # While today is a flood itself, ordinary days do not make room for it.
    candidates = floods if todays_size > cap / 2 else floods + _raw_first(without(past, floods))
    if sum(item.size for item in candidates) < excess:
        return replace(result, blocking_size=todays_size)
    for item in candidates:
        if excess > 0:
            result.over_cap.append(item)
            excess -= item.size
    return result


def delete(items: list[Deletable]) -> list[Deletable]:
    """Delete the items and return those that are gone. It blocks."""
    gone = []
    for item in items:
        with contextlib.suppress(OSError):  # Windows refuses while it is being read: next time
            for path in item.paths:
                path.unlink(missing_ok=True)
            gone.append(item)
    return gone


def without(items: list[Deletable], others: list[Deletable]) -> list[Deletable]:
    left_out = set(others)
    return [item for item in items if item not in left_out]


def _floods(items: list[Deletable], limit: float) -> list[Deletable]:
    """Return the items of days that are larger than `limit`. Their history counts only if it is so itself."""
    sizes: Counter[str] = Counter()
    for item in items:
        sizes[item.day] += item.size
    return _raw_first([item for item in items if (item.size if item.is_history else sizes[item.day]) > limit])


def _raw_first(items: list[Deletable]) -> list[Deletable]:
    return sorted(items, key=lambda item: item.is_history)


def _media(folder: DataFolder) -> Iterator[Deletable]:
    found = []
    for path in folder.media.files():
        with contextlib.suppress(OSError):
            stat = path.stat()
            found.append((stat.st_mtime, path, stat.st_size))
    for mtime, path, size in sorted(found):
        yield Deletable((path,), day_of(mtime), size, is_history=False)


def _days_written(ledgers: tuple[Ledger, ...], today: str) -> dict[str, str]:
    """Return the day that each file name counts as.

    A clock that was behind names a file too early, but it is no older than a file that was begun before it.
    """
    first_seqs: dict[str, int] = {}
    last_seqs: dict[str, int] = {}
    for ledger in ledgers:
        for name in ledger.days():
            last_seqs[name] = max(last_seqs.get(name, 0), ledger.last_record_of(name).seq)
            if name <= today and (first := ledger.seq_at(name, 0)):
                first_seqs[name] = min(first_seqs.get(name, first), first)
    newest_first = sorted(first_seqs, reverse=True)
    return {
        name: max(name, next((other for other in newest_first if first_seqs[other] < last_seq), ""))
        for name, last_seq in sorted(last_seqs.items())
    }


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0
