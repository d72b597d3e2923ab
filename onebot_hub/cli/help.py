"""Lays out `--help`. Typer's layout has English words, cuts summaries off and misjudges Chinese widths."""

import re
import unicodedata

import typer
from typer.core import TyperArgument, TyperOption

from hub.i18n import lookup, tr, translate
from onebot_hub.cli.base import Entry

MAX_LABEL_WIDTH = 26

_UNBREAKABLE = re.compile(r" *[（“]*(?:[^ \u2018-\uffff]+|[^ ])[，。；：、？！）”]*")
"""A Latin word or one Chinese character, with the space before it and the punctuation around it."""


def usage_line(ctx: typer.Context, entry: Entry | None) -> str:
    """Return how the command is typed. Without an entry, it is the program itself."""
    if entry is None or entry.function is None:
        return tr("Usage: {words}", words=_group_usage(ctx))
    words = [_argument_word(one) for one in ctx.command.params if isinstance(one, TyperArgument)]
    return tr("Usage: {words}", words=" ".join([ctx.command_path, "[OPTIONS]", *words]))


def help_text(ctx: typer.Context, entry: Entry, width: int) -> str:
    """Return the whole help of a command or a group, in the operator's language."""
    lines = [usage_line(ctx, entry)]
    if entry.function and entry.children:
        lines.append(tr("   or: {words}", words=_group_usage(ctx)))
    lines += ["", *(f"  {line}" for line in _wrap(translate(entry.summary), width - 2))]
    sections: dict[str, list[tuple[str, str]]] = {}
    for name, child in entry.children.items():
        if not child.hidden:
            heading = translate(child.section) or tr("Commands:")
            sections.setdefault(heading, []).append((name, translate(child.summary)))
    names_width = max((len(name) for rows in sections.values() for name, _ in rows), default=0)
    for heading, rows in sections.items():
        lines += ["", heading, *_two_columns(rows, names_width, width)]
    parameters = ctx.command.get_params(ctx)
    shown = [one for one in parameters if isinstance(one, TyperArgument | TyperOption) and not one.hidden]
    for heading, kind in ((tr("Arguments:"), TyperArgument), (tr("Options:"), TyperOption)):
        if rows := [(_label(one), _meaning(one)) for one in shown if isinstance(one, kind)]:
            labels_width = max((len(label) for label, _ in rows if len(label) <= MAX_LABEL_WIDTH), default=0)
            lines += ["", heading, *_two_columns(rows, labels_width, width)]
    return "\n".join(lines)


def _group_usage(ctx: typer.Context) -> str:
    return f"{ctx.command_path} COMMAND [ARGS]..."


def _argument_word(argument: TyperArgument) -> str:
    word = _label(argument) if argument.required else f"[{_label(argument)}]"
    return f"{word}..." if argument.nargs == -1 else word


def _label(parameter: TyperArgument | TyperOption) -> str:
    value = (parameter.metavar or parameter.name.upper()).strip("[].")
    if isinstance(parameter, TyperArgument):
        return value
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {value}"


def _meaning(parameter: TyperArgument | TyperOption) -> str:
    parts = [lookup(" ".join((parameter.help or "").split()))]
    if default := parameter.show_default if isinstance(parameter.show_default, str) else parameter.default:
        parts.append(tr("[default: {value}]", value=default))
    if parameter.envvar:
        parts.append(tr("[env var: {name}]", name=parameter.envvar))
    return " ".join(filter(None, parts))


def _two_columns(rows: list[tuple[str, str]], label_width: int, width: int) -> list[str]:
    lines = []
    for label, text in rows:
        if len(label) > label_width:
            lines.append(f"  {label}")
            label = ""
        for line in _wrap(text, width - label_width - 4):
            lines.append(f"  {label:<{label_width}}  {line}".rstrip())
            label = ""
    return lines


def _wrap(text: str, width: int) -> list[str]:
    """Break a text into lines of at most `width` columns. Chinese may break between any two characters."""
    lines = [""]
    for piece in _UNBREAKABLE.findall(text):
        if lines[-1] and _columns(lines[-1] + piece) > width:
            lines.append(piece.lstrip())
        else:
            lines[-1] += piece
    return lines


def _columns(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
