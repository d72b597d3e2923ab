"""Makes changes in a TOML text, and leaves the rest of it as it was written.

tomlkit edits one table's keys at a time. Given the whole file, it takes the comment above a header for the
end of the table before, so that the comment would be removed with that table, or parted from its own.
"""

import difflib
import json
import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import tomlkit
from tomlkit.items import Array, Item

BOM = "\ufeff"

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True)
class Change:
    path: KeyPath
    new: Any
    """None removes the key, the table or the row."""
    old: Any = None
    """With the old value of a list, its items that stay keep their comments."""


@dataclass
class _Block:
    """A header and its keys. That of the top level has an empty path and no header."""

    path: KeyPath
    header: str
    keys: str = ""
    ending: str = ""
    """The comments and blank lines between its last key and the next header."""


def rewritten(text: str, changes: Sequence[Change]) -> str:
    """Return `text` with the changes made. Raises ValueError or LookupError for a table it cannot edit."""
    bom, text = BOM if text.startswith(BOM) else "", text.removeprefix(BOM)
    plain = text.replace("\r\n", "\n")
    blocks = _blocks(plain if plain.endswith("\n") or not plain else plain + "\n")
    for change in changes:
        if change.new is not None:
            _put(blocks, change.path, change.old, change.new)
    # Last, and from the end, since removing a row renumbers those after it.
    for change in reversed(changes):
        if change.new is None:
            _remove(blocks, change.path)
    return bom + _with_endings_of(text, "".join(one.header + one.keys + one.ending for one in blocks))


def inline(value: Any) -> Item:
    """Return `value` as TOML on one line. An item, such as one from `multiline`, stays as it is."""
    if isinstance(value, Item):
        return value
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: inline(item) for key, item in value.items()})
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(inline, value))
        return array
    if isinstance(value, str):
        # tomlkit would write an escape character as \e, which Python's reader does not know.
        return tomlkit.value(json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f"))
    written: Item = tomlkit.item(value)
    return written


def multiline(text: str) -> Item:
    """Return `text` as a TOML string that keeps its line breaks as they are, for long text in a Change."""
    lines = (inline(line).as_string()[1:-1] for line in text.split("\n"))
    return tomlkit.value('"""\n' + "\n".join(lines) + '"""') if "\n" in text else inline(text)


def _lines(text: str) -> list[str]:
    *whole, last = text.split("\n")  # splitlines would also break at characters that a string may hold
    return [f"{line}\n" for line in whole] + ([last] if last else [])


def _is_comment_or_blank(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith("#")


def _blocks(text: str) -> list[_Block]:
    blocks, statement, rows = [_Block((), "")], "", Counter[KeyPath]()
    for line in _lines(text):
        block = blocks[-1]
        if not statement and _is_comment_or_blank(line):
            block.ending += line
        elif not statement and line.lstrip().startswith("["):
            blocks.append(_Block(_path_of(line, rows), line))
        else:
            statement += line
            try:
                tomllib.loads(statement)
            except tomllib.TOMLDecodeError:
                continue  # its value goes on in the next line
            block.keys, block.ending, statement = block.keys + block.ending + statement, "", ""
    return blocks


def _path_of(header: str, rows: Counter[KeyPath]) -> KeyPath:
    path: KeyPath = ()
    table: Any = tomllib.loads(header)
    while table:
        [(key, table)] = table.items()
        path = (*path, key)
        if isinstance(table, list):
            rows[path], table = rows[path] + 1, None
        if rows[path]:
            path = (*path, rows[path] - 1)
    return path


def _is_under(path: KeyPath, table: KeyPath) -> bool:
    return path[: len(table)] == table


def _owner(blocks: list[_Block], path: KeyPath) -> _Block:
    return max((one for one in blocks if _is_under(path[:-1], one.path)), key=lambda one: len(one.path))


def _put(blocks: list[_Block], path: KeyPath, old: Any, new: Any) -> None:
    if any(_is_under(block.path, path) for block in blocks):  # a free-form value under headers of its own
        _remove(blocks, path)
    block = _owner(blocks, path)
    document, rest = tomlkit.parse(block.keys), path[len(block.path) :]
    is_table = isinstance(new, dict) or (not block.path and _are_rows(new))
    if rest[0] not in document and (len(rest) > 1 or (is_table and not block.path)):
        _add_blocks(blocks, *((path, new) if is_table else (path[:-1], {path[-1]: new})))
        return
    parent = _parent(document, rest)
    if isinstance(parent, list) and int(rest[-1]) >= len(parent):
        parent.append(inline(new))
    elif isinstance(old, list) and isinstance(new, list) and _is_array(parent, rest[-1]):
        _edit_array(parent[rest[-1]], old, new)
    else:
        parent[rest[-1]] = inline(new)
    block.keys = tomlkit.dumps(document)


def _are_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, dict) for row in value)


