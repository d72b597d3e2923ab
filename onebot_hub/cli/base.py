"""What every command is made of: its entry in the tree of commands, and the shared options."""

import asyncio
import inspect
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hub.i18n import current_language, set_language
from hub.operations import Operation, OperationError
from observe.config import TOKEN_VARIABLE
from storage.translatable import msg

if TYPE_CHECKING:
    from observe.admin.client import Client

DEFAULT_CONFIG = Path("config.toml")

ConfigOption = Annotated[Path, typer.Option("--config", metavar="FILE", help=msg("The config file."))]
JsonOption = Annotated[bool, typer.Option("--json", help=msg("Print JSON."))]

Parameters = dict[str, tuple[Any, Any]]
"""By name, each parameter's annotation and default."""


@dataclass(frozen=True)
class HubOptions:
    """The hub that a command talks to. A command's parameter `hub` stands for these three options."""

    config: ConfigOption = DEFAULT_CONFIG
    url: Annotated[str | None, typer.Option(help=msg("A hub's admin URL, instead of a config file."))] = None
    token: Annotated[str, typer.Option(envvar=TOKEN_VARIABLE, help=msg("That hub's admin token."))] = ""

    def client(self, patience_s: float = 3600) -> "Client":
        """Return a client whose results come in the operator's language."""
        from onebot_hub.clients import client_for

        client = client_for(self.config, self.url, self.token, patience_s)
        client.language = None if current_language() == "en" else current_language()
        return client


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

    def walk(self) -> Iterator[tuple[str, "Entry"]]:
        """Yield each command and group below this one that the help lists, with words such as `task add`."""
        for name, child in self.children.items():
            if not child.hidden:
                yield name, child
                yield from ((f"{name} {path}", entry) for path, entry in child.walk())


def command(
    summary: str, operation: Operation[Any, Any] | None = None
) -> Callable[[Callable[..., Any]], Entry]:
    """Make a function, plain or async, a command. `onebot_hub.cli.tree` gives it its place and its name.

    With `operation` it is the command of that operation, which then gets no automatic one.
    """
    name = operation.name if operation else ""
    return lambda function: Entry(summary, for_typer(function, parameters_of(function)), operation=name)


def parameters_of(function: Callable[..., Any]) -> Parameters:
    parameters = inspect.signature(function).parameters
    return {name: (one.annotation, one.default) for name, one in parameters.items()}


def for_typer(function: Callable[..., Any], parameters: Parameters) -> Callable[..., None]:
    """Return the function as a plain one with these parameters. With --json it speaks English."""
    of_hub = parameters_of(HubOptions) if "hub" in parameters else {}
    declared = {name: one for name, one in parameters.items() if name != "hub"} | of_hub

    def call(**given: Any) -> None:
        if given.get("json"):
            set_language("en")
        if of_hub:
            given["hub"] = HubOptions(**{name: given.pop(name) for name in of_hub})
        if coroutine := function(**given):
            asyncio.run(coroutine)

    call.__annotations__ = {name: annotation for name, (annotation, _) in declared.items()}
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
        for name, (annotation, default) in declared.items()
    ]
    call.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    return call


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def require_terminal() -> None:
    if not has_terminal():
        raise OperationError(
            msg("the inspector needs a terminal. Without one, try `onebot-hub history timeline --follow`")
        )
