"""The page on operations, made from the OpenAPI document."""

from typing import get_args

import pytest

from hub.operations import COMMON_ERRORS, STATUSES, Code, Rank
from observe.admin.openapi import openapi_document
from onebot_hub import builtin
from tests.manual.blocks import assert_current, bullets, code, paragraphs, type_of

MEANINGS = {
    "invalid_input": "the input is wrong",
    "unauthorized": "no token was sent",
    "wrong_token": "the token is wrong",
    "forbidden": "this caller may not do it",
    "not_found": "what the input names does not exist",
    "unknown_operation": "there is no such operation or stream",
    "method_not_allowed": "the HTTP method is wrong",
    "conflict": "the present state does not allow it",
    "too_large": "the request is too large",
    "not_saved": "the change could not be applied or written",
    "busy": "too many streams are open",
    "internal": "a fault in the hub",
    "bad_gateway": "a provider failed",
    "unavailable": "the data cannot be read, or an addon cannot be loaded",
    "worker_down": "the worker is down, or ended during the call. A change may or may not have been made",
}


def names_in(schema):
    """Yield the named types that a schema refers to directly."""
    if isinstance(schema, dict) and "$ref" in schema:
        yield schema["$ref"].rpartition("/")[2]
    elif isinstance(schema, dict | list):
        for inner in schema.values() if isinstance(schema, dict) else schema:
            yield from names_in(inner)


def result_type(schema):
    if "$ref" in schema:
        return next(names_in(schema))
    if choices := schema.get("anyOf"):
        return "|".join(map(result_type, choices))
    if choices := schema.get("enum"):
        return "|".join(map(code, choices)).replace("`", "")
    if "items" in schema:
        return f"[{result_type(schema['items'])}]"
    if isinstance(values := schema.get("additionalProperties"), dict):
        return f"{{{result_type(values)}}}"
    return {"string": "str", "integer": "int", "boolean": "bool"}.get(kind := schema.get("type", "any"), kind)


def fields(schema):
    return ", ".join(
        f"`{name}{'' if name in schema.get('required', ()) else '?'}:{result_type(inner)}`"
        for name, inner in schema.get("properties", {}).items()
    )


class Page:
    """Says each input and each type of result once, and refers to that place afterwards."""

    def __init__(self):
        self.document = openapi_document(builtin.all_operations())
        self.schemas = self.document["components"]["schemas"]
        self.first_users = {}

    def text(self):
        parts = ["## Errors", self.errors()]
        groups = {"## The core": builtin.CORE_OPERATIONS}
        groups |= {f"## The addon `{spec.name}`": spec.operations for spec in builtin.SPECS}
        for heading, operations in groups.items():
            if public := [one for one in operations if not one.access.internal]:
                parts += heading, *(part for one in public for part in self.operation(one))
        return paragraphs(parts)

    def errors(self):
        common = ", ".join(f"`{one}`" for one in COMMON_ERRORS)
        rows = bullets(f"`{one}` ({STATUSES[one]}): {MEANINGS[one]}." for one in get_args(Code))
        return f"{rows}\nBeside its own, any operation can end in {common}, or an error of the HTTP route."

    def operation(self, one):
        route = self.document["paths"][f"/api/v1/{one.name}"]["post"]
        traits = [one.effect, *["stream"] * one.follows, *["chats"] * (one.access.rank < Rank.OPERATOR)]
        errors = f" Errors: {', '.join(f'`{error}`' for error in one.errors)}." if one.errors else ""
        yield f"### {one.name}"
        yield f"{one.summary} ({', '.join(traits)}){errors}"
        if inputs := self.inputs(one.name, self.schemas[next(names_in(route["requestBody"]))]):
            yield inputs
        result = next(names_in(route["responses"]["200"]))
        if result in self.first_users:
            yield f"Returns the same as {self.link(result)}."
        else:
            yield "Returns:"
            yield bullets(self.types(one.name, result))

    def inputs(self, operation, schema):
        rows, repeated = [], {}
        for name, inner in schema.get("properties", {}).items():
            assert "description" in inner, f"the input {name} of the operation {operation} needs a docstring"
            facts = [type_of(inner)]
            if name in schema.get("required", ()):
                facts.append("required")
            elif inner.get("default") not in (None, "", [], {}, False):
                facts.append(f"default {code(inner['default'])}")
            row = f"`{name}` ({'; '.join(facts)}): {inner['description']}"
            if self.first_users.setdefault(row, operation) == operation:
                rows.append(row)
            else:
                repeated.setdefault(self.link(row), []).append(f"`{name}`")
        return bullets([*(f"{', '.join(names)}: as in {link}." for link, names in repeated.items()), *rows])

    def types(self, operation, name):
        self.first_users[name] = operation
        title = name.replace("_", " of ", 1).rstrip("_")  # the schema calls Page[Item] Page_Item_
        yield f"**{title}** {fields(self.schemas[name]) or 'any JSON'}"
        for inner in names_in(self.schemas[name]):
            if inner not in self.first_users:
                yield from self.types(operation, inner)

    def link(self, thing):
        return f"[{self.first_users[thing]}](#{self.first_users[thing]})"


def test_the_page_is_current():
    assert_current("docs/reference/operations.md", "operations", Page().text())


def test_an_input_without_a_docstring_is_named():
    with pytest.raises(AssertionError, match="the input sides of the operation dice_roll needs a docstring"):
        Page().inputs("dice_roll", {"properties": {"sides": {"type": "integer"}}})


async def test_a_hub_serves_exactly_these_operations(rig):
    await rig.start_hub()
    assert {one.name for one in rig.hub.operations} == {one.name for one in builtin.all_operations()}
