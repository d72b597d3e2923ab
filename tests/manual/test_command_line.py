"""The page on the command line, and the commands that the other pages show."""

import re

from onebot_hub import builtin
from onebot_hub.cli.parser import build_command
from onebot_hub.cli.tree import build_tree
from tests.manual.blocks import PAGES, READMES, assert_current, bullets, paragraphs, text_of

EXPLAINED_ONCE = {"--config", "--json", "--url", "--token"}


def row(path, entry):
    inputs = {one.name: one.input.model_fields for one in builtin.all_operations()}.get(entry.operation)
    words, options = [path], []
    for one in build_command(entry).params:
        if not one.opts[0].startswith("-"):
            word = (one.metavar or one.name.upper()).strip("[]")
            words.append(word if one.required else f"[{word}]")
        elif not (
            one.hidden or one.opts[0] in EXPLAINED_ONCE or one.name.removesuffix("_option") in (inputs or ())
        ):
            options.append(f"`{one.opts[0]}`")
    if inputs:
        options.insert(0, f"[inputs](operations.md#{entry.operation})")
    return f"`{' '.join(words)}`: {entry.summary}" + (f" Takes {', '.join(options)}." if options else "")


def commands():
    tree, sections = build_tree(), {}
    for path, entry in tree.walk():
        if entry.function:
            sections.setdefault(tree.children[path.split()[0]].section, []).append(row(path, entry))
    return paragraphs(
        part for name, rows in sections.items() for part in (f"## {name.rstrip(':')}", bullets(rows))
    )


def test_the_page_is_current():
    assert_current("docs/reference/cli.md", "commands", commands())


def test_the_manual_shows_only_listed_commands_and_real_options():
    entries, faults = dict(build_tree().walk()), []
    for page in {*READMES, *PAGES} - {"docs/extending.md"}:  # that one shows an addon's command
        for line in re.findall(r"(?m)(?:`|^|\$ |hub |bin/)onebot-hub ([a-z][^`#\n]*)", text_of(page)):
            paths = [path for path in entries if f"{line} ".startswith(f"{path} ")]
            if not paths:
                faults.append(f"{page}: {line.strip()}")
                continue
            flags = {flag for one in build_command(entries[max(paths, key=len)]).params for flag in one.opts}
            faults += [f"{page}: {flag}" for flag in re.findall(r" (--[a-z-]+)", line) if flag not in flags]
    assert faults == []
