"""The command line. Each command imports what it needs when it runs, which keeps `run` small."""

import io
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from hub.i18n import set_language, tr
from hub.operations import OperationError
from hub.terminal import printable
from onebot_hub.cli import running as running
from onebot_hub.cli.base import Entry as Entry
from onebot_hub.cli.language import config_path, operator_language
from onebot_hub.cli.parser import RootCommand, show_help
from onebot_hub.loading import ConfigError
from storage.translatable import msg

cli = typer.Typer(
    cls=RootCommand, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"onebot-hub {version('onebot-hub')}")
        raise typer.Exit


@cli.callback(invoke_without_command=True)
def _root(
    ctx: typer.Context,
    _: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help=msg("Print the version.")),
    ] = False,
) -> None:
    if ctx.invoked_subcommand is None:
        show_help(ctx)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # on Windows a pipe would get the ANSI code page
            stream.reconfigure(encoding="utf-8", errors="replace")
    set_language(operator_language(config_path(sys.argv[1:])))
    try:
        cli(prog_name="onebot-hub")
    except (ConfigError, OperationError) as error:
        sys.exit(printable(tr("error: {problem}", problem=error)))
