import asyncio

import pytest

from agent.host_tools.programs import ProgramResult, run_program
from tests.rig import until


@pytest.mark.parametrize("given", [b"", b"a page"])
async def test_a_program_that_ends_before_it_is_written_to_has_its_result(given, monkeypatch):
    start = asyncio.create_subprocess_shell

    async def start_and_outwait(*command, **options):
        process = await start(*command, **options)
        await until(lambda: process.returncode is not None and process.stdin.is_closing())
        return process

    monkeypatch.setattr(asyncio, "create_subprocess_shell", start_and_outwait)
    assert await run_program("exit 3", 60, given) == ProgramResult(b"", 3)
