"""Joins the tree of commands to typer. Only the command that was typed is built."""

import contextlib
import difflib
import sys
from collections.abc import Iterator
from typing import Any, NoReturn

import typer
from typer.core import TyperCommand, TyperGroup
from typer.main import get_command

from hub.i18n import tr
from hub.library_messages import mark
from hub.terminal import printable
from onebot_hub.cli.base import Entry
from onebot_hub.cli.help import help_text, usage_line
from onebot_hub.cli.running import run
from storage.translatable import msg

# Typer exports no base class of its contexts, commands and formatters, so the overrides take Any.


class _Command(TyperCommand):
    """One entry of the tree, with help and usage errors in the operator's language."""

    entry: Entry

    def format_help(self, ctx: Any, formatter: Any) -> None:
        formatter.write(help_text(ctx, self.entry, formatter.width))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with _usage_errors(ctx, self.entry):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with _usage_errors(ctx, self.entry):
            return super().invoke(ctx)

    def accepts(self, words: list[str]) -> bool:
        """Return whether these words are a valid use of this command itself."""
        ctx = typer.Context(self, help_option_names=[])
        try:
            super().parse_args(ctx, list(words))
        except typer.TyperException:
            return False
        # In `memory recall --query x`, the first word cannot be the query.
        return not (words[0] in self.entry.children and ctx.params.get("query_option"))

    def list_commands(self, ctx: Any) -> list[str]:
        return list(self.entry.children)

    def get_command(self, ctx: Any, name: str) -> "_Command":
        return build_command(self.entry.children[name])


class RootCommand(TyperGroup):
    """The program itself, which finds the command for the first words."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        formatter.write(help_text(ctx, _tree(), formatter.width))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with _usage_errors(ctx, None):
            return super().parse_args(ctx, args)

    def list_commands(self, ctx: Any) -> list[str]:
        return list(_tree().children)

    def get_command(self, ctx: Any, cmd_name: str) -> _Command | None:
        entry = _tree(cmd_name).children.get(cmd_name)
        return build_command(entry) if entry else None

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str, _Command, list[str]]:
        entry, path, words = _tree(args[0]), list[str](), args
        while entry.children and words and not (path and words[0].startswith("-")):
            # `memory edit` searches for a word, and only `memory edit 12` is the subcommand.
            if entry.function and build_command(entry).accepts(words):
                break
            if words[0] not in entry.children:
                guesses = _guesses(entry, words[0])
                if entry.function and not guesses:
                    break
                own = typer.Context(build_command(entry), ctx, " ".join(path)) if path else ctx
                _fail(own, entry, _no_such_command(words[0], guesses))
            entry, path, words = entry.children[words[0]], [*path, words[0]], words[1:]
        return " ".join(path), build_command(entry), words


def _tree(first_word: str = "") -> Entry:
    """Return the tree of commands, or at least the part of it that starts with `first_word`."""
    if first_word == "run":  # the other commands would stay in a running hub's memory for nothing
        return Entry("", children={"run": run})
    from onebot_hub.cli.tree import build_tree

    return build_tree()


def show_help(ctx: typer.Context) -> None:
    """End a group that was given no command."""
    print(ctx.get_help(), file=sys.stderr)
    raise typer.Exit(2)


def build_command(entry: Entry) -> _Command:
    """Return the typer command that parses and runs an entry."""
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    settings = {"ignore_unknown_options": entry.takes_filter}
    app.command(cls=_Command, help=entry.summary, context_settings=settings)(entry.function or show_help)
    built = get_command(app)
    assert isinstance(built, _Command)
    built.entry = entry
    return built


def _guesses(group: Entry, typo: str) -> list[str]:
    """Return the listed commands that a word resembles, by their last word or their operation's name."""
    paths: dict[str, list[str]] = {}
    for path, entry in group.walk():
        for name in {path.rpartition(" ")[2], entry.operation} - {""}:
            paths.setdefault(name, []).append(path)
    names = [typo] if typo in paths else difflib.get_close_matches(typo.lower(), paths, 2, 0.7)
    return list(dict.fromkeys(path for name in names for path in paths[name]))[:4]


def _no_such_command(word: str, guesses: list[str]) -> str:
    if not guesses:
        return msg("No such command {word!r}.", word=word)
    listed = ", ".join(map(repr, guesses))
    return msg("No such command {word!r}. Did you mean {guesses}?", word=word, guesses=listed)


@contextlib.contextmanager
def _usage_errors(ctx: typer.Context, entry: Entry | None) -> Iterator[None]:
    try:
        yield
    except typer.TyperException as error:
        _fail(ctx, entry, mark(error.format_message()))
    except typer.Abort:
        print(tr("Aborted!"), file=sys.stderr)
        raise typer.Exit(1) from None


def _fail(ctx: typer.Context, entry: Entry | None, problem: str) -> NoReturn:
    print(usage_line(ctx, entry), file=sys.stderr)
    print(tr("Try '{command} --help' for help.", command=ctx.command_path), end="\n\n", file=sys.stderr)
    print(printable(tr("Error: {problem}", problem=problem)), file=sys.stderr)
    raise typer.Exit(2)
