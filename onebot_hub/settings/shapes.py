"""Reads each config key's kind, description, default and limits from the JSON schema."""

import functools
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import BaseModel

from hub.onebot.codec import Json
from onebot_hub.settings.spec import Kind
from storage.secret_names import is_secret_name

SHORTHAND = "id"
"""A table with this key may be written as its value alone, as in `groups = [20001]`."""

_SCALARS: dict[str, Kind] = {"string": "text", "integer": "integer", "number": "number", "boolean": "boolean"}
_SIGNS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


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
        """Return what a value of this shape holds, by key or row number, with shorthands written out."""
        if self.kind == "rows":
            rows = value if isinstance(value, list) else [value] if isinstance(value, str) else []
            return {number: row for number, row in enumerate(rows) if row is not None}
        if isinstance(value, dict):
            return value
        return {SHORTHAND: value} if SHORTHAND in self.fields and value is not None else {}


@functools.cache
def shape_of(model: type[BaseModel]) -> Shape:
    """Return the shape of a config model, as its JSON schema describes it."""
    # This mode gives a key's own type, where the other would add each way of writing it.
    schema = model.model_json_schema(mode="serialization")
    return _shape(schema, schema.get("$defs", {}), Shape("table"))


def _shape(schema: Json, definitions: Json, outer: Shape) -> Shape:
    """Return the shape of one part of a schema. It is secret or file-only if `outer`, which holds it, is."""
    base = Shape(
        "any",
        is_secret=outer.is_secret or schema.get("writeOnly", False),
        is_file_only=outer.is_file_only or schema.get("readOnly", False),
        limits=", ".join(f"{sign} {schema[bound]}" for bound, sign in _SIGNS.items() if bound in schema),
    )
    if "$ref" in schema:
        return _shape(definitions[schema["$ref"].rpartition("/")[2]], definitions, base)
    if "anyOf" in schema:
        shapes = [_shape(one, definitions, base) for one in schema["anyOf"] if one.get("type") != "null"]
        if len(shapes) == 1:
            return shapes[0]
        return replace(base, is_file_only=any(shape.holds_file_only for shape in shapes))
    if "enum" in schema or "const" in schema:
        return replace(base, kind="choice", choices=tuple(schema.get("enum") or [schema["const"]]))
    if "properties" in schema:
        fields = {name: _field(name, schema, definitions, base) for name in schema["properties"]}
        return replace(base, kind="table", fields=fields)
    if schema.get("type") not in ("array", "object"):
        return replace(base, kind=_SCALARS.get(schema.get("type", ""), "any"))
    inner = schema.get("items") or schema.get("additionalProperties")
    entry = _shape(inner if isinstance(inner, dict) else {}, definitions, base)
    if entry.is_leaf and entry.is_file_only:
        return replace(base, is_file_only=True)
    if schema["type"] == "object":
        return replace(base, kind="named", entry=entry)
    if entry.kind == "table":
        return replace(base, kind="rows", entry=entry)
    return replace(base, kind="list" if entry.kind in ("text", "choice") else "any")


def _field(name: str, table: Json, definitions: Json, outer: Shape) -> Shape:
    schema = table["properties"][name]
    shape = _shape(schema, definitions, outer)
    is_text = schema.get("type") == "string" and shape.kind == "text"
    return replace(
        shape,
        description=" ".join(schema.get("description", "").split()),
        default=None if shape.kind == "table" else schema.get("default"),
        is_required=name in table.get("required", ()),
        is_secret=shape.is_secret or (is_text and is_secret_name(name)),
    )
