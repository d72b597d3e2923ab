"""Flattens a tool's schema. Providers make grammars of schemas, and fail on bounds, unions and references."""

from functools import cache
from typing import Any

from hub.onebot.codec import Json, as_list, as_object
from storage.section import Section

MAX_PARTS = 200
MAX_DEPTH = 8
LONGEST_DESCRIPTION = 500

_TYPES = ("string", "integer", "number", "boolean", "array", "object")


@cache
def parameters_of(model: type[Section]) -> Json:
    return flattened(model.model_json_schema())


def flattened(schema: Json) -> Json:
    """Return a flat form of any JSON schema, even of a wrong one, which a provider would refuse."""
    parameters = _Flattening(schema).of(schema, 0)
    parameters.pop("description", None)
    return parameters | {"type": "object", "properties": parameters.get("properties", {})}


class _Flattening:
    def __init__(self, root: Json) -> None:
        self._root, self._parts = root, 0

    def of(self, given: Any, depth: int) -> Json:
        schema = self._plain(as_object(given))
        self._parts += 1
        goes_on = depth < MAX_DEPTH and self._parts < MAX_PARTS  # a schema may refer to itself
        flat: Json = {"type": _type_of(schema)}
        if isinstance(description := schema.get("description"), str):
            flat["description"] = description[:LONGEST_DESCRIPTION]
        choices = [schema["const"]] if "const" in schema else as_list(schema.get("enum"))
        if choices := [choice for choice in choices if choice is not None]:
            flat["enum"] = choices
        if goes_on and "properties" in schema:
            properties = as_object(schema["properties"])
            if required := [name for name in properties if name in as_list(schema.get("required"))]:
                flat["required"] = required
            flat["properties"] = {name: self.of(inner, depth + 1) for name, inner in properties.items()}
        if flat["type"] == "array":
            flat["items"] = self.of(schema.get("items") if goes_on else {}, depth + 1)
        return flat

    def _plain(self, schema: Json) -> Json:
        """Return the schema with references followed, and a union replaced by its first non-null form."""
        for _ in range(MAX_DEPTH):
            key = next((key for key in ("$ref", "anyOf", "oneOf", "allOf") if key in schema), None)
            if key is None:
                break
            forms = [self._at(str(schema[key]))] if key == "$ref" else map(as_object, as_list(schema[key]))
            form = next((form for form in forms if form.get("type") != "null"), {})
            schema = form | {name: value for name, value in schema.items() if name != key}
        return schema

    def _at(self, pointer: str) -> Json:
        found = self._root
        for name in pointer.split("/")[1:]:
            found = as_object(found.get(name))
        return found


def _type_of(schema: Json) -> str:
    named = schema.get("type")
    implied = "object" if "properties" in schema else "array" if "items" in schema else "string"
    return next((kind for kind in as_list(named) or [named] if kind in _TYPES), implied)
