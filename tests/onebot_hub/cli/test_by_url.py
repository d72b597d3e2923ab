"""The commands that work on files by default, when --url sends them to a hub instead."""

import json

import pytest

from tests.rig.hub import ADMIN_TOKEN


@pytest.fixture
def remote(rig, run):
    rig.path.unlink()
    return lambda *words: run(*words, "--url", rig.hub.admin_url, "--token", ADMIN_TOKEN)


async def test_documents_are_uploaded_searched_and_removed(rig, remote):
    (rig.folder / "docs").mkdir()
    (rig.folder / "docs/faq.txt").write_bytes("发票请找财务开具。".encode("gbk"))
    (rig.folder / "docs/large.txt").write_text("Orders ship from Shenzhen.\n" * 80_000, encoding="utf-8")
    (rig.folder / "docs/empty.md").touch()

    code, out, err = await remote("knowledge", "add", "docs", "--encoding", "gbk")

    assert code == 1 and "empty.md: it is empty" in err
    assert "faq.txt: added, 1 passage; read as gb" in out and "large.txt: added" in out
    assert "找财务" in (await remote("knowledge", "search", "发票"))[1]
    assert (await remote("knowledge", "remove", "docs"))[1].count("Removed") == 2
    assert json.loads((await remote("knowledge", "list", "--json"))[1]) == {"items": []}


async def test_a_refused_token_ends_the_adding_at_once(rig, run):
    for name in ("a.md", "b.md"):
        (rig.folder / name).write_text("facts", encoding="utf-8")
    code, out, err = await run(
        "knowledge", "add", "a.md", "b.md", "--url", rig.hub.admin_url, "--token", "no"
    )
    assert code == 1 and "refused the admin token" in err and "b.md" not in out


async def test_the_official_ids_come_from_the_hub(remote):
    assert json.loads((await remote("admin", "official", "ids", "--json"))[1]) == {"items": []}
