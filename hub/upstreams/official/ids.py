"""The numbers that bots see in place of openids."""

import hashlib
from collections.abc import Callable, Mapping

from storage.state import PersistentDict

FIRST_NUMBER = 10**14
NUMBERS = 9 * 10**14
"""Fifteen digits: exact in JavaScript, and never a real QQ number, which superuser lists go by."""


class Numbers:
    """A number comes from its openid's hash, so even a hub that lost its data gives the same one again."""

    def __init__(
        self, kept: PersistentDict, pinned: PersistentDict, pins: Callable[[], Mapping[str, str]]
    ) -> None:
        """`pinned` has, for each openid that ever had a pin, the numbers that it went by, the latest last."""
        self._kept, self._pinned, self._pins = kept, pinned, pins
        self._openids = {number: openid for openid, number in kept.items()}

    def of(self, openid: str, remember: bool = True) -> str:
        number, pin = self._stand_in(openid), self._pins().get(openid)
        if remember and openid not in self._kept:
            self._kept.put(openid, number)
            self._openids[number] = openid
            if pin:
                self._pinned.put(openid, [pin])
        return pin or number

    def earlier(self, openid: str) -> list[str]:
        return [number for number in self._used(openid) if number != self.of(openid, remember=False)]

    def follow_pins(self) -> list[tuple[str, str, str]]:
        """Return each openid whose number has changed since the last call, with the old and the new one."""
        changes = []
        for openid in sorted({*self._pins(), *dict(self._pinned.items())}):
            used, number = self._used(openid), self.of(openid, remember=False)
            if used and used[-1] != number:
                self._pinned.put(openid, [*self.earlier(openid), number])
                changes.append((openid, used[-1], number))
        return changes

    def aliases(self, number: str, is_person: Callable[[str], bool]) -> set[str]:
        """Return every number that this person has gone by, except a pin that is now somebody else's."""
        named = list(filter(is_person, self.openids(number))) or [
            openid for openid, used in self._pinned.items() if number in used and is_person(openid)
        ]
        pins = {openid: pin for openid, pin in self._pins().items() if is_person(openid)}
        own_pins = {pins[openid] for openid in named if openid in pins}
        openids = {*named, *(openid for openid, pin in pins.items() if pin in own_pins)}
        numbers = {one for openid in openids for one in (self._stand_in(openid), *self._used(openid))}
        return numbers - {*pins.values()} | own_pins

    def openids(self, number: str) -> list[str]:
        """Return a number's openids: several if they are pinned together. A stand-in outlives a pin."""
        if number in self._openids:
            return [self._openids[number]]
        return [openid for openid, pinned in self._pins().items() if pinned == number]

    def _stand_in(self, openid: str) -> str:
        return self._kept.get(openid) or self._unused(openid)

    def _used(self, openid: str) -> list[str]:
        return self._pinned.get(openid) or ([self._kept.get(openid)] if openid in self._kept else [])

    def _unused(self, openid: str) -> str:
        digest = openid.encode()
        while True:
            digest = hashlib.sha256(digest).digest()
            number = str(FIRST_NUMBER + int.from_bytes(digest) % NUMBERS)
            if number not in self._openids:
                return number
