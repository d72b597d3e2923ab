"""Makes the English messages of tomllib, typer and the system translatable, by their wording."""

import functools
import re

from storage.translatable import Translatable, msg

_KNOWN = (
    # tomllib
    msg("{problem} (at line {line}, column {column})"),
    msg("{problem} (at end of document)"),
    msg("Invalid value"),
    msg("Invalid statement"),
    msg("Invalid hex value"),
    msg("Unclosed array"),
    msg("Unclosed inline table"),
    msg("Unterminated string"),
    msg("Cannot overwrite a value"),
    msg("Cannot declare {key} twice"),
    msg("Illegal character {character}"),
    msg("Unescaped '\\' in a string"),
    msg("Expected '=' after a key in a key/value pair"),
    msg("Expected ']' at the end of a table declaration"),
    msg("Expected newline or end of document after a statement"),
    # typer
    msg("No such option: {option} (Possible options: {others})"),
    msg("No such option: {option}"),
    msg("Missing argument {name}."),
    msg("Option {option} requires an argument."),
    msg("Option {option} does not take a value."),
    msg("Got unexpected extra argument(s) ({words})"),
    msg("Invalid value for {name}: {problem}"),
    msg("Value error, {value} is not one of {choices}."),
    msg("Input should be a valid integer, unable to parse string as an integer"),
    msg("Input should be a valid number, unable to parse string as a number"),
    msg("Input should be greater than or equal to {ge}"),
    msg("Input should be less than or equal to {le}"),
    msg("Input should be {expected}"),
    msg("Show this message and exit."),
    # OSError.strerror
    msg("Permission denied"),
    msg("No such file or directory"),
    msg("Is a directory"),
    msg("Not a directory"),
    msg("File exists"),
    msg("No space left on device"),
    msg("Read-only file system"),
)
"""The first that matches is taken, so a longer form stands before a shorter one."""


def mark(text: str | None) -> str:
    """Return a library's message unchanged, as a Translatable if its wording is known."""
    if not text or isinstance(text, Translatable):
        return text or ""
    for known in _KNOWN:
        if found := _pattern(known.template).fullmatch(text):
            values = {
                name: mark(part) if name == "problem" else part for name, part in found.groupdict().items()
            }
            return Translatable(known.template, values)
    return text


@functools.cache
def _pattern(template: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>.+?)", re.escape(template)), re.DOTALL)
