"""Filters and rules for the hub's links, each with the events that it must keep from its bot."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from benchmarks.events import WORDS, templates

BOTS = 8


@dataclass(frozen=True)
class LinkSetup:
    keys: str = ""
    """Lines of its `[[downstream]]` table."""
    withheld: frozenset[int] = frozenset()
    """The places in `templates()` of the events that it must not get."""


def shared_filter() -> list[LinkSetup]:
    """Return links that all block the same group and the same ten people."""
    return [_blocking(0)] * BOTS


def own_filters() -> list[LinkSetup]:
    """Return links that each block another group and ten other people."""
    return [_blocking(index) for index in range(BOTS)]


def own_regexes() -> list[LinkSetup]:
    """Return links that each block the messages which open with one of two words."""
    words = WORDS.split()
    return [
        LinkSetup(f"""filter = '-re:"^({one}|{other})"'""", _opening_with(one, other))
        for one, other in zip(words[:BOTS], words[BOTS:], strict=False)
    ]


def own_rules() -> list[LinkSetup]:
    """Return links that each own one word and have an alias for another. One message in five opens so."""
    words = WORDS.split()
    owned, aliased = words[:BOTS], words[BOTS : 2 * BOTS]
    return [
        LinkSetup(
            f'owns = ["{own}*"]\naliases = {{ "{alias}" = "#签到" }}',
            _opening_with(*(word for word in owned if word != own)),
        )
        for own, alias in zip(owned, aliased, strict=True)
    ]


def _blocking(index: int) -> LinkSetup:
    group = sorted({body["group_id"] for body in _bodies()})[index]
    people = sorted({body["user_id"] for body in _bodies()})[10 * index : 10 * index + 10]
    return LinkSetup(
        f'filter = "-group:{group} -user:{",".join(map(str, people))}"',
        _places(lambda body: body["group_id"] == group or body["user_id"] in people),
    )


def _opening_with(*words: str) -> frozenset[int]:
    def opens_so(body: dict[str, Any]) -> bool:
        return any(part["data"].get("text", "").startswith(words) for part in body["message"])

    return _places(opens_so)


def _places(matches: Callable[[dict[str, Any]], bool]) -> frozenset[int]:
    return frozenset(place for place, body in enumerate(_bodies()) if matches(body))


@cache
def _bodies() -> list[dict[str, Any]]:
    return [json.loads(b"00000000".join(parts)) for parts in templates()]
