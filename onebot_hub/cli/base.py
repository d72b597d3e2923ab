"""What every command is made of: its entry in the tree of commands, and the shared options."""

import asyncio
import functools
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import typer

from hub.i18n import set_language
from hub.operations import Operation, OperationError
from observe.config import TOKEN_VARIABLE
from storage.translatable import msg

DEFAULT_CONFIG = Path("config.toml")

ConfigOption = Annotated[Path, typer.Option("--config", metavar="FILE", help=msg("The config file."))]
UrlOption = Annotated[
    str | None, typer.Option("--url", help=msg("A hub's admin URL, instead of a config file."))
]
TokenOption = Annotated[
    str, typer.Option("--token", envvar=TOKEN_VARIABLE, help=msg("That hub's admin token."))
]
JsonOption = Annotated[bool, typer.Option("--json", help=msg("Print JSON."))]


@dataclass(frozen=True)
class Entry:
    """A command, a group of commands, or both at once, as `memory` is."""

    summary: str
    function: Callable[..., None] | None = None
    """What it runs. Typer makes its parameters the command's arguments and options."""
    children: dict[str, "Entry"] = field(default_factory=dict)
    operation: str = ""
    """The name of the operation that it calls, if it stands for one."""
    takes_filter: bool = False
    """Its words may start with a dash, as -kind:meta does."""
    section: str = ""
    """The heading under which its group's help lists it."""
    hidden: bool = False


def command(
    summary: str, operation: Operation[Any, Any] | None = None
) -> Callable[[Callable[..., Any]], Entry]:
    """Make a function, plain or async, a command. `onebot_hub.cli.tree` gives it its place and its name.

    With `operation` it is the command of that operation, which then gets no automatic one.
    """
    return lambda function: Entry(summary, _blocking(function), operation=operation.name if operation else "")


def _blocking(function: Callable[..., Any]) -> Callable[..., None]:
    """Return the function in a form that typer can call. With --json it speaks English, for programs."""

    @functools.wraps(function)
    def call(**given: Any) -> None:
        if given.get("json"):
            set_language("en")
        if coroutine := function(**given):
            asyncio.run(coroutine)

    return call


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def require_terminal() -> None:
    if not has_terminal():
        raise OperationError(
            msg("the inspector needs a terminal. Without one, try `onebot-hub history timeline --follow`")
        )
