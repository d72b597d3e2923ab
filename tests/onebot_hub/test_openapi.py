"""The OpenAPI document is valid, and a running hub answers as it says."""

import json

from jsonschema import Draft202012Validator
from openapi_spec_validator import OpenAPIV31SpecValidator

from hub.operations import STATUSES
from observe.admin.openapi import openapi_document
from onebot_hub.builtin import all_operations
from tests.observe.asking import request
from tests.released import tour
from tests.released.outside import AUTHORIZED, Outside

GROUP = "group:20001"
JSON, LINES = "application/json", "application/x-ndjson"
OPEN_RESULTS = {"ActionReply"}
"""The only results that may hold keys which their schema does not list."""


class Described:
    """Calls a hub's operations, and collects where a request or an answer departs from its document."""

    def __init__(self, hub, document):
        self.hub, self.paths = hub, document["paths"]
        self.faults, self.succeeded = [], set()
        schemas = document["components"]["schemas"]
        closed = {
            name: schema if name in OPEN_RESULTS else {"additionalProperties": False} | schema
            for name, schema in schemas.items()
        }
        self._components = {"components": {"schemas": closed}}

    async def post(self, name, arguments):
        """Return the status, and the body or the first line of a stream."""
        route = self.paths[f"/api/v1/{name}"]["post"]
        async with self.hub.http.post(f"/api/v1/{name}", json=arguments, headers=AUTHORIZED) as response:
            body = json.loads(await response.content.readline(max_line_length=2**24))
        assert str(response.status) in route["responses"], f"{name}: undeclared {response.status} {body}"
        answer = route["responses"][str(response.status)]["content"][response.content_type]
        self._check(f"the answer of {name}", body, answer["schema"])
        if response.status == 200:
            self._check(f"the input of {name}", arguments, route["requestBody"]["content"][JSON]["schema"])
            self.succeeded.add(route["operationId"])
        return response.status, body

    async def call(self, name, /, **arguments):
        status, body = await self.post(name, arguments)
        assert status == 200, f"{name}: {body}"
        return body

    def _check(self, what, value, schema):
        for error in Draft202012Validator(schema | self._components).iter_errors(value):
            self.faults.append(f"{what}, at {error.json_path}: {error.message[:300]}")


async def served_document(rig):
    status, text = await request(rig, "GET", "/api/v1/openapi.json")
    assert status == 200, text
    return json.loads(text)


async def test_the_document_is_valid_and_has_every_operation_whatever_is_on(rig):
    await rig.start_hub()
    document = await served_document(rig)
    assert [error.message for error in OpenAPIV31SpecValidator(document).iter_errors()] == []
    for operation in all_operations():
        route = document["paths"].pop(f"/api/v1/{operation.name}")["post"]
        assert route["summary"] == operation.summary
        assert "$ref" in route["requestBody"]["content"][JSON]["schema"]
        assert "$ref" in route["responses"]["200"]["content"][JSON]["schema"]
        for code in operation.errors:
            assert code in route["responses"][str(STATUSES[code])]["description"]
        if operation.follows:
            stream = document["paths"].pop(f"/api/v1/{operation.name}/stream")["post"]
            assert LINES in stream["responses"]["200"]["content"]
    assert document["paths"].keys() == {"/api/v1/blobs/{sha256}", "/api/v1/openapi.json"}


def test_every_schema_has_its_own_name_and_every_result_lists_its_keys():
    document = openapi_document(all_operations())
    schemas = document["components"]["schemas"]
    assert not [name for name in schemas if "__" in name], "pydantic adds the module to a name that is taken"
    for operation in all_operations():
        answer = document["paths"][f"/api/v1/{operation.name}"]["post"]["responses"]["200"]
        name = answer["content"][JSON]["schema"]["$ref"].rpartition("/")[2]
        assert schemas[name]["properties"], operation.name