def _is_array(parent: Any, step: str | int) -> bool:
    return (isinstance(step, int) or step in parent) and isinstance(parent[step], Array)


def _parent(document: Any, rest: KeyPath) -> Any:
    for step in rest[:-1]:
        document = document[step]
    return document


def _edit_array(array: Array, old: list[Any], new: list[Any]) -> None:
    """Change the array item by item, since each may have a comment."""
    matcher = difflib.SequenceMatcher(None, list(map(_spelled, old)), list(map(_spelled, new)), False)
    for tag, start, end, first, last in reversed(matcher.get_opcodes()):
        if tag != "equal":
            for at in reversed(range(start, end)):
                del array[at]
            for at, item in enumerate(new[first:last], start):
                array.insert(at, inline(item))


def _spelled(value: Any) -> str:
    return inline(value).as_string()


def _add_blocks(blocks: list[_Block], path: KeyPath, table: Any) -> None:
    if isinstance(table, list) or (table and all(isinstance(item, dict) for item in table.values())):
        for step, item in enumerate(table) if isinstance(table, list) else table.items():
            _add_blocks(blocks, (*path, step), item)
        return
    name = ".".join(_name(step) for step in path if isinstance(step, str))
    keys = "".join(f"{_name(key)} = {_spelled(item)}\n" for key, item in table.items())
    added = _Block(path, f"[[{name}]]\n" if isinstance(path[-1], int) else f"[{name}]\n", keys)
    # After its nearest relative, or at the end of the file.
    at = max(range(len(blocks)), key=lambda at: (_shared_steps(blocks[at].path, path), at))
    before = blocks[at]
    if before is not blocks[-1]:  # what follows the first blank line is about the next header
        lines = _lines(before.ending)
        parting = next((number for number, line in enumerate(lines) if not line.strip()), 0)
        before.ending, added.ending = "".join(lines[:parting]), "".join(lines[parting:]) or "\n"
    before.ending += "" if (before.keys + before.ending).endswith("\n\n") else "\n"
    blocks.insert(at + 1, added)


def _name(key: str) -> str:
    return tomlkit.key(key).as_string()


def _shared_steps(one: KeyPath, other: KeyPath) -> int:
    return next(count for count in range(len(other), -1, -1) if one[:count] == other[:count])


def _remove(blocks: list[_Block], path: KeyPath) -> None:
    """Remove a key or a table. Comments on lines of their own stay: nothing tells what they are about."""
    for at in reversed(range(len(blocks))):
        if _is_under(blocks[at].path, path):
            gone, before = blocks.pop(at), blocks[at - 1]
            body = tomlkit.parse(gone.keys).body
            comments = "".join(item.as_string() for key, item in body if key is None) + gone.ending
            before.ending += comments.lstrip("\n") if before.ending == "\n" else comments
    block = _owner(blocks, path)
    document, rest = tomlkit.parse(block.keys), path[len(block.path) :]
    if rest[0] in document:
        del _parent(document, rest)[rest[-1]]
        block.keys = tomlkit.dumps(document)


def _with_endings_of(original: str, text: str) -> str:
    """Return `text` with line endings: a line that stays keeps its own, and a new one gets the usual one."""
    usual = "\r\n" if original.count("\r\n") * 2 > original.count("\n") else "\n"
    old, new = _lines(original), _lines(text)
    ended = [line.replace("\n", usual) for line in new]
    matcher = difflib.SequenceMatcher(None, [line.replace("\r\n", "\n") for line in old], new, False)
    for start, first, size in matcher.get_matching_blocks():
        ended[first : first + size] = old[start : start + size]
    return "".join(ended)
