"""What a name in a bot's files may hold, as far as that can be told without running them."""

import ast
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from storage.translatable import msg


@dataclass(frozen=True)
class Unknown:
    """A value that only running the bot would tell."""

    path: Path
    cause: str


@dataclass(frozen=True)
class Assumed:
    """A value that holds unless the bot's environment sets `variable`."""

    value: Any
    variable: str
    source: str = field(compare=False)


@dataclass(frozen=True)
class External:
    """Something from outside the bot's folder, by its full name: `os.getenv`, `nonebot.get_bot().run`."""

    name: str
    unknown: Unknown = field(compare=False)


@dataclass(eq=False)
class Names:
    """A module, a class, a dict or a function's variables."""

    path: Path
    values: dict[Any, Any] = field(default_factory=dict)
    rest: Unknown | None = None
    """Set if it may hold more than `values`."""
    outer: "Names | None" = None

    def get(self, name: Any, default: Any = None) -> Any:
        return self.values.get(name, self.rest or default)

    def mark_unknown(self, unknown: Unknown) -> None:
        """Record that any of its data may have changed. Imports and functions are taken to stay."""
        self.rest = unknown
        self.values |= {name: unknown for name, value in self.values.items() if not is_code(value)}

    def update(self, other: Any, unknown: Unknown) -> None:
        if not isinstance(other, Names) or other.rest:
            self.mark_unknown(other.rest if isinstance(other, Names) and other.rest else unknown)
        if isinstance(other, Names):
            self.values |= other.values


class Module(Names):
    """The names of a Python file in the bot's folder."""


@dataclass(eq=False)
class Function:
    node: ast.FunctionDef | ast.AsyncFunctionDef
    scope: Names
    is_called: bool = False


def is_code(value: Any) -> bool:
    return isinstance(value, Module | Function) or (isinstance(value, External) and "(" not in value.name)


def is_known(value: Any) -> bool:
    return not isinstance(value, Unknown | Assumed | External | Names | Function)


def plain(value: Any) -> Any:
    return value.value if isinstance(value, Assumed) else value


def as_setting(value: Any, path: Path) -> Any:
    """Return plain data, an `Assumed` or an `Unknown`."""
    if isinstance(value, External):
        return value.unknown
    return Unknown(path, msg("it is not a plain value")) if isinstance(value, Names | Function) else value
