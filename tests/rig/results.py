"""Checks what operations return and raise against what they declare."""

import contextlib
import functools
from unittest import mock

from pydantic import ConfigDict, TypeAdapter, ValidationError

from hub.operations import COMMON_ERRORS, OperationError, Registry
from storage.encoding import encode

CHECKED_ITEMS = 200
"""Checking all of a long page would disturb the tests that measure delays."""


@contextlib.contextmanager
def checked_operations():
    """Fail at the end of the block if a call in it gave an undeclared key, type or error code."""
    faults, call = [], Registry.call

    async def checked_call(registry, name, caller, arguments):
        operation = next((one for one in registry if one.name == name), None)
        try:
            result = await call(registry, name, caller, arguments)
        except OperationError as error:
            if operation and error.code not in ("internal", *COMMON_ERRORS, *operation.errors):
                faults.append(f"{name} raised {error.code}, which its `errors` lack")
            raise
        if operation:
            faults.extend(_mismatches(operation, result))
        return result

    with mock.patch.object(Registry, "call", checked_call):
        yield
    assert not faults, "\n".join(list(dict.fromkeys(faults))[:10])


def _mismatches(operation, result):
    if isinstance(result.get("items"), list):
        result = result | {"items": result["items"][-CHECKED_ITEMS:]}
    try:
        _adapter(operation.result).validate_json(encode([result]))
    except ValidationError as error:
        for fault in error.errors():
            path = ".".join(step for step in fault["loc"] if isinstance(step, str))
            yield f"the result of {operation.name} does not fit its type: {path}: {fault['msg']}"


@functools.cache
def _adapter(kind):
    return TypeAdapter(list[kind], config=ConfigDict(extra="forbid", strict=True))
