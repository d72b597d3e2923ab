"""Runs a program within limits of time and output, and kills it with its children if it passes them."""

import asyncio
import contextlib
import subprocess
from asyncio.subprocess import Process
from dataclasses import dataclass
from typing import Any

from hub.processes import kill_group, listed
from storage.section import MIB

MAX_OUTPUT_BYTES = 8 * MIB


@dataclass(frozen=True)
class ProgramResult:
    output: bytes
    exit_code: int | None = None
    """None if it was killed."""


async def run_program(
    command: str | list[str], timeout_s: float, stdin: bytes = b"", **options: Any
) -> ProgramResult:
    """Run the program, or a string in the system's shell. Raises OSError or ValueError if it cannot start."""
    options |= {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True}
    process = await (
        asyncio.create_subprocess_shell(command, **options)
        if isinstance(command, str)
        else asyncio.create_subprocess_exec(*command, **options)
    )
    assert process.stdin and process.stdout
    output, exit_code = bytearray(), None
    try:
        with listed(process.pid), contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                with contextlib.suppress(RuntimeError):  # uvloop's, if the program has ended already
                    process.stdin.write(stdin)
                process.stdin.close()
                while len(output) <= MAX_OUTPUT_BYTES and (chunk := await process.stdout.read(MIB)):
                    output += chunk
                exit_code = await process.wait() if len(output) <= MAX_OUTPUT_BYTES else None
    finally:
        if exit_code is None:
            await _kill(process)
    return ProgramResult(bytes(output), exit_code)


async def _kill(process: Process) -> None:
    """Kill the process and all that it has started."""
    await asyncio.shield(asyncio.to_thread(kill_group, process.pid))  # even if it is cancelled again
    with contextlib.suppress(OSError):  # a TimeoutError too: what has left its group can keep the pipe open
        async with asyncio.timeout(2):
            await process.communicate()
