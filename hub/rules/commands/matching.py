"""Tells which of many prefixes or commands opens a text, in a time that does not grow with their number."""

from collections.abc import Iterable

from hub.onebot.opening import folded

RUNS_ON = "*"
"""After a command, it says that anything may follow at once, as the city does in `/天气北京`."""


class Prefixes:
    """Texts that a message may start with, compared exactly."""

    def __init__(self, prefixes: Iterable[str]) -> None:
        self._all = frozenset(prefixes)
        sizes: dict[str, set[int]] = {}
        for prefix in self._all:
            sizes.setdefault(prefix[0], set()).add(len(prefix))
        self._sizes = {first: sorted(found, reverse=True) for first, found in sizes.items()}

    def __bool__(self) -> bool:
        return bool(self._all)

    def find(self, text: str) -> str | None:
        """Return the longest prefix that the text starts with."""
        for size in self._sizes.get(text[:1], ()):
            if text[:size] in self._all:
                return text[:size]
        return None

    def find_all(self, text: str) -> list[str]:
        """Return each prefix that the text starts with, the longest first."""
        sizes = self._sizes.get(text[:1])
        return (
            [text[:size] for size in sizes if size <= len(text) and text[:size] in self._all] if sizes else []
        )


class CommandSet:
    """Commands, compared as whole words and in any case or width: `/HELP me` is `/help`, `/helpme` is not."""

    def __init__(self, commands: Iterable[str]) -> None:
        self._whole: dict[str, str] = {}
        self._running_on: dict[str, str] = {}
        for command in commands:
            (self._running_on if _runs_on(command) else self._whole)[stem_of(command)] = command
        stems = [*self._whole, *self._running_on]
        self._stems = Prefixes(stems)
        self._reach = reach_of(stems)

    def __bool__(self) -> bool:
        return bool(self._stems)

    def find(self, text: str) -> str | None:
        """Return the longest command that opens the text, as it was written in the rule."""
        start = folded(text[: self._reach])
        for stem in self._stems.find_all(start):
            if stem in self._whole and not _is_in_word(start[len(stem) : len(stem) + 1]):
                return self._whole[stem]
            if stem in self._running_on:
                return self._running_on[stem]
        return None


def stem_of(command: str) -> str:
    """Return what a message has to start with, once folded, to be this command."""
    stem = folded(command)
    return stem.removesuffix(RUNS_ON) or stem


def reach_of(stems: Iterable[str]) -> int:
    """Return how much of a text has to be folded to tell which of the stems it starts with."""
    return 2 * max(map(len, stems), default=0) + 2  # folding can join a letter and its accent


def _runs_on(command: str) -> bool:
    """Return whether no word ends with it, as none does with a bare prefix such as `#`."""
    return not folded(command)[-1].isalnum()


def _is_in_word(character: str) -> bool:
    return character.isalnum() or character in ("_", "-")
