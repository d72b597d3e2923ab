from dataclasses import replace
from typing import get_args

import pytest
from pydantic import Field

from hub.i18n import translate
from hub.inputs import Nothing
from hub.operations import (
    ADDONS_ONLY,
    ANYONE,
    API_CALLER,
    MCP_CALLER,
    OPERATOR,
    STATUSES,
    Access,
    Caller,
    Code,
    Operation,
    OperationError,
    Rank,
    Registry,
)
from storage.folder import StorageError
from storage.section import Section

MEMBER = Caller("10000", "group:20001", "30001", via="command")
ADMINS_RUN = replace(MEMBER, rank=Rank.ADMIN, via="tool")


class Sized(Section):
    size: int = Field(default=1, ge=1)


async def answer(caller, given):
    return {}


def registry_of(*operations):
    registry = Registry()
    for operation in operations:
        registry.add(operation, answer)
    return registry


async def failure(call):
    with pytest.raises(OperationError) as caught:
        await call
    return caught.value


def test_each_code_has_a_status():
    assert list(STATUSES) == list(get_args(Code))


async def test_a_name_is_taken_until_its_operation_is_removed():
    ping = Operation("ping", Nothing, dict, "")
    registry = registry_of(ping)
    with pytest.raises(ValueError, match="two operations are named ping"):
        registry.add(replace(ping, summary="another"), answer)
    registry.remove(ping)
    assert (await failure(registry.run(ping, OPERATOR))).code == "unknown_operation"
    registry.add(ping, answer)
    assert await registry.run(ping, OPERATOR) == {}


@pytest.mark.parametrize(
    ("access", "allowed"),
    [
        (Access(), [OPERATOR, API_CALLER, MCP_CALLER]),
        (ANYONE, [OPERATOR, API_CALLER, MCP_CALLER, MEMBER, ADMINS_RUN]),
        (Access(Rank.ADMIN), [OPERATOR, API_CALLER, MCP_CALLER, ADMINS_RUN]),
        (Access(Rank.MEMBER, models=False), [OPERATOR, API_CALLER, MEMBER]),
        (ADDONS_ONLY, [OPERATOR, MEMBER, ADMINS_RUN]),
    ],
)
async def test_access_decides_by_rank_and_by_the_way_a_call_came(access, allowed):
    registry = registry_of(ping := Operation("ping", Nothing, dict, "", access=access))
    for caller in (OPERATOR, API_CALLER, MCP_CALLER, MEMBER, ADMINS_RUN):
        assert access.allows(caller) == (caller in allowed)
        if caller in allowed:
            assert await registry.run(ping, caller) == {}
        else:
            code = (await failure(registry.run(ping, caller))).code
            assert code == ("unknown_operation" if access.internal else "forbidden")


async def test_an_internal_operation_is_never_listed():
    registry = registry_of(
        Operation("ping", Nothing, dict, ""), Operation("inner", Nothing, dict, "", access=ADDONS_ONLY)
    )
    assert [operation.name for operation in registry] == ["ping"]
    assert str(await failure(registry.call("inner", API_CALLER, {}))).endswith("There are: ping")


async def test_a_bad_input_is_named_and_can_be_translated():
    registry = registry_of(ping := Operation("ping", Sized, dict, ""))
    error = await failure(registry.run(ping, OPERATOR, size=0))
    assert (error.code, error.field) == ("invalid_input", "size")
    assert str(error) == "size: Input should be greater than or equal to 1"
    assert translate(error, "zh").startswith("size：") and "Input" not in translate(error, "zh")
    error = await failure(registry.run(ping, OPERATOR, sise=1))
    assert (str(error), error.field) == ("sise: unknown; ping takes size", "sise")


async def test_a_storage_error_makes_a_call_or_a_stream_unavailable():
    async def handler(caller, given):
        raise StorageError("the disk is full")

    async def follower(caller, given):
        yield await handler(caller, given)

    registry = Registry()
    registry.add(Operation("ping", Nothing, dict, "", follows=True), handler, follower)
    assert (await failure(registry.call("ping", OPERATOR, {}))).code == "unavailable"
    assert (await failure(anext(registry.follow("ping", OPERATOR, {})))).code == "unavailable"
