"""The agent finds what a person saw in the chat."""


async def test_a_search_for_a_file_name_is_told_the_spelling_that_finds_it(scene):
    await scene.start()
    await scene.say([{"type": "file", "data": {"name": "报告.pdf"}}])
    missed = await scene.use("context", {"filter": "报告"})
    assert missed["items"] == []
    found = await scene.use("context", {"filter": missed["hint"].partition("write: ")[2]})
    assert [item["text"] for item in found["items"]] == ["[文件：报告.pdf]"] and "hint" not in found
