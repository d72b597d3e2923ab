"""Works out what is on a list: the config's numbers, its files', and the edits made while the hub runs."""

import codecs
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from hub.config import qq_number
from hub.filters.lists import SIDES, Lists, Side
from hub.governing.config import MAX_ENTRIES, ListConfig
from hub.library_messages import mark
from storage.section import MIB
from storage.state import StateStore
from storage.translatable import msg

MAX_FILE_MIB = 32
BUCKETS = 256
"""Edits are stored in this many parts, so that one edit rewrites little, and a start reads few rows."""

_WORD = re.compile(r"[^\s,，、;；\ufeff]+")
_COMMENT = re.compile("[#＃].*")

Bucket = dict[str, bool]
"""By number: true if it was added, and false if it was taken off although the config has it."""


class ListFileError(Exception):
    """A list's file cannot be used. The message names the file and the cause."""


class Edits:
    """The stored edits of all lists. A bucket is replaced and never changed, so threads may read it."""

    def __init__(self, state: StateStore) -> None:
        self._kept = state.map("list-edits", 1_000_000)

    def get(self, name: str, side: Side, index: int) -> Bucket:
        return self._kept.get(f"{name}/{side}/{index}") or {}

    def put(self, name: str, side: Side, index: int, bucket: Bucket) -> None:
        key = f"{name}/{side}/{index}"
        if bucket:
            self._kept.put(key, bucket)
        else:
            self._kept.remove(key)

    def of(self, name: str, side: Side) -> list[Bucket]:
        return [self.get(name, side, index) for index in range(BUCKETS)]

    def lists_that_added(self, user: str) -> list[str]:
        """Return the lists to which an edit added this user, also those that the config no longer has."""
        ending = f"/users/{bucket_of(user)}"
        return [
            key.removesuffix(ending)
            for key, bucket in self._kept.items()
            if key.endswith(ending) and bucket.get(user)
        ]


def bucket_of(number: str) -> int:
    return int(number) % BUCKETS


def numbers_in(texts: Iterable[str]) -> Iterator[str]:
    """Yield the numbers that a person typed, with any usual separator, or raise ValueError."""
    for text in texts:
        for word in map(re.Match.group, _WORD.finditer(text)):
            try:
                yield qq_number(word)
            except ValueError:
                raise ValueError(msg("{word!r} is not a number such as 30001", word=word[:30])) from None


def path_of(file: str, folder: Path) -> Path:
    return folder / Path(file).expanduser()


def read_file(path: Path) -> set[str]:
    """Return the numbers in a list's file. It blocks, and raises ListFileError."""
    try:
        if path.stat().st_size > MAX_FILE_MIB * MIB:
            raise ListFileError(msg("{path} is larger than {size} MiB", path=path, size=MAX_FILE_MIB))
        content = path.read_bytes()
    except OSError as error:
        text = msg("{path} cannot be read: {reason}", path=path, reason=mark(error.strerror))
        raise ListFileError(text) from None
    # PowerShell's `>` writes UTF-16. Comments in GBK may turn to noise, since they are not read.
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    lines = content.decode("utf-16" if is_wide else "utf-8", errors="replace").splitlines()
    numbers: set[str] = set()
    for count, line in enumerate(lines, 1):
        try:
            numbers.update(numbers_in([_COMMENT.sub("", line)]))
        except ValueError as error:
            raise ListFileError(
                msg("{path}, line {line}: {problem}", path=path, line=count, problem=error)
            ) from None
        if len(numbers) > MAX_ENTRIES:
            raise ListFileError(msg("{path} has more than {limit} numbers", path=path, limit=MAX_ENTRIES))
    return numbers


def merged(configured: Iterable[str], edits: Iterable[Bucket]) -> set[str]:
    """Return the numbers that are on a list. One by one, so that on a thread it lets the relay run."""
    numbers = {number for number in configured}  # noqa: C416
    for bucket in edits:
        for number, is_added in bucket.items():
            (numbers.add if is_added else numbers.discard)(number)
    return numbers


def read_lists(configs: Mapping[str, ListConfig], folder: Path, state: StateStore) -> Lists:
    """Return the lists as a hub would have them. It blocks, and raises ListFileError."""
    lists, edits = Lists(configs), Edits(state)
    for name, config in configs.items():
        for side in SIDES:
            from_file = read_file(path_of(config.file(side), folder)) if config.file(side) else ()
            lists[name].side(side).update(merged([*config.inline(side), *from_file], edits.of(name, side)))
    return lists
