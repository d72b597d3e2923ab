"""The config that an import is building, with what the operator has to be told about it."""

import itertools
import re
import secrets
import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from hub.net.address import Address, is_loopback
from storage.translatable import join, msg

Table = dict[str, Any]

_NAME_LENGTH = 28
"""Leaves room for a number and for an ending such as `-groups`."""


@dataclass
class Plan:
    program: str
    source: Path
    tables: Table = field(default_factory=dict)
    switched_off: Table = field(default_factory=dict)
    """Tables that are written as comments."""
    to_do: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    """What is carried over with another meaning."""
    origins: dict[str, str] = field(default_factory=dict)
    """Where a table such as `downstream[2]` is in the other program's files."""
    _names: set[str] = field(default_factory=lambda: {"hub", "operator", "agent"})

    def lose(self, key: str, reason: str) -> None:
        self.lost.append(join(": ", [key, reason]))

    def change(self, key: str, difference: str) -> None:
        self.changed.append(join(": ", [key, difference]))

    def add(self, name: str, table: Table, is_on: bool = True, origin: str = "") -> None:
        """Add a `[[name]]` table, without its empty keys."""
        tables = self.tables if is_on else self.switched_off
        tables.setdefault(name, []).append({key: value for key, value in table.items() if value})
        if is_on and origin:
            self.origins[f"{name}[{len(tables[name])}]"] = origin

    def add_list(self, name: str, side: str, numbers: list[str]) -> str:
        """Declare a shared list of `groups` or `users`, and return the filter's term for it."""
        self.tables.setdefault("lists", {})[name] = {side: list(map(int, numbers))}
        return f"list:{name}"

    def add_listener(self, name: str, address: Address, token: str, is_on: bool = True) -> None:
        """Add the upstream that takes the other program's place."""
        url = str(replace(address, path=quote(address.path, safe="/:@!$&'()*+,;=")))
        if not token and not is_loopback(address.host):
            token = address.query_token or secrets.token_hex(16)
            if is_on:
                # The token is not printed, since people paste the report when they ask for help.
                step = msg(
                    "Other machines can reach {url}, so the hub needs a token there. Copy `token` from "
                    "the [[upstream]] named {name} in the config file into NapCat.",
                    url=url,
                    name=name,
                )
                self.to_do.append(step)
        self.add("upstream", {"name": name, "type": "ws-listen", "url": url, "token": token}, is_on)

    def new_name(self, wanted: str) -> str:
        """Return a name like `wanted` that the hub accepts, and that nothing else has in any case."""
        stem = (
            re.sub(r"[^\w.]+", "-", unicodedata.normalize("NFC", wanted))[:_NAME_LENGTH].strip("-.") or "bot"
        )
        names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        name = next(name for name in names if name.casefold() not in self._names)
        self._names.add(name.casefold())
        return name
