"""What the config models say of each key: its kind, description, default and limits."""

import functools
from dataclasses import dataclass, field, replace
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from storage.secret_names import is_secret_name
from storage.section import FILE_ONLY, is_file_only

Kind = Literal["table", "rows", "named", "text", "integer", "number", "boolean", "choice", "list", "any"]
"""`rows` is a list of tables, and `named` a table whose keys the user chooses."""

SHORTHAND = "id"
"""A table with this key may be written as its value alone, as in `groups = [20001]`."""

_SCALARS: dict[Any, Kind] = {str: "text", int: "integer", float: "number", bool: "boolean"}
_SIGNS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


@dataclass(frozen=True)
class Shape:
    kind: Kind
    fields: dict[str, "Shape"] = field(default_factory=dict)
    entry: "Shape | None" = None
    choices: tuple[Any, ...] = ()
    description: str = ""
    default: Any = None
    limits: str = ""
    is_required: bool = False
    is_secret: bool = False
    is_file_only: bool = False

    @property
    def is_leaf(self) -> bool:
        return self.kind not in ("table", "rows", "named")

    @property
    def holds_file_only(self) -> bool:
        inner = [*self.fields.values(), *filter(None, [self.entry])]
        return self.is_file_only or any(shape.holds_file_only for shape in inner)

    def child(self, step: str | int) -> "Shape | None":
        if self.kind == "table":
            return self.fields.get(step) if isinstance(step, str) else None
        if self.entry is None or isinstance(step, int) != (self.kind == "rows"):
            return None
        if self.entry.kind == "any" and is_secret_name(str(step)):
            return replace(self.entry, kind="text", is_secret=True)
        return self.entry

    def opened(self, value: Any) -> dict[Any, Any]:
        """What a value of this shape holds, by key or row number, with shorthands written out."""
        if self.kind == "rows":
            rows = value if isinstance(value, list) else [value] if isinstance(value, str) else []
            return {number: row for number, row in enumerate(rows) if row is not None}
        if isinstance(value, dict):
            return value
        return {SHORTHAND: value} if SHORTHAND in self.fields and value is not None else {}


@functools.cache
def shape_of(model: type[BaseModel]) -> Shape:
    return _shape(model, is_secret=False, is_locked=False)


def _field(name: str, info: FieldInfo, is_secret: bool, is_locked: bool) -> Shape:
    is_secret = is_secret or not info.repr or (info.annotation is str and is_secret_name(name))
    default = None if info.is_required() else info.get_default(call_default_factory=True)
    limits = [
        f"{sign} {getattr(rule, bound)}"
        for rule in info.metadata
        for bound, sign in _SIGNS.items()
        if hasattr(rule, bound)
    ]
    return replace(
        _shape(info.annotation, is_secret, is_locked or is_file_only(info)),
        description=" ".join((info.description or "").split()),
        default=None if isinstance(default, BaseModel) else default,
        limits=", ".join(limits),
        is_required=info.is_required(),
    )


def _shape(annotation: Any, is_secret: bool, is_locked: bool) -> Shape:
    origin, arguments = get_origin(annotation), get_args(annotation)
    made = functools.partial(Shape, is_secret=is_secret, is_file_only=is_locked)
    if origin is Annotated:
        return _shape(arguments[0], is_secret, is_locked or FILE_ONLY in arguments[1:])
    if origin in (Union, UnionType):
        shapes = [_shape(one, is_secret, is_locked) for one in arguments if one is not NoneType]
        if len(shapes) == 1:
            return shapes[0]
        return made("any", is_file_only=any(shape.holds_file_only for shape in shapes))
    if origin is Literal:
        return made("choice", choices=arguments)
    if origin in (list, dict):
        entry = _shape(arguments[-1], is_secret, is_locked)
        if entry.is_leaf and entry.is_file_only:
            return made("any", is_file_only=True)
        if origin is dict:
            return made("named", entry=entry)
        if entry.kind == "table":
            return made("rows", entry=entry)
        return made("list" if entry.kind in ("text", "choice") else "any")
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields.items()
        return made("table", {name: _field(name, info, is_secret, is_locked) for name, info in fields})
    return made(_SCALARS.get(annotation, "any"))
