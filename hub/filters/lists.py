"""The shared lists of groups and users that `list:` refers to."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

import msgspec

Side = Literal["groups", "users"]
SIDES: tuple[Side, Side] = ("groups", "users")


@dataclass(eq=False)
class SharedList:
    """One list. Filters keep the object, so they follow each change of it."""

    groups: set[str] = field(default_factory=set)
    users: set[str] = field(default_factory=set)
    version: int = 0
    """Whoever changes the sets raises it afterwards."""
    _json: dict[Side, tuple[int, str]] = field(default_factory=dict, repr=False)

    def side(self, side: Side) -> set[str]:
        return self.groups if side == "groups" else self.users

    def has_group(self, chat: str) -> bool:
        return chat.startswith("group:") and chat.removeprefix("group:") in self.groups

    def as_json(self, side: Side) -> str:
        """Return one side as a JSON array. Any thread may ask, since the set is copied in one step."""
        version, text = self._json.get(side, (-1, ""))
        if version != self.version:
            version = self.version
            text = msgspec.json.encode(list(self.side(side))).decode()
            self._json[side] = version, text
        return text


class Lists:
    """The lists of one hub, by name."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = list(names)
        """Those that the config declares."""
        self._by_name: dict[str, SharedList] = {}

    def __getitem__(self, name: str) -> SharedList:
        """Return the list. One that has not been filled is empty."""
        return self._by_name.setdefault(name, SharedList())

    @property
    def version(self) -> int:
        """A number that changes whenever any list does."""
        return sum(one.version for one in list(self._by_name.values()))

    @contextlib.contextmanager
    def standing_in(self, drafts: "Lists") -> Iterator[None]:
        """Give the filters that are made in the block the lists of `drafts`. The block must not wait."""
        running = self._by_name
        self._by_name = running | drafts._by_name
        try:
            yield
        finally:
            self._by_name = running
