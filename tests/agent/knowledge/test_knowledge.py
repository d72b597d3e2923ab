import asyncio
import json
from pathlib import Path

import pytest
from aiohttp import web
from pydantic import ValidationError
from typer.testing import CliRunner

from agent.abilities.knowledge.origins import MAX_MIB, origins_of
from agent.abilities.knowledge.spec import KnowledgeConfig
from hub.operations import OperationError
from onebot_hub.cli import cli
from storage.section import MIB
from tests.rig.model import fails, tool_names
from tests.rig.processes import as_toml

RULES = "# 群规\n## 广告\n发广告的成员禁言七天。\n## 改名\n入群后请把群名片改成城市加昵称。"
PAGE = "<html><title>Shop help</title><h1>Delivery</h1><p>Orders ship from Shenzhen.</p></html>"


def pdf(*pages):
    """Without a table of offsets, which readers rebuild."""
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    for text in pages:
        drawn = f"BT /F 12 Tf 20 100 Td ({text}) Tj ET"
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 200]{font}/Contents {len(objects) + 2} 0 R>>"
        )
        objects.append(f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream")
    body = "".join(f"{number} 0 obj\n{one}\nendobj\n" for number, one in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


class Operator:
    """Types `onebot-hub knowledge ...`, on a thread, since the fakes need this loop."""

    def __init__(self, rig):
        self.rig, self.folder = rig, rig.folder / "docs"

    def write(self, name, content):
        (file := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    async def run(self, *words, code=0):
        self.rig.path.write_text(as_toml(self.rig.document), encoding="utf-8")
        arguments = ["knowledge", *map(str, words), "--config", str(self.rig.path)]
        result = await asyncio.to_thread(CliRunner().invoke, cli, arguments, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    async def items(self, *words):
        return json.loads((await self.run(*words, "--json")).stdout)["items"]

    async def cited(self, question):
        return [(item["source"], item.get("place")) for item in await self.items("search", question)]


@pytest.fixture
def operator(rig):
    return Operator(rig)


@pytest.fixture
async def site():
    pages = {"/help": PAGE, "/rules.md": RULES, "/manual": pdf("The warranty lasts two years.")}

    async def serve(request):
        if request.path == "/fragment":
            body = "<div><h1>Diving</h1><script>track()</script><p>Forty metres.</p></div>"
            return web.Response(text=body, content_type="text/html")
        if request.path == "/stock":
            return web.Response(text=f"Ticker {request.query['code']} closed higher.")
        return web.Response(body=pages[request.path]) if request.path in pages else web.Response(status=404)

    runner = web.ServerRunner(web.Server(serve))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    await runner.cleanup()


async def test_a_folder_of_every_kind_is_added_with_progress_and_cited(operator):
    operator.write("群规.md", RULES)
    operator.write("shop/help.html", PAGE)
    operator.write("shop/退货.TXT", "退货须在签收后七天内申请，运费由买家承担。".encode("gbk"))
    operator.write("manual.pdf", pdf("Charge it overnight.", "", "The warranty lasts two years."))
    operator.write("logo.png", b"\x89PNG")
    operator.write(".git/notes.txt", "hidden")
    printed = (await operator.run("add", operator.folder)).stdout
    assert "[1/4] manual.pdf: added, 2 passages; 1 of 3 pages have no text\n" in printed
    assert "[4/4] shop/退货.TXT: added" in printed and "other kinds: 1 .png" in printed
    assert '[knowledge.spaces.default]\nchats = ["all"]' in printed
    assert await operator.cited("发广告会怎么样？") == [("群规.md", "群规 > 广告")]
    assert await operator.cited("Where are orders shipped from?") == [("shop/help.html", "Delivery")]
    assert await operator.cited("退货的运费谁出") == [("shop/退货.TXT", None)]
    assert await operator.cited("How long is the warranty?") == [("manual.pdf", "page 3")]
    assert "No passage matches well" in (await operator.run("search", "今天天气怎么样")).stderr


async def test_each_unreadable_file_is_named_with_its_cause_and_the_rest_goes_on(operator):
    causes = {
        operator.write("a.md", " \n"): "it is empty",
        operator.write("b.txt", bytes(range(256)) * 4): "it is not text",
        operator.write("c.pdf", "not one"): "it is damaged",
        operator.write("d.pdf", pdf("")): "it has no text, only pictures",
        operator.write("e.docx", b"PK\x03\x04"): "it is an Office file",
        operator.write("f.html", "<script>draw()</script>"): "the page has no text",
        (large := operator.write("g.txt", "")): "it is over the size limit",
        operator.folder / "h.txt": "there is no such file",
    }
    with large.open("wb") as file:
        file.truncate(MAX_MIB * MIB + 1)
    result = await operator.run("add", *causes, operator.write("z.md", RULES), code=1)
    assert [file.name for file, cause in causes.items() if f"{file.name}: {cause}" not in result.stderr] == []
    assert [item["name"] for item in await operator.items("list")] == ["z.md"]


async def test_urls_are_read_by_their_content_and_keep_no_keys(operator, site):
    urls = [f"{site}/{path}" for path in ("gone", "help?lang=en&token=hunter2", "rules.md", "manual")]
    result = await operator.run("add", *urls, code=1)
    assert f"{site}/gone: the server answered HTTP 404" in result.stderr and "hunter2" not in result.output
    assert await operator.cited("orders") == [(f"{site}/help?lang=en", "Delivery")]
    assert await operator.cited("广告") == [(f"{site}/rules.md", "群规 > 广告")]
    assert await operator.cited("warranty") == [(f"{site}/manual", "page 1")]
    assert b"hunter2" not in (operator.rig.data / "knowledge.sqlite").read_bytes()
    await operator.run("remove", urls[1])
    assert await operator.cited("orders") == []


async def test_urls_that_differ_only_in_a_hidden_parameter_are_two_documents(operator, site):
    for code in (600519, 300750, 600519):
        await operator.run("add", f"{site}/stock?code={code}")
    assert len(await operator.items("list")) == len(await operator.items("search", "ticker")) == 2


async def test_adding_again_updates_and_a_broken_version_leaves_the_old(operator):
    file = operator.write("hours.txt", "营业到九点")
    await operator.run("add", file)
    assert "unchanged" in (await operator.run("add", file)).stdout
    assert "updated" in (await operator.run("add", operator.write("hours.txt", "营业到十点"))).stdout
    await operator.run("add", operator.write("hours.txt", ""), code=1)
    assert [item["text"] for item in await operator.items("search", "营业")] == ["营业到十点"]


async def test_removing_by_id_or_folder_is_all_or_nothing_and_leaves_no_trace(operator):
    files = [operator.write(name, f"{Path(name).stem} facts") for name in ("a/ant.md", "ab/bee.md", "cow.md")]
    await operator.run("add", *files)
    with pytest.raises(OperationError, match="nothing was removed: '9'"):
        await operator.run("remove", 2, 9)
    await operator.run("remove", operator.folder / "a", 3)
    assert await operator.cited("facts") == [("bee.md", None)]
    assert "bee.md" in (await operator.run("list")).stdout and all(file.exists() for file in files)
    assert b"cow" not in b"".join(file.read_bytes() for file in operator.rig.data.glob("knowledge.*"))


async def test_wrong_names_are_refused(operator):
    with pytest.raises(OperationError, match="a space's name is"):
        await operator.run("add", operator.write("a.md", RULES), "--space", "a b")
    with pytest.raises(OperationError, match="no documents in 'typo'"):
        await operator.run("search", "广告", "--space", "typo")
    with pytest.raises(ValidationError, match="group:"):
        KnowledgeConfig(spaces={"rules": {"chats": ["火星"]}})


async def test_a_chat_searches_the_spaces_granted_to_it_or_to_its_persona(scene, operator):
    grants = {"rules": {"chats": ["group:20001"]}, "fish": {"personas": ["蓝色大肥鱼"]}}
    scene.rig.document["knowledge"] = {"spaces": grants}
    for space in ("rules", "fish", "nobodys"):
        await operator.run("add", operator.write(f"{space}.md", f"# 暗号\n暗号是 {space}"), "--space", space)
    await scene.start(groups=[20001, {"id": 20002, "persona": "蓝色大肥鱼"}, 20003])

    async def sources(group):
        return {
            item["source"] for item in (await scene.use("knowledge", {"query": "暗号"}, group=group))["items"]
        }

    assert (await sources(20001), await sources(20002)) == ({"rules.md"}, {"fish.md"})
    assert "error" in await scene.use("knowledge", {"query": "暗号"}, group=20003)
    assert "onebot_knowledge" not in tool_names(scene.model.requests[-1])
    await scene.command("/set_preset 蓝色大肥鱼")
    assert await sources(20001) == {"rules.md", "fish.md"}


async def test_the_agent_gets_passages_to_cite_as_soon_as_they_are_added_or_is_told_of_none(scene, operator):
    scene.rig.document["knowledge"] = {"spaces": {"default": {"chats": ["all"]}}}
    await scene.start()
    assert (await scene.use("knowledge", {"query": "广告"}))["items"] == []
    await operator.run("add", operator.write("群规.md", RULES))
    assert await scene.use("knowledge", {"query": "发广告会怎么样"}) == {
        "items": [
            {"source": "群规.md", "place": "群规 > 广告", "text": "# 群规\n## 广告\n发广告的成员禁言七天。"}
        ]
    }
    assert "name the source" in scene.last_prompt
    nothing = await scene.use("knowledge", {"query": "哪个城市的火锅最好吃，价格也实惠？"})
    assert nothing["items"] == [] and "do not cover it" in nothing["note"]


async def test_embeddings_are_made_up_for_after_a_failure_and_find_other_wordings(scene, operator):
    scene.rig.document["recall"] = {"embedding_model": "fake/vectors"}
    scene.rig.document["knowledge"] = {"spaces": {"default": {"chats": ["all"]}}}
    scene.model.embed = lambda text: fails(503, "overloaded")
    failed = await operator.run("add", file := operator.write("群规.md", RULES), code=1)
    assert "overloaded" in failed.stderr and "2 passages are found by their words only" in failed.stderr
    assert await operator.cited("广告") == [("群规.md", "群规 > 广告")]
    scene.model.embed = lambda text: [1, 0] if "广告" in text or "spam" in text else [0, 1]
    assert "Embedded 2/2 passages" in (await operator.run("add", file)).stdout
    assert await operator.cited("spam") == [("群规.md", "群规 > 广告")]
    await scene.start()
    assert [item["place"] for item in (await scene.use("knowledge", {"query": "spam"}))["items"]] == [
        "群规 > 广告"
    ]


async def test_what_is_served_as_html_is_read_as_html(operator, site):
    await operator.run("add", f"{site}/fragment")
    assert [item["text"] for item in await operator.items("search", "metres")] == [
        "# Diving\n\nForty metres."
    ]


def test_a_citation_loses_only_the_parameters_that_are_named_like_keys():
    harmless = "author authority keyword keyWords design assignee passage encode zipcode country_code signal"
    secret = """key apikey api_key accessKeyId rkey key2 access_token accesstoken auth oauth Authorization
    sig sign X-Amz-Signature X-Amz-Credential pass passWord PASSWD pwd client_secret session PHPSESSID
    code auth_code"""
    names = f"{harmless} {secret}".split()
    (origin,) = origins_of("https://shop.example/?" + "&".join(f"{name}=1" for name in names))
    assert origin.name == "https://shop.example/?" + "&".join(f"{name}=1" for name in harmless.split())


async def test_adding_a_folder_again_drops_what_has_left_it_and_nothing_else(operator):
    names = ("a/old.md", "a/sub/deleted.md", "a/broken.md", "a/.named.md", "ab/beside.md")
    old, deleted, broken, named, beside = (operator.write(name, "facts") for name in names)
    await operator.run("add", old.parent, named, beside)
    await operator.run("add", old, "--space", "other")
    old.rename(old.with_name("new.md"))
    for file in (deleted, beside):
        file.unlink()
        file.parent.rmdir()
    broken.write_bytes(b"")

    result = await operator.run("add", old.parent, beside.parent, code=1)

    assert "old.md, which is no longer there" in result.stdout
    assert [(item["space"], item["name"]) for item in await operator.items("list")] == [
        *(("default", name) for name in (".named.md", "broken.md", "new.md", "beside.md")),
        ("other", "old.md"),
    ]
