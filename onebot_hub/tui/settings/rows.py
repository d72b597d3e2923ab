"""The form's keys and tables as lines of text."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import PureWindowsPath

from rich.text import Text

from hub.i18n import tr, translate
from onebot_hub.settings.spec import DiffLine, KeyFacts, KeyProblem, Node
from onebot_hub.terms import term
from onebot_hub.tui import look
from onebot_hub.tui.columns import Column, dotted
from onebot_hub.tui.safe import plain
from onebot_hub.tui.settings.staging import KeyPath, Staging
from onebot_hub.tui.settings.tables import TABLES
from storage.translatable import msg, msg_in

COLUMNS = (Column("", 25, share=1), Column("", 20, share=3), Column("", 20, share=5, needs=100))
FIRST_TABLES = ("downstream", "upstream", "providers", "agent", "commands")

_KINDS = {
    "text": msg_in("type", "text"),
    "integer": msg("whole number"),
    "number": msg("number"),
    "list": msg("list, with commas"),
    "any": msg("TOML or JSON value"),
}
_LINK = re.compile(r"\[([^]]+)\]\(([^)]+)\)")


def is_leaf(node: KeyFacts) -> bool:
    return node["kind"] not in ("table", "rows", "named")


def in_order(table: Node) -> list[Node]:
    if table["path"]:
        return list(table["children"])
    places = {name: place for place, name in enumerate(FIRST_TABLES)}
    return sorted(table["children"], key=lambda node: (places.get(node["name"], 99), not is_leaf(node)))


def description(node: KeyFacts) -> str:
    text = node["description"] or translate(TABLES.get(str(node.get("key")), ""))
    return _LINK.sub(r"\1 (docs/reference/\2)", text).replace("reference/../", "").replace("`", "")


def cells(node: Node, has_problem: bool, state: str) -> list[Text]:
    """Return a node's name, value and description. `state` is that of a running link or upstream."""
    sign = plain("✗ ", look.BAD) if has_problem else plain("● " if node["is_changed"] else "  ", look.WARN)
    colour = look.MUTED if node["is_file_only"] else look.NORMAL if is_leaf(node) else look.BRIGHT
    name = sign + plain(node["name"], colour) + plain("" if is_leaf(node) else " ›", look.FAINT)
    shown = plain(f"{term(state)}  ", look.colour_of(state)) if state else Text()
    return [name, shown + _value(node), plain(description(node), look.FAINT)]


def _value(node: Node) -> Text:
    if is_leaf(node):
        if node["value"] is None:
            return plain(node["default"] or "–", look.FAINT)
        return plain(node["value"] or '""', look.WARN if node["is_changed"] else look.BRIGHT)
    if node["was_set"] and not node["is_set"]:
        return plain(tr("to be removed"), look.WARN)
    held = [child for child in node["children"] if child["is_set"]]
    if node["kind"] != "table":
        return plain(", ".join(child["name"] for child in held) or "–", look.NORMAL if held else look.FAINT)
    values = {child["name"]: child.get("value") for child in held}
    if address := values.get("url") or values.get("base_url"):
        is_off = values.get("enabled") == "false"
        off = plain(msg_in("settings", "off"), look.WARN) + "  " if is_off else Text()
        return off + plain(f"{values['type']}  " if "type" in values else "", look.MUTED) + plain(address)
    briefs = [text for child in held if child.get("value") != node["name"] and (text := _briefly(child))]
    return plain("  ".join(briefs) or "–", look.MUTED if briefs else look.FAINT)


def _briefly(node: Node) -> str:
    if is_leaf(node):
        return f"{node['name']}={node['value']}"
    if node["kind"] == "table":
        return f"{node['name']} ›"
    names = [entry["name"] for entry in node["children"] if entry["is_set"]]
    if not names:
        return ""
    others = f" +{len(names) - 1}" if len(names) > 1 else ""
    return f"{node['name']}={names[0]}{others}"


def contents(node: Node) -> list[Text]:
    """Return a line with the keys that are set in an entry."""
    held = [child for child in node.get("children", ()) if child["is_set"] and is_leaf(child)]
    return [dotted(*(plain(f"{one['name']} ", look.MUTED) + plain(one["value"]) for one in held))]


def facts(node: KeyFacts) -> Iterator[Text]:
    """Yield a key's description, and a line with its type, limits and default."""
    if text := description(node):
        yield plain(text)
    parts: list[Text | str] = []
    if node["is_file_only"]:
        parts.append(plain(tr("can be changed only in the config file"), look.WARN))
    if is_leaf(node):
        kind = " | ".join(node["choices"]) or f"{translate(_KINDS[node['kind']])} {node['limits']}".strip()
        default = tr("default: {value}", value=node["default"] or tr("unset"))
        secret = tr("a secret, never shown; may be ${{{name}}}", name=msg("VARIABLE"))
        parts += [secret if node["is_secret"] else kind, tr("required") if node["is_required"] else default]
    if parts:
        yield dotted(*parts)


def problem_text(problem: KeyProblem) -> str:
    return ": ".join(filter(None, (problem["key"], problem["text"])))


def trail(staging: Staging, table: KeyPath) -> Text:
    """Return the path from the file's name down to `table`."""
    file = PureWindowsPath(staging.file).name  # it splits at both kinds of slash
    names = [file or tr("Settings"), *(staging.nodes[table[: end + 1]]["name"] for end in range(len(table)))]
    parts = [plain(name, look.MUTED) for name in names[:-1]] + [plain(names[-1], f"bold {look.ACCENT}")]
    return plain(" › ", look.FAINT).join(parts)


def diff_lines(diff: list[DiffLine]) -> Iterator[Text]:
    for table, changes in groupby(diff, lambda change: change["table"]):
        yield plain(table or tr("top of the file"), f"bold {look.BRIGHT}")
        for change in changes:
            for sign, value, colour in (("-", change["old"], look.BAD), ("+", change["new"], look.GOOD)):
                if value is not None:
                    yield plain(f"{sign} {change['name']} = {value}", colour)
