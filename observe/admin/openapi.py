"""Describes the admin API as an OpenAPI 3.1 document."""

import json
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any, get_args

from pydantic import ConfigDict, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from typing_extensions import is_typeddict

from hub.i18n import Language
from hub.onebot.codec import Json
from hub.operations import COMMON_ERRORS, STATUSES, Code, DescribedOperation, Operation
from observe.admin.wire import API, ErrorBody

_SCHEMAS = "#/components/schemas/"
_ROUTE_ERRORS: tuple[Code, ...] = ("invalid_input", "unauthorized", "wrong_token", "internal")
_LANGUAGE = {
    "name": "language",
    "in": "query",
    "description": "Translates the sentences in a result, and adds `message` to an error.",
    "schema": {"enum": list(get_args(Language))},
}
_BLOB_ROUTE = {
    "operationId": "get_blob",
    "summary": "A stored picture, voice message, file or sticker.",
    "description": "Pictures, sound and video come with their content type, and all else as a download.",
    "parameters": [
        {
            "name": "sha256",
            "in": "path",
            "required": True,
            "schema": {"type": "string", "pattern": "^(hub-media:)?[0-9a-f]{64}$"},
        }
    ],
    "responses": {
        "200": {"description": "The file.", "content": {"*/*": {}}},
        "206": {"description": "The part of the file that `Range` asked for.", "content": {"*/*": {}}},
        "304": {"description": "The copy that a conditional request named is still good."},
        "412": {"description": "`If-Match` or `If-Unmodified-Since` does not hold. There is no body."},
        "416": {"description": "`Range` lies outside the file. There is no body."},
    },
}
_OPENAPI_ROUTE = {
    "operationId": "get_openapi",
    "summary": "This document.",
    "responses": {"200": {"description": "OpenAPI 3.1.", "content": {"application/json": {}}}},
}


def openapi_document(operations: Iterable[Operation[Any, Any]]) -> Json:
    """Return the document for these operations, less the internal ones. It reads source files."""
    public = [operation for operation in operations if not operation.access.internal]
    types = [ErrorBody, *(kind for operation in public for kind in (operation.input, operation.result))]
    combined = _json_schema(types)
    schemas = dict(zip(types, combined["prefixItems"], strict=True))
    paths: Json = {}

    def schemas_of(operation: Operation[Any, Any]) -> list[Json]:
        if not isinstance(operation, DescribedOperation):
            return [schemas[operation.input], schemas[operation.result]]
        return [
            _hoisted(operation.input_schema, f"{operation.name}.input.", combined["$defs"]),
            _hoisted(operation.result_schema, f"{operation.name}.result.", combined["$defs"]),
        ]

    def add(method: str, path: str, route: Json, codes: Iterable[Code]) -> None:
        errors = _error_responses({*_ROUTE_ERRORS, *codes}, schemas[ErrorBody])
        paths[f"{API}/{path}"] = {
            "parameters": [{"$ref": "#/components/parameters/language"}],
            method: route | {"responses": route["responses"] | errors},
        }

    for operation in public:
        codes: list[Code] = [*COMMON_ERRORS, "too_large", *operation.errors]
        takes, gives = schemas_of(operation)
        result, fields = {"schema": gives}, operation.input.model_fields.values()
        call = {
            "operationId": operation.name,
            "summary": operation.summary,
            "x-effect": operation.effect,
            "requestBody": {
                "required": "required" in takes or any(field.is_required() for field in fields),
                "content": {"application/json": {"schema": takes}},
            },
            "responses": {"200": {"description": "The result.", "content": {"application/json": result}}},
        }
        add("post", operation.name, call, codes)
        if operation.follows:
            lines = {
                "description": "The result and then each change to it, one JSON object a line, without end.",
                "content": {"application/x-ndjson": result},
            }
            stream = call | {"operationId": f"{operation.name}_stream", "responses": {"200": lines}}
            add("post", f"{operation.name}/stream", stream, [*codes, "busy"])
    add("get", "blobs/{sha256}", _BLOB_ROUTE, ["not_found", "unavailable"])
    add("get", "openapi.json", _OPENAPI_ROUTE, [])
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "onebot-hub admin API",
            "version": version("onebot-hub"),
            "description": "Later versions may add keys to results, and codes to errors.",
        },
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": combined["$defs"],
            "parameters": {"language": _LANGUAGE},
            "securitySchemes": {
                "token": {"type": "http", "scheme": "bearer", "description": "The admin token."}
            },
        },
    }


def _hoisted(schema: Json, prefix: str, definitions: Json) -> Json:
    """Return a schema whose own definitions have been moved to the document's, under names with `prefix`."""
    moved: Json = json.loads(json.dumps(schema).replace('"#/$defs/', f'"{_SCHEMAS}{prefix}'))
    definitions.update({prefix + name: one for name, one in moved.pop("$defs", {}).items()})
    return moved


def _error_responses(codes: set[Code], body: Json) -> Json:
    """Return a response for each HTTP status among the codes."""
    responses = {}
    for status in sorted({STATUSES[code] for code in codes}):
        names = sorted(code for code in codes if STATUSES[code] == status)
        schema = body | {"properties": {"code": {"enum": names}}}
        responses[str(status)] = {
            "description": ", ".join(names),
            "content": {"application/json": {"schema": schema}},
        }
    return responses


def _json_schema(types: Iterable[Any]) -> Json:
    """Return the schema of a tuple of these types, so that they share one set of definitions."""
    together: Any = tuple[*types]  # type: ignore[valid-type]
    adapter = TypeAdapter(together, config=ConfigDict(use_attribute_docstrings=True))
    return adapter.json_schema(ref_template=_SCHEMAS + "{model}", schema_generator=_SchemaGenerator)


class _SchemaGenerator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False  # it would only repeat the key

    def default_schema(self, schema: Any) -> Json:
        """Leave out a default of null where null is no valid input, since OpenAPI forbids that."""
        described = super().default_schema(schema)
        if described.get("default", "") is None and "type" in described:
            del described["default"]
        return described

    def typed_dict_schema(self, schema: Any) -> Json:
        """Add the docstrings of inherited keys, which pydantic reads only from the class itself."""
        described = super().typed_dict_schema(schema)
        for base in filter(is_typeddict, getattr(schema.get("cls"), "__orig_bases__", ())):
            of_base = _json_schema([base])
            name = of_base["prefixItems"][0]["$ref"].removeprefix(_SCHEMAS)
            for key, inherited in of_base["$defs"][name]["properties"].items():
                if "description" in inherited:
                    described["properties"][key].setdefault("description", inherited["description"])
        return described
