"""Offers the tool `onebot_shell`."""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from pydantic import Field

from agent.abilities.shell.spec import ShellTables
from agent.core.ability import Ability
from agent.core.chat import Chat
from agent.core.run import Run
from agent.core.tools.toolbox import Intent, Tool
from agent.host_tools.excerpts import MAX_TEXT_CHARS, truncate
from agent.host_tools.programs import MAX_OUTPUT_BYTES, run_program
from hub.onebot.codec import Json
from hub.operations import Access, Operation, OperationError, Rank
from storage.secrets import SECRETS
from storage.section import MIB, Section

_SHELL, _ENCODING = ("cmd.exe", "oem") if sys.platform == "win32" else ("sh", "utf-8")
# The rest of the hub's environment holds its keys.
_INHERITED = """
    PATH HOME USER LOGNAME SHELL LANG LC_ALL LC_CTYPE TZ TMPDIR XDG_RUNTIME_DIR
    APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROGRAMDATA PROGRAMFILES SYSTEMDRIVE SYSTEMROOT
    TEMP TMP USERNAME USERPROFILE WINDIR
"""


class ShellInput(Section):
    command: str = Field(min_length=1, pattern=r"^[^\x00]*$")


_SUMMARY = f"Run a command in {_SHELL} on the hub's host. For superusers."
_RUN = Operation("shell", ShellInput, Json, _SUMMARY, "changes", Access(Rank.SUPERUSER))


class Shell(Ability[ShellTables]):
    def tools(self, chat: Chat) -> list[Tool[Any, Any]]:
        return [Tool("host", _RUN, self._run, vet=self._vet)]

    async def _vet(self, run: Run, asked: ShellInput) -> Intent:
        if _SHELL == "cmd.exe" and re.search(r"[\r\n]", asked.command.rstrip()):
            raise OperationError("not run: cmd.exe would run only the first line. Join the lines with &&")
        return Intent({"command": asked.command, "cwd": self.config.shell.cwd}, is_risky=True)

    async def _run(self, run: Run, asked: ShellInput) -> Json:
        config = self.config.shell
        try:
            ending = await run_program(
                asked.command,
                config.timeout_s,
                cwd=self.ctx.config_folder / Path(config.cwd).expanduser(),  # noqa: ASYNC240 - reads no disk
                env={name: os.environ[name] for name in _INHERITED.split() if name in os.environ},
                stderr=subprocess.STDOUT,
            )
        except OSError as error:
            raise OperationError(f"not run: {error.strerror}. Is shell.cwd a folder?") from None
        result = {"output": self._shortened(ending.output)}
        if ending.exit_code is not None:
            return {"exit_code": ending.exit_code, **result}
        is_flood = len(ending.output) > MAX_OUTPUT_BYTES
        limit = f"{MAX_OUTPUT_BYTES // MIB} MiB of output" if is_flood else f"{config.timeout_s:g} s"
        return {"error": f"it was ended after {limit}, and may be half done", **result}

    def _shortened(self, output: bytes) -> str:
        """Return the output's start and end, since a failure comes last. Masking goes before the cut."""
        enough = 8 * MAX_TEXT_CHARS
        kept = output if len(output) <= 2 * enough else output[:enough] + output[-enough:]
        text = SECRETS.mask(kept.decode(_ENCODING, "replace").replace("\r\n", "\n"))
        if truncate(text) == text:
            return text
        start, end = truncate(text, MAX_TEXT_CHARS // 2), truncate(text[::-1], MAX_TEXT_CHARS // 2)[::-1]
        return f"{start}\n[the middle of {len(output)} bytes is left out]\n{end}"
