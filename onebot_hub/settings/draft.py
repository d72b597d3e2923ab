"""Applies edits to the config file's values, and validates the outcome."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from hub.filters.hints import link_filter_mistakes
from hub.onebot.codec import Json
from hub.operations import OperationError
from onebot_hub.config import Config
from onebot_hub.loading import ConfigError, dotted_key, expand_variables, explain
from onebot_hub.settings.secrecy import SettingsRedactor, references, texts_in
from onebot_hub.settings.shapes import SHORTHAND, Shape, shape_of
from onebot_hub.settings.spec import Edit
from onebot_hub.settings.values import as_typed, read_typed
from storage.encoding import well_formed
from storage.secrets import MASK
from storage.toml_edit import Change, KeyPath
from storage.translatable import join, msg, text_of

Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class ShapedChange(Change):
    shape: Shape = field(kw_only=True)


@dataclass(frozen=True)
class Problem:
    key: str
    text: str

    @property
    def message(self) -> str:
        return join(": ", filter(None, (self.key, self.text)))


class Draft:
    """The file's values `before` and `after` some edits.

    A removed row stays in `after` as None, so that no edit changes what another's path means.
    """

    def __init__(self, before: Json, edits: Sequence[Edit], model: type[Config] = Config) -> None:
        """Make the edits. A forbidden one raises OperationError; an invalid value shows in `outcome`."""
        self.before, self.after = before, copy.deepcopy(before)
        self._model, self.root = model, shape_of(model)
        self.redactor = SettingsRedactor(self.root, before)
        for edit in edits:
            self.after = self._edited(self.root, self.after, (), tuple(edit.path), edit.value)
        self.redactor = SettingsRedactor(self.root, before, self.after)

    @cached_property
    def outcome(self) -> Config | list[Problem]:
        config = self.validated(self._model, self.after)
        return config if isinstance(config, list) else list(self._filter_mistakes(config)) or config

    def _filter_mistakes(self, config: Config) -> Iterator[Problem]:
        """Yield the mistakes in the filters that were added or changed. One that the file has may stay."""
        was = self.before.get("downstream")
        old_rows = dict(enumerate(was if isinstance(was, list) else ()))
        rows = [(old_rows.get(number), row) for number, row in enumerate(self.after.get("downstream", ()))]
        for number, (old, row) in enumerate(pair for pair in rows if pair[1] is not None):
            if not isinstance(old, dict) or old.get("filter") != row.get("filter"):
                source = config.downstream[number].filter  # with its variables filled in
                key = dotted_key(("downstream", number, "filter"))
                for text in link_filter_mistakes(source):
                    yield Problem(key, self.redactor.message(text))

    def validated(self, model: type[Model], table: Any) -> Model | list[Problem]:
        try:
            return model.model_validate(expand_variables(compacted(table), (), Path()))
        except ConfigError as unset:
            found = [(unset.key, unset.cure)]
        except ValidationError as error:
            found = [explain(detail, model) for detail in error.errors()]
        return [Problem(key, self.redactor.message(text)) for key, text in found]

    def changes(self) -> list[ShapedChange]:
        return list(_changes(self.root, (), self.before, self.after))

    def _edited(self, shape: Shape, old: Any, at: KeyPath, rest: KeyPath, given: Any) -> Any:
        if shape.is_file_only:
            raise _refusal(at, msg("can be changed only in the config file"))
        if rest:
            return self._edited_within(shape, old, at, rest, given)
        if given is None:
            if _has_file_only(shape, old):
                raise _refusal(at, msg("holds keys that can be changed only in the config file"))
            return None
        if shape.is_leaf:
            return self._leaf(shape, old, at, given)
        if not isinstance(given, dict) or shape.kind == "rows":
            raise _refusal(at, msg("is a table or a list of them. Give its keys or rows one by one"))
        table = {} if old is None else old
        for key, item in given.items():
            table = self._edited_within(shape, table, at, (key,), item)
        return table

    def _edited_within(self, shape: Shape, old: Any, at: KeyPath, rest: KeyPath, given: Any) -> Any:
        step, held = rest[0], dict(shape.opened(old))
        child = shape.child(step)
        if child is None:
            raise _refusal((*at, step), msg("no such key"))
        if isinstance(step, str) and not (step.strip() and step.isprintable()):
            raise _refusal(at, msg("a name may not be empty or hold control characters"))
        new = self._edited(child, held.get(step), (*at, step), rest[1:], given)
        if _is_same(new, held.get(step)):
            return old
        if shape.kind != "rows":
            return {key: item for key, item in (held | {step: new}).items() if item is not None}
        if isinstance(new, dict) and list(new) == [SHORTHAND] and not _are_tables(shape, self.before, at):
            new = new[SHORTHAND]
        held[step] = new
        return [held.get(number) for number in range(max(held) + 1)]

    def _leaf(self, shape: Shape, old: Any, at: KeyPath, given: Any) -> Any:
        shown = None if old is None else self.redactor.value(shape, old)
        if shown is not None and given == as_typed(shape, shown):
            return old
        try:
            new = read_typed(shape, str(at[-1]), given) if isinstance(given, str) else given
        except ValueError as error:
            raise _refusal(at, text_of(error)) from None
        if not _can_be_written(new):
            raise _refusal(at, msg("TOML cannot hold a null or half a character"))
        if shown != old and any(MASK in text for text in texts_in(new)):
            why = msg("{mask} stands for a secret, which is not shown. Type the whole value", mask=MASK)
            raise _refusal(at, why)
        if not shape.is_secret and references(new) - references(old):
            why = msg("this key is no secret, so the variable's value would be shown. Write it in the file")
            raise _refusal(at, why)
        return new


def compacted(value: Any) -> Any:
    """Return `value` without the None that stands for each removed row."""
    if isinstance(value, dict):
        return {key: compacted(item) for key, item in value.items()}
    return [compacted(item) for item in value if item is not None] if isinstance(value, list) else value


def is_blank(shape: Shape, value: Any) -> bool:
    """Return whether the file means the same without `value`. A row or a named entry always matters."""
    if value is None or shape.is_leaf:
        return value is None
    held = shape.opened(value)
    if shape.kind != "table":
        return not held
    return all(key in shape.fields and is_blank(shape.fields[key], item) for key, item in held.items())


def _changes(shape: Shape, at: KeyPath, old: Any, new: Any) -> Iterator[ShapedChange]:
    if _is_same(old, new):
        return
    if shape.is_leaf or type(old) is not type(new) or not isinstance(new, dict | list):
        yield ShapedChange(at, compacted(new), old, shape=shape)
        return
    was, now = shape.opened(old), shape.opened(new)
    for step in was | now:
        child, item = shape.child(step), now.get(step)
        if child and (step in was or shape.kind != "table" or not is_blank(child, item)):
            yield from _changes(child, (*at, step), was.get(step), item)


def _is_same(one: Any, other: Any) -> bool:
    return repr(one) == repr(other)  # to ==, true is 1


def _are_tables(rows: Shape, document: Any, at: KeyPath) -> bool:
    """Return whether the rows at this path are all tables, among which no shorthand can stand."""
    for step in at:
        document = document.get(step) if isinstance(document, dict) else None
    held = rows.opened(document).values()
    return bool(held) and all(isinstance(row, dict) for row in held)


def _has_file_only(shape: Shape, value: Any) -> bool:
    if value is None or not shape.holds_file_only:
        return False
    if shape.is_file_only or not isinstance(value, list if shape.kind == "rows" else dict):
        return True
    children = [(shape.child(step), item) for step, item in shape.opened(value).items()]
    return any(child and _has_file_only(child, item) for child, item in children)


def _can_be_written(value: Any) -> bool:
    if isinstance(value, dict):
        return _can_be_written([*value, *value.values()])
    if isinstance(value, list):
        return all(map(_can_be_written, value))
    return well_formed(value) == value if isinstance(value, str) else value is not None


def _refusal(at: KeyPath, why: str) -> OperationError:
    # Not 403, which clients take for a wrong admin token.
    return OperationError(join(": ", (dotted_key(at), why)), field="edits")
