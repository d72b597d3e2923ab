import pytest
from mcp.types import CallToolResult, TextContent

from agent.abilities.mcp_servers.results import READ_CHARS, read_result
from storage.secrets import SECRETS
from tests.rig.waiting import work_per_pass

KEY = "sk-" + "0123456789abcdef" * 10


def result_of(*texts):
    return CallToolResult(content=[TextContent(type="text", text=text) for text in texts])


@pytest.mark.parametrize(("blocks", "length"), [(1, 30_000_000), (1000, 30_000)])
async def test_only_the_beginning_of_a_huge_text_is_read(blocks, length):
    with work_per_pass(SECRETS, "mask", len) as masked:
        told = await read_result(None, result_of(*["x" * length] * blocks))
    assert len(told["text"]) + told["characters_left_out"] == blocks * (length + 1) - 1
    assert masked.total() <= 2 * READ_CHARS


async def test_the_end_of_what_is_read_shows_no_part_of_a_key():
    SECRETS.add([KEY])
    keys, rest = divmod(READ_CHARS - 12, len(KEY))
    told = await read_result(None, result_of(" " * rest + KEY * (keys + 5)))
    assert set(told["text"]) == {" ", "*"}
