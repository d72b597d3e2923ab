"""Describes a draft for a client to show: a tree of every key, and the diff."""

from collections.abc import Iterator
from typing import Any

from hub.i18n import Language, lookup
from onebot_hub.loading import dotted_key
from onebot_hub.settings.draft import Draft, Problem
from onebot_hub.settings.shapes import SHORTHAND, Shape
from onebot_hub.settings.spec import DiffLine, KeyFacts, KeyProblem, NewEntry, Node, SettingsTree
from onebot_hub.settings.values import as_typed
from storage.toml_edit import KeyPath, inline

FIRST_KEYS = ("name", SHORTHAND, "type", "url", "base_url", "token", "api_key")
"""These lead their table, and a new entry is asked for them besides its required keys."""


class Form:
    def __init__(self, draft: Draft, language: Language) -> None:
        self._draft, self._language = draft, language
        self._changes = draft.changes()
        self._by_key: dict[str, Node] = {}

    def tree(self, file: str, version: str) -> SettingsTree:
        draft = self._draft
        root = self._node(draft.root, (), (), draft.before, draft.after)
        problems = draft.outcome if isinstance(draft.outcome, list) else []
        return {
            "file": file,
            "version": version,
            "root": root,
            "problems": [self._placed(one) for one in problems],
            "diff": list(self.diff()),
        }

    def diff(self) -> Iterator[DiffLine]:
        """Yield each changed value. The file's lines are not compared: comments often hold an old API key."""
        for change in self._changes:
            old = dict(self._flat(change.shape, change.path, change.old))
            new = dict(self._flat(change.shape, change.path, change.new))
            for path in old | new:
                was, now = old.get(path, (None, None)), new.get(path, (None, None))
                if was[0] != now[0]:
                    table, name = self._title(path[:-1]), str(path[-1])
                    yield {"table": table, "name": name, "old": was[1], "new": now[1]}

    def _node(self, shape: Shape, path: KeyPath, place: KeyPath, old: Any, new: Any) -> Node:
        """Return the node at `path`. `place` is its path once the file is saved, which problems name."""
        is_changed = any(_overlap(change.path, path) for change in self._changes)
        value = old if new is None and not shape.is_leaf else new
        node: Node = {
            **self._described(shape, self._label(shape, path, value)),  # type: ignore[typeddict-item]
            "path": list(path),
            "key": dotted_key(place),
            "is_set": new is not None,
            "was_set": old is not None,
            "is_changed": is_changed and repr(old) != repr(new),
        }
        self._by_key[node["key"]] = node  # a later row takes the place of a removed one
        if shape.is_leaf:
            node["value"] = self._typed(shape, new)
            return node
        was, now = shape.opened(old), shape.opened(new)
        steps = _in_order(shape) if shape.kind == "table" else list(was | now)
        node["children"] = []
        for step in sorted(steps) if shape.kind == "rows" else steps:
            number = sum(other < step for other in now) if isinstance(step, int) else step
            child = shape.child(step)
            assert child
            inner = self._node(child, (*path, step), (*place, number), was.get(step), now.get(step))
            node["children"].append(inner)
        if shape.entry:
            node["entry"] = self._new_entry(shape.entry)
        return node

    def _described(self, shape: Shape, name: str) -> KeyFacts:
        return {
            "name": name,
            "kind": shape.kind,
            "description": lookup(shape.description, self._language),
            "default": None if shape.default in (None, "", [], {}) else as_typed(shape, shape.default),
            "limits": shape.limits,
            "choices": ["true", "false"] if shape.kind == "boolean" else list(map(str, shape.choices)),
            "is_required": shape.is_required,
            "is_secret": shape.is_secret,
            "is_file_only": shape.is_file_only,
        }

    def _new_entry(self, entry: Shape) -> NewEntry:
        """Return what to ask for a new entry."""
        asked = [key for key in _in_order(entry) if key in FIRST_KEYS or entry.fields[key].is_required]
        return {
            **self._described(entry, ""),
            "is_file_only": entry.is_file_only or any(entry.fields[key].is_file_only for key in asked),
            "children": [self._described(entry.fields[key], key) for key in asked],
        }

    def _typed(self, shape: Shape, value: Any) -> str | None:
        return None if value is None else as_typed(shape, self._draft.redactor.value(shape, value))

    def _label(self, shape: Shape, path: KeyPath, value: Any) -> str:
        step = path[-1] if path else ""
        if isinstance(step, str):
            return step
        held = shape.opened(value)
        key = next((key for key in ("name", SHORTHAND) if key in shape.fields and key in held), None)
        if key:
            return str(self._typed(shape.fields[key], held[key]))
        usual = shape.fields["name"].default if "name" in shape.fields else None
        return f"{usual}{step + 1 if step else ''}" if usual else f"#{step + 1}"

    def _title(self, path: KeyPath) -> str:
        title, shape = "", self._draft.root
        old: Any = self._draft.before
        new: Any = self._draft.after
        for step in path:
            old, new, child = shape.opened(old).get(step), shape.opened(new).get(step), shape.child(step)
            assert child
            shape = child
            label = self._label(shape, (step,), old if new is None else new)
            title += f"[{label}]" if isinstance(step, int) else f".{label}"
        return title.removeprefix(".")

    def _flat(self, shape: Shape, path: KeyPath, value: Any) -> Iterator[tuple[KeyPath, tuple[str, str]]]:
        """Yield each key under `path` with its value twice: as it is compared, and as it is shown."""
        if value is None:
            return
        held = {} if shape.is_leaf else shape.opened(value)
        if shape.is_leaf or value == {}:
            yield path, (repr(value), inline(self._draft.redactor.value(shape, value)).as_string())
        for step, item in held.items():
            yield from self._flat(shape.child(step) or Shape("any", is_secret=True), (*path, step), item)

    def _placed(self, problem: Problem) -> KeyProblem:
        """Return the problem with the path of the deepest key that the tree has for it."""
        ends = [end for end, sign in enumerate(f"{problem.key}.") if sign in ".["]
        key = next((key for end in reversed(ends) if (key := problem.key[:end]) in self._by_key), "")
        return {"key": problem.key, "text": problem.text, "path": self._by_key[key]["path"]}


def _in_order(table: Shape) -> list[str]:
    first = [key for key in FIRST_KEYS if key in table.fields]
    return first + [key for key in table.fields if key not in first]


def _overlap(one: KeyPath, other: KeyPath) -> bool:
    return one[: len(other)] == other[: len(one)]