async def test_every_operation_answers_as_the_document_says(tmp_path):
    async with Outside(tmp_path) as hub:
        hub.document["alerts"] = {"urls": ["nosuchservice://x"], "after_s": 0}  # its link `away` is an alert
        hub.document["outgoing"] = [{"chats": ["group:1"], "replace": {"a": "b"}}]
        for name in ("one", "two"):
            hub.rig.bot(name, upstream="sandbox", pool="pool", filter="group:1", map_paths={"/a": "/b"})
        hub.document["lists"] = {"banned": {}}
        await tour.open_hub(hub)
        async with hub.http.get("/api/v1/openapi.json", headers=AUTHORIZED) as response:
            api = Described(hub, await response.json())
        hub.operate = api.call
        await use_operations_since_the_release(api.call)
        await tour.use_operations(hub, api.call, 30011)
        await tour.use_settings(hub)
        for path in api.paths:
            if path.endswith("/stream"):
                await api.call(path.removeprefix("/api/v1/"))
        await ask_for_what_is_not_there(api)
    assert not api.faults, "\n".join(dict.fromkeys(api.faults))
    declared = {route["post"]["operationId"] for route in api.paths.values() if "post" in route}
    uncalled = sorted(declared - api.succeeded)
    assert not uncalled, f"call {uncalled} in use_operations_since_the_release"


async def use_operations_since_the_release(call):
    """Call what the tour of the released interface does not, each so that its result is not empty."""
    assert (await call("official_ids"))["items"]
    assert (await call("export"))["items"]
    await call("sweep")
    await call("addons")
    assert (await call("counts", by=["day", "chat"]))["items"]
    assert (await call("alerts_test"))["destinations"]
    assert (await call("alerts"))["items"]

    await call("bot_switch", bot="dice", chat=GROUP, upstream="upstream", on=False)
    assert "dice" in json.dumps(await call("bots_off", chat=GROUP, upstream="upstream"))
    await call("bot_switch", bot="dice", chat=GROUP, upstream="upstream", on=True)

    assert (await call("route", text="/roll", upstream="upstream"))["items"]
    said = (await call("timeline", filter="kind:message", limit=1))["items"][0]
    assert (await call("route", seq=said["seq"]))["text"]
    await call("rules")
    assert (await call("rules_preview", toml='[[rules]]\nrequire_prefix = ["?"]'))["items"]

    assert (await call("outgoing"))["items"]
    assert (await call("outgoing_try", text="a", bot="dice", chat="group:1"))["reasons"]
    assert (await call("paths"))["items"]
    await call("paths_try", link="one", path="/a/x.png")
    assert (await call("pool"))["items"]
    await call("pool_drain", link="one")
    await call("pool_resume", link="one")
    await call("pool_balance", pool="pool")
    await call("list_add", name="banned", users=["39001", "39002"])
    await call("list_remove", name="banned", users=["39001"])
    assert (await call("lists"))["items"]
    assert (await call("list_show", name="banned"))["items"]
    await call("expiry_set", group="29001", until="2900-01-01")
    await call("expiry_renew", group="29001", days=30)
    assert (await call("expiry"))["items"]
    rule = {"chat": GROUP, "upstream": "upstream", "kind": "block", "subject": "广告"}
    await call("chat_rule_add", **rule)
    assert (await call("chat_rules"))["items"]
    await call("chat_rule_remove", **rule)
    await call("change_undo")
    assert (await call("changes"))["items"]

    await call("chat_set", chat=GROUP, account="10000", name="阿福")
    await call("chat_clear", chat=GROUP, account="10000")

    await call("knowledge_add", name="rules.md", text="# 报销\n\n发票请找财务开具。")
    await call("knowledge_embed")
    assert (await call("knowledge_search", query="发票"))["items"]
    (document,) = (await call("knowledge_list"))["items"]
    await call("knowledge_remove", ids=[document["id"]])


async def ask_for_what_is_not_there(api):
    """Check that an error is a declared one, and that it names the input at fault."""
    for operation in all_operations():
        _, body = await api.post(operation.name, {"no_such_input": 1})
        required = [name for name, field in operation.input.model_fields.items() if field.is_required()]
        assert (body["code"], body["field"]) == ("invalid_input", [*required, "no_such_input"][0])
        if required in (["id"], ["code"], ["key"]) and "not_found" in operation.errors:
            absent = 999_999 if required == ["id"] else "9999"
            _, body = await api.post(operation.name, {required[0]: absent})
            if (body["code"], body.get("field")) != ("not_found", required[0]):
                api.faults.append(f"{operation.name} of something absent: {body}")
