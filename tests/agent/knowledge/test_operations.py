"""The knowledge base over the admin API."""

import base64

import aiohttp
import pytest
from aiohttp import web

from hub.operations import MCP_CALLER, Caller, OperationError, Rank
from tests.rig.hub import ADMIN_TOKEN

RULES = "# 群规\n## 广告\n发广告的成员禁言七天。\n## 改名\n入群后请把群名片改成城市加昵称。"


async def post(scene, name, /, status=200, **arguments):
    headers = {"Authorization": f"Bearer {ADMIN_TOKEN}"}
    async with (
        aiohttp.ClientSession(headers=headers) as http,
        http.post(f"{scene.rig.document['admin']['url']}/api/v1/{name}", json=arguments) as response,
    ):
        assert response.status == status, await response.text()
        return await response.json()


async def test_a_client_adds_searches_and_removes_while_the_agent_is_off(scene):
    await scene.rig.start()
    assert (
        await post(scene, "knowledge_list")
        == await post(scene, "knowledge_search", query="广告")
        == {"items": []}
    )
    assert not (scene.rig.data / "knowledge.sqlite").exists()
    added = await post(scene, "knowledge_add", name="群规.md", text=RULES)
    assert (added["status"], added["read"]["passages"]) == ("added", 2)
    assert (await post(scene, "knowledge_add", name="群规.md", text=RULES))["status"] == "unchanged"
    content = base64.b64encode("退货的运费由买家承担。".encode("gbk")).decode()
    await post(scene, "knowledge_add", name="退货.txt", content=content, encoding="gbk", space="shop")
    (cited,) = (await post(scene, "knowledge_search", query="退货的运费"))["items"]
    assert cited == {"source": "退货.txt", "text": "退货的运费由买家承担。"}
    rules, returns = (await post(scene, "knowledge_list"))["items"]
    assert (await post(scene, "knowledge_remove", 404, ids=[rules["id"], 99]))["code"] == "not_found"
    assert await post(scene, "knowledge_remove", ids=[returns["id"]]) == {"items": [returns]}
    assert await post(scene, "knowledge_list") == {"items": [rules]}


async def test_the_agent_cites_what_a_client_added_and_embedded(scene):
    scene.rig.document["recall"] = {"embedding_model": "fake/vectors"}
    scene.rig.document["knowledge"] = {"spaces": {"default": {"chats": ["all"]}}}
    scene.model.embed = lambda text: [1, 0] if "广告" in text or "spam" in text else [0, 1]
    await scene.start()
    await post(scene, "knowledge_add", name="群规.md", text=RULES)
    batches = [await post(scene, "knowledge_embed", limit=1) for _ in range(3)]
    assert [(batch["embedded"], batch["left"]) for batch in batches] == [(1, 1), (1, 0), (0, 0)]
    (cited,) = (await scene.use("knowledge", {"query": "spam"}))["items"]
    assert cited["place"] == "群规 > 广告"


async def test_no_input_makes_the_hub_read_one_of_its_files(scene, tmp_path):
    (file := tmp_path / "private.txt").write_text("walrus", encoding="utf-8")
    await scene.rig.start()
    for arguments in ({"url": str(file)}, {"url": file.as_uri()}, {"name": str(file)}, {"path": str(file)}):
        await post(scene, "knowledge_add", 400, **arguments)
    await post(scene, "knowledge_add", text="otter", name=str(file), origin=str(file))
    assert await post(scene, "knowledge_search", query="walrus") == {"items": []}


async def test_the_hub_downloads_nothing_from_its_own_network(scene):
    requests = []

    async def serve(request):
        requests.append(request)
        return web.Response(text="walrus")

    runner = web.ServerRunner(web.Server(serve))
    await runner.setup()
    scene.rig.cleanup.push_async_callback(runner.cleanup)
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    await scene.rig.start()
    refusal = await post(scene, "knowledge_add", 400, url=f"http://127.0.0.1:{runner.addresses[0][1]}/a.txt")
    assert "not a public address" in refusal["error"] and requests == []


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"text": "a", "content": "YQ=="}, "give one of"),
        ({"content": "not base64"}, "it is not base64"),
        ({"text": " "}, "it is empty"),
        ({"text": "a", "encoding": "klingon"}, "is unknown"),
        ({"text": "a", "space": "a b"}, "a space's name is"),
    ],
)
async def test_a_document_that_cannot_be_added_is_refused_with_the_cause(scene, arguments, problem):
    await scene.rig.start()
    assert problem in (await post(scene, "knowledge_add", 400, name="a.txt", **arguments))["error"]


async def test_no_model_changes_the_documents_and_no_chat_gets_round_the_grants(scene):
    await scene.rig.start()
    superuser = Caller("10000", "group:20001", "10001", rank=Rank.SUPERUSER)
    for name, caller in (
        ("knowledge_add", MCP_CALLER),
        ("knowledge_remove", MCP_CALLER),
        ("knowledge_search", superuser),
        ("knowledge_list", superuser),
    ):
        with pytest.raises(OperationError) as refusal:
            await scene.rig.hub.operations.call(name, caller, {})
        assert refusal.value.code == "forbidden"
