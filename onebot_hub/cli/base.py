import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

DEFAULT_CONFIG = Path("config.toml")
ConfigOption = Annotated[Path, typer.Option("--config", metavar="FILE", help="The config file.")]

cli = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def require_terminal() -> None:
    if not has_terminal():
        sys.exit("error: the inspector needs a terminal. Without one, try `onebot-hub timeline --follow`")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"onebot-hub {version('onebot-hub')}")
        raise typer.Exit


@cli.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """A recording relay between a QQ implementation and any number of OneBot v11 bots."""
